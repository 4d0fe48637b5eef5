"""Where a time stamp stands in one line, and whether it is the line's own or a date that it quotes."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from rlm_core.tables.logs import stamps
from rlm_core.tables.logs.headers import level_and_message
from rlm_core.tables.logs.levels import BY_NAME, NAMES
from rlm_core.tables.logs.shapes import shape_of

Head = re.Match[bytes]
"""A record's first line, up to the end of its stamp. Its groups are the stamp's."""

INDENTS = (b"  ", b"\t", b" \t")
"""A line that starts so never has a record's stamp. One space may be the padding of a level."""

OPENING_LEVEL = re.compile(
    rf" ?(?:\[(?i:{NAMES}) *\]|(?:{NAMES})(?::[^\s:]++:|[:\s|])|(?:level|lvl)=(?i:{NAMES})\b)".encode()
)
"""Strict, as below a stamp `Error: …` opens a stack trace, and `DEBUG=1` is part of a dump."""

# A stamp may stand this far into a line, after this many fields.
_REACH, _FIELDS = 200, 12
# A header may name a host and a program before its stamp. More words than that are a sentence.
_MOST_NAMES = 2

_LIKE_A_STAMP = re.compile(rb"\d(?::\d|\d{5}|[-./]\d\d[-./]\d)")
_BEFORE_OPENING_STAMP = rb'(?:\[[A-Z]+\] |\[[DIWE] )?[\[(<"IWEF]?'
_PYTHON_MESSAGE = rb"[A-Z]++:[^\s:]++:[A-Za-z]++:?[ =]"
_ANY_OPENING_LEVEL = (
    rf"(?=\[?(?:{'|'.join(BY_NAME)})\b|\[?(?:[Ii]nfo|[Ww]arn(?:ing)?|[Ee]rror|[Dd]ebug|crit|dbug|trce)[]:]"
    r"|[VDIWEF]/[^(]{1,50}\( *\d+\): )"
)
_TIME_KEY = re.compile(rb"""(?<![\w.])(?:t|ts|time|timestamp)(?:=|": ?)"?$""")
# Brackets are matched too, so that the words within them are passed over.
_BARE_WORD = re.compile(rb"\[[^][]*+\]|(?<![\w.])([A-Za-z]{2,}+)(?![\w.])")
_NO_MESSAGE = re.compile(rb"""(?:[])}\s"'.,;]|</\w+>)*+""")


class Layout(NamedTuple):
    """A kind of stamp, and the character before it, which is empty at the start of a line."""

    stamp: str
    after: bytes = b""
    skips_quoted: bool = False

    def head(self, line: bytes) -> Head | None:
        head = _expression(self).match(line)
        return None if head and self.skips_quoted and is_quoted(head) else head


USUAL = Layout(stamps.DAY_AND_CLOCK)
BY_LEVEL = Layout(_ANY_OPENING_LEVEL + stamps.NO_STAMP)
UNSTAMPED = Layout(stamps.NO_STAMP)
_ALSO_AT_THE_START = (Layout(stamps.EPOCH), Layout(stamps.CLOCK_ALONE), Layout(stamps.DAY_ALONE))


@cache
def _expression(layout: Layout) -> re.Pattern[bytes]:
    if mark := re.escape(layout.after):
        before = rb"(?!%b)(?:[^%b]{0,%d}+%b){1,%d}?" % (_PYTHON_MESSAGE, mark, _REACH, mark, _FIELDS)
    else:
        before = b"" if layout in (BY_LEVEL, UNSTAMPED) else _BEFORE_OPENING_STAMP
    return re.compile(rb" ?+(?!\s)%b(?P<stamp>%b)" % (before, layout.stamp.encode()))


@cache
def anywhere(stamp: str) -> re.Pattern[bytes]:
    return re.compile(rb"""(?<=[\s\[(<|"'=,;:>])(?P<stamp>%b)""" % stamp.encode())


def may_have_stamp(line: bytes) -> bool:
    return bool(_LIKE_A_STAMP.search(line, 0, _REACH))


def layouts_of(line: bytes) -> Iterator[Layout]:
    """Those that the line may have, the likeliest first."""
    if USUAL.head(line):
        yield USUAL
        return
    yield from (layout for layout in _ALSO_AT_THE_START if layout.head(line))
    written = anywhere(stamps.DAY_AND_CLOCK).search(line, 0, _REACH)
    epoch = anywhere(stamps.EPOCH).search(line, 0, written.start() if written else _REACH)
    # An epoch has a zone and a year, so it beats a written stamp, if their minutes show that it is no id.
    if epoch and not (written and (epoch_of(epoch) - stamps.seconds_of(written["clock"])) % 900):
        yield Layout(stamps.EPOCH, line[epoch.start() - 1 : epoch.start()])
    if written:
        yield Layout(stamps.DAY_AND_CLOCK, line[written.start() - 1 : written.start()])


def epoch_of(head: Head) -> int:
    return int(head["day"] + head["clock"])


def is_quoted(head: Head) -> bool:
    """Whether a date stands in a sentence (`token expired at …`) or is a mere value (`Date: …`)."""
    line, (start, end) = head.string, head.span("stamp")
    if _words_in(line[:start]) > _MOST_NAMES:
        return not _has_level(b"", _shape_after(head))
    return bool(_NO_MESSAGE.fullmatch(line, end)) and not (
        _TIME_KEY.search(line, 0, start) or has_level(head)
    )


def may_follow_message(head: Head) -> bool:
    """Whether more than one word, be it a level or a name, comes before the stamp."""
    before = head.string[: head.start("stamp")]
    return _words_in(before) + bool(OPENING_LEVEL.match(before)) > 1


def has_level(head: Head) -> bool:
    return _has_level(shape_of(head.string[: head.start("stamp")]), _shape_after(head))


def _shape_after(head: Head) -> bytes:
    return shape_of(head.string[head.end() : head.end() + 1000])


@lru_cache(1000)
def _words_in(before: bytes) -> int:
    """Neither an opening level counts, nor anything before a key such as `time=`."""
    level = OPENING_LEVEL.match(shape := shape_of(before))
    words = _BARE_WORD.findall(shape, level.end() if level else 0)
    return 0 if _TIME_KEY.search(before) else sum(map(bool, words))


@lru_cache(1000)
def _has_level(before: bytes, after: bytes) -> bool:
    around = (part.decode(errors="ignore") for part in (before, after))
    return bool(level_and_message(*around, is_syslog=False)[0])
