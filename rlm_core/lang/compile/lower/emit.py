"""The steps written so far, and the ways of adding to them that every kind of node uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import singledispatch

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.kinds import operator_kind
from rlm_core.lang.compile.lower.resolve import Names
from rlm_core.lang.compile.steps import Atom, Constant, Function, Step, Variable
from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.meter import tick
from rlm_core.lang.runtime.operators import OPERATORS
from rlm_core.lang.runtime.places import assign
from rlm_core.lang.syntax import nodes as s

MAX_STEPS = 20_000


@singledispatch
def visit(node: s.Node, out: "Emitter", used: bool) -> Atom:
    """Emit the steps that evaluate `node`, and give the atom that then holds its value, if that is `used`."""
    raise TypeError(node)


class Emitter:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.block: list[Step] = []
        self.functions: list[Function] = []
        self.closures: list[Function] = []
        self.loops: list[Variable | None] = []  # the result of each enclosing loop, if it is used
        self.caught: list[Variable] = []  # the error of each enclosing `catch`
        self.closure_keys: set[str] = set()  # the keys that map literals have given a closure
        self._size = 0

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

    def value(self, node: s.Node) -> Atom:
        return visit(node, self, True)

    def values(self, nodes: Sequence[s.Node]) -> list[Atom]:
        """Evaluate left to right. A variable is read at once if what follows might change it."""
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

    def emit(self, step: Step) -> None:
        tick()
        self._size += 1
        if self._size > MAX_STEPS:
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

    def hold_alive(self, at: int, atom: Atom) -> Variable:
        """Like `hold`, for a variable that is needed after it is last read."""
        variable = self.hold(at, atom)
        variable.temporary = False
        return variable

    def compute(self, at: int, operator: str, *operands: Atom) -> Variable:
        return self.result_of(steps.Compute(at, operator, OPERATORS[operator], operands))

    def condition(self, node: s.Node, check: str = "truth") -> Variable:
        """A new variable with the value of `node`, checked to be true or false unless it plainly is."""
        atom = self.value(node)
        is_logical = isinstance(node, s.ShortCircuit) and node.operator != "??"
        if is_logical or (self.block and self.block[-1].target is atom and _gives_bool(self.block[-1])):
            return self.hold(node.at, atom)
        return self.compute(node.at, check, atom)

    def store(self, at: int, variable: Variable | None, atom: Atom) -> None:
        if variable:
            variable.writes += 1
            self.emit(steps.Update(at, variable, 0, "=", assign, [atom]))

    def bind(self, pattern: s.Pattern, variable: Variable, *, constant: bool = False) -> None:
        if isinstance(pattern, s.Name):
            self.names.bind(pattern.name, variable, constant=constant)
            return
        if isinstance(pattern, s.Fields):
            for name in pattern.names:
                field = self.compute(name.at, "index", variable, Constant(name.name))
                self.bind(name, field, constant=constant)
            return
        items = self.compute(pattern.at, "unpack", variable, Constant(len(pattern.parts)))
        for index, part in enumerate(pattern.parts):
            self.bind(part, self.compute(part.at, "index", items, Constant(index)), constant=constant)

    @contextmanager
    def nested(self) -> Iterator[list[Step]]:
        """Collect what is emitted in a block of its own."""
        outer, self.block = self.block, []
        yield self.block
        self.block = outer

    @contextmanager
    def when(self, at: int, condition: Atom, holds: bool = True) -> Iterator[None]:
        with self.nested() as block:
            yield
        self.emit(steps.If(at, condition, block, []) if holds else steps.If(at, condition, [], block))


def _gives_bool(step: Step) -> bool:
    if (
        not isinstance(step, steps.Compute)
        or not step.target
        or not step.target.temporary
        or step.target.writes
    ):
        return False
    if step.builtin:
        return all(each.gives == ["bool"] for each in step.builtin.builtins)
    return operator_kind(step.name) is bool


def _may_change_variables(block: list[Step]) -> bool:
    """A `fn` sees no variable of its caller's, but it may be given a closure that does."""
    return any(
        step.callbacks
        or (isinstance(step, steps.Update) and not step.variable.temporary)
        or (isinstance(step, steps.Call) and isinstance(step.callee, Function))
        for step in steps.every_step(block)
    )
