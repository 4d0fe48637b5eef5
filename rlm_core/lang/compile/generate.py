"""Steps to a Python code object."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from types import CodeType
from typing import Any, NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.fast_paths import ADD_TO_VARIABLE, CHANGE_AT_KEY, operator_paths
from rlm_core.lang.compile.kinds import Number
from rlm_core.lang.compile.source import Operand, Site, Source
from rlm_core.lang.compile.steps import Atom, Function, Step, Variable, every_step
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.inline import IN_BOUNDS, UNSHARED, FastPath
from rlm_core.lang.runtime.meter import MAX_CALL_DEPTH, tick
from rlm_core.lang.runtime.operators import add, increase
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.places import add_to
from rlm_core.lang.runtime.values import Char
from rlm_core.lang.runtime.walks import walk

FILE_NAME = "<script>"
_STEPS_BETWEEN_POLLS = 16
_POLL = "if alarm: poll()"
_NEVER_CHANGED_IN_PLACE = (bool, int, float, Number, Char, range)
_INTO = [
    FastPath((dict, str), "{0}.get({1})", UNSHARED),
    FastPath((list, int), "{0}[{1}]", f"{UNSHARED} and {IN_BOUNDS}"),
]


class Generated(NamedTuple):
    code: CodeType
    names: dict[str, Any]
    sites: list[Site]  # for each line of the code, from the first


def generate(facts: Facts) -> Generated:
    writer = Writer(facts)
    for function in facts.program.functions:
        writer.define(function)
    return Generated(writer.compiled(FILE_NAME), writer.names, writer.sites)


class Writer(Source):
    """Writes functions, blocks and steps."""

    unread: Counter[Variable]  # how many reads of each variable are still to be written

    def count_reads(self, block: list[Step]) -> None:
        operands = (atom for step in every_step(block) for atom in step.operands)
        self.unread = Counter(atom for atom in operands if isinstance(atom, Variable))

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
            with self.under("try:"):
                self.write("meter.depth += 1")
                self.write(f"if meter.depth > {MAX_CALL_DEPTH}: raise too_deep()")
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
                if not self.unread[atom] and self.facts.kind(atom) not in _NEVER_CHANGED_IN_PLACE:
                    self.write(f"{atom.name} = None")

    def declare(self, target: Variable | None, code: str) -> None:
        if target and self.facts.is_boxed(target):
            self.write(f"{target.name} = [{code}]")
        else:
            self.write(f"{target.name} = {code}" if target and self.is_needed(target) else code)

    def is_needed(self, target: Variable | None) -> bool:
        return target is not None and (not target.temporary or self.unread[target] > 0)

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
                walked = f"{self.constant(step.walk)}({operands[0]})"
                items = self.choice(paths, self.operands(step.operands), walked)
                if self.facts.waits(step):
                    items = f"({step.cursor.name} := Cursor({items}))"
                with self.under(f"for {listed(step.bound)} in {items}:"):
                    self.enter(step.bound)
                    self.block(body)
            case steps.Try(blocks=[body, handler]):
                with self.under("try:"):
                    self.block(body)
                with self.under("except Fault as fault:"):
                    if self.is_needed(step.target):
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
            fits = f"{closure}.__class__ is Closure and {closure}.arity == {count}"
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
        kinds = [each.kind for each in operands]
        paths = operator_paths(what, kinds) if isinstance(what, str) else what.fast_paths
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
        paths, inner = self.paths_of(step)
        # `c` goes down to the array or map that is to change, or is None once one on the way is shared.
        holder, *operands = self.operands([step.variable, *step.operands])
        for key in operands[:inner]:
            self.write(f"c = {self.choice(_INTO, [holder, key], 'None')}")
            holder = Operand("c")
        usable = self.usable(paths, [holder, *operands[inner:]], "")
        result = f"{step.target.name} = " if step.target and self.is_needed(step.target) else ""
        for number, (_, test, code) in enumerate(usable):
            self.write(f"{'elif' if number else 'if'} {test or True}: {result}{code}")
        with self.under("else:") if usable else nullcontext():
            self.write("c = r = None")  # what they hold would count as shared
            self.update_slowly(step, codes)
        if usable and (inner or step.name == "+="):
            self.write("c = r = None")

    def paths_of(self, step: steps.Update) -> tuple[list[FastPath], int]:
        """Its fast paths, and how many keys lead to the array or map that these act on."""
        if not self.is_hot() or (step.target and self.facts.is_boxed(step.target)):
            return [], 0
        if step.builtin:
            return step.builtin.fast_paths, step.depth
        return (CHANGE_AT_KEY[step.name], step.depth - 1) if step.depth else (ADD_TO_VARIABLE, 0)

    def update_slowly(self, step: steps.Update, codes: list[str]) -> None:
        name, path, arguments = step.variable.name, codes[: step.depth], codes[step.depth :]
        rest = f"[{', '.join(path)}], {self.constant(step.change)}, {', '.join(arguments)}"
        if self.facts.is_boxed(step.variable):
            self.declare(step.target, f"update({name}, {rest})")
            return
        self.write(f"box = [{name}]; {name} = None")
        with self.under("try:"):
            self.declare(step.target, f"update(box, {rest})")
        self.write(f"finally: {name} = box.pop()")


def listed(variables: Sequence[Variable]) -> str:
    return ", ".join(variable.name for variable in variables)
