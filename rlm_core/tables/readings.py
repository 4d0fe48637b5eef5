"""The ways in which a column of text can be read as numbers or dates, and the choice among them.

The same choice is made from a sample, in Python, and from every row, in SQL. So a pattern here keeps to
what `re` and RE2 share.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from rlm_common.wording import clip
from rlm_core.tables.quoting import literal

Origin = Literal["cells", "continental", "strings", "numbers"]
"""Where text came from: untyped cells, those where a point may group thousands, or a format with types."""


class Reading(NamedTuple):
    type: str
    pattern: str
    convert: str
    """SQL that makes the value from the text `$`, or NULL if it cannot."""

    def fits(self, text: str) -> str:
        return f"regexp_full_match({text}, {literal(self.pattern)})"

    def value(self, text: str) -> str:
        return f"try_cast({self.convert.replace('$', text)} AS {self.type})"


class Typing(NamedTuple):
    reading: Reading | None = None
    why_text: str = ""
    """Set if the column stays text though it looks like numbers or dates."""


class Cells(Protocol):
    """The filled cells of one column. `sample` has some of them."""

    sample: Sequence[str]

    def misfit(self, reading: Reading) -> str | None:
        """The first cell that cannot be read in this way."""

    def first(self, pattern: str) -> str | None:
        """The first cell that matches in full."""


def _signed(number: str) -> str:
    return rf"[-−]?(?:{number})|\((?:{number})\)|(?:{number})-"


def _unsigned(marks: str) -> str:
    digits = f"replace(translate($, '−()-{marks}\xa0\u202f''’', ''), ',', '.')"
    return f"CASE WHEN regexp_matches($, '[-−(]') THEN '-' ELSE '' END || {digits}"


_DIGITS = r"0|[1-9]\d{0,14}"  # as many as a float holds
_SPACED = rf"{_DIGITS}|[1-9]\d{{0,2}}(?:[\xa0{chr(0x202F)}'’]\d{{3}}){{1,4}}"
_BY_COMMAS = rf"{_SPACED}|[1-9]\d{{0,2}}(?:,\d{{3}}){{1,4}}"
_BY_POINTS = rf"{_SPACED}|[1-9]\d{{0,2}}(?:\.\d{{3}}){{1,2}}"  # with three it may be an IP address

# A long number that starts with + is a telephone's.
_WHOLE = Reading("BIGINT", r"-?(?:0|[1-9]\d{0,18})|\+(?:0|[1-9]\d{0,5})", "$")
_DECIMAL = Reading(
    "DOUBLE",
    rf"(?:-?(?:{_DIGITS})|\+\d{{1,6}})(?:\.\d+)?(?:[eE](?:[-+]?\d\d?|-\d{{3}}))?|[-+]?\.\d+|-?\d\.\d+[eE][-+]\d+",
    "$",
)
_ANY_NUMBER = Reading("DOUBLE", ".*", "$")
_ENGLISH = (
    Reading("BIGINT", _signed(_BY_COMMAS), _unsigned(",")),
    Reading(
        "DOUBLE", _signed(rf"(?:{_BY_COMMAS})(?:\.\d+)?") + rf"|\+(?:{_BY_COMMAS})\.\d\d?", _unsigned(",")
    ),
)
_CONTINENTAL = (
    Reading("BIGINT", _signed(_BY_POINTS), _unsigned(".")),
    Reading(
        "DOUBLE",
        _signed(rf"(?:{_BY_POINTS})(?:,\d+)?|[1-9]\d{{0,2}}(?:[. ]\d{{3}}){{1,4}},\d+")
        + rf"|\+(?:{_BY_POINTS}),\d\d?",
        _unsigned("."),
    ),
)

_YEAR, _MONTH, _DAY = r"[12]\d{3}", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_ISO_DAY, _ISO_TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_TIME = r"(?:,? \d\d?:\d\d(?::\d\d)?(?: [AaPp][Mm])?)?"
_TIME_FORMATS = ("", " %H %M", " %H %M %S", " %I %M %p", " %I %M %S %p")


def _spelled(pattern: str, *formats: str) -> tuple[Reading, Reading]:
    """A spelling of dates, without and with a time of day."""

    def parse(times: Sequence[str]) -> str:
        listed = ", ".join(literal(format + time) for format in formats for time in times)
        return f"try_strptime(regexp_replace($, '[-/.,: ]+', ' ', 'g'), [{listed}])"

    return Reading("DATE", pattern, parse([""])), Reading(
        "TIMESTAMP", f"(?:{pattern}){_TIME}", parse(_TIME_FORMATS)
    )


_DAY_FIRST = _spelled(f"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}", "%d %m %Y")
_MONTH_FIRST = _spelled(f"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}", "%m %d %Y")
_DATES = (
    Reading("DATE", _ISO_DAY, "$"),
    Reading("TIMESTAMP", f"{_ISO_DAY}(?:{_ISO_TIME})?", "$"),
    Reading(
        "TIMESTAMP",
        rf"{_ISO_DAY}[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| UTC|[-+]\d\d(?::?\d\d)?)",
        "make_timestamp(epoch_us(try_cast($ AS TIMESTAMPTZ)))",
    ),
    *_spelled(f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}", "%Y %m %d"),
    *_spelled(f"{_DAY}[- ]{_NAME}[- ]{_YEAR}", "%d %b %Y", "%d %B %Y"),
    *_spelled(f"{_NAME} {_DAY},? {_YEAR}", "%b %d %Y", "%B %d %Y"),
)
_NUMBERS = (_WHOLE, _DECIMAL, *_ENGLISH, *_CONTINENTAL)
_LOOKS_NUMERIC = r"[-+−(]?[$€£¥]? ?[-−]?\d[\d.,'\xa0 ]*(?:[eE][-+]?\d+)? ?(?:[%$€£)-]|[A-Za-z]{1,3})?"
_MISSING = r"(?i:#?n[/.]?a\.?|nan|null|none|unknown|missing|\\n|[-–—?.]+)"
_LOOKS_DATED = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:[T ].*)?|\d\d?[- ]{_NAME}[- ]\d+.*|{_NAME} \d\d?,? \d+.*"
)


def choose_reading(cells: Cells, origin: Origin) -> Typing:
    """A column becomes numbers or dates only if every filled cell reads in one way, and in no other."""
    if not cells.sample:
        return Typing()
    if origin == "numbers":
        whole = _fitting(cells, [_WHOLE])
        long = None if whole else cells.first(r"-?\d{17,}")
        return (
            Typing(None, f"{_show(long)} is too long for a number") if long else Typing(whole or _ANY_NUMBER)
        )
    if _mostly(cells, _LOOKS_DATED) and not _mostly(cells, _CONTINENTAL[1].pattern):
        return _as_dates(cells)
    if not _mostly(
        cells, f"{_LOOKS_NUMERIC}|{_DECIMAL.pattern}|{_CONTINENTAL[1].pattern}|{_ENGLISH[1].pattern}"
    ):
        return Typing()
    if origin == "strings":
        return Typing(None, "the file has it as text" if _mostly(cells, _DECIMAL.pattern) else "")
    return _as_numbers(cells, origin)


def _as_numbers(cells: Cells, origin: Origin) -> Typing:
    plain = _fitting(cells, (_WHOLE, _DECIMAL))
    # Beside a number with an exponent, some cell would have a point or a sign.
    if plain is _DECIMAL and (code := cells.first(r"\d+E\d+|\d\d+e\d+")) and not cells.first(".*[-+.].*"):
        return Typing(None, f"{_show(code)} may be a code")
    if plain is _WHOLE or (plain and origin != "continental"):
        return Typing(plain)
    english, continental = plain or _fitting(cells, _ENGLISH), _fitting(cells, _CONTINENTAL)
    if english and continental and (cell := cells.first(".*[.,].*")):
        return Typing(
            None, f"the {'comma' if ',' in cell else 'point'} in {_show(cell)} may mark decimals or thousands"
        )
    if not english and continental and origin != "continental" and (cell := _maybe_a_list(cells)):
        return Typing(None, f"{_show(cell)} may be a decimal number or a list")
    if reading := english or continental:
        return Typing(reading)
    cell = _nearest_misfit(cells, _NUMBERS)
    if re.fullmatch(r"0\d+", cell):
        return Typing(None, f"{_show(cell)} has a leading zero")
    if re.fullmatch(r"-?\d{16,}", cell):
        return Typing(None, f"{_show(cell)} is too long for a number")
    # try_cast would also make NULL of 1,200, so it is advised only where no such cell is.
    is_safe = not cells.misfit(Reading("VARCHAR", f"{_DECIMAL.pattern}|{_MISSING}", "$"))
    advice = "; the rest are, so use try_cast(… AS DOUBLE)" * is_safe
    return Typing(None, f"{_show(cell)} is not a plain number{advice}")


def has_decimal_commas(texts: Sequence[str]) -> bool:
    return (
        any("," in text for text in texts)
        and choose_reading(SampledCells(texts), "cells").reading in _CONTINENTAL
    )


def equal_as_numbers(texts: Iterable[str]) -> tuple[str, str] | None:
    """Two cells such as the versions 1.10 and 1.1, in a column of decimal numbers."""
    cells = dict.fromkeys(filter(None, texts))
    pairs = (
        (cell, cell.rstrip("0")) for cell in cells if cell[-1] == "0" and re.fullmatch(r"\d+\.\d+", cell)
    )
    pair = next((pair for pair in pairs if pair[1] in cells), None)
    return pair if pair and _fits(_DECIMAL.pattern, list(cells)) == len(cells) else None


def _maybe_a_list(cells: Cells) -> str | None:
    """`1,2` beside `3` may list two things, unless some cell is as no list would be."""
    if cells.first(r"[^,]*") and not cells.first(r"\D?0,.*|.*,0.*|.*[^\d,].*"):
        return cells.first(".*,.*")
    return None


def _as_dates(cells: Cells) -> Typing:
    if reading := _fitting(cells, _DATES):
        return Typing(reading)
    day_first, month_first = _fitting(cells, _DAY_FIRST), _fitting(cells, _MONTH_FIRST)
    if day_first and month_first:
        return Typing(None, f"{_show(cells.sample[0])} may have the day or the month first")
    if reading := day_first or month_first:
        return Typing(reading)
    cell = _nearest_misfit(cells, (*_DATES, *_DAY_FIRST, *_MONTH_FIRST))
    if re.match(r"\d\d?[-/. ]\w+[-/. ]\d\d\b", cell):
        return Typing(None, f"{_show(cell)} has no year of four digits")
    return Typing(None, f"{_show(cell)} is not a date like the others")


def _fits(pattern: str, texts: Sequence[str]) -> int:
    return sum(map(bool, map(re.compile(pattern, re.ASCII).fullmatch, texts)))


def _mostly(cells: Cells, pattern: str) -> bool:
    """Words for a missing value count for neither side."""
    return 2 * _fits(pattern, cells.sample) >= max(1, len(cells.sample) - _fits(_MISSING, cells.sample))


def _fitting(cells: Cells, readings: Sequence[Reading]) -> Reading | None:
    likely = (reading for reading in readings if _fits(reading.pattern, cells.sample) == len(cells.sample))
    return next((reading for reading in likely if cells.misfit(reading) is None), None)


def _nearest_misfit(cells: Cells, readings: Sequence[Reading]) -> str:
    """The cell that spoils the reading which the sample fits best."""
    best = max(readings, key=lambda reading: (_fits(reading.pattern, cells.sample), reading is _DECIMAL))
    return cells.misfit(best) or cells.sample[0]


def _show(cell: str) -> str:
    return repr(clip(cell, 40))


class SampledCells:
    def __init__(self, sample: Sequence[str]) -> None:
        self.sample = sample

    def misfit(self, reading: Reading) -> str | None:
        fits = re.compile(reading.pattern, re.ASCII).fullmatch
        for cell in self.sample:
            if not fits(cell) or (reading is _WHOLE and not -(2**63) <= int(cell) < 2**63):
                return cell
        return None

    def first(self, pattern: str) -> str | None:
        return next(filter(re.compile(pattern, re.ASCII).fullmatch, self.sample), None)
