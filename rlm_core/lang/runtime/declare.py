"""How a built-in is declared, and the tables that hold the declarations.

The prompt, the manual, the compiler and the scout learn all that they know of a built-in from here.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, NamedTuple

from rlm_core.lang.runtime.inline import F
from rlm_core.lang.runtime.values import Char, Closure, Stream, as_list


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


class Trait(Flag):
    """What else the compiler and the scout may rely on."""

    CHANGES = auto()  # it may change its first argument in place, and returns (that, of its type; the result)
    STORED = auto()  # a call that is a statement stores the result back into its first argument
    ADDS = auto()  # it puts something into its first argument, which is pointless if that is a copy
    PART = auto()  # it gives a copy of a part of its first argument
    STRUCTURAL = auto()  # it inspects no item of its first argument, and no argument of type `any`
    LINES = auto()  # a `for` over the text that it gives visits the lines
    PAIRS = auto()  # it gives pairs, which `for (a, b)` unpacks
    NUMBERED = auto()  # those pairs are [index, item]
    SPREADS = auto()  # `f(...items)` means `f(items)`
    SWAPPED = auto()  # as a method, it takes its second argument as the receiver
    METHOD = auto()  # this overload is for calls as a method, and hides the others there
    SAFE = auto()  # it raises no error that `try` catches
    ANSWERS = auto()  # it ends the script with its argument as the answer
    REMEMBERS = auto()  # it writes the run's memory under its first argument
    RECALLS = auto()  # it reads the run's memory under its first argument


NO_TRAITS = Trait(0)
Conversion = Callable[[Any], Any] | None

# For each type of a signature: the Python types that fit it, and how they are converted.
TYPES: dict[str, dict[type, Conversion]] = {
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
TYPES["any"] = dict.fromkeys([object, *(kind for fitting in TYPES.values() for kind in fitting)])
_SIGNATURE = re.compile(r"(\w+)\((.*?)\)(?: -> (.+))?")
_PARAMETER = re.compile(r"(\w+)(\?|\.\.\.)?: (.+)")


class Parameter(NamedTuple):
    name: str
    mark: str | None  # "?" if optional, "..." if it takes all the remaining arguments
    types: list[str]


@dataclass(frozen=True, eq=False)
class Builtin:
    library: "Library"
    function: Callable[..., Any]
    name: str
    signature: str
    help: str
    traits: Trait = NO_TRAITS
    effect: Effect = Effect.READ
    streams: bool = False  # it is given streams, and if it is pure ranges too, as they are
    varies: bool = False  # its result may differ when a run is resumed
    shown: Shown = Shown.EXPLAINED
    section: str = ""  # its heading in the manual
    in_place: str = ""  # the built-in that is meant where the receiver is a variable that holds an array
    # The positions of the arguments that it rounds, where `/` must not drop the decimals. It is given the
    # value of each argument that is a literal, and None for the others.
    rounds: Callable[..., Iterable[int]] | None = None
    outline: Callable[..., str] | None = None  # its result, with a GAP where unknown arguments leave one

    @cached_property
    def gives(self) -> list[str]:
        """The types of the result. Those of a pure built-in are exact, for the compiler relies on them."""
        return re.findall(r"[^|]+", _matched(_SIGNATURE, self.signature)[3] or "")

    @cached_property
    def parameters(self) -> list[Parameter]:
        listed = _matched(_SIGNATURE, self.signature)[2]
        matches = [_matched(_PARAMETER, text) for text in listed.split(", ") if text]
        return [Parameter(match[1], match[2], match[3].split("|")) for match in matches]

    @property
    def aliases(self) -> list[str]:
        return [alias for alias, meant in self.library.aliases.items() if meant == self.name]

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
            ways = [TYPES[name][kind] for name in parameter.types if kind in TYPES[name]]
            if not ways:
                break
            found.append(None if None in ways or (self.streams and ways[0] is as_list) else ways[0])
        return found

    def may_take(self, kinds: Sequence[type]) -> bool:
        """Whether arguments of these types may fit, where a type that no value has stands for any."""
        return all(
            kind is object or kind not in TYPES["any"] or any(kind in TYPES[name] for name in parameter.types)
            for kind, parameter in zip(kinds, self.parameters_for(len(kinds)) or (), strict=True)
        )


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if match := pattern.fullmatch(text):
        return match
    raise ValueError(f"malformed signature: {text}")


class Library:
    """A table of built-ins. A name may be declared several times, for different types or counts."""

    def __init__(self, aliases: Mapping[str, str] | None = None) -> None:
        self.aliases = aliases or {}
        self._declared: dict[str, list[Builtin]] = {}

    def function(self, signature: str, help: str, traits: Trait = NO_TRAITS, **more: Any) -> Callable[[F], F]:
        """Declare the decorated function. `more` holds any other fields of `Builtin`."""
        name = _matched(_SIGNATURE, signature)[1]

        def declare(function: F) -> F:
            builtin = Builtin(self, function, name, signature, help, traits, **more)
            self._declared.setdefault(name, []).append(builtin)
            return function

        return declare

    def __iter__(self) -> Iterator[Builtin]:
        return (builtin for declared in self._declared.values() for builtin in declared)

    def named(self, name: str) -> list[Builtin]:
        return self._declared.get(name, []) + self._declared.get(self.aliases.get(name, ""), [])
