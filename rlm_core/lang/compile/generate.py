"""Stage 5: steps to a Python code object.

No text of the script reaches Python's compiler. The source is made of the fixed templates here and in
fast_paths.py, of numbered names, and of integers; strings and functions are passed in as globals.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from sys import getrefcount
from types import CodeType
from typing import Any, NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import Facts, effect_of
from rlm_core.lang.compile.fast_paths import EXPRESSIONS, UPDATES, Path
from rlm_core.lang.compile.steps import Atom, Constant, Function, Step, Variable, every_step
from rlm_core.lang.errors import Fault, Thrown
from rlm_core.lang.runtime.declare import Effect, Overloads
from rlm_core.lang.runtime.meter import tick
from rlm_core.lang.runtime.operators import add, callable_value, walk, walk_pairs
from rlm_core.lang.runtime.places import UNSHARED, update
from rlm_core.lang.runtime.values import Char, Closure

FILE_NAME = "<script>"
_STEPS_BETWEEN_POLLS = 16
_MAX_QUICK_LINES = 5000  # short cuts are slow to compile, and nothing can interrupt the compiler
_POLL = "if alarm: poll()"
# All that generated code can name, besides its constants and what each run adds.
_RUNTIME: dict[str, Any] = {
    "__builtins__": {},
    **{
        each.__name__: each
        for each in (bool, int, float, str, Char, range, list, dict, Closure, Fault, Thrown)
    },
    **{each.__name__: each for each in (type, len, callable_value, update, walk, walk_pairs)},
    "references": getrefcount,
    "UNSHARED": UNSHARED,
}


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
        """The start of a function or of a turn of a loop."""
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
                if not self.unread[atom] and self.facts.kind(atom) not in (bool, int, float, range):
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
                self.declare(step.target, self.expression(step.name, step.function, step.operands))
            case steps.Call():
                self.declare(step.target, self.call(step, operands))
            case steps.MakeClosure(function=function):
                captures = listed(function.captures)
                made = f"make_{function.label}({captures})"
                self.declare(step.target, f"Closure({self.constant(function)}, {made}, [{captures}])")
            case steps.Update():
                self.update(step, operands)
            case steps.If(blocks=[then, otherwise]):
                with self.under(f"if {operands[0]}:"):
                    self.block(then)
                with self.under("else:"):
                    self.block(otherwise)
            case steps.Loop(blocks=[body]):
                with self.under("while True:"):
                    self.enter([])
                    self.block(body)
            case steps.For(blocks=[body]):
                items = f"{'walk' if len(step.bound) == 1 else 'walk_pairs'}({operands[0]})"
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

    def expression(self, name: str, function: object, atoms: Sequence[Atom]) -> str:
        operands = [self.read(atom) for atom in atoms]
        callee = self.constant(function)
        if isinstance(function, Overloads) and len(self.lines) < _MAX_QUICK_LINES:
            kinds = "".join(f"type({operand}), " for operand in operands)
            callee = f"{self.constant(function.chosen)}.get(({kinds}), {callee})"
        code = f"{callee}({', '.join(operands)})"
        for test, fast in reversed(self.short_cuts(EXPRESSIONS.get(name, []), atoms)):
            code = f"({fast}) if {test} else {code}" if test else fast
        return code

    def short_cuts(self, paths: list[Path], atoms: Sequence[Atom]) -> list[tuple[str, str]]:
        """The test and the code of each path that may apply. Types that are known need no test."""
        operands = [self.read(atom) for atom in atoms]
        found = []
        for path in paths if len(self.lines) < _MAX_QUICK_LINES else ():
            if len(path.kinds) != len(atoms) or all(map(self.is_fixed, atoms)):
                continue
            unproven = [
                (operand, wanted, known)
                for operand, wanted, known in zip(
                    operands, path.kinds, map(self.facts.kind, atoms), strict=True
                )
                if wanted not in (known, object)
            ]
            if all(known is object and wanted.__name__ in _RUNTIME for _, wanted, known in unproven):
                tests = [f"type({operand}) is {wanted.__name__}" for operand, wanted, _ in unproven]
                test = " and ".join(filter(None, [*tests, path.guard.format(*operands)]))
                found.append((test, path.code.format(*operands)))
        return found

    def is_fixed(self, atom: Atom) -> bool:
        return isinstance(atom, Constant) or self.facts.kind(atom) is type(None)

    def call(self, step: steps.Call, operands: list[str]) -> str:
        arguments = ", ".join(operands)
        if isinstance(step.callee, Function):
            return f"{step.callee.label}({arguments})"
        if not isinstance(step.callee, Overloads):
            return f"callable_value({operands[0]}, {len(operands) - 1}).run({', '.join(operands[1:])})"
        if effect_of(step) is Effect.PURE and not self.facts.waits(step):
            return self.expression(step.callee.name, step.callee, step.operands)
        return f"invoke({self.constant(step.callee)}, [{arguments}])"

    def update(self, step: steps.Update, operands: list[str]) -> None:
        variable, atoms = self.read(step.variable), [step.variable, *step.operands]
        if step.replaces:
            self.write(f"{variable} = {operands[0]}")
            return
        if self.facts.is_arithmetic(step):
            self.write(f"{variable} = {self.expression('+', add, atoms)}")
            return
        path, arguments = ", ".join(operands[: step.depth]), ", ".join(operands[step.depth :])
        code = f"update({step.variable.name}, [{path}], {self.constant(step.change)}, {arguments})"
        if step.target and self.is_needed(step.target):
            self.declare(step.target, code)
            return
        word = "if"
        for test, fast in self.short_cuts(UPDATES.get((step.name, step.depth), []), atoms):
            self.write(f"{word} {test}: {fast}")
            word = "elif"
        self.write(code if word == "if" else f"else: {code}")


def listed(variables: Sequence[Variable]) -> str:
    return ", ".join(variable.name for variable in variables)
