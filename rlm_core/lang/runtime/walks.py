"""What a `for` visits. The compiler picks one of these for each loop."""

from collections.abc import Iterable
from itertools import count

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.values import ARRAYS, CHARS, TEXTS, Value, sorted_keys, type_name


def walk(items: Value) -> Iterable[Value]:
    """For `for item in items`."""
    if type(items) in TEXTS:
        return map(CHARS.__getitem__, items)
    if isinstance(items, ARRAYS):
        return iter(items)
    hint = "; write `for key in m.keys()` or `for (key, value) in m`" if type(items) is dict else ""
    raise Fault(f"cannot loop over {type_name(items)}{hint}")


def walk_pairs(items: Value) -> Iterable[tuple[Value, Value]]:
    """For `for (a, b) in items`: keys with their values, or items with their indexes."""
    if type(items) is dict:
        keys = sorted_keys(items)
        return zip(keys, map(items.__getitem__, keys), strict=True)
    return zip(walk(items), count(), strict=False)


def walk_numbered(items: Value) -> Iterable[tuple[int, Value]]:
    """For `for (i, item) in items.enumerate()`, without making the pairs first."""
    if not isinstance(items, ARRAYS):
        raise Fault(f"cannot number the items of {type_name(items)}; it must be an array")
    return enumerate(items)


def refuse_text(items: Value) -> Value:
    if type(items) is str:
        raise Fault("this text may hold lines; loop over `text.lines()`, or over `text.chars()`")
    return items


def refuse_pairs(items: Value) -> Value:
    if type(items) is list and items and all(type(item) is list and len(item) == 2 for item in items[:100]):
        raise Fault(
            "`for (a, b)` has two readings here; write `for [a, b] in pairs` to unpack each pair, "
            "or `for (i, pair) in pairs.enumerate()` to number them"
        )
    return items
