"""Which lines of a file begin a record, and where their time stamp stands."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from rlm_core.tables.logs import stamps
from rlm_core.tables.logs.dialects import dialects_of, respelled
from rlm_core.tables.logs.headers import level_and_message
from rlm_core.tables.logs.levels import BY_NAME, NAMES
from rlm_core.tables.logs.shapes import shape_of

Head = re.Match[bytes]
"""A record's first line, up to the end of its stamp. Its groups are the stamp's."""

INDENTS = (b"  ", b"\t", b" \t")
"""A line that starts so never has a record's stamp. One space may be the padding of a level."""

SERVICE = rb"[\w.-]++ ++\| "
"""What Docker Compose puts before each line."""

_SAMPLE = 20
# A stamp may stand this far into a line, after this many fields.
_REACH, _FIELDS = 200, 12
# The share of its unindented lines that must have a layout for a file to be a log.
_SHARE = 0.2
# A second layout may be a date that messages quote, unless it holds for this many lines: in a row, or
# making up most of those that are left.
_RUN = 20
# A stamp that follows a level and words is a message's, unless this share of the lines with levels have it.
_NEARLY_ALL = 0.9
# Ids look like epoch times, but are spread over more than this many seconds.
_EPOCH_SPREAD = 5 * 365 * 24 * stamps.HOUR

_MAY_HAVE_STAMP = re.compile(rb"\d(?::\d|\d{5}|[-./]\d\d[-./]\d)")
_OPENING = rb'(?:\[[A-Z]+\] |\[[DIWE] )?[\[(<"IWEF]?'
_LEVEL_FIRST = (
    rf"(?=\[?(?:{'|'.join(BY_NAME)})\b|\[?(?:[Ii]nfo|[Ww]arn(?:ing)?|[Ee]rror|[Dd]ebug|crit|dbug|trce)[]:]"
    r"|[VDIWEF]/[^(]{1,50}\( *\d+\): )"
)

# Stricter, as below a stamp `Error: …` opens a stack trace, and `DEBUG=1` is part of a dump.
_SURELY_LEVEL = re.compile(
    rf" ?(?:\[(?i:{NAMES}) *\]|(?:{NAMES})(?::[^\s:]++:|[:\s|])|(?:level|lvl)=(?i:{NAMES})\b)".encode()
)
_MAY_BE_STRAY = re.compile(
    rb" ?(?:\[|[A-Z]{3}|level=|lvl=)|\S++ ++\||(?:\D*+\d++){0,20}?\D*+(?:\d++:\d|\d{6})"
)
_PYTHON_MESSAGE = rb"[A-Z]++:[^\s:]++:[A-Za-z]++:?[ =]"
_TIME_KEY = re.compile(rb"""(?<![\w.])(?:t|ts|time|timestamp)(?:=|": ?)"?$""")
# Brackets are matched too, so that the words within them are passed over.
_BARE_WORD = re.compile(rb"\[[^][]*+\]|(?<![\w.])([A-Za-z]{2,}+)(?![\w.])")


class Lines(NamedTuple):
    """For each line of a block, its kind, day and clock. The kind is 0 on the lines that are `left`."""

    kinds: "array[int]"
    days: list[stamps.DayKey]
    clocks: "array[int]"
    left: list[int]


class Layout(NamedTuple):
    """A kind of stamp, and the character before it, which is empty at the start of a line."""

    stamp: str
    after: bytes = b""


_USUAL = Layout(stamps.DAY_AND_CLOCK)
_IN_BRACKETS = Layout(stamps.DAY_AND_CLOCK, b"[")
_ALSO_AT_THE_START = (Layout(stamps.EPOCH), Layout(stamps.CLOCK_ALONE), Layout(stamps.DAY_ALONE))
_BY_LEVEL = Layout(_LEVEL_FIRST + stamps.NO_STAMP)


@cache
def _expression(layout: Layout) -> re.Pattern[bytes]:
    mark = re.escape(layout.after)
    fields = rb"(?:[^%b]{0,%d}+%b){1,%d}?" % (mark, _REACH, mark, _FIELDS)
    before = (
        b"(?!%b)%b" % (_PYTHON_MESSAGE, fields)
        if mark
        else b""
        if layout.stamp.endswith(stamps.NO_STAMP)
        else _OPENING
    )
    return re.compile(rb" ?+(?!\s)%b(?P<stamp>%b)" % (before, layout.stamp.encode()))


@cache
def anywhere(stamp: str) -> re.Pattern[bytes]:
    return re.compile(rb"""(?<=[\s\[(<|"'=,;:>])(?P<stamp>%b)""" % stamp.encode())


def is_log(first_block: bytes) -> bool:
    """Whether a text's lines have time stamps or open with levels."""
    lines = respelled(first_block[:8000], dialects_of(first_block)).split(b"\n")
    return Layouts().learn(lines, range(len(lines)))


