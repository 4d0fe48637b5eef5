"""Numbers from text, and text from numbers."""

import math
import re

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import spells_number
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.inline import inline
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT, Char, checked

builtin = Section("Numbers and text")

_PLAIN_DIGITS = "len({0}) < 19 and {0}.isascii() and {0}.isdigit()"
_AS_PYTHON_READS = "{0}.isascii() and '_' not in {0}"
_INTEGER = re.compile(r"\s*+([-+]?[0-9a-zA-Z]{1,200})\s*")
_WHOLE = re.compile(r"\s*+[-+]?\d{1,19}\s*", re.ASCII)
# A fast path's guard: {0} is far from a half at {1} decimals, so Python's rule of rounding gives the same.
NO_HALF = "0 <= {1} < 9 and -1e9 < (r := {0} * 10 ** {1}) < 1e9 and not 0.499 < r % 1.0 < 0.501"
_MAX_WRITTEN = 100
_AROUND_DIGITS = " \t\u00a0\u202f$€£¥₹%"
_PLAIN_MARKS = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "'": " ", "’": " ", "_": " "})
# By the decimal mark. Groups have three digits, or two before the last, as in India.
_WRITTEN = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([ {group}])(?:(?:\d{{3}}\2)*|(?:\d\d\2)+)\d{{3}})(?:[{mark}](\d+))?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


@builtin(
    "parse_int(text: string, radix?: int) -> int",
    "The integer that the text spells; an error if none.",
    shown=Shown.NAMED,
)
@inline((str,), "int({0})", _PLAIN_DIGITS)
def parse_int(text: str, radix: int = 10) -> int:
    if not 2 <= radix <= 36:
        raise Fault("the radix must be from 2 to 36")
    match = _INTEGER.fullmatch(text)
    try:
        return checked(int(match[1] if match else "", radix))
    except ValueError:
        raise _not_a("an integer", text) from None


@builtin(
    "parse_float(text: string) -> float",
    "The number that the text spells; an error if none.",
    shown=Shown.NAMED,
)
@inline((str,), "float({0})", _AS_PYTHON_READS, tries=True)
def parse_float(text: str) -> float:
    if (number := _float(text)) is None:
        raise _not_a("a number", text)
    return number


def _float(text: str) -> float | None:
    try:
        return float(text) if text.isascii() and "_" not in text else None
    except ValueError:
        return None


@builtin("parse(text: string) -> number", "The integer or float that the text spells; an error if none.")
def number_in(text: str) -> float:
    if _WHOLE.fullmatch(text) and MIN_INT <= (number := int(text)) <= MAX_INT:
        return number
    return parse_float(text)


def _not_a(wanted: str, text: str) -> Fault:
    if not text or text.isspace():
        remedy = 'skip empty cells with `!= ""`'
    elif _float(text) is not None:
        remedy = "use `parse_float`"
    elif spells_number(text.strip("()")):
        remedy = "use `parse_number`, which reads separators and currency signs"
    else:
        remedy = "cut the number out first, or use `try`"
    return Fault(f"{preview(text)} is not {wanted}; {remedy}")


@builtin(
    "parse_number(text: string, decimal_mark?: string) -> float",
    'A number as people write it: "$1,234.50", "12,5 %", "(40)". "1,234" and "1.234" need the mark.',
)
def parse_number(text: str, decimal_mark: str | None = None) -> float:
    if decimal_mark not in (None, ".", ","):
        raise Fault('the decimal mark must be "." or ","')
    readings = _readings(text, decimal_mark or ".,")
    if len(readings) > 1:
        raise Fault(f'{preview(text)} is ambiguous; name the decimal mark, as in `parse_number(text, ".")`')
    if not readings and decimal_mark and _readings(text, ".,"):
        raise Fault(f'{preview(text)} does not have "{decimal_mark}" as its decimal mark')
    return readings.pop() if readings else parse_float(text)


