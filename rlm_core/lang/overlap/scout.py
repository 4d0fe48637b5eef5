"""The scout: an interpreter of steps that starts where the real run is waiting, and tolerates unknowns.

On known values it calls the very operators and built-ins that the real run does.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from .. import steps
from ..builtins import Effect, Overloads
from ..errors import Fault, Thrown
from ..operators import callable_value, walk, walk_pairs
from ..places import update
from ..steps import Atom, Constant, Function, Step, Variable
from ..values import Callback, Closure, Value
from .doubt import Leave, Scope, Scopes, Stop
from .effects import Effects, Finished
from .snapshot import Cursor, Paused
from .unknowns import UNKNOWN, Outline, Unknown, any_unknown, changed, estimate, replaced

if TYPE_CHECKING:
    from .lookahead import Lookahead

MAX_BLOCK_DEPTH = 80
Path = Sequence[Step]  # leads from a block to the step that the real run is at; empty once that is passed


class Cell(list[Value]):
    """A variable's box. One that closures share counts as born at 0, for it may outlive any scope."""

    born = 0


class Frame(dict[Variable, Cell]):
    """The variables of a call. Those that the scout has not met yet are among the real run's `locals`."""

    def __init__(self, real_locals: Mapping[str, Any]) -> None:
        self.locals = real_locals


class Undecided(Exception):
    """Abandons a built-in whose closure gave an unknown. If `complete`, it has made all its calls."""

    def __init__(self, *, complete: bool) -> None:
        self.complete = complete


class Probe(Callback):
    """A closure as the scout hands it to a built-in."""

    def __init__(self, scout: Scout, closure: Closure) -> None:
        self.apply = scout.applier(closure)
        self.scopes = scout.scopes
        super().__init__(closure.arity, lambda *row: self._decided(self.apply(*row), complete=False))

    def each(self, *columns: Iterable[Value]) -> Iterator[Value]:
        with self.scopes.open("loop"):
            results = [self.apply(*row) for row in self.rows_of(columns)]
        return iter([self._decided(result, complete=True) for result in results])

    def fold(self, total: Value, items: Iterable[Value]) -> Value:
        with self.scopes.open("loop"):
            for row in self.rows_of((items,), besides=1):
                total = self.apply(total, *row)
        return self._decided(total, complete=True)

    @staticmethod
    def _decided(result: Value, *, complete: bool) -> Value:
        if isinstance(result, Unknown):
            raise Undecided(complete=complete)
        return result


