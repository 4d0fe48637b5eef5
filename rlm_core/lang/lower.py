"""Stage 4: the syntax tree to steps. Every check that needs no running is made here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import singledispatchmethod

from . import steps
from . import syntax as s
from .builtins import Changes, Effect, Library, Overloads
from .errors import Fault, shorten
from .fast_paths import result_kind
from .operators import OPERATORS
from .places import Change, add_to, assign, mutation
from .resolve import Names
from .steps import UNIT, Atom, Constant, Function, Program, Step, Variable
from .values import MAX_INT, MIN_INT, Value

MAX_STEPS = 20_000
# `for (a, b)` binds an item and its index, except over these, whose items are plainly pairs.
_PAIR_MAKERS = ("enumerate", "entries", "zip")
_PASS_THROUGH = ("iter", "into_iter", "collect", "take", "skip", "rev", "filter")


def lower(script: s.Block, libraries: Sequence[Library], constants: Mapping[str, Value]) -> Program:
    return _Lowering(Names(libraries)).program(script, constants)


class _Lowering:
    """Each `visit` appends the steps that evaluate a node, and gives the atom that then holds its value.

    `used` is false where that value is dropped.
    """

    def __init__(self, names: Names) -> None:
        self.names = names
        self.block: list[Step] = []
        self.functions: list[Function] = []
        self.closures: list[Function] = []
        self.loops: list[Variable | None] = []  # the result of each enclosing loop, if it is used
        self.caught: list[Variable] = []
        self.size = 0

    def program(self, script: s.Block, constants: Mapping[str, Value]) -> Program:
        given = {}
        for name, value in constants.items():
            variable = self.names.new_variable()
            self.names.bind(name, variable, constant=True)
            given[variable] = value
        main = self.names.new_function("the script")
        self.define(main, [], script, closure=False)
        return Program(main, self.functions, self.closures, given)

    def define(self, function: Function, parameters: list[s.Pattern], body: s.Node, *, closure: bool) -> None:
        outer = self.loops, self.caught
        self.loops, self.caught = [], []
        with self.names.inside(function, closure=closure), self.nested() as function.body:
            function.parameters = [self.names.new_variable() for _ in parameters]
            for pattern, variable in zip(parameters, function.parameters, strict=True):
                self.bind(pattern, variable)
            self.emit(steps.Return(body.at, [self.value(body)]))
        self.loops, self.caught = outer
        self.functions.append(function)

    # Emitting

    def emit(self, step: Step) -> None:
        self.size += 1
        if self.size > MAX_STEPS:
            raise Fault(f"the script has over {MAX_STEPS:,} operations; write a shorter one", step.at)
        self.block.append(step)

    def result_of(self, step: Step) -> Variable:
        step.target = self.names.new_variable(temporary=True)
        self.emit(step)
        return step.target

    def hold(self, at: int, atom: Atom) -> Variable:
        """A new variable with the atom's value, or the atom itself if nothing else will read it."""
        if isinstance(atom, Variable) and atom.temporary:
            return atom
        return self.result_of(steps.Let(at, [atom]))

    def compute(self, at: int, operator: str, *operands: Atom) -> Variable:
        return self.result_of(steps.Compute(at, operator, OPERATORS[operator], operands))

    def store(self, at: int, variable: Variable | None, atom: Atom) -> None:
        if variable:
            variable.writes += 1
            self.emit(steps.Update(at, variable, 0, "=", assign, [atom]))

    @contextmanager
    def nested(self) -> Iterator[list[Step]]:
        outer, self.block = self.block, []
        yield self.block
        self.block = outer

    @contextmanager
    def when(self, at: int, condition: Atom, holds: bool = True) -> Iterator[None]:
        with self.nested() as block:
            yield
        self.emit(steps.If(at, condition, block, []) if holds else steps.If(at, condition, [], block))

    def bind(self, pattern: s.Pattern, variable: Variable, *, constant: bool = False) -> None:
        if isinstance(pattern, s.Name):
            self.names.bind(pattern.name, variable, constant=constant)
            return
        items = self.compute(pattern.at, "unpack", variable, Constant(len(pattern.parts)))
        for index, part in enumerate(pattern.parts):
            self.bind(part, self.compute(part.at, "index", items, Constant(index)), constant=constant)

    # Expressions

    def value(self, node: s.Node) -> Atom:
        return self.visit(node, True)

    def values(self, nodes: Sequence[s.Node]) -> list[Atom]:
        """Evaluate left to right. A variable is read in its turn if what follows might change it."""
        evaluated = []
        for node in nodes:
            with self.nested() as block:
                evaluated.append((node.at, block, self.value(node)))
        changing = [index for index, (_, block, _) in enumerate(evaluated) if _may_change_variables(block)]
        atoms = []
        for index, (at, block, atom) in enumerate(evaluated):
            self.block += block
            at_risk = isinstance(atom, Variable) and changing and index < changing[-1]
            atoms.append(self.hold(at, atom) if at_risk else atom)
        return atoms

    @singledispatchmethod
    def visit(self, node: s.Node, used: bool) -> Atom:
        raise TypeError(node)

    @visit.register
    def literal(self, node: s.Literal, used: bool) -> Atom:
        if type(node.value) is int and not MIN_INT <= node.value <= MAX_INT:
            raise Fault("this integer does not fit in 64 bits; write it as a float", node.at)
        return Constant(node.value)

    @visit.register
    def name(self, node: s.Name, used: bool) -> Atom:
        if node.name in self.names.functions and not self.names.visible(node.name):
            return self.value(_forwarder(node, min(self.names.functions[node.name])))
        return self.names.value(node.name, node.at)

    @visit.register
    def operation(self, node: s.Operation, used: bool) -> Atom:
        operands = self.values(node.operands)
        known = [operand.value for operand in operands if isinstance(operand, Constant)]
        if node.operator in ("array", "map") and known and len(known) == len(operands):
            return Constant(OPERATORS[node.operator](*known))
        return self.compute(node.at, node.operator, *operands)

    @visit.register
    def short_circuit(self, node: s.ShortCircuit, used: bool) -> Atom:
        if node.operator == "??":
            result = self.hold(node.at, self.value(node.left))
            with self.when(node.at, self.compute(node.at, "==", result, UNIT)):
                self.store(node.at, result, self.value(node.right))
            return result
        result = self.compute(node.at, "truth", self.value(node.left))
        with self.when(node.at, result, holds=node.operator == "&&"):
            self.store(node.at, result, self.compute(node.at, "truth", self.value(node.right)))
        return result

    @visit.register
    def index(self, node: s.Index, used: bool) -> Atom:
        if node.optional:
            return self.unless_unit(node.base, lambda base: node._replace(base=base, optional=False), used)
        base, key = self.values([node.base, node.key])
        if not node.dotted or not isinstance(key, Constant):
            return self.compute(node.at, "index", base, key)
        getter = self.names.getter(key.value)
        return self.compute(node.at, "field", base, key, Constant(getter and getter.call))

    def unless_unit(self, base: s.Node, link: Callable[[s.Node], s.Node], used: bool) -> Atom:
        """One link of a `?.` chain."""
        at = base.at
        if _is_simple_place(base):
            present = s.Operation(at, "!=", [base, s.Literal(at, None)])
            return self.visit(s.If(at, [(present, link(base))], None), used)
        held = s.Name(at, "the base of the chain")
        with self.names.scope():
            self.let(s.Let(at, held, base, constant=False), False)
            return self.unless_unit(held, link, used)

    @visit.register
    def closure(self, node: s.Closure, used: bool) -> Atom:
        function = self.names.new_function("closure")
        self.define(function, node.parameters, node.body, closure=True)
        self.closures.append(function)
        made = self.result_of(steps.MakeClosure(node.at, function))
        made.closure = function
        return made

    # Calls and changes

    @visit.register
    def call(self, node: s.Call, used: bool, statement: bool = False) -> Atom:
        at, name, arguments = node.at, node.name, node.arguments
        if node.optional:

            def link(base: s.Node) -> s.Node:
                call = node._replace(arguments=[base, *arguments[1:]], optional=False)
                return s.Ended(at, call) if statement else call

            return self.unless_unit(arguments[0], link, used)
        function = self.names.functions.get(name, {}).get(len(arguments))
        builtin = self.names.builtin(name, len(arguments))
        if function and not (node.method and builtin):
            return self.result_of(steps.Call(at, function, self.values(arguments)))
        variable = None if node.method else self.names.visible(name)
        if variable and (variable.closure or not builtin):
            return self.result_of(steps.Call(at, None, self.values([s.Name(at, name), *arguments])))
        if name == "call" and arguments:
            return self.result_of(steps.Call(at, None, self.values(arguments)))
        if not builtin:
            raise self.names.unknown_call(name, len(arguments), at, method=node.method)
        positions = builtin.callback_positions
        arguments = [self.as_callback(each) if n in positions else each for n, each in enumerate(arguments)]
        if builtin.changes is Changes.ALWAYS:
            return self.mutate(at, builtin, arguments)
        if builtin.changes is Changes.AS_STATEMENT and (statement or not used) and _root(arguments[0]):
            variable, path, rest = self.place(arguments[0], arguments[1:])
            result = self.apply(at, builtin, [self.read(at, variable, path), *rest])
            self.update(at, variable, path, "=", assign, [result])
            return result
        return self.apply(at, builtin, self.values(arguments))

    def as_callback(self, node: s.Node) -> s.Node:
        """A built-in's name stands for a closure that calls it, as in `cells.map(parse_int)`."""
        if (
            isinstance(node, s.Name)
            and not self.names.visible(node.name)
            and self.names.builtin(node.name, 1)
        ):
            return node if node.name in self.names.functions else _forwarder(node, 1)
        return node

    def apply(self, at: int, builtin: Overloads, operands: list[Atom]) -> Atom:
        if builtin.effect is Effect.PURE and not builtin.callback_positions:
            return self.result_of(steps.Compute(at, builtin.name, builtin.call, operands))
        return self.result_of(steps.Call(at, builtin, operands))

    def mutate(self, at: int, builtin: Overloads, arguments: list[s.Node]) -> Atom:
        if _root(arguments[0]):
            variable, path, rest = self.place(arguments[0], arguments[1:])
        else:
            receiver, *rest = self.values(arguments)
            variable, path = self.hold(at, receiver), []
        result = self.update(at, variable, path, builtin.name, mutation(builtin.call), rest)
        self.block[-1].callbacks = [rest[position - 1] for position in builtin.callback_positions]
        return result

    @visit.register
    def assignment(self, node: s.Assign, used: bool) -> Atom:
        variable, path, [value] = self.place(node.place, [node.value])
        if node.operator == "+":
            self.update(node.at, variable, path, "+=", add_to, [value])
            return UNIT
        if node.operator:
            value = self.compute(node.at, node.operator, self.read(node.at, variable, path), value)
        self.update(node.at, variable, path, "=", assign, [value])
        return UNIT

    def place(self, node: s.Node, arguments: list[s.Node]) -> tuple[Variable, list[Atom], list[Atom]]:
        """The variable and the path that `node` names, and the values of `arguments`."""
        keys: list[s.Node] = []
        while isinstance(node, s.Index):
            keys.insert(0, node.key)
            node = node.base
        if not isinstance(node, s.Name):
            raise Fault("only a variable, or an item or field of one, can be assigned to", node.at)
        variable = self.names.value(node.name, node.at)
        if isinstance(variable, Constant) or variable.constant:
            raise Fault(f"`{shorten(node.name)}` is a constant; copy it with `let` to change it", node.at)
        atoms = self.values([*keys, *arguments])
        return variable, atoms[: len(keys)], atoms[len(keys) :]

    def read(self, at: int, atom: Atom, path: list[Atom]) -> Atom:
        for key in path:
            atom = self.compute(at, "index", atom, key)
        return atom

    def update(
        self, at: int, variable: Variable, path: list[Atom], name: str, change: Change, arguments: list[Atom]
    ) -> Atom:
        # Holding the variable's own value makes it shared, so `a.push(a)` pushes what `a` was.
        held = [self.result_of(steps.Let(at, [atom])) if atom is variable else atom for atom in arguments]
        variable.writes += 1
        return self.result_of(steps.Update(at, variable, len(path), name, change, [*path, *held]))

    # Statements

    @visit.register
    def block_of(self, node: s.Block, used: bool) -> Atom:
        statements = [each for each in node.statements if not isinstance(each, s.Function)]
        functions = [(each, self.declare(each)) for each in node.statements if isinstance(each, s.Function)]
        result: Atom = UNIT
        with self.names.scope():
            for statement in statements:
                result = self.visit(statement, used and statement is statements[-1])
            for each, function in functions:
                self.define(function, each.parameters, each.body, closure=False)
        return result

    def declare(self, node: s.Function) -> Function:
        by_arity = self.names.functions.setdefault(node.name, {})
        if len(node.parameters) in by_arity:
            raise Fault(f"`{shorten(node.name)}` is defined twice; rename one", node.at)
        return by_arity.setdefault(len(node.parameters), self.names.new_function(node.name))

    @visit.register
    def ended(self, node: s.Ended, used: bool) -> Atom:
        if isinstance(node.statement, s.Call):
            return self.call(node.statement, used, statement=True)
        return self.visit(node.statement, used)

    @visit.register
    def let(self, node: s.Let, used: bool) -> Atom:
        self.bind(node.pattern, self.hold(node.at, self.value(node.value)), constant=node.constant)
        return UNIT

    def result_variable(self, at: int, used: bool) -> Variable | None:
        return self.hold(at, UNIT) if used else None

    def flag(self, at: int) -> Variable:
        variable = self.hold(at, Constant(True))
        variable.temporary = False
        return variable

    def condition(self, node: s.Node) -> Atom:
        if isinstance(node, s.Assign):
            raise Fault("a condition cannot assign; compare with `==`", node.at)
        atom = self.value(node)
        if isinstance(node, s.Operation) and result_kind(node.operator, ()) is bool:
            return atom
        return self.compute(node.at, "truth", atom)

    @visit.register
    def if_(self, node: s.If, used: bool) -> Atom:
        result = self.result_variable(node.at, used)

        def branch(body: s.Node | None) -> list[Step]:
            with self.nested() as block:
                if body:
                    self.store(body.at, result, self.visit(body, used))
            return block

        if len(node.arms) == 1:
            [(test, body)] = node.arms
            self.emit(steps.If(node.at, self.condition(test), branch(body), branch(node.otherwise)))
            return result or UNIT
        # A flag keeps a long chain of arms flat.
        undecided = self.flag(node.at)
        for test, body in node.arms:
            with self.when(test.at, undecided), self.when(test.at, self.condition(test)):
                self.store(test.at, undecided, Constant(False))
                self.block += branch(body)
        self.emit(steps.If(node.at, undecided, branch(node.otherwise), []))
        return result or UNIT

    @visit.register
    def loop(self, node: s.Loop, used: bool) -> Atom:
        result = self.result_variable(node.at, used)
        first = self.flag(node.at) if node.body_first else Constant(False)
        self.loops.append(result)
        with self.nested() as body:
            if node.condition:
                with self.nested() as test, self.when(node.at, self.condition(node.condition), holds=False):
                    self.emit(steps.Break(node.at))
                if isinstance(first, Variable):
                    self.emit(steps.If(node.at, first, [], test))
                    self.store(node.at, first, Constant(False))
                else:
                    self.block += test
            self.visit(node.body, False)
        self.loops.pop()
        self.emit(steps.Loop(node.at, body))
        return result or UNIT

    @visit.register
    def for_(self, node: s.For, used: bool) -> Atom:
        result = self.result_variable(node.at, used)
        items = self.value(node.items)
        patterns = [node.pattern]
        match node.pattern:
            case s.Unpack(parts=[_, _] as pair, round=True) if not self.gives_pairs(node.items):
                patterns = list(pair)
        bound = [self.names.new_variable() for _ in patterns]
        self.loops.append(result)
        with self.names.scope(), self.nested() as body:
            for pattern, variable in zip(patterns, bound, strict=True):
                self.bind(pattern, variable)
            self.visit(node.body, False)
        self.loops.pop()
        self.emit(steps.For(node.items.at, items, bound, self.names.new_variable(), body))
        return result or UNIT

    def gives_pairs(self, node: s.Node) -> bool:
        while isinstance(node, s.Call) and node.name in _PASS_THROUGH and node.arguments:
            node = node.arguments[0]
        if not isinstance(node, s.Call) or node.name in self.names.functions:
            return False
        builtin = self.names.builtin(node.name, len(node.arguments))
        return bool(builtin and builtin.name in _PAIR_MAKERS and not builtin.callback_positions)

    @visit.register
    def try_(self, node: s.Try, used: bool) -> Atom:
        result = self.result_variable(node.at, used)
        with self.nested() as body:
            self.store(node.at, result, self.visit(node.body, used))
        self.caught.append(self.names.new_variable())
        with self.names.scope(), self.nested() as handler:
            if node.error:
                self.bind(node.error, self.caught[-1])
            self.store(node.at, result, self.visit(node.handler, used))
        self.emit(steps.Try(node.at, body, self.caught.pop(), handler))
        return result or UNIT

    @visit.register
    def jump(self, node: s.Jump, used: bool) -> Atom:
        value = self.value(node.value) if node.value else UNIT
        if node.word == "return":
            self.emit(steps.Return(node.at, [value]))
        elif node.word == "throw":
            self.emit(steps.Throw(node.at, [self.caught[-1] if self.caught and not node.value else value]))
        elif not self.loops:
            raise Fault(
                f"`{node.word}` must be inside a loop; in a function or closure use `return`", node.at
            )
        elif node.word == "break":
            self.store(node.at, self.loops[-1], value)
            self.emit(steps.Break(node.at))
        else:
            self.emit(steps.Continue(node.at))
        return UNIT


def _may_change_variables(block: list[Step]) -> bool:
    return any(isinstance(step, steps.Update | steps.Call) for step in steps.every_step(block))


def _forwarder(function: s.Name, arity: int) -> s.Node:
    parameters = [s.Name(function.at, f"argument {index}") for index in range(arity)]
    return s.Closure(function.at, [*parameters], s.Call(function.at, function.name, [*parameters]))


def _root(node: s.Node) -> s.Name | None:
    """The variable that `node` is, or is a part of."""
    while isinstance(node, s.Index):
        node = node.base
    return node if isinstance(node, s.Name) else None


def _is_simple_place(node: s.Node) -> bool:
    """Whether `node` names a place and can be evaluated twice to no effect."""
    if isinstance(node, s.Index):
        return isinstance(node.key, s.Name | s.Literal) and not node.optional and _is_simple_place(node.base)
    return isinstance(node, s.Name)
