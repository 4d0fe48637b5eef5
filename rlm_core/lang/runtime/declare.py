"""Tables of built-ins: how one is declared, and how a call finds and checks it.

The prompt, the manual, the compiler and the scout learn all that they know of a built-in from here.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property, reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.inline import FAST_PATHS, F, FastPath
from rlm_core.lang.runtime.values import Callback, Char, Closure, Stream, Value, as_list, type_name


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
    BLIND = auto()  # it looks at no item of its first argument, and at no argument of type `any`
    LINES = auto()  # a `for` over the text that it gives visits the lines
    PAIRS = auto()  # it gives pairs, which `for (a, b)` unpacks
    NUMBERED = auto()  # those pairs are [index, item]
    DECIMALS = auto()  # it rounds its first argument, so `/` must not drop the decimals there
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


class Overloads:
    """The built-ins that a call could mean, by its name and its number of arguments."""

    def __init__(self, builtins: Sequence[Builtin], count: int) -> None:
        self.builtins, self.count = builtins, count
        self.name, self.effect = builtins[0].name, builtins[0].effect
        self.traits = reduce(or_, (builtin.traits for builtin in builtins))
        self.gives = {name for builtin in builtins for name in builtin.gives}
        self.callback_positions = {
            index
            for builtin in builtins
            for index, parameter in enumerate(builtin.parameters_for(count) or ())
            if "fn" in parameter.types
        }
        self._chosen: dict[tuple[type, ...], Callable[..., Value]] = {}  # by the arguments' types

    def __call__(self, *arguments: Value) -> Value:
        kinds = tuple(map(type, arguments))
        return (self._chosen.get(kinds) or self._specialise(kinds, arguments))(*arguments)

    def select(self, arguments: Sequence[Value]) -> tuple[Builtin, list[Conversion]]:
        kinds = [Closure if isinstance(each, Callback) else type(each) for each in arguments]
        fits = [(builtin, builtin.conversions(kinds)) for builtin in self.builtins]
        builtin, conversions = max(fits, key=lambda fit: len(fit[1]))
        if len(conversions) < len(arguments):
            raise self._misfit(builtin, arguments, len(conversions))
        return builtin, conversions

    @cached_property
    def fast_paths(self) -> list[FastPath]:
        """Those declared with the functions; then direct calls, for the types that are quick to convert."""
        declared, direct = [], []
        for builtin in self.builtins:
            declared += [
                path for path in FAST_PATHS.get(builtin.function, ()) if self.taking(path.kinds) is builtin
            ]
            choices = [
                [kind for name in each.types for kind in ([object] if name == "any" else TYPES[name])]
                for each in builtin.parameters_for(self.count) or ()
            ]
            for kinds in product(*choices) if self.count <= 3 and Trait.CHANGES not in self.traits else ():
                ways = builtin.conversions(kinds)
                if as_list not in ways and builtin is next(
                    each for each in self.builtins if each.may_take(kinds)
                ):
                    given = ", ".join(
                        f"{way.__name__}({{{n}}})" if way else f"{{{n}}}" for n, way in enumerate(ways)
                    )
                    direct.append(FastPath(kinds, f"{{function}}({given})", function=builtin.function))
        return declared + direct

    def taking(self, kinds: Sequence[type]) -> Builtin | None:
        """The one that takes all arguments of these types as they are. `object` is any type."""
        builtin = next(
            (each for each in self.builtins if len(kinds) == self.count and each.may_take(kinds)), None
        )
        return builtin if builtin and builtin.conversions(kinds) == [None] * self.count else None

    def takes_only_string(self, index: int) -> bool:
        """Whether a char in that place can only be converted to a string."""
        types = {
            name for each in self.builtins for name in (each.parameters_for(self.count) or [])[index].types
        }
        return "string" in types and not types & {"char", "any"}

    def _specialise(self, kinds: tuple[type, ...], arguments: Sequence[Value]) -> Callable[..., Value]:
        builtin, conversions = self.select(arguments)

        def converting(*given: Value) -> Value:
            return builtin.function(*convert(given, conversions))

        self._chosen[kinds] = converting if any(conversions) else builtin.function
        return self._chosen[kinds]

    def _misfit(self, nearest: Builtin, arguments: Sequence[Value], index: int) -> Fault:
        name, _, types = (nearest.parameters_for(len(arguments)) or [])[index]
        given = "Fn" if isinstance(arguments[index], Callback) else type_name(arguments[index])
        problem = f"`{self.name}` needs {' or '.join(types)} for `{name}`, not {given}"
        if index == 0 and len(self.builtins) > 1:
            problem = f"`{self.name}` does not work on {given}"
        if given == "()":
            problem += " (a missing key or a failed match gives (); give a default with `??`)"
        elif given == "string" and "array" in types:
            problem += " (split text with `.lines()`; ctx_find gives an array of hits)"
        return Fault(f"{problem}; {usage(self.builtins)}")


def convert(arguments: Iterable[Value], conversions: Iterable[Conversion]) -> list[Value]:
    return [way(each) if way else each for each, way in zip(arguments, conversions, strict=True)]


def usage(builtins: Iterable[Builtin]) -> str:
    return "write " + " or ".join(f"`{builtin.signature}`" for builtin in builtins)
