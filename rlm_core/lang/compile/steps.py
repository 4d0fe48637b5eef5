"""The intermediate representation of a script: small steps over resolved variables, in blocks.

generate.py turns steps into Python for the real run, and the scout interprets the same steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

from rlm_core.lang.runtime.declare import NO_TRAITS, Effect, Trait
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.places import Change
from rlm_core.lang.runtime.values import Value

T = TypeVar("T")
_FAIL_ON_UNIT = ("-", "*", "/", "%", "<", "<=", ">", ">=", "index", "field")


@dataclass(eq=False)
class Variable:
    """`name` is the variable's name in generated code, never the script's own word for it."""

    name: str
    owner: Function | None  # None for a top-level constant, which every function can read
    temporary: bool = False
    constant: bool = False
    captured: bool = False
    writes: int = 0
    builds_text: bool = False  # so far it has been given only text that the script spells out or joins
    closure: Function | None = None  # the closure that it was declared with

    @property
    def shared(self) -> bool:
        """Whether a closure and its maker must see each other's changes to it."""
        return self.captured and self.writes > 0


class Constant(NamedTuple):
    value: Value


Atom: TypeAlias = Variable | Constant
UNIT = Constant(None)


class Step:
    """A step reads `operands`, may declare `target`, and may hold `blocks` of further steps."""

    blocks: Sequence[list[Step]] = ()
    bound: Sequence[Variable] = ()  # the variables that each iteration of a loop declares
    callbacks: Sequence[Atom] = ()  # the operands that it may call
    builtin: Overloads | None = None  # the built-in that it calls

    def __init__(self, at: int, operands: Sequence[Atom] = (), target: Variable | None = None) -> None:
        self.at = at
        self.operands = operands
        self.target = target

    @property
    def effect(self) -> Effect:
        return self.builtin.effect if self.builtin else Effect.PURE

    @property
    def traits(self) -> Trait:
        return self.builtin.traits if self.builtin else NO_TRAITS


class Let(Step):
    """Declares the target with its operand's value."""


class Declare(Let):
    """Declares a target that is sure to be assigned before it is read."""


class Compute(Step):
    """An operator, or a pure built-in that takes no closure."""

    def __init__(self, at: int, name: str, function: Callable[..., Value], operands: Sequence[Atom]) -> None:
        super().__init__(at, operands)
        self.name = name
        self.function = function
        self.builtin = function if isinstance(function, Overloads) else None


class Call(Step):
    """Any other call. With no `callee`, the first operand is the closure to call."""

    def __init__(self, at: int, callee: Overloads | Function | None, operands: Sequence[Atom]) -> None:
        super().__init__(at, operands)
        self.callee = callee
        if isinstance(callee, Overloads):
            self.builtin = callee
            self.callbacks = [operands[index] for index in callee.callback_positions]
        elif callee is None:
            self.callbacks = operands[:1]


class MakeClosure(Step):
    def __init__(self, at: int, function: Function) -> None:
        super().__init__(at)
        self.function = function


class Update(Step):
    """Changes `variable` at a path. The operands are the path's `depth` keys, then the change's arguments."""

    def __init__(
        self, at: int, variable: Variable, depth: int, name: str, change: Change, operands: Sequence[Atom]
    ) -> None:
        super().__init__(at, operands)
        self.variable = variable
        self.depth = depth
        self.name = name
        self.change = change

    @property
    def replaces(self) -> bool:
        return self.name == "=" and not self.depth


class If(Step):
    def __init__(self, at: int, condition: Atom, then: list[Step], otherwise: list[Step]) -> None:
        super().__init__(at, [condition])
        self.blocks = [then, otherwise]


class Loop(Step):
    def __init__(self, at: int, body: list[Step]) -> None:
        super().__init__(at)
        self.blocks = [body]


class For(Step):
    """Visits what `walk` makes of the operand. `cursor` holds its progress, where the scout can find it."""

    walk: Callable[[Value], Iterable[Value]]
    cursor: Variable


class Try(Step):
    """The target is what was caught."""

    def __init__(self, at: int, body: list[Step], caught: Variable, handler: list[Step]) -> None:
        super().__init__(at, target=caught)
        self.blocks = [body, handler]


class Break(Step):
    pass


class Continue(Step):
    pass


class Return(Step):
    pass


class Throw(Step):
    pass


@dataclass(eq=False)
class Function:
    """A script's function, a closure, or the script itself. `name` is for people and `label` for Python."""

    name: str
    label: str
    parameters: list[Variable] = field(default_factory=list)
    captures: list[Variable] = field(default_factory=list)
    body: list[Step] = field(default_factory=list)

    @cached_property
    def arity(self) -> int:
        return len(self.parameters)

    @cached_property
    def folds_from_first(self) -> bool:
        """Whether, like `|a, b| a + b`, it has no use for the () that Rhai's `reduce` starts from."""
        if self.arity != 2:
            return False
        total, item = self.parameters
        use = next((step for step in every_step(self.body) if total in step.operands), None)
        if isinstance(use, Call) and isinstance(use.callee, Function) and use.callee is not self:
            return list(use.operands) == self.parameters and use.callee.folds_from_first
        if not use or use not in self.body:
            return False
        if use.builtin and not isinstance(use, Update):
            kinds = [type(None) if atom is total else object for atom in use.operands]
            return not any(each.may_take(kinds) for each in use.builtin.builtins)
        name = use.name if isinstance(use, Compute) else ""
        return (name == "+" and item in use.operands) or name in _FAIL_ON_UNIT


class Program(NamedTuple):
    main: Function
    functions: list[Function]  # all of them: `main`, the named ones and the closures
    closures: list[Function]
    constants: dict[Variable, Value]  # the host's
    names: frozenset[str]  # of the built-ins and the host's constants that it uses


def every_step(block: Sequence[Step]) -> Iterator[Step]:
    for step in block:
        yield step
        for inner in step.blocks:
            yield from every_step(inner)


def reachable(starts: Iterable[T], edges: Mapping[T, list[T]]) -> set[T]:
    found: set[T] = set()
    queue = list(starts)
    while queue:
        if (reached := queue.pop()) not in found:
            found.add(reached)
            queue += edges.get(reached, ())
    return found
