"""Ranges, and reading the items, slices and fields of a value."""

from collections.abc import Callable
from itertools import islice

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime.meter import reserve
from rlm_core.lang.runtime.values import (
    ARRAYS,
    CHARS,
    MAX_INT,
    MIN_INT,
    SLOT_BYTES,
    TEXTS,
    Stream,
    Value,
    as_key,
    as_list,
    type_name,
)

_KEYS_SAMPLED = 100


def span(start: Value, end: Value = MAX_INT, *, inclusive: bool = False) -> range:
    if type(start) is not int or type(end) is not int:
        raise Fault(f"a range needs integers, not {type_name(start)} and {type_name(end)}; use `x.to_int()`")
    # `1..=-1` is as empty as `1..0`, but as a slice it runs to the end.
    return range(start, MIN_INT if inclusive and end == -1 and start >= 0 else end + inclusive)


def part(base: Value, start: Value, end: Value = MAX_INT) -> Value:
    """`base[start..end]`."""
    positions = span(start, end)
    return index(base, positions if end else range(0))


def slice_of(span: range) -> slice:
    if span.step != 1:
        raise Fault("a slice takes no step; write `items[a..b].step_by(n)`")
    ends_at_minus_one = span.stop == MIN_INT or span.start < span.stop == 0  # as in `1..=-1` and `-3..=-1`
    return slice(span.start, MAX_INT if ends_at_minus_one else span.stop)


def position(sequence: Value, key: Value) -> int:
    """`key` as a valid index into a string or list; a negative one counts from the end."""
    if type(key) is not int:
        raise Fault(f"an index into {type_name(sequence)} must be an integer, not {type_name(key)}")
    if not -len(sequence) <= key < len(sequence):
        raise _out_of_bounds(key, len(sequence))
    return key % len(sequence)


def _out_of_bounds(key: int, length: int) -> Fault:
    return Fault(f"index {key} is out of bounds for length {length}; test `len()` first, or use `get({key})`")


def index(base: Value, key: Value) -> Value:
    kind = type(base)
    if kind is dict:
        if type(key) is int and str(key) not in base:
            _expect_numbered(base)
        return base.get(as_key(key))
    if kind is Stream:
        return _stream_index(base, key)
    if kind not in (*TEXTS, list, range):
        raise not_indexable(base)
    if type(key) is range:
        if kind is not range:
            reserve(SLOT_BYTES * len(range(len(base))[slice_of(key)]))
        return base[slice_of(key)]
    item = base[position(base, key)]
    return CHARS[item] if kind in TEXTS else item


def _expect_numbered(entries: dict[str, Value]) -> None:
    """A map whose keys are all words has been taken for an array if it is indexed by a number."""
    if entries and not any(key.lstrip("-").isdigit() for key in islice(entries, _KEYS_SAMPLED)):
        fields = ", ".join(f"`.{shorten(key)}`" for key in islice(entries, 4))
        raise Fault(
            f"a map has no positions; read a field ({fields}), or write `m.get(n)` for a number as a key"
        )


def _stream_index(stream: Stream, key: Value) -> Value:
    if type(key) is range and key.start >= 0 and (stop := slice_of(key).stop) >= 0:
        return stream.part(key.start, max(key.start, stop))
    if type(key) is not int:
        return index(as_list(stream), key)
    wanted = key if key >= 0 else key + stream.length()
    if wanted < 0 or not (found := stream.part(wanted, wanted + 1)):
        raise _out_of_bounds(key, stream.length())
    return found[0]


def not_indexable(base: Value) -> Fault:
    hint = "; test it with `!= ()` first, or use `?.` or `?[`" if base is None else ""
    return Fault(f"{type_name(base)} has no items or fields{hint}")


def field(base: Value, name: str, getter: Callable[[Value], Value] | None = None) -> Value:
    """`base.name`. On anything but a map, a built-in of that name stands in, as in `text.len`."""
    if type(base) is dict:
        return base.get(name)
    if base is None:
        raise not_indexable(base)
    if getter is None:
        raise Fault(f"{type_name(base)} has no field `{shorten(name)}`; only maps have fields")
    return getter(base)


def unpacked(value: Value, count: int) -> list[Value]:
    if type(value) not in ARRAYS:
        raise Fault(f"cannot unpack {type_name(value)} into {count} names; it must be an array")
    items = as_list(value)
    if len(items) != count:
        raise Fault(f"cannot unpack {plural(len(items), 'item')} into {count} names; index the array instead")
    return items
