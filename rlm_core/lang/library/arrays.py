"""Built-ins for arrays. A closure that is given an item may take its index too."""

from collections.abc import Iterable
from functools import cmp_to_key, reduce
from itertools import compress, islice, tee

from ..builtins import Changes
from ..display import display, join_text
from ..errors import Fault
from ..meter import paced, reserve, tick
from ..operators import add, compare, multiply
from ..values import NUMBERS, SLOT_BYTES, Callback, Value, as_list, equal, truth, type_name
from .spans import span_of, start_of
from .table import Section

builtin = Section("Arrays")
Array = list[Value]
Items = Iterable[Value]


def _rows(items: Items, function: Callback) -> Iterable[tuple[Value, ...]]:
    """The arguments for `function`, an item at a time: for built-ins that may stop early."""
    return zip(*function.numbered((items,)), strict=False)


@builtin("get(items: array, index: int) -> any", "The item there, or ().")
def get(items: Array, index: int) -> Value:
    return items[index] if -len(items) <= index < len(items) else None


@builtin("extract(items: array, start: int|range, length?: int) -> array", "A part, by start and length.")
def extract(items: Array, start: int | range, length: int | None = None) -> Array:
    span = span_of(len(items), start, length)
    reserve(SLOT_BYTES * (span.stop - span.start))
    return items[span]


@builtin("slice(items: array, start: int, end?: int) -> array", "A part, by start and end.")
def slice_(items: Array, start: int, end: int | None = None) -> Array:
    return extract(items, range(*slice(start, end).indices(len(items))))


@builtin("take(items: array, count: int) -> array", "The first items.", streams=True)
@builtin("truncate(items: array, count: int) -> array", "Keep the first items.", Changes.AS_STATEMENT)
def take(items: Items, count: int) -> Array:
    return as_list(islice(items, max(count, 0)))


@builtin("skip(items: array, count: int) -> array", "All but the first items.")
def skip(items: Array, count: int) -> Array:
    return extract(items, max(count, 0))


@builtin("chop(items: array, count: int) -> array", "Keep the last items.", Changes.AS_STATEMENT)
def chop(items: Array, count: int) -> Array:
    return extract(items, -count) if count > 0 else []


@builtin("pad(items: array, length: int, fill: any) -> array", "Fill out to a length.", Changes.AS_STATEMENT)
def pad(items: Array, length: int, fill: Value) -> Value:
    return add(items, multiply([fill], length - len(items)))


@builtin("reverse(items: array) -> array", "Back to front.", Changes.AS_STATEMENT)
def reverse(items: Array) -> Array:
    reserve(SLOT_BYTES * len(items))
    return items[::-1]


@builtin("dedup(items: array) -> array", "Without items equal to the one before.", Changes.AS_STATEMENT)
def dedup(items: Array) -> Array:
    return [item for index, item in enumerate(paced(items)) if not index or not equal(item, items[index - 1])]


@builtin(
    "sort(items: array, compare?: fn) -> array", "In order, or by `|a, b|` below 0.", Changes.AS_STATEMENT
)
def sort(items: Array, comparator: Callback | None = None) -> Array:
    def order(left: Value, right: Value) -> Value:
        tick()
        result = comparator(left, right) if comparator else compare(left, right)
        if type(result) not in NUMBERS:
            raise Fault(f"a comparator must give a number, such as `a - b`, not {type_name(result)}")
        return result

    reserve(8 * SLOT_BYTES * len(items))
    kinds = set(map(type, items))
    if not comparator and (kinds == {str} or kinds <= set(NUMBERS)):
        return sorted(items)
    return sorted(items, key=cmp_to_key(order))


@builtin("join(items: array, separator?: string) -> string", "The items as one text.")
def join(items: Array, separator: str = "") -> str:
    return join_text([display(item) for item in paced(items)], separator)


@builtin("sum(items: array) -> number", "The total.", streams=True)
def sum_(items: Items) -> Value:
    def plus(total: Value, item: Value) -> Value:
        if type(item) not in NUMBERS:
            raise Fault(f"`sum` needs numbers, not {type_name(item)}; use `parse_float` on text")
        return add(total, item)

    return reduce(plus, paced(items), 0)


@builtin("enumerate(items: array) -> array", "An [index, item] pair for each item.", streams=True)
def enumerate_(items: Items) -> Array:
    return [[index, item] for index, item in enumerate(paced(items))]


@builtin("map(items: array, change: fn) -> array", "The closure's result for each item.", streams=True)
def map_(items: Items, change: Callback) -> Array:
    return list(change.each(items))


