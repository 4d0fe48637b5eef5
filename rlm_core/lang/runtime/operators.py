"""What each operator means. The real run and the scout both call these."""

import math
import operator
import re
from collections.abc import Callable

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime import comparing, indexing
from rlm_core.lang.runtime.comparing import CONVERT, contains, equal, mismatch, ordering, spells_number
from rlm_core.lang.runtime.display import display, join_text, preview
from rlm_core.lang.runtime.meter import reserve
from rlm_core.lang.runtime.values import (
    ARRAYS,
    ENTRY_BYTES,
    NUMBERS,
    SLOT_BYTES,
    TEXTS,
    Closure,
    Value,
    as_list,
    checked,
    text_bytes,
    truth,
    type_name,
)

_is_iso_date_or_time = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]{5,40}+)?|\d\d?:\d\d(?::\d\d)?").fullmatch
_STARTS_LIKE_A_NUMBER = re.compile(r"\W{0,9}\d")


def _arithmetic(
    symbol: str, on_ints: Callable[[int, int], int], on_floats: Callable[[float, float], float]
) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> Value:
        if type(left) is int and type(right) is int:
            return checked(on_ints(left, right))
        if type(left) in NUMBERS and type(right) in NUMBERS:
            return on_floats(float(left), float(right))
        raise mismatch(symbol, left, right)

    return apply


def _quotient(left: int, right: int) -> int:
    if not right:
        raise Fault("division by zero; test the divisor first")
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def _float_quotient(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _float_remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise Fault("an integer cannot be raised to a negative power; make the base a float")
    # Past 64 only the exponent's parity matters: any base but -1, 0 and 1 has overflowed by then.
    return int(base ** min(exponent, 64 + exponent % 2))


def _float_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.nan if base else math.inf


_sum = _arithmetic("+", operator.add, operator.add)
_product = _arithmetic("*", operator.mul, operator.mul)
_difference = _arithmetic("-", operator.sub, operator.sub)
divide = _arithmetic("/", _quotient, _float_quotient)
remainder = _arithmetic("%", lambda left, right: left - right * _quotient(left, right), _float_remainder)
power = _arithmetic("**", _power, _float_power)


def _divide_exactly(left: Value, right: Value) -> Value:
    if type(left) is type(right) is int and remainder(left, right):
        raise Fault("`/` on integers drops the decimals before they are rounded; write `a.to_float() / b`")
    return divide(left, right)


def _either(value: Value) -> bool:
    """The left side of `||`."""
    if type(value) is not bool:
        raise Fault(
            f"`||` needs true or false, not {type_name(value)}; "
            "give a default with `??`, as in `m[k] ?? 0`, and break a tie with `(a - b).then(c - d)`"
        )
    return value


def add(left: Value, right: Value) -> Value:
    if type(left) in NUMBERS and type(right) in TEXTS and (not right or spells_number(right)):
        raise added_to_text(left, right)
    if left is None and type(right) in TEXTS and spells_number(right):
        raise mismatch("+", left, right)
    if type(left) in TEXTS and not may_join(left, right):
        raise added_to_text(right, left)
    if type(left) in TEXTS or type(right) in TEXTS:
        return template(left, right)
    if type(left) in ARRAYS and type(right) in ARRAYS:
        left, right = as_list(left), as_list(right)
        reserve(SLOT_BYTES * (len(left) + len(right)))
        return left + right
    if type(left) is dict and type(right) is dict:
        reserve(ENTRY_BYTES * (len(left) + len(right)))
        return left | right
    return _sum(left, right)


def may_join(text: str, extra: Value) -> bool:
    """Whether `text + extra` can only mean to join them, and is no sum with an unconverted cell."""
    if type(extra) not in NUMBERS or text[-1:].isspace():
        return True
    return not (spells_number(text) or _is_iso_date_or_time(text))


def increase(number: Value, extra: Value) -> Value:
    """`+=` on a number, which is never meant to become text."""
    if type(extra) in TEXTS:
        raise added_to_text(number, extra)
    return _sum(number, extra)


def added_to_text(number: float, text: str) -> Fault:
    convert = "convert the text with `parse_date`" if _is_iso_date_or_time(text) else CONVERT
    return Fault(
        f"cannot add the number {preview(number)} and the text {preview(text)}; {convert}, "
        "or join them as in `${a}${b}`"
    )


def subtract(left: Value, right: Value) -> Value:
    if type(left) is not str or type(right) not in TEXTS:
        return _difference(left, right)
    # Rhai removes the one text from the other, which is never meant of two cells that hold numbers or dates.
    if _STARTS_LIKE_A_NUMBER.match(left) and _STARTS_LIKE_A_NUMBER.match(right):
        raise Fault("cannot apply `-` to numbers that are still text; use `parse_float` or `date_diff`")
    reserve(text_bytes(left))
    return left.replace(right, "")


def multiply(left: Value, right: Value) -> Value:
    if type(left) not in (*TEXTS, list) or type(right) is not int:
        return _product(left, right)
    if type(left) is not list and (not left or spells_number(left)):
        raise Fault(f"cannot multiply the text {preview(left)}; {CONVERT}, or write `text.repeat(n)`")
    return repeat(left, right)


def repeat(items: Value, times: int) -> Value:
    reserve(max(times, 0) * (SLOT_BYTES * len(items) if type(items) is list else text_bytes(items)))
    return items * times


def _bitwise(symbol: str, combine: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> Value:
        if type(left) is type(right) and type(left) in (int, bool):
            return combine(left, right)
        raise mismatch(symbol, left, right)

    return apply


def _shifted(number: int, places: int) -> int:
    if places < 0:
        return number >> min(-places, 63)
    return ((number << min(places, 64)) + 2**63) % 2**64 - 2**63


def callable_value(value: Value, count: int) -> Closure:
    """`value`, if it can be called with `count` arguments."""
    if type(value) is not Closure:
        raise Fault(f"cannot call {type_name(value)}; only a closure can be called")
    value.expect(count)
    return value


def template(*parts: Value) -> str:
    return join_text([part if type(part) is str else display(part) for part in parts])


def _signed(symbol: str, sign: int) -> Callable[[Value], Value]:
    def apply(number: Value) -> Value:
        if type(number) not in NUMBERS:
            raise mismatch(symbol, number)
        return _product(sign, number)

    return apply


OPERATORS: dict[str, Callable[..., Value]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "exact /": _divide_exactly,
    "%": remainder,
    "**": power,
    "&": _bitwise("&", operator.and_),
    "|": _bitwise("|", operator.or_),
    "^": _bitwise("^", operator.xor),
    "<<": _bitwise("<<", _shifted),
    ">>": _bitwise(">>", lambda number, places: _shifted(number, -places)),
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": ordering(-1),
    "<=": ordering(-1, 0),
    ">": ordering(1),
    ">=": ordering(0, 1),
    "in": lambda part, whole: contains(whole, part),
    "within": comparing.within,
    "within ..=": lambda value, span: comparing.within(value, span) and value <= span.stop - 1,
    "is case": comparing.is_case,
    "nearly a case": comparing.nearly_a_case,
    "type": type_name,
    "slice": indexing.part,
    "..": indexing.span,
    "..=": lambda start, end: indexing.span(start, end, inclusive=True),
    "unary -": _signed("-", -1),
    "unary +": _signed("+", 1),
    "unary !": lambda value: not truth(value),
    "truth": truth,
    "either": _either,
    "index": indexing.index,
    "field": indexing.field,
    "unpack": indexing.unpacked,
    "array": lambda *items: list(items),
    "map": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "template": template,
}
