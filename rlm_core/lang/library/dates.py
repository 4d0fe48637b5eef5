"""Dates. A date is a number: the seconds since the start of 1970, in UTC."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.date_text import (
    ADD_THE_YEAR,
    EPOCH,
    YEAR_SECONDS,
    ZONE_HOURS,
    lacks_day,
    lacks_year,
    note_missing_year,
    recognised,
    yearless,
)
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import preview

builtin = Section("Dates")

_NAIVE_EPOCH = datetime(1970, 1, 1)
_MAX_LENGTH = 200
_FIRST_SECOND, _END_SECOND = -62_135_596_800, 253_402_300_800  # the years 1 to 9999
_YYYYMMDD = re.compile(r"\d{4}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\.0)?")
_UNIT_SECONDS = {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}

# Other libraries' spellings of strftime's directives.
_DIRECTIVES = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%.f": ".%f", "%:z": "%z"}
_KNOWN_DIRECTIVE = re.compile(r"%(?:-?[dmHIMSj]|[aAbBefGpsuUVwWyYzZ%])")


@builtin(
    "parse_date(text: string, format?: string) -> number",
    'Seconds since 1970. 01/02/2024 needs a format such as "%d/%m/%Y".',
    shown=Shown.EXPLAINED,
)
def parse_date(text: str, format: str | None = None) -> float:
    try:
        if not 0 < len(text) <= _MAX_LENGTH:
            raise ValueError("it is too long" if text else "it is empty")
        moment = recognised(text.strip()) if format is None else _by_format(text.strip(), format)
    except (ValueError, OverflowError, re.error) as error:
        raise Fault(
            f"cannot read {preview(text)} as a date: {error}; "
            'cut the date out of its line, or give a format such as "%d/%m/%Y %H:%M"'
        ) from None
    return _whole_if_possible((moment - (EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds())


@builtin(
    "format_date(date: number|string, format?: string) -> string",
    'The date in UTC, by a strftime format; "%Y-%m-%d %H:%M:%S" if none is given.',
    shown=Shown.NAMED,
)
def format_date(date: float | str, format: str = "%F %T") -> str:
    seconds, format = _seconds(date), _strftime_format(format)
    if lacks_year(seconds) and re.search("%[aAuUVwW]", format):
        raise Fault(f"a date with no year has no weekday or week; {ADD_THE_YEAR}")
    moment = EPOCH + timedelta(seconds=seconds)
    if format.isascii() and format.isprintable() and "%s" not in format:
        return moment.strftime(format)
    # The C library may spoil other characters, and its %s would use the machine's time zone.
    return _KNOWN_DIRECTIVE.sub(
        lambda found: moment.strftime(found[0].replace("%s", f"{seconds // 1:.0f}")), format
    )


@builtin(
    "date_diff(start: number|string, end: number|string, unit?: string) -> number",
    'End minus start, in "seconds" (the default), "minutes", "hours", "days", "weeks" or "milliseconds".',
    shown=Shown.NAMED,
)
def date_diff(start: float | str, end: float | str, unit: str = "seconds") -> float:
    size = _UNIT_SECONDS.get(unit.removesuffix("s"))
    if size is None:
        raise Fault(f"unknown unit {preview(unit)}; use {', '.join(name + 's' for name in _UNIT_SECONDS)}")
    start, end = _seconds(start), _seconds(end)
    if lacks_year(start) != lacks_year(end) and abs(end - start) > YEAR_SECONDS:
        raise Fault(f"only one of the two dates has a year; {ADD_THE_YEAR}")
    if start - end >= 12 * 3600 and lacks_day(start) and lacks_day(end):
        raise Fault(
            "midnight may lie between these times; put the dates in front, or take "
            "`parse_date(end) - parse_date(start)` and add 86400 if it does"
        )
    microseconds = round((end - start) * 1e6, 0)
    return _whole_if_possible(microseconds / (size * 1e6))


@builtin("weekday(date: number|string) -> int", 'From 0 for Monday to 6; `format_date(date, "%A")` names it.')
def weekday(date: float | str) -> int:
    return int(format_date(date, "%u")) - 1


def _seconds(date: float | str) -> float:
    seconds = parse_date(date) if isinstance(date, str) else date
    if not _FIRST_SECOND <= seconds < _END_SECOND:
        raise Fault(f"{preview(date)} is not a date in seconds; divide milliseconds by 1000")
    if 19_000_000 < seconds < 21_000_000 and _YYYYMMDD.fullmatch(str(date)) and not lacks_year(seconds):
        raise Fault(
            f'{date} would be seconds since 1970; pass a date of the form yyyymmdd as text, with `"" + n`'
        )
    return seconds


def _whole_if_possible(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


@lru_cache(maxsize=64)
def _strftime_format(format: str) -> str:
    if len(format) > _MAX_LENGTH:
        raise Fault(f"a date format has at most {_MAX_LENGTH} characters; it is the second argument")
    written, format = format, re.sub(r"%[.:]?.", lambda found: _DIRECTIVES.get(found[0], found[0]), format)
    if "%" not in format or "%" in _KNOWN_DIRECTIVE.sub("", format):
        raise Fault(f"invalid date format {preview(written)}; use %Y %y %m %b %d %a %j %H %I %p %M %S %f %z")
    return format


def _by_format(text: str, format: str) -> datetime:
    format = _strftime_format(format).replace("%-", "%").replace("%e", "%d")
    if format in ("%s", "%s.%f"):
        return EPOCH + timedelta(seconds=_seconds(float(text)))
    if ("%p" in format) != ("%I" in format):
        raise Fault("%I and %p go together, for an hour with AM or PM; %H is for an hour of 24")
    weekday, week, day = (bool(re.search(each, format)) for each in ("%[aAuw]", "%[UVW]", "%[dj]"))
    if weekday != week and not day:
        raise Fault("a weekday or a week alone names no day; read the day too, or cut that part off")
    if "%Z" in format and "%z" not in format:  # strptime would read a zone's name and ignore it
        text = re.sub(
            rf"(?i)\b({'|'.join(ZONE_HOURS)})\b", lambda z: f"{ZONE_HOURS[z[0].lower()]:+03}00", text
        )
        format = format.replace("%Z", "%z")
    if re.search("%[YyG]", format):
        return datetime.strptime(text, format)
    moment = datetime.strptime(f"{EPOCH.year} {text}", f"%Y {format}")
    note_missing_year(and_day=not re.search("%[dmbBj]", format))
    return yearless(moment) if re.search("%[mbBj]", format) else moment
