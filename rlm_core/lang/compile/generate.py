"""Steps to a Python code object.

No text of the script reaches Python's compiler. The source is made of fixed templates, of numbered names and
of numbers; strings and functions are passed in as globals.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from sys import getrefcount
from types import CodeType
from typing import Any, NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.fast_paths import ADD_TO_VARIABLE, CHANGE_AT_KEY, operator_paths
from rlm_core.lang.compile.kinds import Number
from rlm_core.lang.compile.steps import Atom, Constant, Function, Step, Variable, every_step
from rlm_core.lang.errors import Fault, Thrown
from rlm_core.lang.runtime.comparing import spells_number
from rlm_core.lang.runtime.declare import Effect, Overloads
from rlm_core.lang.runtime.inline import IN_BOUNDS, UNSHARED, FastPath
from rlm_core.lang.runtime.meter import tick
from rlm_core.lang.runtime.operators import add, callable_value, increase
from rlm_core.lang.runtime.places import SOLE_HOLDER, add_to, update
from rlm_core.lang.runtime.values import CHARS, Char, Closure
from rlm_core.lang.runtime.walks import walk

FILE_NAME = "<script>"
MAX_FAST_LINES = 3000  # fast paths are slow to compile, and nothing can interrupt the compiler
_MAX_PATHS = 6
_STEPS_BETWEEN_POLLS = 16
_POLL = "if alarm: poll()"
_TYPES = (bool, int, float, str, Char, range, list, dict, Closure)
# All that generated code can name, besides its constants and what each run adds.
_RUNTIME: dict[str, Any] = {
    "__builtins__": {},
    **{each.__name__: each for each in (*_TYPES, Fault, Thrown, type, len, callable_value, update)},
    "references": getrefcount,
    "spells_number": spells_number,
    "CHARS": CHARS,
    "MISSED": (ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
}
_INTO = [
    FastPath((dict, str), "{0}.get({1})", UNSHARED),
    FastPath((list, int), "{0}[{1}]", f"{UNSHARED} and {IN_BOUNDS}"),
]


class Operand(NamedTuple):
    code: str
    kind: type = object
    literal: Constant | None = None


class Site(NamedTuple):
    """A step, after the steps of its function that enclose it."""

    function: Function
    path: tuple[Step, ...]


class Generated(NamedTuple):
    code: CodeType
    names: dict[str, Any]
    sites: list[Site]  # for each line of the code, from the first


def generate(facts: Facts) -> Generated:
    writer = Writer(facts)
    for function in facts.program.functions:
        writer.define(function)
    return Generated(writer.compiled(FILE_NAME), writer.names, writer.sites)


class Writer:
    """Writes Python source, and notes for each line the step that it stands for."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.lines: list[str] = []
        self.sites: list[Site] = []
        self.names = _RUNTIME | {variable.name: value for variable, value in facts.program.constants.items()}
        self.site = Site(facts.program.main, ())
        self.indent = 0
        self.unread: Counter[Variable] = Counter()  # how many reads of each variable are still to be written

    def compiled(self, file_name: str) -> CodeType:
        return compile("\n".join(self.lines), file_name, "exec")

    def count_reads(self, block: list[Step]) -> None:
        operands = (atom for step in every_step(block) for atom in step.operands)
        self.unread = Counter(atom for atom in operands if isinstance(atom, Variable))

    def write(self, line: str) -> None:
        self.lines.append(" " * self.indent + line)
        self.sites.append(self.site)

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.write(header)
        self.indent += 1
        yield
        self.indent -= 1

    def constant(self, value: object) -> str:
        if value is None or type(value) in (bool, int):
            return f"({value!r})"
        name = f"k{len(self.names)}"
        self.names[name] = value
        return name

    def read(self, atom: Atom) -> str:
        if isinstance(atom, Constant):
            return self.constant(atom.value)
        return f"{atom.name}[0]" if self.facts.is_boxed(atom) else atom.name

    def define(self, function: Function) -> None:
        self.site = Site(function, ())
        if function in self.facts.program.closures:
            with self.under(f"def make_{function.label}({listed(function.captures)}):"):
                self.function(function)
                self.write(f"return {function.label}")
        else:
            self.function(function)

    def function(self, function: Function) -> None:
        body = list(every_step(function.body))
        self.count_reads(function.body)
        with self.under(f"def {function.label}({listed(function.parameters)}):"):
            if constants := [step.target for step in body if step.target and not step.target.owner]:
                self.write(f"global {listed(constants)}")
            self.enter(function.parameters)
            if function is self.facts.program.main or not any(map(self.facts.callees, body)):
                self.block(function.body)
                return
            self.write("meter.descend()")
            with self.under("try:"):
                self.block(function.body)
            self.write("finally: meter.depth -= 1")

    def enter(self, bound: Sequence[Variable]) -> None:
        """The start of a function or of an iteration of a loop."""
        self.write(_POLL)
        for variable in filter(self.facts.is_boxed, bound):
            self.write(f"{variable.name} = [{variable.name}]")

    def block(self, block: list[Step]) -> None:
        outer = self.site
        for number, step in enumerate(block, 1):
            self.site = Site(outer.function, (*outer.path, step))
            tick()
            self.step(step)
            self.release(step)
            if number % _STEPS_BETWEEN_POLLS == 0:
                self.write(_POLL)
        self.site = outer
        if not block:
            self.write("pass")

    def release(self, step: Step) -> None:
        """Let go of temporaries after their last use, or what they hold would count as shared."""
        for atom in step.operands:
            if isinstance(atom, Variable) and atom.temporary:
                self.unread[atom] -= 1
                if not self.unread[atom] and self.facts.kind(atom) not in (
                    bool,
                    int,
                    float,
                    Number,
                    Char,
                    range,
                ):
                    self.write(f"{atom.name} = None")

    def declare(self, target: Variable | None, code: str) -> None:
        if target and self.facts.is_boxed(target):
            self.write(f"{target.name} = [{code}]")
        else:
            self.write(f"{target.name} = {code}" if target and self.is_needed(target) else code)

    def is_needed(self, target: Variable) -> bool:
        return not target.temporary or self.unread[target] > 0

    def step(self, step: Step) -> None:
        operands = [self.read(atom) for atom in step.operands]
        match step:
            case steps.Let():
                self.declare(step.target, operands[0])
            case steps.Compute():
                self.compute(step.target, step.builtin or step.name, step.function, step.operands)
            case steps.Call():
                self.call(step, operands)
            case steps.MakeClosure(function=function):
                captures = listed(function.captures)
                made = f"make_{function.label}({captures})"
                self.declare(step.target, f"Closure({self.constant(function)}, {made}, [{captures}])")
            case steps.Update():
                self.update(step, operands)
            case steps.If(blocks=[then, otherwise]):
                with self.under(f"if {operands[0]}:"):
                    self.block(then)
                if otherwise:
                    with self.under("else:"):
                        self.block(otherwise)
            case steps.Loop(blocks=[body]):
                with self.under("while True:"):
                    self.enter([])
                    self.block(body)
            case steps.For(blocks=[body]):
                paths = [FastPath((kind,), "{0}") for kind in (list, range) if step.walk is walk]
                items = self.choice(
                    paths, self.operands(step.operands), f"{self.constant(step.walk)}({operands[0]})"
                )
                if self.facts.waits(step):
                    items = f"({step.cursor.name} := Cursor({items}))"
                with self.under(f"for {listed(step.bound)} in {items}:"):
                    self.enter(step.bound)
                    self.block(body)
            case steps.Try(blocks=[body, handler]):
                with self.under("try:"):
                    self.block(body)
                with self.under("except Fault as fault:"):
                    self.declare(step.target, "caught(fault)")
                    self.block(handler)
            case steps.Return():
                self.write(f"return {operands[0]}")
            case steps.Throw():
                self.write(f"raise Thrown({operands[0]})")
            case steps.Break():
                self.write("break")
            case steps.Continue():
                self.write("continue")

    def call(self, step: steps.Call, operands: list[str]) -> None:
        arguments = ", ".join(operands)
        if isinstance(step.callee, Function):
            self.declare(step.target, f"{step.callee.label}({arguments})")
        elif not step.builtin:
            count, closure = len(operands) - 1, operands[0]
            fits = f"type({closure}) is Closure and {closure}.arity == {count}"
            checked = f"({closure} if {fits} else callable_value({closure}, {count}))"
            self.declare(step.target, f"{checked}.run({', '.join(operands[1:])})")
        elif step.effect is Effect.PURE and not self.facts.waits(step):
            self.compute(step.target, step.builtin, step.builtin, step.operands)
        else:
            self.declare(step.target, f"invoke({self.constant(step.builtin)}, [{arguments}])")

    def compute(
        self, target: Variable | None, what: Overloads | str, function: object, atoms: Sequence[Atom]
    ) -> None:
        operands = self.operands(atoms)
        paths = (
            operator_paths(what, [each.kind for each in operands])
            if isinstance(what, str)
            else what.fast_paths
        )
        call = f"{self.constant(function)}({', '.join(each.code for each in operands)})"
        if not any(path.tries for path, _, _ in self.usable(paths, operands, call)):
            self.declare(target, self.choice(paths, operands, call))
            return
        with self.under("try:"):
            self.declare(target, self.choice(paths, operands, call))
        with self.under("except MISSED:"):
            self.declare(target, call)

    def update(self, step: steps.Update, codes: list[str]) -> None:
        if step.replaces:
            self.write(f"{self.read(step.variable)} = {codes[0]}")
            return
        if self.facts.is_arithmetic(step):
            atoms = [step.variable, *step.operands]
            operands, function = self.operands(atoms), increase if step.change is add_to else add
            call = f"{self.constant(function)}({operands[0].code}, {codes[0]})"
            self.write(f"{operands[0].code} = {self.choice(operator_paths('+', ()), operands, call)}")
            return
        path, arguments = ", ".join(codes[: step.depth]), ", ".join(codes[step.depth :])
        call = f"update({step.variable.name}, [{path}], {self.constant(step.change)}, {arguments})"
        result = f"{step.target.name} = " if step.target and self.is_needed(step.target) else ""
        if step.builtin:
            paths, inner = step.builtin.fast_paths, step.depth
        else:
            paths, inner = (CHANGE_AT_KEY[step.name], step.depth - 1) if step.depth else (ADD_TO_VARIABLE, 0)
        if not (paths and self.is_hot()) or (
            step.target and result and (self.facts.is_boxed(step.target) or not step.builtin)
        ):
            self.declare(step.target, call)
            return
        # `c` goes down to the array or map that is to change, or is None once one on the way is shared.
        holder, *operands = self.operands([step.variable, *step.operands])
        for key in operands[:inner]:
            self.write(f"c = {self.choice(_INTO, [holder, key], 'None')}")
            holder = Operand("c")
        word = "if"
        for _, test, code in self.usable(paths, [holder, *operands[inner:]], call):
            self.write(f"{word} {test or True}: {result}{code}")
            word = "elif"
        # What `c` and `r` hold would count as shared.
        self.write(f"{'' if word == 'if' else 'else: '}c = r = None; {result}{call}")
        self.write("c = r = None" if inner or step.name == "+=" else "pass")

    def operands(self, atoms: Sequence[Atom]) -> list[Operand]:
        return [
            Operand(self.read(atom), self.facts.kind(atom), atom if isinstance(atom, Constant) else None)
            for atom in atoms
        ]

    def is_hot(self) -> bool:
        """Whether the step being written may run often enough to repay compiling its fast paths."""
        in_loop = any(isinstance(step, steps.For | steps.Loop) for step in self.site.path[:-1])
        return len(self.lines) < MAX_FAST_LINES and (
            in_loop or self.site.function is not self.facts.program.main
        )

    def choice(self, paths: Sequence[FastPath], operands: Sequence[Operand], call: str) -> str:
        """An expression that takes the first path whose test holds, or else makes the call."""
        for _, test, code in reversed(self.usable(paths, operands, call)):
            call = f"({code}) if {test} else {call}" if test else code
        return call

    def usable(
        self, paths: Sequence[FastPath], operands: Sequence[Operand], call: str
    ) -> list[tuple[FastPath, str, str]]:
        """Each path that may apply, with its test and its code. Types that are known need no test."""
        found, codes = list[tuple[FastPath, str, str]](), [each.code for each in operands]
        holders = SOLE_HOLDER + (codes[:1] == ["c"])
        for path in paths if self.is_hot() else ():
            if (tests := _type_tests(path, operands)) is not None and len(found) < _MAX_PATHS:
                names = {
                    "call": call,
                    "all": ", ".join(codes),
                    "holders": holders,
                    "function": self.constant(path.function),
                }
                test = " and ".join(filter(None, [*tests, path.guard.format(*codes, **names)]))
                found.append((path, test, path.code.format(*codes, **names)))
        return found


def _type_tests(path: FastPath, operands: Sequence[Operand]) -> list[str] | None:
    """What has yet to be tested of the operands' types; None if they cannot fit the path."""
    if len(path.kinds) != len(operands):
        return None
    tests = []
    for index, (wanted, (code, known, _)) in enumerate(zip(path.kinds, operands, strict=True)):
        if wanted in (known, object) or (path.untested and not index and known is object):
            continue
        if not ((known is object and wanted in _TYPES) or (known is Number and wanted in (int, float))):
            return None
        tests.append(f"type({code}) is {wanted.__name__}")
    last = operands[-1].literal if path.literal else None
    return None if path.literal and not (last and path.literal(last.value)) else tests


def listed(variables: Sequence[Variable]) -> str:
    return ", ".join(variable.name for variable in variables)
