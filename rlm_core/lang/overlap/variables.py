"""The scout's own copies of the script's variables."""

from collections.abc import Mapping
from typing import Any

from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.steps import Atom, Constant, Update, Variable
from rlm_core.lang.overlap.regions import Regions, Stop
from rlm_core.lang.overlap.unknowns import UNKNOWN, Unknown, any_unknown, changed, perhaps_changed, replaced
from rlm_core.lang.runtime.places import update
from rlm_core.lang.runtime.values import Closure, Value


class Box(list[Value]):
    """A variable's box. One that closures share counts as created at 0, for it may outlive any region."""

    created = 0


class Frame(dict[Variable, Box]):
    """The variables of a call. Those that the scout has not met yet are among the real run's `locals`."""

    def __init__(self, real_locals: Mapping[str, Any]) -> None:
        self.locals = real_locals


class Variables:
    """Reads and writes them, copying each from the real run when it is first met."""

    def __init__(self, facts: Facts, regions: Regions, real_globals: Mapping[str, Any]) -> None:
        self.widened: list[int] = []  # when each variable that an uncertain write has changed was created
        self._facts = facts
        self._regions = regions
        self._constants = Frame(real_globals)
        self._copies: dict[int, tuple[list[Value], Box]] = {}  # of the real run's boxes, by their ids

    def box(self, frame: Frame, variable: Variable) -> Box:
        frame = frame if variable.owner else self._constants
        if variable not in frame:
            if variable.name not in frame.locals:
                raise Stop
            held = frame.locals[variable.name]
            frame[variable] = self.copy_of(held) if self._facts.is_boxed(variable) else Box([held])
        return frame[variable]

    def copy_of(self, box: list[Value]) -> Box:
        return box if isinstance(box, Box) else self._copies.setdefault(id(box), (box, Box(box)))[1]

    def read(self, frame: Frame, atom: Atom) -> Value:
        return atom.value if isinstance(atom, Constant) else self.box(frame, atom)[0]

    def declare(self, frame: Frame, variable: Variable | None, value: Value) -> None:
        if variable:
            box = (frame if variable.owner else self._constants)[variable] = Box([value])
            box.created = 0 if variable.shared else next(self._regions.clock)

    def update(self, frame: Frame, step: Update, operands: list[Value]) -> Value:
        if any(isinstance(self.read(frame, atom), Closure | Unknown) for atom in step.callbacks):
            raise Stop  # such a built-in would call the real run's code
        box = self.box(frame, step.variable)
        path, arguments = operands[: step.depth], operands[step.depth :]
        uncertain = self._regions.uncertain
        sure = not uncertain or box.created > uncertain.created
        if sure and not any_unknown([*box, *operands]):
            return update(box, path, step.change, *arguments)
        result: Value = UNKNOWN

        def leaf(old: Value) -> Value:
            nonlocal result
            if not sure:
                return perhaps_changed(old, step.name)
            new, result = changed(old, step, arguments)
            return new

        if not step.replaces:
            self._regions.note_risk()
        old, box[0] = box[0], replaced(box[0], path, leaf, sure=sure)
        if box[0] is not old and not sure:
            self.widened.append(box.created)
        return result
