"""Facts about a program that hold however it runs."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.kinds import NUMERIC, infer_kinds
from rlm_core.lang.compile.steps import Atom, Constant, Function, Program, Step, Update, Variable, every_step
from rlm_core.lang.runtime.declare import Effect, Trait


class Facts:
    """What the code generator and the scout ask about a program: types, purity, and what may wait."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._steps = {function: list(every_step(function.body)) for function in program.functions}
        self._all_steps = [step for body in self._steps.values() for step in body]
        self._escaping = self._escaping_closures()
        self._waiting = self._reaching(lambda step: step.effect is Effect.CALL)
        self._impure = self._reaching(self._is_impure)
        parameters = [each for function in program.functions for each in function.parameters]
        self._kinds = infer_kinds(self._all_steps, [*program.constants, *parameters])
        self.changed_in_place = {
            step.variable
            for step in self._all_steps
            if isinstance(step, Update) and not step.replaces and not self.is_arithmetic(step)
        }
        # A snapshot of a waiting function holds what its locals hold, which would then count as shared.
        self._boxed = {variable for variable in self.changed_in_place if variable.owner in self._waiting}

    def kind(self, atom: Atom) -> type:
        """The one type that `atom` ever has, or `object`."""
        return type(atom.value) if isinstance(atom, Constant) else self._kinds.get(atom, object)

    def is_arithmetic(self, step: Update) -> bool:
        return step.name == "+=" and not step.depth and self.kind(step.variable) in NUMERIC

    def is_boxed(self, variable: Variable) -> bool:
        """Whether generated code keeps it in a one-item list, which closures and snapshots can share."""
        return variable.shared or variable in self._boxed

    def waits(self, subject: Function | Step) -> bool:
        """Whether running it may make a model call."""
        if isinstance(subject, Function):
            return subject in self._waiting
        return any(
            step.effect is Effect.CALL or not self._waiting.isdisjoint(self.callees(step))
            for step in every_step([subject])
        )

    @cached_property
    def main_to_last_wait(self) -> list[Step]:
        """The script's own steps, but none after its last model call."""
        main = self.program.main.body
        return main[: max((n + 1 for n, step in enumerate(main) if self.waits(step)), default=0)]

    def is_pure(self, function: Function) -> bool:
        """Whether it does nothing but compute a value from its arguments and captures."""
        return function not in self._impure

    def callees(self, step: Step) -> list[Function | None]:
        """The script's functions that a step may call. None stands for any closure that is passed around."""
        if isinstance(step, steps.Call) and isinstance(step.callee, Function):
            return [step.callee]
        named = [
            None if atom.writes else atom.closure for atom in step.callbacks if isinstance(atom, Variable)
        ]
        return [callee for callee in named if callee or self._escaping]

    def calls_only_pure(self, step: Step) -> bool:
        """Whether all that the step may call is pure."""
        return self._impure.isdisjoint(self.callees(step))

    def answer_is_literal(self) -> bool:
        """Whether the script is bound to answer with text that it spells out."""
        answering = self._reaching(lambda step: Trait.ANSWERS in step.traits)
        literals: set[Variable] = set()

        def is_literal(atom: Atom) -> bool:
            return isinstance(atom, Constant) or (atom in literals and not atom.writes)

        def may_end(step: Step) -> bool:
            jumps = isinstance(step, steps.Return | steps.Throw)
            return jumps or Trait.ANSWERS in step.traits or not answering.isdisjoint(self.callees(step))

        for step in self.program.main.body:
            if Trait.ANSWERS in step.traits:
                return is_literal(step.operands[0]) and self.kind(step.operands[0]) is str
            if any(map(may_end, every_step([step]))):
                return False
            is_value = isinstance(step, steps.Let | steps.Compute)
            if is_value and step.target and all(map(is_literal, step.operands)):
                literals.add(step.target)
        return False

    def _escaping_closures(self) -> set[Function]:
        """The closures that may be called by some other name than the one they were made with."""
        return {
            atom.closure
            for step in self._all_steps
            for atom in step.operands
            if isinstance(atom, Variable) and atom.closure
            if atom.writes or step.operands.count(atom) > step.callbacks.count(atom)
        }

    def _reaching(self, test: Callable[[Step], bool]) -> set[Function | None]:
        """The functions that hold a step that passes `test`, and all that may call those."""
        callers: defaultdict[Function | None, list[Function | None]] = defaultdict(list)
        for closure in self._escaping:
            callers[closure].append(None)
        for function, body in self._steps.items():
            for callee in {callee for step in body for callee in self.callees(step)}:
                callers[callee].append(function)
        return steps.reachable((each for each, body in self._steps.items() if any(map(test, body))), callers)

    def _is_impure(self, step: Step) -> bool:
        return (
            step.effect is not Effect.PURE
            or None in self.callees(step)
            or any(isinstance(atom, Variable) and atom.captured and atom.closure for atom in step.callbacks)
            or (isinstance(step, Update) and step.variable.captured)
            or (isinstance(step, steps.MakeClosure) and any(each.shared for each in step.function.captures))
            or any(isinstance(atom, Variable) and atom.owner is None for atom in step.operands)
        )
