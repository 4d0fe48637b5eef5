"""The scout: an abstract interpreter of steps, which starts where the real run is waiting.

A value that depends on a reply it has not got is an unknown. On known values it calls the very operators and
built-ins that the real run does.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.steps import Function, Step
from rlm_core.lang.errors import Fault, Thrown
from rlm_core.lang.overlap.effects import Effects, Finished
from rlm_core.lang.overlap.pace import Pace
from rlm_core.lang.overlap.probe import Probe, Undecided
from rlm_core.lang.overlap.regions import Leave, Region, Regions, Stop
from rlm_core.lang.overlap.skim import Skimmers
from rlm_core.lang.overlap.snapshot import Paused
from rlm_core.lang.overlap.unknowns import UNKNOWN, Unknown, any_unknown, estimate, exact_items
from rlm_core.lang.overlap.variables import Box, Frame, Variables
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.operators import callable_value
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.values import Closure, Value

MAX_BLOCK_DEPTH = 80
MAX_UNCERTAIN_ITERATIONS = 200
Path = Sequence[Step]  # leads from a block, through the steps in progress, to where to go on from


class Scout:
    """One pass ahead of the real run."""

    def __init__(self, pace: Pace, skimmers: Skimmers, paused: list[Paused]) -> None:
        self.pace, self.skimmers = pace, skimmers
        self.facts = pace.run.facts
        self.names = pace.run.meter.names
        self.regions = Regions()
        self.variables = Variables(self.facts, self.regions, self.names)
        self.effects = Effects(pace, self.regions)
        self.paused = deque(paused)
        self.traces = deque(pace.run.traces)
        self.depth = 0

    def go(self) -> bool:
        """Run ahead, and tell whether every call that the script will make has now been started."""
        try:
            self.resume_function()
        except (Finished, Leave):
            pass
        except Stop:
            return False
        return not self.effects.skipped_calls

    # Steps

    def block(self, frame: Frame, block: list[Step], path: Path = ()) -> None:
        if self.depth >= MAX_BLOCK_DEPTH:
            raise Stop
        self.depth += 1
        self.pace.yield_gil()
        try:
            for step in block[block.index(path[0]) :] if path else block:
                self.step(frame, step, path[1:])
                path = ()
        except Fault as fault:
            fault.at = self.pace.run.offset_of(fault) or step.at
            guard = self.regions.innermost("try")
            if not guard and isinstance(fault, Thrown):
                raise Stop from None
            raise Leave(guard, self.pace.run.caught(fault)) from None
        finally:
            self.depth -= 1

    def step(self, frame: Frame, step: Step, path: Path) -> None:
        """Take a step or, given a `path` into it, the rest of one."""
        operands = [] if path else [self.variables.read(frame, atom) for atom in step.operands]
        match step:
            case steps.If(blocks=[then, otherwise]) if path:
                self.block(frame, then if path[0] in then else otherwise, path)
            case steps.If(blocks=[then, otherwise]) if not isinstance(operands[0], Unknown):
                self.block(frame, then if operands[0] else otherwise)
            case steps.If():
                for branch in step.blocks:
                    with self.regions.open("branch", uncertain=True):
                        self.block(frame, branch)
            case steps.Loop() | steps.For():
                self.loop(frame, step, operands, path)
            case steps.Try():
                self.try_(frame, step, path)
            case steps.Return():
                raise Leave(self.regions.innermost("function"), operands[0])
            case steps.Break():
                raise Leave(self.regions.innermost("loop"))
            case steps.Continue():
                raise Leave(self.regions.innermost("iteration"))
            case steps.Throw():
                raise Thrown(operands[0])
            case _:
                value = self.resume_call(step) if path else self.evaluate(frame, step, operands)
                self.variables.declare(frame, step.target, value)

    def evaluate(self, frame: Frame, step: Step, operands: list[Value]) -> Value:
        match step:
            case steps.Compute() if not any_unknown(operands):
                return step.function(*operands)
            case steps.Compute():
                self.regions.note_risk()
                return estimate(step, operands)
            case steps.Update():
                return self.variables.update(frame, step, operands)
            case steps.Call():
                return self.call(frame, step, operands)
            case steps.MakeClosure(function=function):
                boxes = [self.variables.box(frame, each) for each in function.captures]
                return Closure(function, _never_called, _captured(function, boxes))
        return operands[0]

    def iterate(self, frame: Frame, step: Step, path: Path = (), values: Iterable[Value] = ()) -> None:
        with self.regions.open("iteration"):
            for variable, value in zip(step.bound, values, strict=False):
                self.variables.declare(frame, variable, value)
            self.block(frame, step.blocks[0], path)

    def to_fixpoint(self, loop: Region, iterate: Callable[[], object]) -> None:
        """Stand for any iterations: repeat an uncertain one until nothing outside is widened."""
        loop.uncertain = True
        while True:
            seen = len(self.variables.widened)
            iterate()
            if all(created > loop.created for created in self.variables.widened[seen:]):
                return

    def loop(self, frame: Frame, step: Step, operands: list[Value], path: Path) -> None:
        is_known = not any_unknown(operands)
        if not is_known:
            self.regions.note_risk()
        with self.regions.open("loop") as loop:
            if path:
                self.iterate(frame, step, path)
            items = self.items_of(frame, step, operands)
            if items is None or not self.iterate_over(frame, step, items, skim=is_known):
                self.to_fixpoint(loop, lambda: self.iterate(frame, step, values=[UNKNOWN, UNKNOWN]))

    def items_of(self, frame: Frame, step: Step, operands: list[Value]) -> Iterator[Value] | None:
        """What is left for a loop to visit, if that is known."""
        if not isinstance(step, steps.For):
            return repeat(())
        if not operands:
            return self.pace.ahead_of(frame.locals[step.cursor.name])
        items = exact_items(operands[0])
        return None if isinstance(items, Unknown) else iter(step.walk(items))

    def iterate_over(self, frame: Frame, step: Step, items: Iterator[Value], *, skim: bool) -> bool:
        """Take a loop's iterations one by one, and tell whether that reached its end."""
        # Known items are worth following for a while even if uncertain, to learn which calls may be made.
        remaining = MAX_UNCERTAIN_ITERATIONS if step.bound else 0
        while not self.regions.uncertain or (remaining := remaining - 1) >= 0:
            skimmer = self.skimmers.of(step) if skim and not self.regions.uncertain else None
            if skimmer and skimmer.is_ready(self.variables, frame):
                if not (path := skimmer.skim(self.variables, frame, items)):
                    return True
                self.iterate(frame, step, path)
            elif (item := next(items, items)) is items:
                return True
            else:
                self.iterate(frame, step, values=[item] if len(step.bound) == 1 else item)
        return False

    def try_(self, frame: Frame, step: Step, path: Path) -> None:
        body, handler = step.blocks
        if path and path[0] in handler:
            self.block(frame, handler, path)
            return
        with self.regions.open("try") as guard:
            self.block(frame, body, path)
        if guard.left or guard.uncertain:
            with self.regions.open("branch", uncertain=guard.uncertain):
                self.variables.declare(frame, step.target, UNKNOWN if guard.uncertain else guard.value)
                self.block(frame, handler)

    # Calls

    def call(self, frame: Frame, step: steps.Call, operands: list[Value]) -> Value:
        if isinstance(step.callee, Function):
            return self.applier(Closure(step.callee, _never_called, []))(*operands)
        if step.callee and step.callee.effect is not Effect.PURE:
            return self.effects.perform(step.callee, operands)
        if any_unknown(self.variables.read(frame, atom) for atom in step.callbacks):
            if not self.facts.calls_only_pure(step):
                raise Stop
            return self.unknown_call([])
        if step.callee:
            return self.call_builtin(step.callee, operands)
        return self.applier(callable_value(operands[0], len(operands) - 1))(*operands[1:])

    def call_builtin(self, builtin: Overloads, operands: list[Value]) -> Value:
        closures = {n: operands[n] for n in builtin.callback_positions if isinstance(operands[n], Closure)}
        probes = {n: Probe(each, self.applier(each), self.regions) for n, each in closures.items()}
        try:
            if not any_unknown(operands):
                return builtin(*(probes.get(n, each) for n, each in enumerate(operands)))
        except Undecided as undecided:
            if undecided.complete and len(closures) == 1:
                closures = {}
        except Fault:
            if closures:
                raise Stop from None  # a probe may have gone past the item that the real run will fail at
            raise
        return self.unknown_call(closures.values())

    def unknown_call(self, closures: Iterable[Closure]) -> Value:
        """Stand for a built-in that calls these closures any number of times, with any arguments."""
        self.regions.note_risk()
        with self.regions.open("loop") as loop:
            self.to_fixpoint(loop, lambda: [self.applier(each)(*[UNKNOWN] * each.arity) for each in closures])
        return UNKNOWN

    def applier(self, closure: Closure) -> Callable[..., Value]:
        function = closure.function
        boxes = [
            self.variables.copy_of(held) if variable.shared else Box([held])
            for variable, held in zip(function.captures, closure.captured, strict=True)
        ]
        compiled = self.compiled(function, boxes)

        def apply(*arguments: Value) -> Value:
            if compiled and not any_unknown(arguments):
                return compiled(*arguments)
            frame = Frame({})
            frame.update(zip(function.captures, boxes, strict=True))
            return self.function_body(frame, function, arguments)

        return apply

    def compiled(self, function: Function, boxes: list[Box]) -> Any:
        """The real run's own code for a pure function, which is many times faster than interpreting it."""
        if not self.facts.is_pure(function) or any_unknown(box[0] for box in boxes):
            return None
        if function.label in self.names:
            return self.names[function.label]
        return self.names[f"make_{function.label}"](*_captured(function, boxes))

    def function_body(
        self, frame: Frame, function: Function, arguments: Sequence[Value], path: Path = ()
    ) -> Value:
        with self.regions.open("function") as region:
            for parameter, argument in zip(function.parameters, arguments, strict=False):
                self.variables.declare(frame, parameter, argument)
            is_main = function is self.facts.program.main
            self.block(frame, self.facts.main_to_last_wait if is_main else function.body, path)
        return UNKNOWN if region.uncertain else region.value

    def resume_function(self) -> Value:
        site, real_locals = self.paused.popleft()
        into_the_call = (*site.path, site.path[-1])
        return self.function_body(Frame(real_locals), site.function, (), into_the_call)

    def resume_call(self, step: Step) -> Value:
        """The result of a call that the real run is in the middle of."""
        if not isinstance(step, steps.Call):
            raise Stop
        if not isinstance(step.callee, Overloads):
            return self.resume_function()
        if not self.paused:
            return self.effects.reply(step.callee, self.pace.awaited)
        traces = self.traces.popleft()
        if len(traces) > 1 or not traces[0].rows:
            self.resume_function()
            return self.unknown_call([trace.closure for trace in traces])
        apply = self.applier(traces[0].closure)
        with self.regions.open("loop"):
            result = self.resume_function()
            for row in self.pace.ahead_of(traces[0].rows):
                result = apply(result, *row) if traces[0].folding else apply(*row)
        return self.unknown_call([])


def _captured(function: Function, boxes: list[Box]) -> list[Any]:
    return [box if each.shared else box[0] for each, box in zip(function.captures, boxes, strict=True)]


def _never_called(*arguments: Value) -> Value:
    """The scout applies a closure by its steps, so those that it makes need no code."""
    raise Stop
