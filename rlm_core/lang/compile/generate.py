"""Steps to a Python code object."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from types import CodeType
from typing import Any, NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.fast_paths import ADD_TO_VARIABLE, CHANGE_AT_KEY, operator_paths
from rlm_core.lang.compile.source import Operand, Site, Source, first_that_holds
from rlm_core.lang.compile.steps import Function, Step, Variable, every_step
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.inline import IN_BOUNDS, UNSHARED, FastPath
from rlm_core.lang.runtime.meter import MAX_CALL_DEPTH, tick
from rlm_core.lang.runtime.operators import add, increase
from rlm_core.lang.runtime.places import add_to
from rlm_core.lang.runtime.walks import walk

FILE_NAME = "<script>"
_STEPS_BETWEEN_POLLS = 16
_POLL = "if alarm: poll()"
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
        outer, rest, written = self.site, block[::-1], 0
        while rest:
            step = rest.pop()
            self.site = Site(outer.function, (*outer.path, step))
            tick()
            if isinstance(step, steps.Compute) and rest and self.fuse(step, rest[-1]):
                rest.pop()
            else:
                self.step(step)
                self.clear(self.last_read_by(step))
            if (written := written + 1) % _STEPS_BETWEEN_POLLS == 0:
                self.write(_POLL)
        self.site = outer
        if not block:
            self.write("pass")

    def fuse(self, step: steps.Compute, following: Step) -> bool:
        """Write the two as one statement, if the second only tests or stores the first's result."""
        if not step.target or not step.target.temporary or list(following.operands) != [step.target]:
            return False
        is_last_read = not self.is_needed(step.target, beyond=1)
        if is_last_read and isinstance(following, steps.Update) and following.replaces:
            self.compute(step, partial(self.assign, following.variable))
            self.clear(self.last_read_by(step))
            return True
        if not isinstance(following, steps.If):
            return False
        code, fallback = self.expression(step)
        if not fallback:
            self.branch_on(code, step, following)
        return not fallback

    def branch_on(self, code: str, test: steps.Compute, branches: steps.If) -> None:
        """Python compares much faster in the header of an `if` than in an assignment."""
        self.last_read_by(branches)
        is_needed, released = self.is_needed(test.target), self.last_read_by(test)
        for verdict, block in zip((True, False), branches.blocks, strict=True):
            if verdict or block or is_needed or released:
                with self.under(f"if {code}:" if verdict else "else:"):
                    self.site = self.site._replace(path=(*self.site.path[:-1], branches))
                    self.clear(released)
                    if is_needed:
                        self.declare(test.target, str(verdict))
                    self.block(block)

    def step(self, step: Step) -> None:
        operands = [self.read(atom) for atom in step.operands]
        match step:
            case steps.Let():
                self.declare(step.target, operands[0])
            case steps.Compute():
                self.compute(step, partial(self.declare, step.target))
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
            self.compute(step, partial(self.declare, step.target))
        else:
            self.declare(step.target, f"invoke({self.constant(step.builtin)}, [{arguments}])")

    def compute(self, step: steps.Compute | steps.Call, store: Callable[[str], None]) -> None:
        code, fallback = self.expression(step)
        with self.under("try:") if fallback else nullcontext():
            store(code)
        if fallback:
            with self.under("except MISSED:"):
                store(fallback)

    def expression(self, step: steps.Compute | steps.Call) -> tuple[str, str | None]:
        """The code for a pure step, and the plain call to fall back on if a fast path in it may raise."""
        operands = self.operands(step.operands)
        function: object = step.builtin
        paths = step.builtin.fast_paths if step.builtin else []
        if isinstance(step, steps.Compute) and not step.builtin:
            function, paths = step.function, operator_paths(step.name, [each.kind for each in operands])
        call = f"{self.constant(function)}({', '.join(each.code for each in operands)})"
        usable = self.usable(paths, operands, call)
        return first_that_holds(usable, call), call if any(case.tries for case in usable) else None

    def update(self, step: steps.Update, codes: list[str]) -> None:
        if step.replaces:
            self.assign(step.variable, codes[0])
            return
        if self.facts.is_arithmetic(step):
            atoms = [step.variable, *step.operands]
            operands, function = self.operands(atoms), increase if step.change is add_to else add
            call = f"{self.constant(function)}({operands[0].code}, {codes[0]})"
            self.assign(step.variable, self.choice(operator_paths("+", ()), operands, call))
            return
        paths, inner = self.paths_of(step)
        # `c` goes down to the array or map that is to change, or is None once one on the way is shared.
        holder, *operands = self.operands([step.variable, *step.operands])
        for key in operands[:inner]:
            self.write(f"c = {self.choice(_INTO, [holder, key], 'None')}")
            holder = Operand("c")
        usable = self.usable(paths, [holder, *operands[inner:]], "")
        result = f"{step.target.name} = " if step.target and self.is_needed(step.target) else ""
        for number, case in enumerate(usable):
            self.write(f"{'elif' if number else 'if'} {case.test or True}: {result}{case.code}")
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
