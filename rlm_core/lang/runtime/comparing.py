"""Equality and order.

Text that spells a number, such as a CSV cell, has two readings. Where they would give different results,
the comparison is an error that names the conversion.
"""

import math
import re
import sys
from collections.abc import Callable

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.meter import paced, tick
from rlm_core.lang.runtime.values import ARRAYS, NUMBERS, TEXTS, Value, as_key, as_list, type_name

CONVERT = "convert the text with `parse_int`, `parse_float` or `parse_number`"
spells_number = re.compile(
    r" {0,9}+([-+]?+)[$€£]?+"
    r"(?:(\d{1,40}+(?:\.\d{1,40}+)?+(?:e[-+]?\d{1,3})?+|\.\d{1,40}+|\d{1,3}+(?:,\d{3}){1,9}+(?:\.\d{1,40}+)?+)"
    r"|(\d{1,40}+(?:\.\d{3}){0,9}+,\d{1,40}+))%?+\s{0,9}+",
    re.ASCII,
).fullmatch
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+\.?"
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
# Its groups are the date with the year first, or else in another order. A time may follow.
spells_date = re.compile(
    rf"(?:({_YEAR}[/-]\d\d?[/-]\d\d?)|((?:[a-z]{{3,9}},? )?(?:{_DAY}[/.-]{_DAY}[/.-]{_YEAR}"
    rf"|{_DAY}/{_DAY}/\d\d"
    rf"|(?:{_MONTH} +{_DAY}|{_DAY}[ /-]{_MONTH})(?:,?[ /-]{_YEAR})?|{_MONTH} {_YEAR})))"
    r"(?:[ ,:T]{1,2}\d\d?:\d\d.{0,24})?",
    re.ASCII | re.IGNORECASE,
).fullmatch
_LEAST_DATE = 10_000_000  # in seconds, or as yyyymmdd


def as_number(value: Value) -> float | None:
    """The number that a text most likely spells, if any. It serves to find mistakes, never as a result."""
    if type(value) not in TEXTS or not (match := spells_number(value)):
        return None
    sign, with_point, with_comma = match.groups()
    digits = with_point.replace(",", "") if with_point else with_comma.replace(".", "").replace(",", ".")
    return int(sign + digits) if digits.isdigit() else float(sign + digits)


def unconverted(text: str, other: Value) -> Fault:
    return Fault(f"{preview(text)} is text, but is compared with {preview(other)} like a number; {CONVERT}")


def equal(left: Value, right: Value, *, strict: bool = True) -> bool:
    """Unlike Python's `==`, this tells `true` from 1. If `strict`, it refuses to compare 1 with "1"."""
    kind, other = type(left), type(right)
    if kind in NUMBERS and other in NUMBERS:
        if kind is other is int:
            return bool(left == right)
        # As in Rhai, floats that differ by rounding alone are equal.
        margin = sys.float_info.epsilon
        return math.isclose(left, right, rel_tol=margin, abs_tol=0 if left and right else margin)
    tick()
    if kind is other is str:
        return bool(left == right)
    if kind in NUMBERS or other in NUMBERS:
        number, text = (left, right) if kind in NUMBERS else (right, left)
        if strict and as_number(text) == number:
            raise unconverted(text, number)
        if strict and type(text) is str and number >= _LEAST_DATE and spells_date(text):
            raise Fault(
                f"{preview(text)} is text, but is compared with a number; convert it with `parse_date`"
            )
    elif kind in ARRAYS and other in ARRAYS:
        left, right = as_list(left), as_list(right)
        if len(left) < 100 and {*map(type, left), *map(type, right)} in ({str}, {int}):
            return bool(left == right)
        pairs = zip(paced(left), right, strict=False)
        return len(left) == len(right) and all(equal(a, b, strict=strict) for a, b in pairs)
    elif kind is other is dict:
        return left.keys() == right.keys() and all(
            equal(left[k], right[k], strict=strict) for k in paced(left)
        )
    return (kind is other or (kind in TEXTS and other in TEXTS)) and bool(left == right)


def without_nan(numbers: list[Value]) -> list[Value]:
    """`numbers`, which are about to be put in order."""
    if any(map(math.isnan, numbers)):
        raise Fault("NaN has no place in an order; drop it first, as in `filter(|x| !x.is_nan())`")
    return numbers


