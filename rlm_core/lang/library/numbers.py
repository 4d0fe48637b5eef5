"""Built-ins for numbers."""

import math
from collections.abc import Callable

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.number_text import NO_HALF, its_first, parse_int, rounded, to_int
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import without_nan
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.inline import inline
from rlm_core.lang.runtime.operators import power, subtract
from rlm_core.lang.runtime.values import checked

builtin = Section("Numbers")


@builtin("abs(x: number) -> number", "The number without its sign.")
@inline((float,), "{0} if {0} > 0.0 else 0.0 - {0}")
@inline((int,), "{0} if {0} > 0 else -{0}", "{0} > -9223372036854775808")
def abs_(x: float) -> float:
    return checked(abs(x)) if isinstance(x, int) else abs(x)


@builtin("sign(x: number) -> int", "-1, 0 or 1.")
def sign(x: float) -> int:
    without_nan([x])
    return (x > 0) - (x < 0)


def _whole(rounding: Callable[[float], int], positive: str) -> Callable[[float], float]:
    @inline((float,), positive, "0.5 <= {0} < 1e15")
    def apply(x: float) -> float:
        return math.copysign(rounding(x), x) if isinstance(x, float) and math.isfinite(x) else x

    return apply


_round = _whole(lambda x: int(abs(x)) + (abs(x) % 1 >= 0.5), "({0} + 0.5) // 1.0")
builtin("round(x: number) -> number", "The nearest whole number; halves go away from 0.", rounds=its_first)(
    _round
)
builtin("floor(x: number) -> number", "The whole number at or below.")(_whole(math.floor, "{0} // 1.0"))
builtin("ceiling(x: number) -> number", "The whole number at or above.", rounds=its_first)(
    _whole(math.ceil, "-(-{0} // 1.0)")
)
builtin("int(x: number) -> int", "The part before the point, as an integer.")(to_int)
builtin("int(x: number) -> number", "As a method: of the same type as `x`.", Trait.METHOD)(
    _whole(math.trunc, "{0} // 1.0")
)
builtin("int(text: string) -> int", "As a method too.", Trait.METHOD)(parse_int)
builtin("int(text: string) -> int", "The same as `parse_int`.")(parse_int)
builtin("fraction(x: float) -> float", "The part after the point.")(lambda x: math.modf(x)[0])
builtin("is_even(n: int) -> bool", "Whether 2 divides it.")(lambda n: n % 2 == 0)
builtin("is_odd(n: int) -> bool", "Whether 2 does not divide it.")(lambda n: n % 2 == 1)
builtin("is_zero(x: number) -> bool", "Whether it is 0.")(lambda x: x == 0)
builtin("is_nan(x: float) -> bool", "Whether it is not a number.")(math.isnan)
builtin("is_finite(x: float) -> bool", "Whether it is neither infinite nor NaN.")(math.isfinite)
builtin("is_infinite(x: float) -> bool", "Whether it is infinite.")(math.isinf)
builtin("pow(x: number, exponent: number) -> number", "The same as `x ** exponent`.")(power)
builtin("abs_diff(a: number, b: number) -> number", "The distance between them.")(
    lambda a, b: abs_(subtract(a, b))
)
builtin("saturating_sub(a: int, b: int) -> int", "`a - b`, but not below 0, as for Rust's lengths.")(
    lambda a, b: max(subtract(a, b), 0)
)


@builtin("round_to(x: number, digits: int) -> number", "The same as `round`.", rounds=its_first)
@builtin(
    "round(x: number, digits: int) -> number", "The nearest number with this many decimals.", rounds=its_first
)
@inline((float, int), "round({0}, {1})", NO_HALF)
def round_to(x: float, digits: int) -> float:
    if abs(digits) > 18:
        raise Fault("the number of decimals must be from -18 to 18")
    nearest = rounded(x, digits)
    return checked(nearest) if isinstance(nearest, int) else nearest


@builtin("clamp(x: number, low: number, high: number) -> number", "The nearest number from low to high.")
def clamp(x: float, low: float, high: float) -> float:
    nearest = max(low, min(without_nan([x, low, high])[0], high))
    return float(nearest) if float in map(type, (x, low, high)) else nearest


def _as_in_ieee(function: Callable[[float], float]) -> Callable[[float], float]:
    """`function`, giving NaN or infinity as IEEE 754 does, where Python raises an error."""

    def apply(x: float) -> float:
        try:
            return function(x)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, function(math.copysign(1, x)))

    return apply


builtin("sqrt(x: float) -> float", "The square root.")(_as_in_ieee(math.sqrt))
builtin("exp(x: float) -> float", "e to this power.")(_as_in_ieee(math.exp))


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x > 0 else -math.inf if x == 0 else math.nan


ln = builtin("ln(x: float) -> float", "The natural logarithm.")(_logarithm(math.log))
builtin("log2(x: float) -> float", "The logarithm to base 2.")(_logarithm(math.log2))
builtin("log10(x: float) -> float", "The logarithm to base 10.")(_logarithm(math.log10))
builtin("log(x: float) -> float", "The logarithm to base 10.")(_logarithm(math.log10))


@builtin("log(x: float, base: float) -> float", "The logarithm to this base.")
def log(x: float, base: float) -> float:
    return ln(x) / ln(base) if base != 1 else math.nan


for _name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"):
    builtin(f"{_name}(x: float) -> float", "Trigonometry, in radians.")(_as_in_ieee(getattr(math, _name)))
builtin("atan(y: float, x: float) -> float", "The angle of the point (x, y).")(math.atan2)
builtin("hypot(x: float, y: float) -> float", "The distance of the point (x, y) from 0.")(math.hypot)
builtin("to_degrees(radians: float) -> float", "The angle in degrees.")(math.degrees)
builtin("to_radians(degrees: float) -> float", "The angle in radians.")(math.radians)
builtin("PI() -> float", "3.14159...")(lambda: math.pi)
builtin("E() -> float", "2.71828...")(lambda: math.e)