class Scout:
    """One pass ahead of the real run."""

    def __init__(self, lookahead: Lookahead, paused: list[Paused], awaited: Future[str]) -> None:
        self.lookahead = lookahead
        self.facts = lookahead.run.facts
        self.names = lookahead.run.meter.names
        self.scopes = Scopes()
        self.effects = Effects(lookahead, self.scopes)
        self.paused = deque(paused)
        self.traces = deque(lookahead.run.traces)
        self.awaited = awaited
        self.constants = Frame(self.names)
        self.copies: dict[int, tuple[list[Value], Cell]] = {}  # of the real run's shared boxes, by their ids
        self.losses: list[int] = []  # when each variable that doubt has changed was born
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

    # Variables

    def cell(self, frame: Frame, variable: Variable) -> Cell:
        frame = frame if variable.owner else self.constants
        if variable not in frame:
            if variable.name not in frame.locals:
                raise Stop
            held = frame.locals[variable.name]
            frame[variable] = self.copy_of(held) if self.facts.is_boxed(variable) else Cell([held])
        return frame[variable]

    def copy_of(self, box: list[Value]) -> Cell:
        return box if isinstance(box, Cell) else self.copies.setdefault(id(box), (box, Cell(box)))[1]

    def read(self, frame: Frame, atom: Atom) -> Value:
        return atom.value if isinstance(atom, Constant) else self.cell(frame, atom)[0]

    def declare(self, frame: Frame, variable: Variable | None, value: Value) -> None:
        if variable:
            cell = (frame if variable.owner else self.constants)[variable] = Cell([value])
            cell.born = 0 if variable.shared else next(self.scopes.clock)

    def update(self, frame: Frame, step: steps.Update, operands: list[Value]) -> Value:
        if any(isinstance(self.read(frame, atom), Closure | Unknown) for atom in step.callbacks):
            raise Stop
        cell, path, arguments = (
            self.cell(frame, step.variable),
            operands[: step.depth],
            operands[step.depth :],
        )
        doubted = self.scopes.doubted
        sure = not doubted or cell.born > doubted.born
        if sure and not any_unknown([*cell, *operands]):
            return update(cell, path, step.change, *arguments)
        result: Value = UNKNOWN

        def leaf(old: Value) -> Value:
            nonlocal result
            new, result = changed(old, step.name, step.change, arguments) if sure else (UNKNOWN, UNKNOWN)
            return new

        if not step.replaces:
            self.scopes.note_risk()
        old, cell[0] = cell[0], replaced(cell[0], path, leaf, sure=sure)
        if cell[0] is not old and not sure:
            self.losses.append(cell.born)
        return result

    # Steps

    def block(self, frame: Frame, block: list[Step], path: Path = ()) -> None:
        if self.depth >= MAX_BLOCK_DEPTH:
            raise Stop
        self.depth += 1
        self.lookahead.breathe()
        try:
            for step in block[block.index(path[0]) :] if path else block:
                self.step(frame, step, path)
                path = ()
        except Fault as fault:
            fault.at = self.lookahead.run.offset_of(fault) or step.at
            guard = self.scopes.innermost("try")
            if not guard and isinstance(fault, Thrown):
                raise Stop from None
            raise Leave(guard, self.lookahead.run.caught(fault)) from None
        finally:
            self.depth -= 1

    def step(self, frame: Frame, step: Step, path: Path) -> None:
        operands = [] if path else [self.read(frame, atom) for atom in step.operands]
        inner = path[1:]
        match step:
            case steps.Call() | steps.Update() if path:
                self.declare(frame, step.target, self.resume_call(step))
            case steps.Compute():
                self.declare(frame, step.target, self.compute(step.name, step.function, operands))
            case steps.Let():
                self.declare(frame, step.target, operands[0])
            case steps.Update():
                self.declare(frame, step.target, self.update(frame, step, operands))
            case steps.Call():
                self.declare(frame, step.target, self.call(frame, step, operands))
            case steps.MakeClosure(function=function):
                cells = [(self.cell(frame, each), each.shared) for each in function.captures]
                captured = [cell if shared else cell[0] for cell, shared in cells]
                self.declare(frame, step.target, Closure(function, _never_called, captured))
            case steps.If(blocks=[then, otherwise]) if path:
                self.block(frame, then if inner[0] in then else otherwise, inner)
            case steps.If(blocks=[then, otherwise]) if not isinstance(operands[0], Unknown):
                self.block(frame, then if operands[0] else otherwise)
            case steps.If():
                for branch in step.blocks:
                    with self.scopes.open("branch", doubted=True):
                        self.block(frame, branch)
            case steps.Loop():
                self.loop(frame, step, inner)
            case steps.For():
                self.for_(frame, step, operands, inner)
            case steps.Try():
                self.try_(frame, step, inner)
            case steps.Return():
                raise Leave(self.scopes.innermost("function"), operands[0])
            case steps.Break():
                raise Leave(self.scopes.innermost("loop"))
            case steps.Continue():
                raise Leave(self.scopes.innermost("turn"))
            case steps.Throw():
                raise Thrown(operands[0])

    def compute(self, name: str, function: Callable[..., Value], operands: list[Value]) -> Value:
        if not any_unknown(operands):
            return function(*operands)
        self.scopes.note_risk()
        return estimate(name, function, operands)

    def turn(self, frame: Frame, step: Step, path: Path = (), values: Iterable[Value] = ()) -> None:
        with self.scopes.open("turn"):
            for variable, value in zip(getattr(step, "bound", ()), values, strict=False):
                self.declare(frame, variable, value)
            self.block(frame, step.blocks[0], path)

    def settle(self, loop: Scope, turn: Callable[[], object]) -> None:
        """Stand for any number of turns: go round in doubt until no more variables become unknown."""
        loop.doubted = True
        while True:
            seen = len(self.losses)
            turn()
            if all(born > loop.born for born in self.losses[seen:]):
                return

    def loop(self, frame: Frame, step: Step, path: Path) -> None:
        with self.scopes.open("loop") as loop:
            while path or not self.scopes.doubted:
                self.turn(frame, step, path)
                path = ()
            self.settle(loop, lambda: self.turn(frame, step))

    def for_(self, frame: Frame, step: steps.For, operands: list[Value], path: Path) -> None:
        single = len(step.bound) == 1
        items = operands[0] if operands else None
        items = items.items if isinstance(items, Outline) and items.exact else items
        if isinstance(items, Unknown):
            self.scopes.note_risk()
        with self.scopes.open("loop") as loop:
            if isinstance(items, Unknown):
                self.settle(loop, lambda: self.turn(frame, step, values=[UNKNOWN, UNKNOWN]))
                return
            if path:
                self.turn(frame, step, path)
            rest = (
                self.rest_of(frame.locals[step.cursor.name])
                if path
                else (walk if single else walk_pairs)(items)
            )
            for item in rest:
                self.turn(frame, step, values=[item] if single else item)

    def rest_of(self, cursor: Cursor) -> Iterator[Value]:
        fork = cursor.fork()
        while True:
            with self.lookahead.for_the_real_run():
                item = next(fork, fork)
            if item is fork:
                return
            yield item

    def try_(self, frame: Frame, step: Step, path: Path) -> None:
        body, handler = step.blocks
        if path and path[0] in handler:
            self.block(frame, handler, path)
            return
        with self.scopes.open("try") as guard:
            self.block(frame, body, path)
        if guard.left or guard.doubted:
            with self.scopes.open("branch", doubted=guard.doubted):
                self.declare(frame, step.target, UNKNOWN if guard.doubted else guard.value)
                self.block(frame, handler)

    # Calls

    def call(self, frame: Frame, step: steps.Call, operands: list[Value]) -> Value:
        if isinstance(step.callee, Function):
            return self.applier(Closure(step.callee, _never_called, []))(*operands)
        if step.callee and step.callee.effect is not Effect.PURE:
            return self.effects.perform(step.callee, operands)
        if any_unknown(self.read(frame, atom) for atom in step.callbacks):
            if not self.facts.is_harmless(step):
                raise Stop
            return self.imagine([])
        if step.callee:
            return self.call_builtin(step.callee, operands)
        return self.applier(callable_value(operands[0], len(operands) - 1))(*operands[1:])

    def call_builtin(self, builtin: Overloads, operands: list[Value]) -> Value:
        closures = {n: operands[n] for n in builtin.callback_positions if isinstance(operands[n], Closure)}
        try:
            if not any_unknown(operands):
                return builtin.call(
                    *(Probe(self, each) if n in closures else each for n, each in enumerate(operands))
                )
        except Undecided as undecided:
            if undecided.complete and len(closures) == 1:
                closures = {}
        return self.imagine(closures.values())

    def imagine(self, closures: Iterable[Closure]) -> Value:
        """Stand for a built-in that calls these closures any number of times, with any arguments."""
        self.scopes.note_risk()
        with self.scopes.open("loop") as loop:
            self.settle(loop, lambda: [self.applier(each)(*[UNKNOWN] * each.arity) for each in closures])
        return UNKNOWN

    def applier(self, closure: Closure) -> Callable[..., Value]:
        function = closure.function
        cells = [
            self.copy_of(held) if variable.shared else Cell([held])
            for variable, held in zip(function.captures, closure.captured, strict=True)
        ]
        compiled = self.compiled(function, cells)

        def apply(*arguments: Value) -> Value:
            if compiled and not any_unknown(arguments):
                return compiled(*arguments)
            frame = Frame({})
            frame.update(zip(function.captures, cells, strict=True))
            return self.function_body(frame, function, arguments)

        return apply

    def compiled(self, function: Function, cells: list[Cell]) -> Any:
        """The real run's own code for a pure function, which is many times faster than interpreting it."""
        if not self.facts.is_pure(function) or any_unknown(cell[0] for cell in cells):
            return None
        if function.label in self.names:
            return self.names[function.label]
        captured = [
            cell if each.shared else cell[0] for each, cell in zip(function.captures, cells, strict=True)
        ]
        return self.names[f"make_{function.label}"](*captured)

    def function_body(
        self, frame: Frame, function: Function, arguments: Sequence[Value], path: Path = ()
    ) -> Value:
        with self.scopes.open("function") as scope:
            for parameter, argument in zip(function.parameters, arguments, strict=False):
                self.declare(frame, parameter, argument)
            self.block(frame, self.lookahead.worth_following(function), path)
        return UNKNOWN if scope.doubted else scope.value

    def resume_function(self) -> Value:
        site, real_locals = self.paused.popleft()
        return self.function_body(Frame(real_locals), site.function, (), site.path)

    def resume_call(self, step: steps.Call | steps.Update) -> Value:
        """The result of a call that the real run is in the middle of."""
        if not self.paused:
            return self.effects.reply(self.awaited)
        if isinstance(step, steps.Update):
            raise Stop
        if not isinstance(step.callee, Overloads):
            return self.resume_function()
        traces = self.traces.popleft()
        if len(traces) > 1 or not traces[0].rows:
            self.resume_function()
            return self.imagine([trace.closure for trace in traces])
        apply = self.applier(traces[0].closure)
        with self.scopes.open("loop"):
            result = self.resume_function()
            for row in self.rest_of(traces[0].rows):
                result = apply(result, *row) if traces[0].folding else apply(*row)
        return self.imagine([])


def _never_called(*arguments: Value) -> Value:
    """The scout applies a closure by its steps, so those that it makes need no code."""
    raise Stop
