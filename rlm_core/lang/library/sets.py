"""Arrays as sets: each value counts once."""

from collections import Counter
from collections.abc import Hashable

from rlm_core.lang.library.counting import Key, keys_of
from rlm_core.lang.library.ordering import sort
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import as_number, unconverted
from rlm_core.lang.runtime.display import debug
from rlm_core.lang.runtime.meter import paced, tick
from rlm_core.lang.runtime.operators import add
from rlm_core.lang.runtime.values import Array, Value

builtin = Section("Arrays")


@builtin("unique(items: array, key?: fn|string) -> array", "The first item of each value, or of each key.")
def unique(items: Array, key: Key = None) -> Array:
    if key is None and set(map(type, items)) in ({str}, {int}):
        return list(dict.fromkeys(paced(items)))
    firsts: dict[Hashable, Value] = {}
    for value, item in zip(keys_of(items, key), items, strict=True):
        firsts.setdefault(_hashable(value), item)
    return list(firsts.values())


def _hashable(value: Value) -> Hashable:
    """A stand-in that is equal for equal values. Python would take `true` for 1."""
    tick()
    if isinstance(value, str | float) or type(value) is int:
        return value
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return frozenset(zip(value, map(_hashable, value.values()), strict=True))
    return debug(value).encode(errors="replace")


@builtin("set(items: array) -> array", "The distinct items, sorted.")
def set_(items: Array) -> Array:
    return sort(unique(items))


@builtin("union(items: array, others: array) -> array", "The distinct items of both.")
def union(items: Array, others: Array) -> Array:
    _refuse_unconverted(items, others)
    return unique(add(items, others))


@builtin(
    "intersection(items: array, others: array) -> array", "The distinct items that are among the others."
)
def intersection(items: Array, others: Array) -> Array:
    return _sifted(items, others, shared=True)


@builtin("difference(items: array, others: array) -> array", "The distinct items not among the others.")
def difference(items: Array, others: Array) -> Array:
    return _sifted(items, others, shared=False)


def _sifted(items: Array, others: Array, *, shared: bool) -> Array:
    _refuse_unconverted(items, others)
    known = set(map(_hashable, others))
    return [item for item in unique(items) if (_hashable(item) in known) is shared]


def _refuse_unconverted(items: Array, others: Array) -> None:
    """An error if one side has a number that the other has only as text."""
    for ours, theirs in ((items, others), (others, items)):
        if {int, float} & set(map(type, theirs)):
            known = set(map(_hashable, theirs))
            for text in paced(ours):
                if as_number(text) in known and text not in known:
                    raise unconverted(text, as_number(text))


@builtin("mode(items: array) -> any", "The commonest item, the first of them if several are, or ().")
def mode(items: Array) -> Value:
    counts = Counter(map(_hashable, items))
    return max(items, key=lambda item: counts[_hashable(item)], default=None)
