"""Takes the scout through the iterations of a loop that make no call, at the real run's speed.

In `for line in ctx_lines() { if line.contains("x") { llm(line) } }` most iterations make none. The loop is
compiled again, as a function that returns at the first step that needs the scout. It gives the path to that
step, and hands its variables back, so that the scout can go on from there.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from traceback import walk_tb

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.generate import Writer, listed
from rlm_core.lang.compile.source import MAX_FAST_LINES
from rlm_core.lang.compile.steps import Step, Variable, every_step
from rlm_core.lang.errors import Fault
from rlm_core.lang.overlap.snapshot import RealRun
from rlm_core.lang.overlap.unknowns import any_unknown
from rlm_core.lang.overlap.variables import Frame, Variables
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.values import Value

ITERATIONS_BEFORE_SKIMMING = 100


class Skimmer(Writer):
    """One loop, compiled for the scout."""

    def __init__(self, run: RealRun, loop: Step) -> None:
        super().__init__(run.facts)
        self.names = run.meter.names
        self.names["locals"] = locals
        self._offset_of = run.offset_of
        [body] = loop.blocks
        taken = list(self._taken(body))
        self._inner = {*loop.bound, *(each for step in taken for each in (step.target, *step.bound) if each)}
        self._outer = list({each for step in taken for each in _variables_of(step)} - self._inner)
        self.count_reads(body)
        with self.under(f"def skim(items, keep, {listed(self._outer)}):"):
            with self.under("try:"), self.under(f"for {listed(loop.bound) or '_'} in items:"):
                self.enter(loop.bound)
                self.block(body)
            self.write("finally: keep(locals())")
        exec(self.compiled("<skim>"), self.names)
        self._code = self.names["skim"]

    def is_ready(self, variables: Variables, frame: Frame) -> bool:
        """Whether all that the iterations need is known."""
        return not any_unknown(variables.read(frame, each) for each in self._outer)

    def skim(self, variables: Variables, frame: Frame, items: Iterable[Value]) -> Sequence[Step]:
        """Iterate until a step needs the scout, and give the path to it; empty if the loop is over."""
        boxed, held = self.facts.is_boxed, dict[str, Value]()
        boxes = {each: variables.box(frame, each) for each in self._outer}
        try:
            path = self._code(
                items, held.update, *(box if boxed(each) else box[0] for each, box in boxes.items())
            )
        except Fault as fault:
            _, (_, line), *_ = walk_tb(fault.__traceback__)
            where = self.sites[line - 1].path  # the traceback's second frame is the compiled loop's
            fault.at = self._offset_of(fault) or (where[-1].at if where else None)
            raise
        finally:
            for each, box in boxes.items():
                box[0] = box[0] if boxed(each) else held[each.name]
        for each in self._inner:
            if each.name in held:
                variables.declare(frame, each, held[each.name][0] if boxed(each) else held[each.name])
        return path or ()

    def is_hot(self) -> bool:
        return len(self.lines) < MAX_FAST_LINES

    def step(self, step: Step) -> None:
        if self._can_take(step):
            super().step(step)
        else:
            self.write(f"return {self.constant(self.site.path)}")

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
        is_foreign = any(isinstance(each, Variable) and not each.temporary for each in step.callbacks)
        return not (
            step.effect is not Effect.PURE
            or isinstance(step, steps.Return | steps.Throw | steps.Try)
            or not self.facts.calls_only_pure(step)
            or (is_foreign and self.facts.callees(step))
            or (isinstance(step, steps.MakeClosure) and any(each.shared for each in step.function.captures))
        )


class Skimmers:
    """Compiles each loop once it has proved long."""

    def __init__(self, run: RealRun) -> None:
        self._run = run
        self._iterations: Counter[Step] = Counter()
        self._compiled: dict[Step, Skimmer] = {}

    def of(self, loop: Step) -> Skimmer | None:
        self._iterations[loop] += 1
        if loop not in self._compiled and self._iterations[loop] > ITERATIONS_BEFORE_SKIMMING:
            self._compiled[loop] = Skimmer(self._run, loop)
        return self._compiled.get(loop)


def _variables_of(step: Step) -> list[Variable]:
    found = [atom for atom in step.operands if isinstance(atom, Variable)]
    if isinstance(step, steps.Update):
        found.append(step.variable)
    return found + (step.function.captures if isinstance(step, steps.MakeClosure) else [])