class Layouts:
    """The layouts of one file. Most have one, but logs get concatenated, and programs share a file."""

    def __init__(self) -> None:
        self.known: tuple[Layout, ...] = ()
        self._strays: set[Layout] = set()

    @property
    def have_clock_alone(self) -> bool:
        return Layout(stamps.CLOCK_ALONE) in (*self.known, *self._strays)

    def head(self, line: bytes) -> Head | None:
        for layout in self.known:
            if head := _expression(layout).match(line):
                return head
        return None

    def stray_head(self, line: bytes) -> Head | None:
        """A line of no known layout begins a record if it has a stamp and a level, or opens with a level."""
        if not _MAY_BE_STRAY.match(line):
            return None
        line = line if _SURELY_LEVEL.match(line) else re.sub(b"^" + SERVICE, b"", line)
        for layout in _layouts_of(line) if _MAY_HAVE_STAMP.search(line, 0, _REACH) else ():
            if (head := _expression(layout).match(line)) and not _follows_words(head) and _has_level(head):
                self._strays.add(layout)
                return head
        return _expression(Layout(stamps.NO_STAMP)).match(line) if _SURELY_LEVEL.match(line) else None

    def learn(self, lines: Sequence[bytes], unmatched: Iterable[int]) -> bool:
        """Add a layout, if enough of the lines that have none so far show one."""
        unindented = {
            index: line for index in unmatched if (line := lines[index]) and not line.startswith(INDENTS)
        }
        dated = [line for line in unindented.values() if _MAY_HAVE_STAMP.search(line, 0, _REACH)]
        sample = dated[:: len(dated) // _SAMPLE + 1]
        votes = Counter(layout for line in sample for layout in _layouts_of(line))
        candidates = [layout for layout, _ in votes.most_common(4)] + ([] if self.known else [_BY_LEVEL])
        for layout in candidates:
            if layout not in self.known and self._holds(layout, unindented):
                # A stamp that opens a line is always tried first, lest one in its message be taken.
                self.known = tuple(dict.fromkeys([_USUAL, *self.known, layout]))
                return True
        return False

    def _holds(self, layout: Layout, lines: dict[int, bytes]) -> bool:
        match = _expression(layout).match
        found = {index: head for index, line in lines.items() if (head := match(line))}
        if not found or (layout.stamp == stamps.EPOCH and not _are_close(found.values())):
            return False
        if layout.after and _are_quoted(found.values(), lines.values()):
            return False
        if not self.known:
            opens_file = layout == _USUAL and min(lines) in found
            return opens_file or len(found) >= max(_SHARE * len(lines), min(2, len(lines)))
        runs = groupby(index - count for count, index in enumerate(found))
        is_common = len(found) >= max(_RUN, len(lines) / 2) and layout.after not in (b"'", b'"')
        return layout == _IN_BRACKETS or is_common or any(len(list(run)) >= _RUN for _, run in runs)


def _layouts_of(line: bytes) -> Iterator[Layout]:
    """Those that the line may have, the likeliest first."""
    if _expression(_USUAL).match(line):
        yield _USUAL
        return
    yield from (layout for layout in _ALSO_AT_THE_START if _expression(layout).match(line))
    written = anywhere(stamps.DAY_AND_CLOCK).search(line, 0, _REACH)
    epoch = anywhere(stamps.EPOCH).search(line, 0, written.start() if written else _REACH)
    # An epoch has a zone and a year, so it beats a written stamp, if their minutes show that it is no id.
    if epoch and not (written and (_epoch(epoch) - stamps.seconds_of(written["clock"])) % 900):
        yield Layout(stamps.EPOCH, line[epoch.start() - 1 : epoch.start()])
    if written:
        yield Layout(stamps.DAY_AND_CLOCK, line[written.start() - 1 : written.start()])


def _follows_words(head: Head) -> bool:
    """Whether a message has begun before a stamp. One word, a level or a name, may open the line."""
    before = shape_of(head.string[: head.start("stamp")])
    level = _SURELY_LEVEL.match(before)
    words = list(filter(None, _BARE_WORD.findall(before, level.end() if level else 0)))
    return len(words) + bool(level) > 1 and not _TIME_KEY.search(before)


def _has_level(head: Head) -> bool:
    start, end = head.span("stamp")
    around = (
        shape_of(part).decode(errors="ignore") for part in (head.string[:start], head.string[end:][:1000])
    )
    return bool(level_and_message(*around, is_syslog=False)[0])


def _are_quoted(heads: Iterable[Head], lines: Iterable[bytes]) -> bool:
    """Whether these are dates in the messages of a log whose lines open with levels."""
    heads = list(heads)
    sample = heads[:: len(heads) // _SAMPLE + 1]
    in_messages = all(_SURELY_LEVEL.match(head.string) and _follows_words(head) for head in sample)
    return in_messages and len(heads) < _NEARLY_ALL * sum(map(bool, map(_SURELY_LEVEL.match, lines)))


def _epoch(head: Head) -> int:
    return int(head["day"] + head["clock"])


def _are_close(heads: Iterable[Head]) -> bool:
    seconds = sorted(map(_epoch, heads))
    outliers = len(seconds) // 10
    return seconds[-1 - outliers] - seconds[outliers] < _EPOCH_SPREAD
