"""Reading a date whose format is not given, and what is known of dates that have no year."""

import re
from datetime import UTC, datetime, timedelta, timezone

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.meter import script_state

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YEAR_SECONDS = 365 * 86400
ADD_THE_YEAR = 'put the year in front, as in `parse_date("2024 " + text)`'
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:cut]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for cut in (3, 4, 9)}
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|(?:19|20)\d{6}(?:T\d{6}Z?)?", re.ASCII)
_EPOCH_TEXT = re.compile(r"(1[0-8]\d{8})(\d{3}|\.\d{1,9})?", re.ASCII)  # from 2001 to 2030
_COMPACT = re.compile(r"(\d\d|\d{4})(\d\d)(\d\d)[ _-](\d\d)(\d\d)(\d\d)", re.ASCII)
_TIME = re.compile(
    r"(?<!\d)t?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?!\d)"
    rf" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>{'|'.join(ZONE_HOURS)})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d))?",
    re.ASCII,
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of)\b"
    r"|(?<=\d)(?:st|nd|rd|th|t)\b|[年月日]"
)
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|[^\s,./:_\[\]-]")


def recognised(text: str) -> datetime:
    if _ISO.fullmatch(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # it may yet end in "PM" or "UTC"
    if epoch := _EPOCH_TEXT.fullmatch(text):
        return EPOCH + timedelta(seconds=float(f"{epoch[1]}.{(epoch[2] or '0').lstrip('.')}"))
    if _COMPACT.fullmatch(text):
        digits = re.sub(r"\D", "", text)
        return datetime.strptime(digits, "%y%m%d%H%M%S" if len(digits) == 12 else "%Y%m%d%H%M%S")
    text = " ".join(text.lower().split())
    time = _TIME.search(text)
    rest = f"{text[: time.start()]} {text[time.end() :]}" if time else text
    words = _WORD.findall(_FILLER.sub(" ", rest))
    if time and not words and not re.search("[a-z]{3}", rest):  # not even a weekday
        note_missing_year(and_day=True)
        return _at(EPOCH, time)
    return _at(_day(words), time) if time else _day(words)


def _day(words: list[str]) -> datetime:
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    if len(months) + len(numbers) != len(words):
        raise ValueError("it holds more than a date")
    match months, [len(number) for number in numbers], [int(number) for number in numbers]:
        case [month], [1 | 2], [day]:
            if (month, day) == (2, 29):
                raise ValueError("29 February needs its year put in front")
            return yearless(datetime(EPOCH.year, month, day))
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
    zone = timezone(offset if time["sign"] else timedelta(hours=ZONE_HOURS[time["zone"] or "utc"]))
    microsecond = int((time["fraction"] or "").ljust(6, "0")[:6])
    return datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)


def note_missing_year(*, and_day: bool = False) -> None:
    """Note that a date, or a time of day alone, was put in 1970."""
    script_state()["lacks year"] = True
    if and_day:
        script_state()["lacks day"] = True


def yearless(moment: datetime) -> datetime:
    """`moment`, unless it is over half a year from another such, so that New Year may lie between them."""
    state, day = script_state(), moment.timetuple().tm_yday
    first, last = state.get("yearless days", (day, day))
    if max(last, day) - min(first, day) > 183:
        raise Fault(
            f"dates with no year are over half a year apart, so their order is unknown; {ADD_THE_YEAR}"
        )
    state["yearless days"] = min(first, day), max(last, day)
    note_missing_year()
    return moment


def lacks_year(seconds: float) -> bool:
    return 0 <= seconds < YEAR_SECONDS and "lacks year" in script_state()


def lacks_day(seconds: float) -> bool:
    return 0 <= seconds < 86400 and "lacks day" in script_state()
