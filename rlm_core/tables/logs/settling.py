"""Turns written days into dates: first the order of their parts, then the years that are missing.

Nothing here depends on today's date or on when a file was changed, so every run gives the same times.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise

from rlm_common.wording import plural
from rlm_core.tables.logs.days import Day, FileDays, as_date
from rlm_core.tables.logs.stamps import DAY_FIRST, MICROSECONDS, MONTH_FIRST, SHARED_ZONES

_PLACEHOLDER = date(2000, 7, 1)
# A file whose months go back by this many has passed New Year. One that does so too often is not in order.
_NEW_YEAR_DROP, _MOST_NEW_YEARS = 3, 30
_NEAR_DAYS = 7
_MOST_NAMED = 3
_BY_HAND = "To read it yourself, use strptime(regexp_extract(text, …), …)"
_UNCLEAR_LEVELS = (
    "level is NULL where it is a number of no clear scale: 40 is WARN to pino, and ERROR to Python. "
    "Take it from text with regexp_extract."
)

Note = tuple[str, str]
"""A file, and a sentence that follows the names of the files it is true of."""


def settle(files: Sequence[FileDays]) -> list[str]:
    """Give every day its date, and say what had to be assumed."""
    notes = [*_settle_orders(files), *_settle_years(files)]
    for file in files:
        if file.has_clock_alone:
            notes.append((file.path, "where a stamp has no date, time is NULL."))
        for zone in sorted({day.suffix.unclear_zone for day in file.days} - {""}):
            doubt = "names several zones" if zone in SHARED_ZONES else "is unknown"
            notes.append((file.path, f"{zone} {doubt}, so time is as written, and not UTC."))
        for day in (day for day in file.days if day.suffix.place and day.settled):
            if day.offset_at(0) is None:
                notes.append(
                    (file.path, f"{day.suffix.place} is unknown, so time is as written, and not UTC.")
                )
            elif day.offset_at(0) != day.offset_at(23):
                notes.append(
                    (file.path, f"clocks changed on {day.settled}; all that day has the zone of its noon.")
                )
        if file.has_unclear_levels:
            notes.append((file.path, _UNCLEAR_LEVELS))
        if file.is_prose:
            notes.append(
                (
                    file.path,
                    "pattern is NULL, as the text was taken for prose or code. To change that, name it .log.",
                )
            )
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    for path, sentence in notes:
        paths[sentence][path] = None
    return [f"In {_listed(list(names))}, {sentence}" for sentence, names in paths.items()]


def guesses_at_records(files: Sequence[FileDays]) -> Iterator[str]:
    """These notes give counts, so they hold only for files that were read whole."""
    for counts, outcome in (
        ({file.path: file.unstamped for file in files}, "began a record whose time is NULL"),
        ({file.path: file.passed_over for file in files}, "stayed in the text of the record above"),
    ):
        if paths := [path for path, count in counts.items() if count]:
            lines = plural(sum(counts.values()), "line")
            yield f"In {_listed(paths)}, {lines} with a level but no stamp {outcome}."


def _listed(paths: list[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _settle_orders(files: Sequence[FileDays]) -> Iterator[Note]:
    doubtful: list[tuple[str, list[Day], dict[str, list[date]]]] = []
    proven: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for file in files:
        for orders, days in _by_style(file.days):
            options = _possible(orders, days)
            if len({tuple(dates) for dates in options.values()}) > 1:
                doubtful.append((file.path, days, options))
                continue
            if len(options) == 1:
                proven[orders].update(options)
            _apply(next(iter(options)), days)
            if not all(day.settled for day in days):
                yield file.path, "where a stamp names a day that does not exist or is unclear, time is NULL."
    known = _known_dates(files)
    for path, days, options in doubtful:
        example = days[0].written
        if order := _likeliest(options, example, proven[tuple(days[0].readings)], known):
            _apply(order, days)
            yield path, f"dates such as {example} have more than one reading, and were read {order}."
        else:
            yield (
                path,
                f"nothing shows whether {example} has its day or month first, so time is NULL. {_BY_HAND}.",
            )


def _by_style(days: list[Day]) -> Iterator[tuple[tuple[str, ...], list[Day]]]:
    styles = defaultdict(list)
    for day in days:
        styles[tuple(day.readings)].append(day)
    return ((orders, alike) for orders, alike in styles.items() if orders)


def _possible(orders: tuple[str, ...], days: list[Day]) -> dict[str, list[date]]:
    """The orders under which the most days exist, with those days."""
    dates = {order: list(filter(None, (as_date(day.readings[order]) for day in days))) for order in orders}
    most = max(map(len, dates.values()))
    return {order: valid for order, valid in dates.items() if len(valid) == most}


def _apply(order: str, days: list[Day]) -> None:
    for day in days:
        day.settled = as_date(day.readings[order])


def _likeliest(
    options: dict[str, list[date]], example: str, proven: set[str], known: list[int]
) -> str | None:
    """The one order that the evidence leaves. Convention never chooses between 01/02/2024's two readings."""
    tests: list[Callable[[str, list[date]], bool]] = [
        lambda order, _: order in proven,
        lambda _, dates: (max(dates) - min(dates)).days <= 3 * len(set(dates)),
        lambda _, dates: sorted(dates) == dates,
        lambda _, dates: bool(known) and _distance(dates[0], known) <= _NEAR_DAYS,
    ]
    for test in tests:
        options = {order: dates for order, dates in options.items() if test(order, dates)} or options
    # Dots mean day first, and the programs that write neither year nor month's name put the month first.
    has_convention = "." in example or len(re.findall(r"\d+", example)) == 2
    is_open = {DAY_FIRST, MONTH_FIRST} <= options.keys() and options[DAY_FIRST] != options[MONTH_FIRST]
    return None if is_open and not has_convention else next(iter(options))


