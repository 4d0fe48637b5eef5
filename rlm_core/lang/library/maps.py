"""Built-ins for maps. A map's entries come in the order of their keys."""

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.table import GROWS, Section
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.inline import UNSHARED, inline
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.operators import add
from rlm_core.lang.runtime.values import ENTRY_BYTES, Callback, Value, as_key, sorted_keys, truth
from rlm_core.lang.runtime.walks import walk_pairs

builtin = Section("Maps")
Map = dict[str, Value]
_PUTS = GROWS | Trait.STRUCTURAL

builtin("keys(map: map) -> array", "The keys, in order.", Trait.STRUCTURAL)(sorted_keys)
builtin("merge(map: map, other: map) -> map", "The same as `map + other`.", Trait.STORED)(add)


@builtin(
    "get(map: map, key: string|int, default?: any) -> any",
    "The key's value, or the default, or ().",
    Trait.PART | Trait.STRUCTURAL,
)
@inline((dict, str), "{0}.get({1})")
@inline((dict, str, object), "{0}.get({1}, {2})")
def get(map: Map, key: Value, default: Value = None) -> Value:
    return map.get(as_key(key), default)


@builtin("values(map: map) -> array", "The values, in the order of their keys.")
def values(map: Map) -> list[Value]:
    return [map[key] for key in sorted_keys(map)]


@builtin("entries(map: map) -> array", "A [key, value] pair for each key.", Trait.PAIRS)
def entries(map: Map) -> list[Value]:
    return [list(pair) for pair in paced(walk_pairs(map))]


@builtin("to_map(pairs: array) -> map", "A map from [key, value] pairs.")
def to_map(pairs: list[Value]) -> Map:
    for pair in paced(pairs):
        if type(pair) is not list or len(pair) != 2:
            raise Fault(f"`to_map` needs [key, value] pairs, not {preview(pair)}")
    return {as_key(key): value for key, value in paced(pairs)}


def _results(map: Map, function: Callback) -> Map:
    """By key, the result of `|key, value|`; a closure of one parameter is given the two as a pair."""
    keys = sorted_keys(map)
    columns = (entries(map),) if function.arity == 1 else (keys, values(map))
    return dict(zip(keys, function.each(*columns), strict=True))


@builtin("map(map: map, change: fn) -> map|array", "A map of `|key, value|`, or an array of `|pair|`.")
def map_(map: Map, change: Callback) -> Map | list[Value]:
    results = _results(map, change)
    return list(results.values()) if change.arity == 1 else results


@builtin("map_values(map: map, change: fn) -> map", "With each value replaced by `|value|`.")
def map_values(map: Map, change: Callback) -> Map:
    return dict(zip(sorted_keys(map), change.each(values(map)), strict=True))


@builtin("retain(map: map, test: fn) -> map", "Keep the entries that pass.", Trait.STORED)
@builtin("filter(map: map, test: fn) -> map", "The entries for which `|key, value|` is true.")
def filter_(map: Map, test: Callback) -> Map:
    return {key: map[key] for key, kept in paced(_results(map, test).items()) if truth(kept)}


@builtin("drain(map: map, test: fn) -> map", "Remove and give the entries that pass.", Trait.CHANGES)
def drain(map: Map, test: Callback) -> tuple[Map, Map]:
    drained = filter_(map, test)
    return {key: value for key, value in paced(map.items()) if key not in drained}, drained


@builtin("insert(map: map, key: string|int) -> bool", "Add to a set; whether it was new.", GROWS)
@inline((dict, str), "{1} not in {0} and {0}.setdefault({1}, True)", UNSHARED)
def insert_key(map: Map, key: Value) -> tuple[Map, bool]:
    is_new = as_key(key) not in map
    map.setdefault(as_key(key), True)
    return map, is_new


@builtin("set(map: map, key: string|int, value: any)", "Give the key this value.", _PUTS)
@builtin("insert(map: map, key: string|int, value: any)", "Give the key this value.", _PUTS)
@inline((dict, str, object), "{0}.__setitem__({1}, {2})", UNSHARED)
def set_(map: Map, key: Value, value: Value) -> tuple[Map, None]:
    map[as_key(key)] = value
    return map, None


@builtin(
    "remove(map: map, key: string|int) -> any", "Remove the key, and give its value or ().", Trait.CHANGES
)
@inline((dict, str), "{0}.pop({1}, None)", UNSHARED)
def remove(map: Map, key: Value) -> tuple[Map, Value]:
    return map, map.pop(as_key(key), None)


@builtin("mixin(map: map, other: map)", "Add the other's entries.", Trait.CHANGES)
def mixin(map: Map, other: Map) -> tuple[Map, None]:
    reserve(ENTRY_BYTES * len(other))
    map.update(other)
    return map, None


@builtin("fill_with(map: map, other: map)", "Add the other's entries whose keys are new.", Trait.CHANGES)
def fill_with(map: Map, other: Map) -> tuple[Map, None]:
    return add(other, map), None


@builtin("clear(map: map)", "Make it empty.", Trait.CHANGES)
def clear(map: Map) -> tuple[Map, None]:
    return {}, None
