"""Dates. A date is a number: the seconds since the start of 1970, in UTC."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.meter import script_state

builtin = Section("Dates")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MAX_LENGTH = 200
_FIRST_SECOND, _END_SECOND = -62_135_596_800, 253_402_300_800  # the years 1 to 9999
_YEAR_SECONDS = 365 * 86400
_ADD_THE_YEAR = 'put the year in front, as in `parse_date("2024 " + text)`'
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:cut]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for cut in (3, 4, 9)}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_UNIT_SECONDS = {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|(?:19|20)\d{6}(?:T\d{6}Z?)?", re.ASCII)
_EPOCH_TEXT = re.compile(r"(1[0-8]\d{8})(\d{3}|\.\d{1,9})?", re.ASCII)  # from 2001 to 2030
_COMPACT = re.compile(r"(\d\d|\d{4})(\d\d)(\d\d)[ _-](\d\d)(\d\d)(\d\d)", re.ASCII)
_TIME = re.compile(
    r"(?<!\d)t?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?!\d)"
    rf" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>{'|'.join(_ZONE_HOURS)})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d))?",
    re.ASCII,
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of)\b"
    r"|(?<=\d)(?:st|nd|rd|th|t)\b|[年月日]"
)
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|[^\s,./:_\[\]-]")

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
        moment = _recognised(text.strip()) if format is None else _by_format(text.strip(), format)
    except (ValueError, OverflowError, re.error) as error:
        raise Fault(
            f"cannot read {preview(text)} as a date: {error}; "
            'cut the date out of its line, or give a format such as "%d/%m/%Y %H:%M"'
        ) from None
    return _whole_if_possible((moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds())


@builtin(
    "format_date(date: number|string, format?: string) -> string",
    'The date in UTC, by a strftime format; "%Y-%m-%d %H:%M:%S" if none is given.',
    shown=Shown.NAMED,
)
def format_date(date: float | str, format: str = "%F %T") -> str:
    seconds, format = _seconds(date), _strftime_format(format)
    if _lacks_year(seconds) and re.search("%[aAuUVwW]", format):
        raise Fault(f"a date with no year has no weekday or week; {_ADD_THE_YEAR}")
    moment = _EPOCH + timedelta(seconds=seconds)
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
    if _lacks_year(start) != _lacks_year(end) and abs(end - start) > _YEAR_SECONDS:
        raise Fault(f"only one of the two dates has a year; {_ADD_THE_YEAR}")
    microseconds = round((end - start) * 1e6, 0)
    return _whole_if_possible(microseconds / (size * 1e6))


@builtin("weekday(date: number|string) -> int", 'From 0 for Monday to 6; `format_date(date, "%A")` names it.')
def weekday(date: float | str) -> int:
    return int(format_date(date, "%u")) - 1


def _seconds(date: float | str) -> float:
    seconds = parse_date(date) if isinstance(date, str) else date
    if not _FIRST_SECOND <= seconds < _END_SECOND:
        raise Fault(f"{preview(date)} is not a date in seconds; divide milliseconds by 1000")
    return seconds


def _yearless(moment: datetime) -> datetime:
    """Note a date that was put in 1970. Two over half a year apart may lie either side of New Year."""
    state, day = script_state(), moment.timetuple().tm_yday
    first, last = state.get("yearless days", (day, day))
    if max(last, day) - min(first, day) > 183:
        raise Fault(
            f"dates with no year are over half a year apart, so their order is unknown; {_ADD_THE_YEAR}"
        )
    state["yearless days"] = min(first, day), max(last, day)
    return moment


def _lacks_year(seconds: float) -> bool:
    return 0 <= seconds < _YEAR_SECONDS and "yearless days" in script_state()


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
        return _EPOCH + timedelta(seconds=_seconds(float(text)))
    if ("%p" in format) != ("%I" in format):
        raise Fault("%I and %p go together, for an hour with AM or PM; %H is for an hour of 24")
    weekday, week, day = (bool(re.search(each, format)) for each in ("%[aAuw]", "%[UVW]", "%[dj]"))
    if weekday != week and not day:
        raise Fault("a weekday or a week alone names no day; read the day too, or cut that part off")
    if "%Z" in format and "%z" not in format:  # strptime would read a zone's name and ignore it
        text = re.sub(
            rf"(?i)\b({'|'.join(_ZONE_HOURS)})\b", lambda z: f"{_ZONE_HOURS[z[0].lower()]:+03}00", text
        )
        format = format.replace("%Z", "%z")
    if re.search("%[YyG]", format):
        return datetime.strptime(text, format)
    moment = datetime.strptime(f"{_EPOCH.year} {text}", f"%Y {format}")
    return _yearless(moment) if re.search("%[mbBj]", format) else moment


def _recognised(text: str) -> datetime:
    if _ISO.fullmatch(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # it may yet end in "PM" or "UTC"
    if epoch := _EPOCH_TEXT.fullmatch(text):
        return _EPOCH + timedelta(seconds=float(f"{epoch[1]}.{(epoch[2] or '0').lstrip('.')}"))
    if _COMPACT.fullmatch(text):
        digits = re.sub(r"\D", "", text)
        return datetime.strptime(digits, "%y%m%d%H%M%S" if len(digits) == 12 else "%Y%m%d%H%M%S")
    text = " ".join(text.lower().split())
    time = _TIME.search(text)
    rest = f"{text[: time.start()]} {text[time.end() :]}" if time else text
    words = _WORD.findall(_FILLER.sub(" ", rest))
    day = _EPOCH if time and not words and not re.search("[a-z]{3}", rest) else _day(words)
    return _at(day, time) if time else day


def _day(words: list[str]) -> datetime:
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    if len(months) + len(numbers) != len(words):
        raise ValueError("it holds more than a date")
    match months, [len(number) for number in numbers], [int(number) for number in numbers]:
        case [month], [1 | 2], [day]:
            if (month, day) == (2, 29):
                raise ValueError("29 February needs its year put in front")
            return _yearless(datetime(_EPOCH.year, month, day))
        case [month], [4], [year]:
            return datetime(year, month, 1)
        case ([month], [1 | 2, 4], [day, year]) | ([month], [4, 1 | 2], [year, day]):
            return datetime(year, month, day)
        case [], [4, 1 | 2, 1 | 2], [year, month, day]:
            return datetime(year, month, day)
        case [], [4, 2], [year, month]:
            return datetime(year, month, 1)
        case [], [1 | 2, 1 | 2, 4], [first, second, year]:
            if first != second and max(first, second) <= 12:
                raise ValueError("it is ambiguous whether the day or the month is first")
            return datetime(year, min(first, second), max(first, second))
        case ([], [1 | 2, 1 | 2, 1 | 2], _) | ([_], [1 | 2, 1 | 2], _):
            raise ValueError("it is ambiguous which number is the year")
        case [], [5], _:
            raise ValueError("if it is a spreadsheet's day number n, the date is `(n - 25569) * 86400`")
    raise ValueError("its form is unknown")


def _at(day: datetime, time: re.Match[str]) -> datetime:
    hour, minute, second, hours, minutes = (
        int(time[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if time["half"] == "a" and hour > 12:
        raise ValueError("its hour is not in the morning")
    if time["half"] and hour <= 12:
        hour = hour % 12 + 12 * (time["half"] == "p")
    offset = timedelta(hours=hours, minutes=minutes) * (-1 if time["sign"] == "-" else 1)
    zone = timezone(offset if time["sign"] else timedelta(hours=_ZONE_HOURS[time["zone"] or "utc"]))
    microsecond = int((time["fraction"] or "").ljust(6, "0")[:6])
    return datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)