def _known_dates(files: Sequence[FileDays]) -> list[int]:
    starts = {day.start for file in files for day in file.days if not day.lacks_year}
    first = date(1970, 1, 1).toordinal()
    return sorted({first + start // (86_400 * MICROSECONDS) for start in starts if start is not None})


def _distance(day: date, known: list[int]) -> int:
    ordinal = day.toordinal()
    place = bisect(known, ordinal)
    return min(abs(ordinal - other) for other in known[max(place - 1, 0) : place + 1])


def _settle_years(files: Sequence[FileDays]) -> Iterator[Note]:
    """Put each file in the year that brings it nearest to its own dates or, if it has none, to others'."""
    yearless = [(file, [day for day in file.days if day.settled and day.lacks_year]) for file in files]
    yearless = [(file, days) for file, days in yearless if days]
    known = _known_dates(files) if yearless else []
    is_placeholder = False
    # Files that show their year go first, then those that need a leap year.
    yearless.sort(
        key=lambda each: (not _own_dates(each[0]), all(day.settled != date(2000, 2, 29) for day in each[1]))
    )
    for file, days in yearless:
        own = _own_dates(file)
        is_placeholder |= not (own or known)
        dates = _nearest(days, own or known or [_PLACEHOLDER.toordinal()])
        for day, settled in zip(days, dates, strict=True):
            day.settled = settled
        known = sorted({*known, *(settled.toordinal() for settled in dates if settled)})
        if is_placeholder:
            yield file.path, "stamps have no year, and nothing shows it: the year in time is a placeholder."
        else:
            source = "dates in the file or its name" if own else "the other logs"
            yield file.path, f"stamps have no year, so it was taken from {source}."


def _own_dates(file: FileDays) -> list[int]:
    return _known_dates([file]) or [given.toordinal() for given in (file.quoted or file.named,) if given]


def _nearest(days: list[Day], known: list[int]) -> list[date | None]:
    written = [day.settled for day in days if day.settled]
    passed = _new_years_passed(written)
    years = {date.fromordinal(ordinal).year + step for ordinal in known for step in range(-4, 5)}
    options = [
        [
            as_date((year + more - passed[-1], day.month, day.day))
            for day, more in zip(written, passed, strict=True)
        ]
        for year in sorted(years, reverse=True)
    ]

    def cost(dates: list[date | None]) -> tuple[int, int]:
        return dates.count(None), min((_distance(day, known) for day in set(dates) if day), default=0)

    return min(options, key=cost)


def _new_years_passed(days: list[date]) -> list[int]:
    passed = [0]
    for before, after in pairwise(days):
        # From early January to late December is a step back: a straggler, or the newest line comes first.
        is_back = (after - before).days > 365 - 4 * _NEAR_DAYS
        passed.append(passed[-1] + (before.month - after.month >= _NEW_YEAR_DROP) - is_back)
    return passed if max(map(abs, passed)) <= _MOST_NEW_YEARS else [0] * len(days)
