"""Sorting and extremes. Each takes a closure `|item|` or a field's name as the key, or a comparator."""

import re
from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.counting import Key, keys_of
from rlm_core.lang.library.general import collect
from rlm_core.lang.library.number_text import number_in
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Changes
from rlm_core.lang.runtime.meter import paced, reserve, tick
from rlm_core.lang.runtime.operators import compare
from rlm_core.lang.runtime.values import NUMBERS, SLOT_BYTES, Callback, Value, as_list, type_name

builtin = Section("Order")
Array = list[Value]

_NUMBER_OR_BLANK = re.compile(r" ?([-+]?\d{1,18}(\.\d{1,30})?)?", re.ASCII)
_QUICK_CHARS = 1_000_000_000  # comparing more text than this in one step could outlast the time limit


def _comparable(items: Array, by: Key, *, read_numbers: bool = False) -> list[Any]:
    """For each item, a stand-in that Python's `<` orders as the script asks."""
    if isinstance(by, Callback) and by.arity == 2:
        return _ordered_by(by.run, items)
    keys = as_list(keys_of(items, by))
    if read_numbers and all(type(key) is str and _NUMBER_OR_BLANK.fullmatch(key) for key in paced(keys)):
        keys = list(map(number_in, paced(keys))) if any(keys) else keys
    if _python_orders(keys) or _python_orders_rows(keys):
        return keys
    return _ordered_by(compare, keys)


def _python_orders(keys: Array) -> bool:
    kinds = set(map(type, keys))
    return kinds <= {int, float} or (kinds == {str} and sum(map(len, keys)) < _QUICK_CHARS)


def _python_orders_rows(keys: Array) -> bool:
    """Whether the keys are short arrays of one shape, such as `[-count, name]`."""
    if set(map(type, keys)) != {list} or set(map(len, keys)) not in ({1}, {2}, {3}):
        return False
    return all(_python_orders([key[column] for key in keys]) for column in range(len(keys[0])))


def _ordered_by(comparator: Callable[[Value, Value], Value], items: Array) -> list[Any]:
    def order(left: Value, right: Value) -> Value:
        tick()
        result = comparator(left, right)
        if type(result) in NUMBERS:
            return result
        if type(result) is bool:  # as in Rhai: whether the two are in order
            return -1 if result else 1
        raise Fault(f"a comparator must give a number, such as `a - b`, not {type_name(result)}")

    return as_list(map(cmp_to_key(order), items))


@builtin("sorted(items: array, by?: fn|string) -> array", "The same as `sort`, but changes no variable.")
@builtin("sort_by(items: array, by: fn|string) -> array", "The same as `sort`.", Changes.AS_STATEMENT)
@builtin(
    "sort(items: array, by?: fn|string) -> array",
    "In order: by value, by a field, by the key `|item|`, or with `a` first where `|a, b|` is below 0.",
    Changes.AS_STATEMENT,
)
def sort(items: Array, by: Key = None, descending: bool = False) -> Array:
    keys = _comparable(items, by)
    if keys is items:
        reserve(2 * SLOT_BYTES * len(items))
        return sorted(items, reverse=descending)
    reserve(8 * SLOT_BYTES * len(items))
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__, reverse=descending)]


@builtin("order_desc(items: array) -> array", "Largest first, changing no variable.")
@builtin("sort_desc(items: array, by?: fn|string) -> array", "Largest first.", Changes.AS_STATEMENT)
def sort_desc(items: Array, by: Key = None) -> Array:
    return sort(items, by, descending=True)


def _declare_extreme(name: str, choose: Callable[..., Any], comparative: str, superlative: str) -> None:
    @builtin(f"{name}_by(items: array|map, by: fn|string) -> any", f"`{name}`, also of a map's entries.")
    @builtin(
        f"{name}(items: array, by?: fn|string) -> any",
        f"The first {superlative} item, or (). Texts that all spell numbers count as numbers.",
    )
    def of_items(items: Array | dict[str, Value], by: Key = None) -> Value:
        items = collect(items)
        keys = _comparable(items, by, read_numbers=True)
        return items[choose(range(len(items)), key=keys.__getitem__)] if items else None

    @builtin(f"{name}(a: number, b: number, more...: number) -> number", f"The {comparative}.")
    def of_numbers(*numbers: float) -> Value:
        return float(choose(numbers)) if float in map(type, numbers) else choose(numbers)

    builtin(f"{name}(a: string|char, b: string|char) -> string", f"The {comparative}.")(choose)


_declare_extreme("min", min, "smaller", "smallest")
_declare_extreme("max", max, "larger", "largest")

builtin("compare(a: any, b: any) -> int", "-1, 0 or 1, for a comparator.")(compare)


@builtin("then_with(order: int, next: fn) -> int", "The same as `then`.")
@builtin("then(order: int, next: int) -> int", "The order, or the next one if it is a tie.")
def then(order: int, next: Value) -> Value:
    return order or (next() if isinstance(next, Callback) else next)
