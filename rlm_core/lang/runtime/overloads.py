"""How a call chooses among the built-ins of one name, and checks and converts its arguments."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from itertools import product
from operator import or_

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.declare import TYPES, Builtin, Conversion, Trait
from rlm_core.lang.runtime.inline import FAST_PATHS, FastPath
from rlm_core.lang.runtime.values import Callback, Closure, Value, as_list, type_name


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
                if as_list not in ways and self._first_taking(kinds) is builtin:
                    given = [f"{way.__name__}({{{n}}})" if way else f"{{{n}}}" for n, way in enumerate(ways)]
                    code = f"{{function}}({', '.join(given)})"
                    direct.append(FastPath(kinds, code, function=builtin.function))
        return declared + direct

    def taking(self, kinds: Sequence[type]) -> Builtin | None:
        """The one that takes all arguments of these types as they are. `object` is any type."""
        builtin = self._first_taking(kinds) if len(kinds) == self.count else None
        return builtin if builtin and builtin.conversions(kinds) == [None] * self.count else None

    def takes_only_string(self, index: int) -> bool:
        """Whether a char in that place can only be converted to a string."""
        types = {
            name for each in self.builtins for name in (each.parameters_for(self.count) or [])[index].types
        }
        return "string" in types and not types & {"char", "any"}

    def _first_taking(self, kinds: Sequence[type]) -> Builtin | None:
        return next((each for each in self.builtins if each.may_take(kinds)), None)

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
