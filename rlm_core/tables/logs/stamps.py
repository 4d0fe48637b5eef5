"""The ways of writing a time stamp, and what the parts of one mean.

Every expression here has the same four groups: day, clock, fraction and suffix (AM or PM, zone, and the year
where it comes last). The day is settled later, with the whole file in view.
"""

import re
from functools import lru_cache
from typing import NamedTuple

MICROSECONDS = 1_000_000
HOUR = 3600

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# Minutes east of UTC.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120}
_ZONES |= {"EEST": 180, "MSK": 180, "SAST": 120, "HKT": 480, "SGT": 480, "JST": 540, "KST": 540}
_ZONES |= {"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780}
_ZONES |= {"BRT": -180, "EST": -300, "EDT": -240, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480}
_ZONES |= {"PDT": -420, "AKST": -540, "AKDT": -480, "HST": -600, "HDT": -540, "ADT": -180, "NST": -210}
_ZONES |= {"NDT": -150, "BRST": -120, "CLT": -240, "CLST": -180, "UYT": -180, "MEST": 120, "IDT": 180}
_ZONES |= {"TRT": 180, "IRST": 210, "PKT": 300, "NPT": 345, "ICT": 420, "WIB": 420, "WITA": 480}
_ZONES |= {"MYT": 480, "PHT": 480}
# These are words too, so they count only where nothing but a zone stands.
_WORDLIKE_ZONES = {"WAT": 60, "MET": 60, "CAT": 120, "EAT": 180, "WIT": 540, "ART": -180}
# Each of these names zones on different continents.
SHARED_ZONES = ("CST", "IST", "AST")

_YEAR = r"(?:19|20)\d\d"
_MM, _DD = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH = rf"(?i:(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? +)?"
_YEAR_FIRST = rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?"
_DAY = "|".join(
    [
        _YEAR_FIRST,
        rf"{_MONTH}[-/ ] ?\d\d?(?:st|nd|rd|th)?(?:,?[-/ ]{_YEAR}|(?P<yearless>))",
        rf"(?:{_YEAR}|\d\d){_MM}{_DD}|{_YEAR}\d{{2,3}}(?=-(?:\d\d?:){{3}})",
        rf"\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)",
        rf"\d\d?[-/ ]?{_MONTH}(?:[-/ ]?(?:{_YEAR}|\d\d))?",
        rf"{_YEAR}[-/ ]{_MONTH}[-/ ]\d\d?",
        rf"{_YEAR}年\d\d?月\d\d?日",
        r"[0-3]\d[-/.][0-3]\d(?= +\d\d?:\d\d:)",
        rf"(?<=[IWEF]){_MM}{_DD}(?= \d\d:)",
    ]
)
_BETWEEN = r"(?:,? +(?:at |- |\| )?|[-T_:|,;/\t@]|\] ?\[|(?=\d{6}\b))"
_HOURS = r"(?:[01]?\d|2[0-3])"
_WITH_SECONDS = rf"{_HOURS}:[0-5]?\d:(?:[0-5]?\d|60)"
_CLOCK = rf"{_WITH_SECONDS}|{_HOURS}:[0-5]\d(?!:\d)|(?:[01]\d|2[0-3])(?:[-.]?[0-5]\d){{2}}"
# Three digits after a comma are a fraction; any other number is the next field.
_FRACTION = r"\.\d{1,9}(?!\d)|,(?:\d{3}){1,3}(?!\d)|:\d{1,3}(?!\d)|"
_OFFSET = r"[+-](?:0\d|1[0-4])"
_PLACE = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[A-Za-z_/-]{3,30}"
_LAST_YEAR = rf" {_YEAR}(?=[]:]| [^\d ]|$)"
# Only a zone stands between a clock and its year, or opens the rest of PostgreSQL's prefix.
_AFTER_ZONE = rf"{_LAST_YEAR}|(?: |:\S).{{0,200}}[A-Z]:  "
_ZONE = "|".join(
    [
        r"Z\b",
        f" {_PLACE}(?=])",
        rf" ?{_OFFSET}:?(?:00|30|45)(?!\d|\.\d)",
        rf"\+(?:0\d|1[0-4])\b|{_OFFSET}(?=[] ]|$)| {_OFFSET}(?= \[|]|{_AFTER_ZONE})",
        r" [+-]0\d(?![^ :])",
        r" ?(?:UTC|GMT)[+-][01]?\d(?::?[0-5]\d)?\b",
        rf" (?:{'|'.join([*_ZONES, *SHARED_ZONES])})\b",
        rf" (?!CRIT|ALERT)[A-Z]{{2,4}}T(?={_AFTER_ZONE})",
    ]
)
_GAP = "(?: |\N{NO-BREAK SPACE}|\N{NARROW NO-BREAK SPACE}|)"
_SUFFIX = rf"(?:{_GAP}[AaPp](?:[Mm]\b|\.{_GAP}[Mm]\.))?(?:{_ZONE})?"
_YEAR_LAST = rf"(?(yearless)(?:{_LAST_YEAR})?)"


def _stamp(day: str = "", between: str = "", clock: str = "", fraction: str = "", suffix: str = "") -> str:
    end = r"(?!\d)" if fraction == _FRACTION else ""
    return f"(?P<day>{day}){between}(?P<clock>{clock}){end}(?P<fraction>{fraction})(?P<suffix>{suffix})"


DAY_AND_CLOCK = _WEEKDAY + _stamp(_DAY, _BETWEEN, _CLOCK, _FRACTION, _SUFFIX + _YEAR_LAST)
DAY_ALONE = _stamp(_YEAR_FIRST, r"(?![\w.-])")
CLOCK_ALONE = _stamp("", "", _WITH_SECONDS, _FRACTION, _SUFFIX)
# From 2001 to 2036, in seconds or a smaller unit. The first five digits serve as the day.
EPOCH = _stamp(r"(?:1\d|20)\d{3}", "", r"\d{5}", r"\.\d{1,9}|(?:\d{3}){0,3}") + r"(?![\w.-])"
NO_STAMP = _stamp()

DayKey = tuple[bytes, bytes]
"""A stamp's day and suffix, as written."""
NO_DAY = (b"", b"")


class Suffix(NamedTuple):
    shift: int
    """Seconds to add to reach UTC on a clock of 24 hours."""
    twelve_hours: bool
    year: int | None
    unclear_zone: str
    place: str
    """A zone such as Europe/Berlin, whose shift depends on the day."""


def day_of(stamp: re.Match[bytes]) -> DayKey:
    return stamp["day"], stamp["suffix"]


def clock_of(clock: bytes, fraction: bytes) -> int:
    return seconds_of(clock) * MICROSECONDS + _microseconds_of(fraction)


@lru_cache(256)
def seconds_of(clock: bytes) -> int:
    parts = re.split(rb"[-:.]", clock)
    if len(parts) == 1:
        if len(clock) <= 5:
            return int(clock or 0)
        parts = [clock[:2], clock[2:4], clock[4:]]
    return sum(int(part) * unit for part, unit in zip(parts, (HOUR, 60, 1), strict=False))


def _microseconds_of(fraction: bytes) -> int:
    # After a colon comes a count of milliseconds, which need not be padded.
    if fraction[:1] == b":":
        return int(fraction[1:]) * 1000
    return int(fraction.lstrip(b".,")[:6].ljust(6, b"0"))


def epoch_seconds(day: str) -> int | None:
    """When the "day" of an epoch time begins, or None for a day of the calendar."""
    return int(day) * 100_000 if len(day) == 5 and day.isdigit() else None


def read_suffix(suffix: str) -> Suffix:
    year = re.search(rf" ({_YEAR})$", suffix)
    place = "".join(re.findall(_PLACE, suffix))
    names = re.findall("[A-Z]+", re.sub(r"\.\s?(?=M)", "", suffix.replace(place, "").upper()))
    known = _ZONES | _WORDLIKE_ZONES | {"AM": 0, "PM": 0}
    minutes = sum(known.get(name, 0) for name in names)
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?(?!\d)", suffix):
        minutes = int(offset[1] + "1") * (int(offset[2]) * 60 + int(offset[3] or 0))
    return Suffix(
        shift=12 * HOUR * ("PM" in names) - 60 * minutes,
        twelve_hours="AM" in names or "PM" in names,
        year=int(year[1]) if year else None,
        unclear_zone=next((name for name in names if name not in known), ""),
        place=place,
    )


Reading = tuple[int | None, int, int]
"""Year, if there is one, month and day."""

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"


def readings(day: str) -> dict[str, Reading]:
    """What a day may mean, by the order of its parts, with the conventional order first."""
    numbers = re.findall(r"\d+", day)
    if name := re.search("[A-Za-z]{3}", day):
        if len(numbers[0]) == 4:
            numbers.reverse()
        year = _full_year(numbers[1]) if numbers[1:] else None
        return {"": (year, MONTHS.index(name[0].lower()) + 1, int(numbers[0]))}
    if len(numbers) == 1 and (len(day) == 7 or (len(day) == 6 and day[2:4] > "12")):
        # With no padding, 2018110 is 10 January, but 2018111 may be 1 November.
        cuts = [cut for cut in range(5, len(day)) if int(day[4:cut]) <= 12 and day[cut] != "0"]
        month, rest = (day[4 : cuts[0]], day[cuts[0] :]) if len(cuts) == 1 else ("0", "0")
        return {"": (int(day[:4]), int(month), int(rest))}
    if len(numbers) == 1:
        return {"": (_full_year(day[:-4]) if day[:-4] else None, int(day[-4:-2]), int(day[-2:]))}
    first, second = int(numbers[0]), int(numbers[1])
    if len(numbers) == 2:
        return {MONTH_FIRST: (None, first, second), DAY_FIRST: (None, second, first)}
    year_first: Reading = (_full_year(numbers[0]), second, int(numbers[2]))
    if len(numbers[0]) == 4:
        return {"": year_first}
    year = _full_year(numbers[2])
    found: dict[str, Reading] = {DAY_FIRST: (year, second, first), MONTH_FIRST: (year, first, second)}
    if len(numbers[2]) == 4 or len(numbers[0]) == 1 or "." in day:
        return found
    return {YEAR_FIRST: year_first} | found


def _full_year(digits: str) -> int:
    """Two digits mean 1969 to 2068, as in POSIX."""
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)
