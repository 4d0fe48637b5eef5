"""Sorting and extremes. Each takes a closure `|item|` or a field's name as the key, or a comparator.

Keys that are all text and all spell numbers, as a column of a CSV file does, are ordered as those numbers.
If most of them do, and the rest are words such as "n/a", neither order is safe, so that is an error.
"""

import re
from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.counting import Key, keys_of
from rlm_core.lang.library.csv_header import MISSING
from rlm_core.lang.library.general import collect
from rlm_core.lang.library.number_text import number_in
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import compare, spells_number, without_nan
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.inline import inline
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.values import SLOT_BYTES, Array, Callback, Value, as_list, type_name

builtin = Section("Order")

_NUMBER_OR_BLANK = re.compile(r" *+([-+]?(\d{1,18}(\.\d{1,30})?|\.\d{1,30})|NaN|nan)? *", re.ASCII)
_QUICK_CHARS = 1_000_000_000  # comparing more text than this in one step could outlast the time limit


def _comparable(items: Array, by: Key) -> list[Any]:
    """For each item, a stand-in that Python's `<` orders as the script asks."""
    if isinstance(by, Callback) and by.arity == 2:
        return _ordered_by(by.run, items)
    keys = items if by is None else as_list(keys_of(items, by))
    if keys and all(type(key) is list for key in keys) and set(map(len, keys)) in ({1}, {2}, {3}, {4}):
        # Short arrays of one shape, such as `[-count, name]`, are ordered column by column.
        columns = [_column([key[index] for key in keys]) for index in range(len(keys[0]))]
        return list(paced(zip(*columns, strict=True)))
    return _column(keys)


def _column(keys: Array) -> Array:
    """The keys themselves, where Python orders them rightly; else stand-ins for them."""
    kinds = set(map(type, keys))
    if kinds <= {int, float}:
        return without_nan(keys) if float in kinds else keys
    if kinds != {str}:
        return _ordered_by(compare, keys)
    if all(map(_NUMBER_OR_BLANK.fullmatch, paced(keys))) and any(keys):
        return without_nan(list(map(number_in, paced(keys))))
    if numbers := set(filter(spells_number, paced(keys))):
        others = [key for key in dict.fromkeys(paced(keys)) if key and key not in numbers]
        if not others:
            return _ordered_by(compare, keys)  # which refuses "10,5" and "9,5"
        if len(numbers) > sum(key.lower() not in MISSING for key in paced(others)):
            raise Fault(
                f"these keys spell numbers, except for {preview(others[0])}; `filter` such keys out, "
                'or order them all as text with the key `|s| "_" + s`'
            )
    return keys if sum(map(len, keys)) < _QUICK_CHARS else _ordered_by(compare, keys)


def _ordered_by(comparator: Callable[[Value, Value], Value], items: Array) -> list[Any]:
    def order(left: Value, right: Value) -> Value:
        result = comparator(left, right)
        if type(result) is int or (type(result) is float and without_nan([result])):
            return result
        if type(result) is bool:  # as in Rhai: whether the two are in order
            return -1 if result else 1
        raise Fault(f"a comparator must give a number, such as `a - b`, not {type_name(result)}")

    return as_list(map(cmp_to_key(order), items))


@builtin("sorted(items: array, by?: fn|string) -> array", "The same as `sort`, but changes no variable.")
@builtin("sort_by(items: array, by: fn|string) -> array", "The same as `sort`.", Trait.STORED)
@builtin(
    "sort(items: array, by?: fn|string) -> array",
    "In order: by value, by a field, by the key `|item|`, or with `a` first where `|a, b|` is below 0.",
    Trait.STORED,
)
def sort(items: Array, by: Key = None, descending: bool = False) -> Array:
    keys = _comparable(items, by)
    if keys is items:
        reserve(2 * SLOT_BYTES * len(items))
        return sorted(items, reverse=descending)
    reserve(8 * SLOT_BYTES * len(items))
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__, reverse=descending)]


@builtin("order_desc(items: array) -> array", "Largest first, changing no variable.")
@builtin("sort_desc(items: array, by?: fn|string) -> array", "Largest first.", Trait.STORED)
def sort_desc(items: Array, by: Key = None) -> Array:
    return sort(items, by, descending=True)


def _declare_extreme(
    name: str, choose: Callable[..., Any], wins: str, comparative: str, superlative: str
) -> None:
    @builtin(f"{name}_by(items: array|map, by: fn|string) -> any", f"`{name}`, also of a map's entries.")
    @builtin(
        f"{name}(items: array, by?: fn|string) -> any",
        f"The first {superlative} item, or ().",
        Trait.SPREADS,
    )
    def of_items(items: Array | dict[str, Value], by: Key = None) -> Value:
        items = collect(items)
        keys = _comparable(items, by)
        if keys is items:
            return choose(items, default=None)
        return items[choose(range(len(items)), key=keys.__getitem__)] if items else None

    @builtin(f"{name}(a: number, b: number, more...: number) -> number", f"The {comparative}.")
    @inline((int, int), f"{{1}} if {{1}} {wins} {{0}} else {{0}}")
    @inline((float, float), f"{{1}} if {{1}} {wins} {{0}} else {{0}}", "{0} == {0} and {1} == {1}")
    @inline((float, int), f"float({{1}}) if {{1}} {wins} {{0}} else {{0}}", "{0} == {0}")
    @inline((int, float), f"{{1}} if {{1}} {wins} {{0}} else float({{0}})", "{1} == {1}")
    def of_numbers(*numbers: float) -> Value:
        best = choose(without_nan(list(numbers)))
        return float(best) if float in map(type, numbers) else best

    @builtin(f"{name}(a: string|char, b: string|char) -> string|char", f"The {comparative}.")
    def of_texts(a: str, b: str) -> Value:
        return of_items([a, b]) if a and b and (spells_number(a) or spells_number(b)) else choose(a, b)


_declare_extreme("min", min, "<", "smaller", "smallest")
_declare_extreme("max", max, ">", "larger", "largest")

builtin("compare(a: any, b: any) -> int", "-1, 0 or 1, for a comparator.")(compare)


@builtin("then_with(order: int, next: fn) -> int", "The same as `then`.")
@builtin("then(order: int, next: int) -> int", "The order, or the next one if it is a tie.")
def then(order: int, next: Value) -> Value:
    return order or (next() if isinstance(next, Callback) else next)
