"""The days that a context's logs mention, which are settled once every file has been read.

Whether 01/02 is in January, and in which year Dec 31 falls, depends on other lines and other files. So a
record holds the id of its day and the time since that day began, and the days are a small table of their own.
"""

import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import groupby, islice

from rlm_core.tables.logs import stamps
from rlm_core.tables.logs.heads import anywhere
from rlm_core.tables.logs.layouts import Layouts
from rlm_core.tables.logs.stamps import HOUR, MICROSECONDS, DayKey, day_of

_UNIX_EPOCH = date(1970, 1, 1)
_DAY = 24 * HOUR
# A file that changes day more often than this is not in order, and its days are not told apart by place.
_MOST_RUNS = 5000
_MOST_TRIED, _SEARCHED_FOR_YEAR = 20, 4 << 20
_CLOCK_AND_YEAR = re.compile(rb":\d\d (?:[A-Z]{3,4} )?(?:19|20)\d\d\b")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?!\d)")


@dataclass(slots=True)
class Day:
    """A record's time, in microseconds since 1970, is `start + clock % period`."""

    id: int
    written: str
    suffix: stamps.Suffix
    readings: dict[str, stamps.Reading]
    lacks_year: bool
    settled: date | None = None

    @property
    def start(self) -> int | None:
        if seconds := stamps.epoch_seconds(self.written):
            return seconds * MICROSECONDS
        if self.settled is None:
            return None
        return (
            (self.settled - _UNIX_EPOCH).days * _DAY + self.suffix.shift - (self.offset_at(12) or 0)
        ) * MICROSECONDS

    def offset_at(self, hour: int) -> int | None:
        """Seconds east of UTC, if the stamp names a place that is known."""
        if self.settled and self.suffix.place:
            from zoneinfo import ZoneInfo

            with suppress(KeyError, OSError, ValueError):
                offset = datetime.combine(self.settled, time(hour), ZoneInfo(self.suffix.place)).utcoffset()
                return int((offset or timedelta()).total_seconds())
        return None

    @property
    def period(self) -> int:
        return (_DAY // 2 if self.suffix.twelve_hours else 2 * _DAY) * MICROSECONDS

    def time_at(self, clock: int) -> datetime | None:
        if (start := self.start) is None:
            return None
        return datetime(1970, 1, 1) + timedelta(microseconds=start + clock % self.period)


@dataclass
class FileDays:
    """The days of one file, in order of appearance. A day with no year is a new one each time it returns."""

    path: str
    ids: Iterator[int]
    days: list[Day] = field(default_factory=list)
    quoted: date | None = None
    """A full date that a message gives for the day of its own stamp."""
    has_clock_alone: bool = False
    has_unclear_levels: bool = False
    is_prose: bool = False
    unstamped: int = 0
    passed_over: int = 0
    """Among stamped lines, how many with only a level began a record, and how many did not."""
    _latest: dict[DayKey, tuple[int, bool]] = field(default_factory=dict)
    _previous: DayKey | None = None
    _unsearched: int = _SEARCHED_FOR_YEAR

    def identify(self, keys: Iterable[DayKey]) -> "array[int]":
        ids = array("q")
        for key, run in groupby(keys):
            id, recurs = self._latest.get(key, (0, False))
            if not id or (recurs and key != self._previous and len(self.days) < _MOST_RUNS):
                day = _day(id := next(self.ids), key)
                self.days.append(day)
                self._latest[key] = id, day.lacks_year
            self._previous = key
            ids += array("q", [id]) * len(list(run))
        return ids

    def look_for_year(self, block: bytes, layouts: Layouts) -> None:
        """Messages may repeat their stamp with its year: "Jun 17 07:07 … at Fri Jun 17 07:07:00 2005"."""
        if self.quoted or not (self.days and self.days[-1].lacks_year):
            return
        searched, self._unsearched = self._unsearched, max(self._unsearched - len(block), 0)
        for found in islice(_CLOCK_AND_YEAR.finditer(block, 0, searched), _MOST_TRIED):
            line = block[block.rfind(b"\n", 0, found.start()) + 1 : found.end()]
            head = layouts.head(line)
            if head and (quoted := anywhere(stamps.DAY_AND_CLOCK).search(line, head.end())):
                for reading in _day(0, day_of(quoted)).readings.values():
                    if reading[0] and (None, *reading[1:]) in _day(0, day_of(head)).readings.values():
                        self.quoted = as_date(reading)
                        return

    @property
    def named(self) -> date | None:
        """The date in a name such as messages-20240107."""
        found = _DATE_IN_NAME.findall(self.path)
        return as_date((int(found[-1][0]), int(found[-1][1]), int(found[-1][2]))) if found else None


def _day(id: int, key: DayKey) -> Day:
    return Day(id, *_meaning(key))


@lru_cache(4096)
def _meaning(key: DayKey) -> tuple[str, stamps.Suffix, dict[str, stamps.Reading], bool]:
    written, suffix = key[0].decode(), stamps.read_suffix(key[1].decode())
    found = stamps.readings(written).items() if written and not stamps.epoch_seconds(written) else ()
    readings = {order: (year or suffix.year, month, day) for order, (year, month, day) in found}
    return written, suffix, readings, any(year is None for year, _, _ in readings.values())


def as_date(reading: stamps.Reading) -> date | None:
    """None if there is no such day. A missing year is taken to be a leap year."""
    year, month, day = reading
    try:
        return date(year or 2000, month, day)
    except ValueError:
        return None