def _readings(text: str, decimal_marks: str) -> set[float]:
    if len(text) > _MAX_WRITTEN:
        return set()
    digits, sign = text.translate(_PLAIN_MARKS).strip(_AROUND_DIGITS), 1
    if digits.startswith("(") and digits.endswith(")"):
        digits, sign = digits[1:-1], -1
    elif digits.startswith(("-", "+")):
        digits, sign = digits[1:], -1 if digits[0] == "-" else 1
    elif digits.endswith("-"):
        digits, sign = digits[:-1], -1
    matches = (_WRITTEN[mark].fullmatch(digits.strip(_AROUND_DIGITS)) for mark in decimal_marks)
    return {
        sign * float(f"0{re.sub('[ .,]', '', match[1])}.{match[3] or 0}")
        for match in matches
        if match and match[0]
    }


@builtin("parse_int(value: number) -> int", "The same as `to_int`.")
@builtin(
    "to_int(value: number|bool|char|string) -> int", "A float cut towards 0, a char's code, or text parsed."
)
@inline((float,), "int({0})", "-1e18 < {0} < 1e18")
@inline((int,), "{0}")
@inline((str,), "int({0})", _PLAIN_DIGITS)
def to_int(value: float | str) -> int:
    if isinstance(value, str):
        return ord(value) if type(value) is Char else parse_int(value)
    if not math.isfinite(value):
        raise Fault(f"{preview(value)} has no integer value")
    return checked(int(value))


@builtin("parse_float(value: number) -> float", "The same as `to_float`.")
@builtin("to_float(value: number|string) -> float", "The number as a float, or text parsed.")
@inline((int,), "float({0})")
@inline((float,), "{0}")
@inline((str,), "float({0})", _AS_PYTHON_READS, tries=True)
def to_float(value: float | str) -> float:
    return parse_float(value) if isinstance(value, str) else float(value)


def its_first(*literals: object) -> list[int]:
    return [0]


def rounded(x: float, digits: int) -> float:
    """The one rule of rounding: `x` is taken as it prints, and a half goes away from 0."""
    is_small = 0 <= digits < 9 and abs(scaled := x * 10**digits) < 1e9
    if not math.isfinite(x) or (is_small and not 0.499 < scaled % 1 < 0.501):
        return round(x, digits)  # as in NO_HALF
    from decimal import ROUND_HALF_UP, Context, Decimal

    return type(x)(Decimal(repr(x)).quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP, Context(prec=1500)))


@builtin(
    "to_fixed(x: float, digits?: int) -> string",
    "The number written with this many decimals.",
    rounds=its_first,
)
@inline((float, int), 'f"{{{0}:.{{{1}}}f}}"', NO_HALF)
def to_fixed(x: float, digits: int = 0) -> str:
    if not 0 <= digits <= 100:
        raise Fault("the number of decimals must be from 0 to 100")
    return f"{rounded(x, digits):.{digits}f}"


@builtin("to_digit(digit: char, radix?: int) -> int|()", "The digit's value, or ().")
def to_digit(digit: str, radix: int = 10) -> int | None:
    return int(digit, 36) if digit.isascii() and digit.isalnum() and int(digit, 36) < radix else None


@builtin("is_digit(digit: char, radix: int) -> bool", "Whether it is a digit in this base.")
def is_digit(digit: str, radix: int) -> bool:
    return to_digit(digit, radix) is not None


@builtin("to_char(code: int) -> char", "The character with this code.")
def to_char(code: int) -> Char:
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Fault(f"{code} is not the code of a character")
    return Char(chr(code))


# As in Rhai, a negative number is written in two's complement.
builtin("to_hex(n: int) -> string", "In base 16.")(lambda n: f"{n % 2**64:x}")
builtin("to_octal(n: int) -> string", "In base 8.")(lambda n: f"{n % 2**64:o}")
builtin("to_binary(n: int) -> string", "In base 2.")(lambda n: f"{n % 2**64:b}")
