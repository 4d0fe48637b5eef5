"""Built-ins that run a closure over an array. A closure that is given an item may take its index too."""

from collections.abc import Iterator
from itertools import islice, tee

from rlm_core.lang.library.arrays import flatten, skip, take
from rlm_core.lang.library.spans import start_of
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import equal
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.inline import SEEKS_A_WORD, inline
from rlm_core.lang.runtime.meter import paced, tick
from rlm_core.lang.runtime.values import Array, Callback, Items, Value, as_list, truth

builtin = Section("Arrays and closures")


def _lazily(items: Items, function: Callback, start: int = 0) -> Iterator[tuple[Value, Value]]:
    """Each item with its result, one at a time: for built-ins that may stop early."""
    if start:
        items = as_list(items)
        start = start_of(len(items), start)
    given, passed = (items, items) if type(items) is list else tee(items)
    columns = [islice(column, start, None) for column in function.numbered((passed,))]
    return zip(islice(given, start, None), map(function.run, *columns), strict=False)


@builtin("map(items: array, change: fn) -> array", "The closure's result for each item.", streams=True)
def map_(items: Items, change: Callback) -> Array:
    return list(change.each(items))


@builtin("flat_map(items: array, change: fn) -> array", "`map`, then `flatten`.", streams=True)
def flat_map(items: Items, change: Callback) -> Array:
    return flatten(map_(items, change))


@builtin("filter_map(items: array, change: fn) -> array", "The results that are not ().", streams=True)
def filter_map(items: Items, change: Callback) -> Array:
    return [result for result in change.each(items) if result is not None]


@builtin("for_each(items: array, action: fn)", "Call the closure with each item.", streams=True)
def for_each(items: Items, action: Callback) -> None:
    for _ in action.each(items):
        pass


@builtin("retain(items: array, test: fn) -> array", "Keep the items that pass.", Trait.STORED)
@builtin("filter(items: array, test: fn) -> array", "The items that pass.", streams=True)
def filter_(items: Items, test: Callback) -> Array:
    candidates, tested = (items, items) if type(items) is list else tee(items)
    verdicts = zip(test.each(tested), candidates, strict=True)
    return [item for passed, item in verdicts if passed is not False and (passed is True or truth(passed))]


@builtin("partition(items: array, test: fn) -> array", "[the items that pass, the rest].")
def partition(items: Array, test: Callback) -> list[Array]:
    passed: Array = []
    failed: Array = []
    for result, item in zip(test.each(items), items, strict=True):
        (passed if truth(result) else failed).append(item)
    return [passed, failed]


@builtin("drain(items: array, test: fn) -> array", "Remove and give the items that pass.", Trait.CHANGES)
def drain(items: Array, test: Callback) -> tuple[Array, Array]:
    passed, failed = partition(items, test)
    return failed, passed


@builtin("count(items: array, wanted: fn|any) -> int", "How many items pass, or are equal.", streams=True)
def count(items: Items, wanted: Value) -> int:
    if isinstance(wanted, Callback):
        return sum(result is True or truth(result) for result in wanted.each(items) if result is not False)
    return sum(equal(item, wanted) for item in paced(items))


@builtin("zip(items: array, others: array) -> array", "Pairs side by side.", Trait.PAIRS)
@builtin("zip(items: array, others: array, combine: fn) -> array", "`|a, b|` of the items side by side.")
def zip_(items: Array, others: Array, combine: Callback | None = None) -> Array:
    if combine:
        return list(combine.each(items, others))
    return list(map(list, paced(zip(items, others, strict=False))))


@builtin(
    "reduce(items: array, step: fn, start?: any) -> any",
    "Fold with `|total, item|`, from `start`; else from (), or the first item if () is of no use.",
    streams=True,
)
def reduce_(items: Items, step: Callback, *start: Value) -> Value:
    if not start and step.function.folds_from_first:
        return fold_first(items, step)
    return step.fold(start[0] if start else None, items)


@builtin("reduce(items: array, start: any, step: fn) -> any", "The same as `fold`.", streams=True)
@builtin("fold(items: array, start: any, step: fn) -> any", "`reduce`, with the start first.", streams=True)
def fold(items: Items, start: Value, step: Callback) -> Value:
    return step.fold(start, items)


@builtin("fold_first(items: array, step: fn) -> any", "`reduce`, from the first item.", streams=True)
def fold_first(items: Items, step: Callback) -> Value:
    rest = iter(items)
    return step.fold(next(rest, None), rest)


@builtin("reduce_rev(items: array, step: fn, start?: any) -> any", "`reduce`, from the last item.")
def reduce_rev(items: Array, step: Callback, *start: Value) -> Value:
    total, end = start[0] if start else None, len(items)
    if items and not start and step.function.folds_from_first:
        total, end = items[-1], end - 1
    for index in reversed(range(end)):
        total = step(total, items[index], index) if step.arity == 3 else step(total, items[index])
    return total


def _results(items: Items, test: Callback | None) -> Iterator[Value]:
    return map(test.run, *test.numbered((items,))) if test else paced(items)


def _verdicts(items: Items, test: Callback | None) -> Iterator[bool]:
    return map(truth, _results(items, test))


@builtin("some(items: array, test?: fn) -> bool", "Whether any item passes.", streams=True)
def some(items: Items, test: Callback | None = None) -> bool:
    for result in _results(items, test):
        if result is not False:
            return truth(result)
    return False


@builtin("all(items: array, test?: fn) -> bool", "Whether every item passes.", streams=True)
def all_(items: Items, test: Callback | None = None) -> bool:
    for result in _results(items, test):
        if result is not True:
            return truth(result)
    return True


@builtin(
    "find(items: array, test: fn, start?: int) -> any", "The first item that passes, or ().", streams=True
)
def find(items: Items, test: Callback, start: int = 0) -> Value:
    return next((item for item, result in _lazily(items, test, start) if truth(result)), None)


@builtin(
    "find_map(items: array, change: fn, start?: int) -> any", "The first result that is not ().", streams=True
)
def find_map(items: Items, change: Callback, start: int = 0) -> Value:
    return next((result for _, result in _lazily(items, change, start) if result is not None), None)


@builtin(
    "position(items: array, test: fn) -> int|()", "Where the first item that passes is, or ().", streams=True
)
def position(items: Items, test: Callback) -> int | None:
    return next((index for index, passed in enumerate(_verdicts(items, test)) if passed), None)


@builtin(
    "index_of(items: array, wanted: fn|any, start?: int) -> int",
    "Where the first item that passes, or is equal, is; or -1.",
)
@inline((list, str), "{0}.index({1})", SEEKS_A_WORD, tries=True)
def index_of(items: Array, wanted: Value, start: int = 0) -> int:
    for index in range(start_of(len(items), start), len(items)):
        tick()
        if not isinstance(wanted, Callback):
            if equal(items[index], wanted):
                return index
        elif truth(wanted(*(items[index], index)[: max(wanted.arity, 1)])):
            return index
    return -1


def _leading(items: Array, test: Callback) -> int:
    return next((index for index, passed in enumerate(_verdicts(items, test)) if not passed), len(items))


@builtin("take_while(items: array, test: fn) -> array", "The items before the first that fails.")
def take_while(items: Array, test: Callback) -> Array:
    return take(items, _leading(items, test))


@builtin("skip_while(items: array, test: fn) -> array", "The items from the first that fails.")
def skip_while(items: Array, test: Callback) -> Array:
    return skip(items, _leading(items, test))