@builtin("filter(items: array, test: fn) -> array", "The items that pass.", streams=True)
@builtin("retain(items: array, test: fn) -> array", "Keep the items that pass.", Changes.AS_STATEMENT)
def filter_(items: Items, test: Callback) -> Array:
    candidates, tested = tee(items)
    return list(compress(candidates, map(truth, test.each(tested))))


@builtin("count(items: array, test: fn) -> int", "How many items pass.", streams=True)
def count(items: Items, test: Callback) -> int:
    return sum(map(truth, test.each(items)))


@builtin("zip(items: array, others: array, combine: fn) -> array", "`|a, b|` of the items side by side.")
def zip_(items: Array, others: Array, combine: Callback) -> Array:
    return list(combine.each(items, others))


@builtin("reduce(items: array, step: fn, start?: any) -> any", "Fold with `|total, item|`.", streams=True)
def reduce_(items: Items, step: Callback, start: Value = None) -> Value:
    return step.fold(start, items)


@builtin("some(items: array, test: fn) -> bool", "Whether any item passes.", streams=True)
def some(items: Items, test: Callback) -> bool:
    return any(truth(test(*row)) for row in _rows(items, test))


@builtin("all(items: array, test: fn) -> bool", "Whether every item passes.", streams=True)
def all_(items: Items, test: Callback) -> bool:
    return all(truth(test(*row)) for row in _rows(items, test))


@builtin("find(items: array, test: fn) -> any", "The first item that passes, or ().", streams=True)
def find(items: Items, test: Callback) -> Value:
    return next((row[0] for row in _rows(items, test) if truth(test(*row))), None)


@builtin("find_map(items: array, change: fn) -> any", "The first result that is not ().", streams=True)
def find_map(items: Items, change: Callback) -> Value:
    return next((result for row in _rows(items, change) if (result := change(*row)) is not None), None)


@builtin(
    "index_of(items: array, wanted: fn|any, start?: int) -> int",
    "Where the first item that is equal, or passes, is; or -1.",
)
def index_of(items: Array, wanted: Value, start: int = 0) -> int:
    for index in range(start_of(len(items), start), len(items)):
        tick()
        if not isinstance(wanted, Callback):
            if equal(items[index], wanted):
                return index
        elif truth(wanted(*(items[index], index)[: max(wanted.arity, 1)])):
            return index
    return -1


@builtin("push(items: array, item: any)", "Add an item at the end.", Changes.ALWAYS)
def push(items: Array, item: Value) -> tuple[Array, None]:
    items.append(item)
    return items, None


@builtin("append(items: array, others: array)", "Add the others at the end.", Changes.ALWAYS)
def append(items: Array, others: Array) -> tuple[Array, None]:
    return splice(items, len(items), 0, others)


@builtin("insert(items: array, index: int, item: any)", "Add an item before this index.", Changes.ALWAYS)
def insert(items: Array, index: int, item: Value) -> tuple[Array, None]:
    items.insert(index, item)
    return items, None


@builtin("set(items: array, index: int, item: any)", "Change an item, if there is one.", Changes.ALWAYS)
def set_(items: Array, index: int, item: Value) -> tuple[Array, None]:
    if -len(items) <= index < len(items):
        items[index] = item
    return items, None


@builtin("splice(items: array, start: int, length: int, others: array)", "Replace a part.", Changes.ALWAYS)
def splice(items: Array, start: int | range, length: int | None, others: Array) -> tuple[Array, None]:
    reserve(SLOT_BYTES * len(others))
    items[span_of(len(items), start, length)] = others
    return items, None


@builtin("splice(items: array, span: range, others: array)", "Replace a part.", Changes.ALWAYS)
def splice_range(items: Array, span: range, others: Array) -> tuple[Array, None]:
    return splice(items, span, None, others)


@builtin("remove(items: array, index: int) -> any", "Remove and give the item there, or ().", Changes.ALWAYS)
def remove(items: Array, index: int) -> tuple[Array, Value]:
    return items, items.pop(index) if -len(items) <= index < len(items) else None


@builtin("pop(items: array) -> any", "Remove and give the last item, or ().", Changes.ALWAYS)
def pop(items: Array) -> tuple[Array, Value]:
    return remove(items, -1)


@builtin("shift(items: array) -> any", "Remove and give the first item, or ().", Changes.ALWAYS)
def shift(items: Array) -> tuple[Array, Value]:
    return remove(items, 0)


@builtin("clear(items: array)", "Make it empty.", Changes.ALWAYS)
def clear(items: Array) -> tuple[Array, None]:
    return [], None
