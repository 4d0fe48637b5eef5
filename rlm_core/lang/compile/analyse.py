"""Stage 4: facts about a program that hold however it runs."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from rlm_core.lang.compile.fast_paths import result_kind
from rlm_core.lang.compile.steps import (
    Atom,
    Call,
    Compute,
    Constant,
    Declare,
    For,
    Function,
    Let,
    MakeClosure,
    Program,
    Return,
    Step,
    Throw,
    Update,
    Variable,
    every_step,
)
from rlm_core.lang.runtime.declare import Effect, Overloads
from rlm_core.lang.runtime.meter import paced

_MAX_ROUNDS = 12


def effect_of(step: Step) -> Effect:
    return (
        step.callee.effect if isinstance(step, Call) and isinstance(step.callee, Overloads) else Effect.PURE
    )


class Facts:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._steps = {function: list(every_step(function.body)) for function in program.functions}
        self._loose = self._loose_closures()
        self._waiting = self._reaching(lambda step: effect_of(step) is Effect.CALL)
        self._impure = self._reaching(self._is_impure)
        self._kinds = self._infer_kinds()
        self._boxed = {
            step.variable
            for step in self._all_steps()
            if isinstance(step, Update) and not step.replaces and not self.is_arithmetic(step)
        }

    def kind(self, atom: Atom) -> type:
        """The one type that `atom` ever has, or `object`."""
        return type(atom.value) if isinstance(atom, Constant) else self._kinds.get(atom, object)

    def is_arithmetic(self, step: Update) -> bool:
        return step.name == "+=" and not step.depth and self.kind(step.variable) in (int, float)

    def is_boxed(self, variable: Variable) -> bool:
        """Whether generated code keeps the variable in a one-item list, to share it or change it in place."""
        return variable.shared or variable in self._boxed

    def waits(self, subject: Function | Step) -> bool:
        """Whether running it may make a model call."""
        if isinstance(subject, Function):
            return subject in self._waiting
        return any(
            effect_of(step) is Effect.CALL or not self._waiting.isdisjoint(self.callees(step))
            for step in every_step([subject])
        )

    def is_pure(self, function: Function) -> bool:
        """Whether it does nothing but compute a value from its arguments and captures."""
        return function not in self._impure

    def callees(self, step: Step) -> list[Function | None]:
        """The script's functions that a step may call. None stands for any closure that is passed around."""
        if isinstance(step, Call) and isinstance(step.callee, Function):
            return [step.callee]
        named = [
            None if atom.writes else atom.closure for atom in step.callbacks if isinstance(atom, Variable)
        ]
        return [callee for callee in named if callee or self._loose]

    def is_harmless(self, step: Step) -> bool:
        """Whether all that the step may call is pure."""
        return self._impure.isdisjoint(self.callees(step))

    def answer_is_literal(self) -> bool:
        """Whether the script is bound to answer with text that it spells out."""
        answering = self._reaching(_is_answer)
        literals: set[Variable] = set()

        def is_literal(atom: Atom) -> bool:
            return isinstance(atom, Constant) or (atom in literals and not atom.writes)

        for step in self.program.main.body:
            if _is_answer(step):
                return is_literal(step.operands[0]) and self.kind(step.operands[0]) is str
            for inner in every_step([step]):
                if (
                    _is_answer(inner)
                    or isinstance(inner, Return | Throw)
                    or answering & {*self.callees(inner)}
                ):
                    return False
            copies = isinstance(step, Let) or (
                isinstance(step, Compute) and step.name in ("+", "template", "to_string")
            )
            if copies and step.target and all(map(is_literal, step.operands)):
                literals.add(step.target)
        return False

    def _all_steps(self) -> Iterator[Step]:
        return paced(step for steps in self._steps.values() for step in steps)

    def _loose_closures(self) -> set[Function]:
        """The closures that may be called by some other name than the one they were made with."""
        return {
            atom.closure
            for step in self._all_steps()
            for atom in step.operands
            if isinstance(atom, Variable) and atom.closure
            if atom.writes or step.operands.count(atom) > step.callbacks.count(atom)
        }

    def _reaching(self, test: Callable[[Step], bool]) -> set[Function | None]:
        """The functions that hold a step that passes `test`, and all that may call those."""
        callers: defaultdict[Function | None, list[Function | None]] = defaultdict(list)
        for closure in self._loose:
            callers[closure].append(None)
        for function, steps in self._steps.items():
            for callee in {callee for step in steps for callee in self.callees(step)}:
                callers[callee].append(function)
        found: set[Function | None] = set()
        queue: list[Function | None] = [each for each, steps in self._steps.items() if any(map(test, steps))]
        while queue:
            if (reached := queue.pop()) not in found:
                found.add(reached)
                queue += callers[reached]
        return found

    def _is_impure(self, step: Step) -> bool:
        return (
            effect_of(step) is not Effect.PURE
            or None in self.callees(step)
            or any(isinstance(atom, Variable) and atom.captured and atom.closure for atom in step.callbacks)
            or (isinstance(step, Update) and step.variable.captured)
            or (isinstance(step, MakeClosure) and any(each.shared for each in step.function.captures))
            or any(isinstance(atom, Variable) and atom.owner is None for atom in step.operands)
        )

    def _infer_kinds(self) -> dict[Variable, type]:
        """Start from no kinds, and widen each variable's until every value that it is given agrees."""
        given = [*self.program.constants, *(each for function in self._steps for each in function.parameters)]
        kinds: dict[Variable, type] = dict.fromkeys(given, object)
        for _ in range(_MAX_ROUNDS):
            before = kinds.copy()
            for step in self._all_steps():
                for variable, kind in _given_kinds(step, kinds):
                    kinds[variable] = kind if kinds.get(variable, kind) is kind else object
            if kinds == before:
                return kinds
        return {}


def _given_kinds(step: Step, kinds: dict[Variable, type]) -> Iterator[tuple[Variable, type]]:
    """The variables that `step` gives a value, with its type; nothing until its inputs' types are known."""
    inputs = (
        [step.variable, *step.operands] if isinstance(step, Update) and not step.replaces else step.operands
    )
    if isinstance(step, Declare) or not all(isinstance(atom, Constant) or atom in kinds for atom in inputs):
        return
    known = [type(atom.value) if isinstance(atom, Constant) else kinds[atom] for atom in inputs]
    result: type = object
    if isinstance(step, Let):
        result = known[0]
    elif isinstance(step, Compute):
        result = result_kind(step.name, known)
    elif isinstance(step, For):
        yield from ((variable, int if known[0] is range else object) for variable in step.bound)
    elif isinstance(step, Update) and (step.replaces or _keeps_kind(step, known[0])):
        yield step.variable, known[0]
    elif isinstance(step, Update):
        yield step.variable, result_kind("+", known) if step.name == "+=" and not step.depth else object
    if step.target:
        yield step.target, result


def _keeps_kind(step: Update, kind: type) -> bool:
    return kind in (list, dict) and (step.depth > 0 or step.name == "push")


def _is_answer(step: Step) -> bool:
    return (
        isinstance(step, Call) and isinstance(step.callee, Overloads) and step.callee.name == "final_answer"
    )
