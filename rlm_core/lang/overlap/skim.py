"""Takes the scout through the dull turns of a loop at the real run's speed.

In `for line in ctx_lines() { if line.contains("x") { llm(line) } }` most turns make no call. The loop is
compiled again, with each step that needs the scout replaced by a hand-over to it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from traceback import walk_tb
from typing import TYPE_CHECKING

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import effect_of
from rlm_core.lang.compile.generate import Writer, listed
from rlm_core.lang.compile.steps import Step, Variable, every_step
from rlm_core.lang.errors import Fault
from rlm_core.lang.overlap.unknowns import any_unknown
from rlm_core.lang.overlap.variables import Frame, Variables
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.values import Value

if TYPE_CHECKING:
    from rlm_core.lang.run import Run


class HandOver(Exception):
    """Compiled code has reached a step that the scout must take, or the end of the loop."""


class Skimmer(Writer):
    def __init__(self, run: Run, loop: Step) -> None:
        super().__init__(run.facts)
        self.names = run.meter.names
        self.names["HandOver"] = HandOver
        self._offset_of = run.offset_of
        [body] = loop.blocks
        taken = list(self._taken(body))
        self._inner = {*loop.bound, *(each for step in taken for each in (step.target, *step.bound) if each)}
        self._outer = list({each for step in taken for each in _variables_of(step)} - self._inner)
        self.count_reads(body)
        with self.under(f"def skim(items, {listed(self._outer)}):"):
            with self.under(f"for {listed(loop.bound) or '_'} in items:"):
                self.enter(loop.bound)
                self.block(body)
            self.write("raise HandOver")
        exec(self.compiled("<skim>"), self.names)
        self._code = self.names["skim"]

    def is_ready(self, variables: Variables, frame: Frame) -> bool:
        """Whether all that the turns need is known."""
        return not any_unknown(variables.read(frame, each) for each in self._outer)

    def skim(self, variables: Variables, frame: Frame, items: Iterable[Value]) -> Sequence[Step]:
        """Run turns until one needs the scout, and give the path to that step; empty if the loop is over."""
        boxed = self.facts.is_boxed
        cells = {each: variables.cell(frame, each) for each in self._outer}
        try:
            self._code(items, *(cell if boxed(each) else cell[0] for each, cell in cells.items()))
        except (HandOver, Fault) as ending:
            _, (compiled, line), *_ = walk_tb(ending.__traceback__)
            held, path = compiled.f_locals, self.sites[line - 1].path
            for each in filterfalse(boxed, cells):
                cells[each][0] = held[each.name]
            if isinstance(ending, Fault):
                ending.at = self._offset_of(ending) or (path[-1].at if path else None)
                raise
            for each in self._inner:
                if each.name in held:
                    variables.declare(frame, each, held[each.name][0] if boxed(each) else held[each.name])
        return path

    def step(self, step: Step) -> None:
        if self._can_take(step):
            super().step(step)
        else:
            self.write("raise HandOver")

    def _taken(self, block: list[Step]) -> Iterator[Step]:
        """The steps that compiled code can reach."""
        for step in block:
            if not self._can_take(step):
                return
            yield step
            for inner in step.blocks:
                yield from self._taken(inner)

    def _can_take(self, step: Step) -> bool:
        """An `if` can be handed over half way, but an inner loop or `try` cannot."""
        return isinstance(step, steps.If) or all(map(self._is_plain, every_step([step])))

    def _is_plain(self, step: Step) -> bool:
        # A closure from elsewhere has the real run's variables, or no code at all.
        borrowed = any(isinstance(each, Variable) and not each.temporary for each in step.callbacks)
        return not (
            effect_of(step) is not Effect.PURE
            or isinstance(step, steps.Return | steps.Throw | steps.Try)
            or not self.facts.is_harmless(step)
            or (borrowed and self.facts.callees(step))
            or (isinstance(step, steps.MakeClosure) and any(each.shared for each in step.function.captures))
        )


def _variables_of(step: Step) -> list[Variable]:
    found = [atom for atom in step.operands if isinstance(atom, Variable)]
    if isinstance(step, steps.Update):
        found.append(step.variable)
    return found + (step.function.captures if isinstance(step, steps.MakeClosure) else [])
