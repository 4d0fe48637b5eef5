"""Built-ins for values of several types."""

import math
from collections.abc import Iterable

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.maps import entries
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import contains
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import debug, display
from rlm_core.lang.runtime.inline import SEEKS_A_WORD, inline
from rlm_core.lang.runtime.meter import paced
from rlm_core.lang.runtime.values import Callback, Char, Stream, Value, as_list, length, type_name

builtin = Section("Any value")

builtin("type_of(value: any) -> string", 'The type: "i64", "f64", "string", "array", "map" and so on.')(
    type_name
)
builtin("to_string(value: any) -> string", "The value as print shows it.")(display)
builtin("to_debug(value: any) -> string", "The value with its strings quoted.")(debug)
builtin(
    "contains(whole: string|array, part: any) -> bool", "Whether it has this text or item.", streams=True
)(contains)
builtin("contains(map: map, key: string|char|int) -> bool", "Whether it has this key.", Trait.STRUCTURAL)(
    contains
)
builtin("clone(value: any) -> any", "The value itself, since values are never shared.")(lambda value: value)
builtin("is_some(value: any) -> bool", "Whether it is not ().")(lambda value: value is not None)
builtin("is_none(value: any) -> bool", "Whether it is ().")(lambda value: value is None)
builtin("new_string() -> string", 'The same as `""`.')(str)
builtin("new_array() -> array", "The same as `[]`.")(list)
builtin("new_map() -> map", "The same as `#{}`.")(dict)
builtin("count(value: array|map) -> int", "The same as `len`.", streams=True)(length)

for _kind in (Char, int, str):
    inline((_kind,), "str({0})")(display)
inline((list, str), "{1} in {0}", SEEKS_A_WORD)(contains)
for _kinds in ((dict, str), (str, Char), (str, str)):
    inline(_kinds, "{1} in {0}")(contains)


@builtin(
    "len(value: string|array|map) -> int",
    "How many characters, items or keys.",
    Trait.STRUCTURAL,
    streams=True,
)
@inline((list,), "len({0})", tries=True, untested=True)
@inline((str,), "len({0})")
@inline((dict,), "len({0})")
def len_(value: Value) -> int:
    return length(value)


@builtin(
    "is_empty(value: string|array|map) -> bool", "Whether its length is 0.", Trait.STRUCTURAL, streams=True
)
@inline((str,), "not {0}")
@inline((list,), "not {0}")
def is_empty(value: Value) -> bool:
    return not (any(value.batches()) if type(value) is Stream else value)


@builtin("collect(items: array|map) -> array", "A range's items, or a map's entries, as an array.")
def collect(items: list[Value] | dict[str, Value]) -> list[Value]:
    return entries(items) if isinstance(items, dict) else items


@builtin("unwrap(value: any, message?: string) -> any", "The value; an error if it is ().", Trait.PART)
def unwrap(value: Value, message: str = "the value is (); give a default with `??`") -> Value:
    if value is None:
        raise Fault(message)
    return value


@builtin("unwrap_or(value: any, default: any) -> any", "The same as `value ?? default`.")
def unwrap_or(value: Value, default: Value) -> Value:
    return default if value is None else value


@builtin("unwrap_or_else(value: any, default: fn) -> any", "The value, or the closure's result for ().")
def unwrap_or_else(value: Value, default: Callback) -> Value:
    return default() if value is None else value


builtin("range(end: int) -> range", "The same as `0..end`.")(range)


@builtin(
    "range(start: int, end: int, step?: int) -> range", "The integers from start up to, not including, end."
)
def range_(start: int, end: int, step: int = 1) -> range:
    if not step:
        raise Fault("a range's step cannot be 0")
    return range(start, end, step)


@builtin("range(start: float, end: float, step: float) -> array", "The floats from start up to end.")
def float_range(start: float, end: float, step: float) -> Iterable[float]:
    if not step or not math.isfinite(steps := (end - start) / step):
        raise Fault("a range needs finite ends, and a step that is not 0")
    count = math.ceil(round(steps, 9))  # an error of rounding must not bring the end itself in
    return [start + index * step for index in paced(as_list(range(count)))]
