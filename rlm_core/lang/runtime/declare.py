"""Tables of built-ins: how one is declared, and how a call finds and checks it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.values import Callback, Char, Closure, Stream, Value, as_list, type_name

F = TypeVar("F", bound=Callable[..., Any])


class Effect(Enum):
    PURE = auto()  # depends on its arguments alone, and is not given the host
    READ = auto()  # has no side effect, so the scout may call it
    WRITE = auto()  # only the real run calls it; it gives () unless its signature has a result
    BARRIER = auto()  # only the real run calls it, and the scout stops there
    CALL = auto()  # gives a Future at once, and may be started early
    JOB = auto()  # gives a Future, like CALL, but only the real run starts it


class Shown(Enum):
    """How the system prompt presents a built-in."""

    EXPLAINED = auto()  # its call and its help
    NAMED = auto()  # its call alone
    HIDDEN = auto()  # not at all: a model knows it, or guesses it


class Changes(Enum):
    """Whether a built-in changes the variable that is its first argument."""

    NEVER = auto()
    AS_STATEMENT = auto()  # it gives a new value, which a call that is a statement stores back
    ALWAYS = auto()  # it may change an array or map in place, and returns (new receiver, result)


Conversion = Callable[[Any], Any] | None

# For each type of a signature: the Python types that fit it, and how they are converted.
_TYPES: dict[str, dict[type, Conversion]] = {
    "()": {type(None): None},
    "bool": {bool: None},
    "int": {int: None},
    "float": {float: None, int: float},
    "number": {int: None, float: None},
    "char": {Char: None},
    "string": {str: None, Char: str},
    "range": {range: None},
    "array": {list: None, range: as_list, Stream: as_list},
    "map": {dict: None},
    "fn": {Closure: None},
}
_TYPES["any"] = {kind: None for fitting in _TYPES.values() for kind in fitting}
_SIGNATURE = re.compile(r"(\w+)\((.*?)\)(?: -> (.+))?")
_PARAMETER = re.compile(r"(\w+)(\?|\.\.\.)?: (.+)")


class Parameter(NamedTuple):
    name: str
    mark: str | None  # "?" if optional, "..." if it takes all the remaining arguments
    types: list[str]


@dataclass(frozen=True, eq=False)
class Builtin:
    library: "Library"
    name: str
    signature: str
    help: str
    function: Callable[..., Any]
    effect: Effect
    changes: Changes
    streams: bool
    section: str
    aliases: list[str]
    shown: Shown
    varies: bool

    @cached_property
    def gives(self) -> str | None:
        """The type of the result, as the signature spells it."""
        return _matched(_SIGNATURE, self.signature)[3]

    @cached_property
    def parameters(self) -> list[Parameter]:
        listed = _matched(_SIGNATURE, self.signature)[2]
        matches = [_matched(_PARAMETER, text) for text in listed.split(", ") if text]
        return [Parameter(match[1], match[2], match[3].split("|")) for match in matches]

    def parameters_for(self, count: int) -> list[Parameter] | None:
        """The parameter for each of `count` arguments, or None if it does not take that many."""
        listed = self.parameters
        if listed and listed[-1].mark == "...":
            listed = listed + listed[-1:] * (count - len(listed))
        return listed[:count] if sum(not each.mark for each in listed) <= count <= len(listed) else None

    def conversions(self, kinds: Sequence[type]) -> list[Conversion]:
        """How to convert arguments of these types, as far as they fit."""
        found = []
        for kind, parameter in zip(kinds, self.parameters_for(len(kinds)) or (), strict=False):
            ways = [_TYPES[name][kind] for name in parameter.types if kind in _TYPES[name]]
            if not ways:
                break
            found.append(None if None in ways or (self.streams and ways[0] is as_list) else ways[0])
        return found


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if match := pattern.fullmatch(text):
        return match
    raise ValueError(f"malformed signature: {text}")


class Library:
    """A table of built-ins. A name may be declared several times, for different types or counts."""

    def __init__(self, aliases: Mapping[str, str] | None = None) -> None:
        self.aliases = aliases or {}
        self._declared: dict[str, list[Builtin]] = {}

    def function(
        self,
        signature: str,
        help: str,
        *,
        effect: Effect = Effect.READ,
        changes: Changes = Changes.NEVER,
        streams: bool = False,
        section: str = "",
        shown: Shown = Shown.EXPLAINED,
        varies: bool = False,
    ) -> Callable[[F], F]:
        """Declare the decorated function.

        With `streams`, it is given streams as they are. With `varies`, its result may differ when a run is
        resumed.
        """
        name = _matched(_SIGNATURE, signature)[1]
        aliases = [alias for alias, meant in self.aliases.items() if meant == name]

        def declare(function: F) -> F:
            builtin = Builtin(
                self,
                name,
                signature,
                help,
                function,
                effect,
                changes,
                streams,
                section,
                aliases,
                shown,
                varies,
            )
            self._declared.setdefault(name, []).append(builtin)
            return function

        return declare

    def __iter__(self) -> Iterator[Builtin]:
        return (builtin for declared in self._declared.values() for builtin in declared)

    def named(self, name: str) -> list[Builtin]:
        return self._declared.get(name, []) + self._declared.get(self.aliases.get(name, ""), [])


class Overloads:
    """The built-ins that a call could mean, by its name and its number of arguments."""

    def __init__(self, builtins: Sequence[Builtin], count: int) -> None:
        self.builtins = builtins
        self.name, self.effect, self.changes = builtins[0].name, builtins[0].effect, builtins[0].changes
        self.gives = {builtin.gives for builtin in builtins}
        self.callback_positions = {
            index
            for builtin in builtins
            for index, parameter in enumerate(builtin.parameters_for(count) or ())
            if "fn" in parameter.types
        }
        self.chosen: dict[tuple[type, ...], Callable[..., Value]] = {}  # by the arguments' types

    def __call__(self, *arguments: Value) -> Value:
        kinds = tuple(map(type, arguments))
        return (self.chosen.get(kinds) or self._specialise(kinds, arguments))(*arguments)

    def select(self, arguments: Sequence[Value]) -> tuple[Builtin, list[Conversion]]:
        kinds = [Closure if isinstance(each, Callback) else type(each) for each in arguments]
        fits = [(builtin, builtin.conversions(kinds)) for builtin in self.builtins]
        builtin, conversions = max(fits, key=lambda fit: len(fit[1]))
        if len(conversions) < len(arguments):
            raise self._misfit(builtin, arguments, len(conversions))
        return builtin, conversions

    def _specialise(self, kinds: tuple[type, ...], arguments: Sequence[Value]) -> Callable[..., Value]:
        builtin, conversions = self.select(arguments)

        def converting(*given: Value) -> Value:
            return builtin.function(*convert(given, conversions))

        self.chosen[kinds] = converting if any(conversions) else builtin.function
        return self.chosen[kinds]

    def _misfit(self, nearest: Builtin, arguments: Sequence[Value], index: int) -> Fault:
        parameter = (nearest.parameters_for(len(arguments)) or [])[index]
        given = "Fn" if isinstance(arguments[index], Callback) else type_name(arguments[index])
        if index == 0 and len(self.builtins) > 1:
            problem = f"`{self.name}` does not work on {given}"
        else:
            problem = (
                f"`{self.name}` needs {' or '.join(parameter.types)} for `{parameter.name}`, not {given}"
            )
        if given == "()":
            problem += " (a missing key or a failed match gives (); give a default with `??`)"
        return Fault(f"{problem}; {usage(self.builtins)}")


def convert(arguments: Iterable[Value], conversions: Iterable[Conversion]) -> list[Value]:
    return [way(each) if way else each for each, way in zip(arguments, conversions, strict=True)]


def usage(builtins: Iterable[Builtin]) -> str:
    return "write " + " or ".join(f"`{builtin.signature}`" for builtin in builtins)
