"""What each operator means. The real run and the scout both call these."""

import math
import operator
import re
from collections.abc import Callable
from itertools import islice

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime import comparing
from rlm_core.lang.runtime.comparing import CONVERT, contains, equal, mismatch, ordering, spells_number
from rlm_core.lang.runtime.display import display, join_text, preview
from rlm_core.lang.runtime.meter import reserve
from rlm_core.lang.runtime.values import (
    ARRAYS,
    CHARS,
    ENTRY_BYTES,
    MAX_INT,
    MIN_INT,
    NUMBERS,
    SLOT_BYTES,
    TEXTS,
    Closure,
    Stream,
    Value,
    as_key,
    as_list,
    checked,
    text_bytes,
    truth,
    type_name,
)

_KEYS_SAMPLED = 100
_spells_date = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]{5,40}+)?|\d\d?:\d\d(?::\d\d)?").fullmatch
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
    return not (spells_number(text) or _spells_date(text))


def increase(number: Value, extra: Value) -> Value:
    """`+=` on a number, which is never meant to become text."""
    if type(extra) in TEXTS:
        raise added_to_text(number, extra)
    return _sum(number, extra)


def added_to_text(number: float, text: str) -> Fault:
    convert = "turn the text into seconds with `parse_date`" if _spells_date(text) else CONVERT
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


def _span(start: Value, end: Value = MAX_INT, *, extra: int = 0) -> range:
    if type(start) is not int or type(end) is not int:
        raise Fault(f"a range needs integers, not {type_name(start)} and {type_name(end)}; use `x.to_int()`")
    # `1..=-1` is as empty as `1..0`, but as a slice it runs to the end.
    return range(start, MIN_INT if extra and end == -1 and start >= 0 else end + extra)


def _slice(base: Value, start: Value, end: Value = MAX_INT) -> Value:
    """`base[start..end]`."""
    span = _span(start, end)
    return index(base, span if end else range(0))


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
    "slice": _slice,
    "..": _span,
    "..=": lambda start, end: _span(start, end, extra=1),
    "unary -": _signed("-", -1),
    "unary +": _signed("+", 1),
    "unary !": lambda value: not truth(value),
    "truth": truth,
    "either": _either,
    "index": index,
    "field": field,
    "unpack": unpacked,
    "array": lambda *items: list(items),
    "map": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "template": template,
}
