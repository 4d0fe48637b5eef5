"""Sorting and extremes. Each takes a closure `|item|` or a field's name as the key, or a comparator.

Keys that are all text and all spell numbers, as a column of a CSV file does, are ordered as those numbers.
If most of them do, and the rest are words such as "n/a", neither order is safe, so that is an error.
So is ordering amounts such as "95ms", or dates, where their order as text is not their own.
"""

import re
from collections.abc import Callable
from functools import cmp_to_key
from itertools import pairwise
from operator import itemgetter
from typing import Any

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.counting import Key, keys_of
from rlm_core.lang.library.csv_header import MISSING
from rlm_core.lang.library.date_text import recognised
from rlm_core.lang.library.general import collect
from rlm_core.lang.library.number_text import number_in
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import compare, spells_date, spells_number, without_nan
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.inline import inline
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.values import SLOT_BYTES, Array, Callback, Value, as_list, type_name

builtin = Section("Order")

_NUMBER_OR_BLANK = re.compile(r" *+([-+]?(\d{1,18}(\.\d{1,30})?|\.\d{1,30})|NaN|nan)? *", re.ASCII)
_AMOUNT = re.compile(r"([-+]?\d[\d,]{0,24}+(?:\.\d{1,30})?+) ?((?:[^\W\d]|[°/]){1,12})").fullmatch
# Other endings that differ, as in the seats "9A" and "12C", may be parts of names.
_SIZES_OR_TIMES = re.compile(
    r"(?:(?:[kmgtp]i?b?|b|bytes?)(?:/s|ps)? )+"
    r"|(?:(?:[nuµμm]?s|m|h|d|(?:sec|second|min|minute|hr|hour|day|week)s?) )+"
).fullmatch
_AS_TEXT = 'or order them all as text with the key `|s| "_" + s`'
_QUICK_CHARS = 1_000_000_000  # comparing more text than this in one step could outlast the time limit


def _comparable(items: Array, by: Key) -> list[Any]:
    """For each item, a stand-in that Python's `<` orders as the script asks."""
    if isinstance(by, Callback) and by.arity == 2:
        return _ordered_by(by.run, items)
    keys = items if by is None else as_list(keys_of(items, by))
    if set(map(type, keys)) == {list} and set(map(len, keys)) in ({1}, {2}, {3}, {4}):
        # Short arrays of one shape, such as `[-count, name]`, are ordered column by column.
        columns = [_column_at(keys, index) for index in range(len(keys[0]))]
        return list(paced(zip(*columns, strict=True)))
    return _column(keys)


def _column_at(keys: Array, index: int) -> Array:
    """One that has no safe order does no harm if the columns before it leave no ties."""
    try:
        return _column(list(map(itemgetter(index), keys)))
    except Fault:
        if not index or len({str(key[:index]) for key in paced(keys)}) < len(keys):
            raise
        return [0] * len(keys)


def _column(keys: Array) -> Array:
    """The keys themselves, where Python orders them rightly; else stand-ins for them."""
    kinds = set(map(type, keys))
    if kinds <= {int, float}:
        return without_nan(keys) if float in kinds else keys
    if kinds != {str}:
        return _ordered_by(compare, keys)
    if all(map(_NUMBER_OR_BLANK.fullmatch, paced(keys))) and any(keys):
        return without_nan(list(map(number_in, paced(keys))))
    if dates := _all_read(spells_date, keys):
        if len(dates) > 1 and not _dates_sort_as_text(dates):
            raise Fault(
                f"dates such as {preview(dates[0][0])} may be out of order as text; "
                f"order them by the key `|s| parse_date(s)`, {_AS_TEXT}"
            )
    elif numbers := set(filter(spells_number, paced(keys))):
        others = [key for key in dict.fromkeys(paced(keys)) if key and key not in numbers]
        if not others:
            return _ordered_by(compare, keys)  # which refuses "10,5" and "9,5"
        if len(numbers) > sum(key.lower() not in MISSING for key in paced(others)):
            raise Fault(
                f"these keys spell numbers, except for {preview(others[0])}; "
                f"`filter` such keys out, {_AS_TEXT}"
            )
    elif (amounts := _all_read(_AMOUNT, keys)) and not _amounts_sort_as_text(amounts):
        raise Fault(
            f"amounts such as {preview(amounts[0][0])} are out of order as text; "
            f"cut each number out, `parse_float` it and bring it to one unit, {_AS_TEXT}"
        )
    return keys if sum(map(len, keys)) < _QUICK_CHARS else _ordered_by(compare, keys)


def _all_read(read: Callable[[str], re.Match[str] | None], keys: Array) -> list[re.Match[str]]:
    """A match for each amount or date among the keys, or none if some key is neither that nor missing."""
    found, days, length = {}, set[str](), 0
    for key in paced(keys):
        if key[:length] in days:
            continue  # A log has thousands of times on each day, and reading a date is slow.
        if match := read(key):
            if match[2] is None:
                return []  # Dates with the year first sort as text.
            found[match[1], match[2]] = match
            if key[match.end(2) :]:
                days.add(key[: (length := match.end(2) + 1)])
        elif key and key.lower() not in MISSING:
            return []
    return sorted(found.values(), key=lambda match: match[0])


def _amounts_sort_as_text(amounts: list[re.Match[str]]) -> bool:
    if len(units := {amount[2].lower() for amount in amounts}) > 1:
        if _SIZES_OR_TIMES(" ".join(units) + " "):
            return False
        if len({unit.removesuffix("s") for unit in units}) > 1:
            return True
    return all(a <= b for a, b in pairwise(float(amount[1].replace(",", "")) for amount in amounts))


def _dates_sort_as_text(dates: list[re.Match[str]]) -> bool:
    days = (date[2] if re.search(r"\d{4}", date[2]) else f"2000 {date[2]}" for date in paced(dates))
    try:
        return all(a <= b for a, b in pairwise(map(recognised, days)))
    except ValueError:  # such as 01/05/2024, which has two readings
        return False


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
        if a[4:8:3] == b[4:8:3] == "--":  # ISO dates, the commonest case, need no check.
            return choose(a, b)
        has_two_readings = spells_number(a) or spells_number(b) or _AMOUNT(a) or spells_date(a)
        return of_items([a, b]) if a and b and has_two_readings else choose(a, b)


_declare_extreme("min", min, "<", "smaller", "smallest")
_declare_extreme("max", max, ">", "larger", "largest")

builtin("compare(a: any, b: any) -> int", "-1, 0 or 1, for a comparator.")(compare)


@builtin("then_with(order: int, next: fn) -> int", "The same as `then`.")
@builtin("then(order: int, next: int) -> int", "The order, or the next one if it is a tie.")
def then(order: int, next: Value) -> Value:
    return order or (next() if isinstance(next, Callback) else next)
