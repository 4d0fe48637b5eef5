"""Built-ins for maps. A map's entries come in the order of their keys."""

from ..builtins import Changes
from ..meter import paced, reserve
from ..operators import ENTRY_BYTES, index, walk_pairs
from ..values import Callback, Value, as_key, sorted_keys, truth
from .table import Section

builtin = Section("Maps")
Map = dict[str, Value]

builtin("keys(map: map) -> array", "The keys, in order.")(sorted_keys)
builtin("get(map: map, key: string|int) -> any", "The key's value, or ().")(index)


@builtin("values(map: map) -> array", "The values, in the order of their keys.")
def values(map: Map) -> list[Value]:
    return [map[key] for key in paced(sorted_keys(map))]


@builtin("entries(map: map) -> array", "A [key, value] pair for each key.")
def entries(map: Map) -> list[Value]:
    return [list(pair) for pair in paced(walk_pairs(map))]


@builtin("filter(map: map, test: fn) -> map", "The entries for which `|key, value|` is true.")
def filter_(map: Map, test: Callback) -> Map:
    keys = sorted_keys(map)
    return {
        key: map[key] for key, kept in zip(keys, test.each(keys, values(map)), strict=True) if truth(kept)
    }


@builtin("set(map: map, key: string|int, value: any)", "Give the key this value.", Changes.ALWAYS)
@builtin("insert(map: map, key: string|int, value: any)", "Give the key this value.", Changes.ALWAYS)
def set_(map: Map, key: Value, value: Value) -> tuple[Map, None]:
    map[as_key(key)] = value
    return map, None


@builtin(
    "remove(map: map, key: string|int) -> any", "Remove the key, and give its value or ().", Changes.ALWAYS
)
def remove(map: Map, key: Value) -> tuple[Map, Value]:
    return map, map.pop(as_key(key), None)


@builtin("mixin(map: map, other: map)", "Add the other's entries.", Changes.ALWAYS)
def mixin(map: Map, other: Map) -> tuple[Map, None]:
    reserve(ENTRY_BYTES * len(other))
    map.update(other)
    return map, None


@builtin("clear(map: map)", "Make it empty.", Changes.ALWAYS)
def clear(map: Map) -> tuple[Map, None]:
    return {}, None
