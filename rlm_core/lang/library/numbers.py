"""Built-ins for numbers."""

import math
import re
from collections.abc import Callable

from ..display import preview
from ..errors import Fault
from ..values import Char, checked
from .table import Section

builtin = Section("Numbers")

_INTEGER = re.compile(r"\s*+([-+]?[0-9a-zA-Z]{1,200})\s*")
_FLOAT = re.compile(r"\s*+([-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf|infinity|nan))\s*", re.I | re.A)


@builtin("parse_int(text: string, radix?: int) -> int", "The integer that the text spells; an error if none.")
def parse_int(text: str, radix: int = 10) -> int:
    if not 2 <= radix <= 36:
        raise Fault("the radix must be from 2 to 36")
    match = _INTEGER.fullmatch(text)
    try:
        return checked(int(match[1] if match else "", radix))
    except ValueError:
        raise Fault(f"{preview(text)} is not an integer; cut the number out first, or use `try`") from None


@builtin("parse_float(text: string) -> float", "The number that the text spells; an error if none.")
def parse_float(text: str) -> float:
    if match := _FLOAT.fullmatch(text):
        return float(match[1])
    raise Fault(f"{preview(text)} is not a number; cut the number out first, or use `try`")


@builtin("to_int(value: number|char|string) -> int", "A float cut towards 0, a char's code, or text parsed.")
def to_int(value: float | str) -> int:
    if isinstance(value, str):
        return ord(value) if type(value) is Char else parse_int(value)
    if not math.isfinite(value):
        raise Fault(f"{preview(value)} has no integer value")
    return checked(int(value))


@builtin("to_float(value: number|string) -> float", "The number as a float, or text parsed.")
def to_float(value: float | str) -> float:
    return parse_float(value) if isinstance(value, str) else float(value)


@builtin("to_fixed(x: float, digits: int) -> string", "The number written with this many decimals.")
def to_fixed(x: float, digits: int) -> str:
    if not 0 <= digits <= 100:
        raise Fault("the number of decimals must be from 0 to 100")
    return f"{x:.{digits}f}"


@builtin("abs(x: number) -> number", "The number without its sign.")
def abs_(x: float) -> float:
    return checked(abs(x)) if isinstance(x, int) else abs(x)


@builtin("sign(x: number) -> int", "-1, 0 or 1.")
def sign(x: float) -> int:
    return (x > 0) - (x < 0)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if isinstance(x, float) and math.isfinite(x) else x


def _half_away_from_zero(x: float) -> int:
    return math.trunc(x) + sign(x) * (abs(x - math.trunc(x)) >= 0.5)


builtin("round(x: number) -> number", "The nearest whole number; halves go away from 0.")(
    _whole(_half_away_from_zero)
)
builtin("floor(x: number) -> number", "The whole number at or below.")(_whole(math.floor))
builtin("ceiling(x: number) -> number", "The whole number at or above.")(_whole(math.ceil))
builtin("int(x: number) -> number", "The part before the point.")(_whole(math.trunc))
builtin("fraction(x: float) -> float", "The part after the point.")(lambda x: math.modf(x)[0])
builtin("is_even(n: int) -> bool", "Whether 2 divides it.")(lambda n: n % 2 == 0)
builtin("is_odd(n: int) -> bool", "Whether 2 does not divide it.")(lambda n: n % 2 == 1)
builtin("is_zero(x: number) -> bool", "Whether it is 0.")(lambda x: x == 0)
builtin("sqrt(x: float) -> float", "The square root.")(lambda x: math.sqrt(x) if x >= 0 else math.nan)


@builtin("min(a: number, b: number) -> number", "The smaller.")
def min_(a: float, b: float) -> float:
    return min(a, b) if type(a) is type(b) else float(min(a, b))


@builtin("max(a: number, b: number) -> number", "The larger.")
def max_(a: float, b: float) -> float:
    return max(a, b) if type(a) is type(b) else float(max(a, b))


@builtin("exp(x: float) -> float", "e to this power.")
def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x > 0 else -math.inf if x == 0 else math.nan


ln = builtin("ln(x: float) -> float", "The natural logarithm.")(_logarithm(math.log))
builtin("log(x: float) -> float", "The logarithm to base 10.")(_logarithm(math.log10))


@builtin("log(x: float, base: float) -> float", "The logarithm to this base.")
def log(x: float, base: float) -> float:
    return ln(x) / ln(base) if base != 1 else math.nan