def compare(left: Value, right: Value) -> int:
    """-1, 0 or 1. Arrays are ordered by their first difference; values of unlike types have no order."""
    tick()
    if type(left) in NUMBERS and type(right) in NUMBERS:
        without_nan([left, right])
        return 0 if equal(left, right) else -1 if left < right else 1
    if (type(left) in TEXTS and type(right) in TEXTS) or type(left) is type(right) is bool:
        order = int(left > right) - int(left < right)
        a, b = as_number(left), as_number(right)
        if order and a is not None and b is not None and (a - b) * order <= 0:
            raise unconverted(left, right)
        return order
    if type(left) in (list, range) and type(right) in (list, range):
        for pair in zip(left, right, strict=False):
            if order := compare(*pair):
                return order
        return compare(len(left), len(right))
    raise mismatch("<` or `>", left, right)


def ordering(*orders: int) -> Callable[[Value, Value], bool]:
    def apply(left: Value, right: Value) -> bool:
        if type(left) in NUMBERS and type(right) in NUMBERS and (math.isnan(left) or math.isnan(right)):
            return False
        return compare(left, right) in orders

    return apply


def contains(whole: Value, part: Value) -> bool:
    kind = type(whole)
    if kind is dict:
        return as_key(part) in whole
    if kind in TEXTS and type(part) in TEXTS:
        return part in whole
    if kind is range:
        if type(part) is float and whole.stop - 1 < part < whole.stop:
            raise Fault("this float is at the very end of the range; compare it with `>=` and `<` or `<=`")
        return within(part, whole)
    if kind is list and type(part) in TEXTS and len(part) * len(whole) < 10**8:
        if (found := part in whole) or not spells_number(part) or as_number(part) not in whole:
            return found
    elif kind is list and type(part) is int and set(map(type, whole)) <= {int}:
        return part in whole
    if kind not in ARRAYS:
        raise Fault(f"cannot look for {type_name(part)} in {type_name(whole)}")
    mistake = None
    for item in whole:
        tick()
        try:
            if equal(item, part):
                return True
        except Fault as fault:
            mistake = mistake or fault.renewed()  # a later item may yet be equal in type too
    if mistake:
        raise mistake
    return False


def within(value: Value, span: range) -> bool:
    if (number := as_number(value)) is not None and within(number, span):
        raise unconverted(value, span)
    if type(value) is float and span.step == 1:
        return span.start <= value < span.stop
    return type(value) is int and value in span


def as_written(symbol: str, left: Value, right: Value) -> bool | None:
    """Rhai's verdict on two literals such as 5 and "5", where no conversion can have been forgotten."""
    if symbol in ("==", "!="):
        return equal(left, right, strict=False) is (symbol == "==")
    if symbol == "in" and type(right) is list:
        return any(equal(left, item, strict=False) for item in right)
    if type(left) in TEXTS and type(right) in TEXTS:
        return {"<": left < right, "<=": left <= right, ">": left > right, ">=": left >= right}.get(symbol)
    return None


def is_case(subject: Value, case: Value) -> bool:
    """As in Rhai, a case of a `switch` matches only a value of its own type."""
    return (type(subject) is type(case) or type(case) in ARRAYS) and equal(subject, case, strict=False)


def nearly_a_case(subject: Value, cases: list[Value]) -> None:
    """An error if the subject has missed a case only by its type, as 1.0 misses 1."""
    is_exact = any(is_case(subject, case) for case in cases)
    if not is_exact and (near := [case for case in cases if equal(subject, case)]):
        raise Fault(
            f"the {type_name(subject)} {preview(subject)} does not match the {type_name(near[0])} case "
            f"{preview(near[0])}; write the case in the subject's type, or use `to_int` or `to_string`"
        )


def mismatch(symbol: str, *operands: Value) -> Fault:
    kinds = set(map(type, operands))
    hint = ""
    if type(None) in kinds:
        hint = (
            "; give a missing map key a default, as in `m[k] = (m[k] ?? 0) + 1`, "
            "and `reduce` a start, as in `a.reduce(|sum, x| sum + x.n, 0)`"
        )
    elif kinds == {list} and (name := {"&": "intersection", "|": "union", "-": "difference"}.get(symbol)):
        hint = f"; write `a.{name}(b)`"
    elif symbol == "%" and type(operands[0]) is str and "%" in operands[0]:
        hint = "; write `format(template, values…)`"
    elif kinds & set(TEXTS) and kinds & set(NUMBERS):
        hint = f"; {CONVERT}"
    return Fault(f"cannot apply `{symbol}` to {' and '.join(map(type_name, operands))}{hint}")
