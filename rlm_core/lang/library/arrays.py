"""Built-ins that take arrays apart, put them together and change them."""

from itertools import islice

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.spans import span_of
from rlm_core.lang.library.table import GROWS, Section
from rlm_core.lang.runtime import indexing, operators
from rlm_core.lang.runtime.comparing import equal
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import display, join_text
from rlm_core.lang.runtime.indexing import position
from rlm_core.lang.runtime.inline import SHORT, UNSHARED, inline
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.operators import add
from rlm_core.lang.runtime.values import (
    ARRAYS,
    SLOT_BYTES,
    Array,
    Callback,
    Items,
    Stream,
    Value,
    as_list,
    length,
    truth,
)

builtin = Section("Arrays")


@builtin(
    "get(items: array, index: int) -> any",
    "The item there, or ().",
    Trait.PART | Trait.STRUCTURAL,
    streams=True,
)
@inline((list, int), "{0}[{1}]", tries=True)
def get(items: Value, index: int) -> Value:
    if type(items) is Stream and index >= 0:
        return first(items.part(index, index + 1))
    return indexing.index(items, index) if -length(items) <= index < length(items) else None


@builtin("first(items: array) -> any", "The first item, or ().", Trait.PART | Trait.STRUCTURAL, streams=True)
@inline((list,), "{0}[0]", tries=True)
def first(items: Items) -> Value:
    return next(iter(items), None)


@builtin("last(items: array) -> any", "The last item, or ().", Trait.PART | Trait.STRUCTURAL, streams=True)
@inline((list,), "{0}[-1]", tries=True)
def last(items: Array) -> Value:
    return get(items, -1)


@builtin("retain(items: array, start: int, length: int) -> array", "Keep a part.", Trait.STORED)
@builtin("retain(items: array, span: range) -> array", "Keep a part.", Trait.STORED)
@builtin(
    "extract(items: array, start: int|range, length?: int) -> array",
    "A part, by start and length.",
    streams=True,
)
@inline((list, int, int), "{0}[{1} : {1} + {2}]", "{1} >= 0 and 0 <= {2} < 16384")
def extract(items: Value, start: int | range, count: int | None = None) -> Array:
    span = span_of(length(items), start, count)
    return as_list(indexing.index(items, range(span.start, span.stop)))


@builtin("slice(items: array, start: int, end?: int) -> array", "A part, by start and end.", streams=True)
@inline((list, int, int), "{0}[{1} : {2}]", SHORT)
@inline((list, int), "{0}[{1} :]", SHORT)
def slice_(items: Value, start: int, end: int | None = None) -> Array:
    return extract(items, range(*slice(start, end).indices(length(items))))


@builtin("take(items: array, count: int) -> array", "The first items.", streams=True)
@builtin("truncate(items: array, count: int) -> array", "Keep the first items.", Trait.STORED)
@inline((list, int), "{0}[: {1}]", "0 <= {1} < 16384")
def take(items: Items, count: int) -> Array:
    return as_list(islice(items, max(count, 0)))


@builtin("skip(items: array, count: int) -> array", "All but the first items.")
@inline((list, int), "{0}[{1} :]", "{1} >= 0 and " + SHORT)
def skip(items: Array, count: int) -> Array:
    return extract(items, max(count, 0))


@builtin("chop(items: array, count: int) -> array", "Keep the last items.", Trait.STORED)
def chop(items: Array, count: int) -> Array:
    return extract(items, -count) if count > 0 else []


@builtin("pad(items: array, length: int, fill: any) -> array", "Fill out to a length.", Trait.STORED)
def pad(items: Array, size: int, fill: Value) -> Value:
    return add(items, operators.repeat([fill], size - len(items)))


builtin("repeat(items: array, times: int) -> array", "The items, so many times over.")(operators.repeat)


@builtin("reversed(items: array) -> array", "The same as `reverse`, but changes no variable.")
@builtin("reverse(items: array) -> array", "Back to front.", Trait.STORED)
def reverse(items: Array) -> Array:
    reserve(SLOT_BYTES * len(items))
    return items[::-1]


@builtin(
    "dedup(items: array, same?: fn) -> array",
    "Without items equal to the one kept before, or the same by `|a, b|`.",
    Trait.STORED,
)
def dedup(items: Array, same: Callback | None = None) -> Array:
    kept = items[:1]
    for item in paced(islice(items, 1, None)):
        if not truth((same or equal)(kept[-1], item)):
            kept.append(item)
    return kept


@builtin(
    "join(items: array, separator?: string) -> string",
    "The items as one text.",
    outline=lambda items, by="": join_text(list(map(display, items)), by),
)
def join(items: Array, separator: str = "") -> str:
    return join_text(items if set(map(type, items)) == {str} else list(map(display, paced(items))), separator)


@builtin("join(separator: string, items: array) -> string", "`join`, in Python's order.")
def join_with(separator: str, items: Array) -> str:
    return join(items, separator)


builtin("concat(items: array, others: array) -> array", "The same as `items + others`.")(add)
builtin("concat(text: string, other: string) -> string", "The same as `text + other`.")(add)


@builtin("flatten(items: array) -> array", "With each inner array replaced by its items.")
def flatten(items: Array) -> Array:
    flat: Array = []
    for item in paced(items):
        inner = as_list(item) if type(item) in ARRAYS else [item]
        reserve(SLOT_BYTES * len(inner))
        flat += inner
    return flat


def _positive(size: int) -> int:
    if size < 1:
        raise Fault("the size must be at least 1")
    return size


@builtin("chunks(items: array, size: int) -> array", "Arrays of this many items; the last may have fewer.")
def chunks(items: Array, size: int) -> list[Array]:
    return [extract(items, start, size) for start in paced(range(0, len(items), _positive(size)))]


@builtin("windows(items: array, size: int) -> array", "Every run of this many neighbours.")
def windows(items: Array, size: int) -> list[Array]:
    return [extract(items, start, size) for start in paced(range(len(items) - _positive(size) + 1))]


@builtin("step_by(items: range|array, size: int) -> array", "The first item, and every so many after it.")
def step_by(items: Array | range, size: int) -> Array:
    return as_list(items[:: _positive(size)])


@builtin(
    "enumerate(items: array) -> array",
    "An [index, item] pair for each item.",
    Trait.PAIRS | Trait.NUMBERED,
    streams=True,
)
def enumerate_(items: Items) -> Array:
    return list(map(list, enumerate(paced(items))))


@builtin("push(items: array, item: any)", "Add an item at the end.", GROWS | Trait.STRUCTURAL)
@inline((list, object), "{0}.append({1})", UNSHARED)
def push(items: Array, item: Value) -> tuple[Array, None]:
    items.append(item)
    return items, None


@builtin("append(items: array, others: array)", "Add the others at the end.", GROWS)
def append(items: Array, others: Array) -> tuple[Array, None]:
    return splice(items, len(items), 0, others)


builtin("append(items: array, item: any)", "Add what is not an array as one item.", Trait.CHANGES)(push)


@builtin("unshift(items: array, item: any)", "Add an item at the start.", Trait.CHANGES)
def unshift(items: Array, item: Value) -> tuple[Array, None]:
    return insert(items, 0, item)


@builtin("swap(items: array, a: int, b: int)", "Exchange the items at two indexes.", Trait.CHANGES)
def swap(items: Array, a: int, b: int) -> tuple[Array, None]:
    a, b = position(items, a), position(items, b)
    items[a], items[b] = items[b], items[a]
    return items, None


@builtin("insert(items: array, index: int, item: any)", "Add an item before this index.", GROWS)
def insert(items: Array, index: int, item: Value) -> tuple[Array, None]:
    items.insert(index, item)
    return items, None


@builtin("set(items: array, index: int, item: any)", "Change an item, if there is one.", GROWS)
def set_(items: Array, index: int, item: Value) -> tuple[Array, None]:
    if -len(items) <= index < len(items):
        items[index] = item
    return items, None


@builtin("splice(items: array, start: int, length: int, others: array)", "Replace a part.", Trait.CHANGES)
def splice(items: Array, start: int | range, count: int | None, others: Array) -> tuple[Array, None]:
    reserve(SLOT_BYTES * len(others))
    items[span_of(len(items), start, count)] = others
    return items, None


@builtin("splice(items: array, span: range, others: array)", "Replace a part.", Trait.CHANGES)
def splice_range(items: Array, span: range, others: Array) -> tuple[Array, None]:
    return splice(items, span, None, others)


@builtin("drain(items: array, start: int, length: int) -> array", "Remove and give a part.", Trait.CHANGES)
@builtin("drain(items: array, span: range) -> array", "Remove and give a part.", Trait.CHANGES)
def drain(items: Array, start: int | range, count: int | None = None) -> tuple[Array, Array]:
    drained = extract(items, start, count)
    return splice(items, start, count, [])[0], drained


@builtin(
    "split_off(items: array, index: int) -> array", "Remove and give the items from there on.", Trait.CHANGES
)
def split_off(items: Array, index: int) -> tuple[Array, Array]:
    return drain(items, index)


@builtin(
    "split(items: array, index: int) -> array",
    "The same as `split_off`, and changes its variable too.",
    in_place="split_off",
)
def split(items: Array, index: int) -> Array:
    return extract(items, index)


@builtin("remove(items: array, index: int) -> any", "Remove and give the item there, or ().", Trait.CHANGES)
def remove(items: Array, index: int) -> tuple[Array, Value]:
    return items, items.pop(index) if -len(items) <= index < len(items) else None


@builtin("pop(items: array) -> any", "Remove and give the last item, or ().", Trait.CHANGES)
@inline((list,), "{0}.pop()", "{0} and " + UNSHARED)
def pop(items: Array) -> tuple[Array, Value]:
    return remove(items, -1)


@builtin("shift(items: array) -> any", "Remove and give the first item, or ().", Trait.CHANGES)
@inline((list,), "{0}.pop(0)", "{0} and " + UNSHARED)
def shift(items: Array) -> tuple[Array, Value]:
    return remove(items, 0)


@builtin("clear(items: array)", "Make it empty.", Trait.CHANGES)
def clear(items: Array) -> tuple[Array, None]:
    return [], None
