"""Which lines of a file begin a record, and where their time stamp stands."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from rlm_core.tables.logs import stamps
from rlm_core.tables.logs.levels import BY_NAME, BY_SEVERITY

Head = tuple[bytes, bytes, bytes, bytes, bytes, bytes]
"""A record's first line: what precedes the stamp, the stamp's four parts, and what follows it."""

_SAMPLE = 40
# A stamp may stand this far into a line, after this many fields.
_REACH, _FIELDS = 200, 12
# The share of its unindented lines that must have a layout for a file to be a log.
_SHARE = 0.2
# A second layout must hold for this many lines in a row, or it may be a date that a message quotes.
_RUN = 20
# Ids look like epoch times, but are spread over more than this many seconds.
_EPOCH_SPREAD = 5 * 365 * 24 * stamps.HOUR

_MAY_HAVE_STAMP = re.compile(rb"\d:\d|\d{6}|\d[-./]\d\d[-./]\d")
_LEVEL_FIRST = rf"(?=\[?(?:{'|'.join(BY_NAME)})\b|\[?(?:[Ii]nfo|[Ww]arn(?:ing)?|[Ee]rror|[Dd]ebug)[]:])"
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_PRIORITY = re.compile(rb"^<(\d{1,3})>(?:1 )?", re.MULTILINE)


class Layout(NamedTuple):
    """A kind of stamp, and the character before it, which is empty at the start of a line."""

    stamp: str
    after: bytes = b""


_USUAL = Layout(stamps.DAY_AND_CLOCK)
_BY_LEVEL = Layout(_LEVEL_FIRST + stamps.NO_STAMP)
_AT_THE_START = (_USUAL, Layout(stamps.EPOCH), Layout(stamps.CLOCK_ALONE), Layout(stamps.DAY_ALONE))


@cache
def _expression(layout: Layout) -> re.Pattern[bytes]:
    mark = re.escape(layout.after)
    before = rb"(?!\s)(?:[^%b]{0,%d}+%b){1,%d}?" % (mark, _REACH, mark, _FIELDS)
    return re.compile(
        b"(%b)%b(.*)" % (before if mark else rb'(?:\[[A-Z]+\] )?[\[(<"IWEF]?', layout.stamp.encode())
    )


@cache
def anywhere(stamp: str) -> re.Pattern[bytes]:
    return re.compile(rb"""(?<=[\s\[(<|"'=,;:>])""" + stamp.encode())


def without_markup(block: bytes) -> bytes:
    """The same lines with no terminal colours, and with syslog's priority spelled as a level."""
    if b"\x1b" in block:
        block = _COLOUR.sub(b"", block)
    if block.startswith(b"<"):
        block = _PRIORITY.sub(lambda found: b"[%b] " % BY_SEVERITY[int(found[1]) % 8].encode(), block)
    return block


def is_log(first_block: bytes) -> bool:
    """Whether the records of a text have time stamps."""
    layouts = Layouts()
    layouts.heads(without_markup(first_block[:16_000]).split(b"\n"))
    return layouts.have_stamps


class Layouts:
    """The layouts of one file. Most have one, but logs get concatenated, and programs share a file."""

    def __init__(self) -> None:
        self._known: list[Layout] = []

    @property
    def found(self) -> bool:
        return bool(self._known)

    @property
    def have_stamps(self) -> bool:
        return any(layout != _BY_LEVEL for layout in self._known)

    def heads(self, lines: Sequence[bytes]) -> list[Head | None]:
        """For each line, its parts if it begins a record."""
        matches: list[re.Match[bytes] | None] = [None] * len(lines)
        unmatched: Sequence[int] = range(len(lines))
        tried = 0
        while unmatched and (tried < len(self._known) or self._learn(lines, unmatched)):
            match = _expression(self._known[tried]).match
            if tried:
                for index in unmatched:
                    matches[index] = match(lines[index])
            else:
                matches = list(map(match, lines))
            unmatched = [index for index in unmatched if not matches[index]]
            tried += 1
        return [match and match.groups() for match in matches]  # type: ignore[misc]

    def _learn(self, lines: Sequence[bytes], unmatched: Sequence[int]) -> bool:
        unindented = [index for index in unmatched if lines[index][:1].strip()]
        dated = [lines[index] for index in unindented if _MAY_HAVE_STAMP.search(lines[index], 0, _REACH)]
        sample = dated[:: len(dated) // _SAMPLE + 1]
        candidates = [layout for layout, _ in Counter(filter(None, map(_layout_of, sample))).most_common(3)]
        for layout in [*candidates, *([] if self._known else [_BY_LEVEL])]:
            if layout not in self._known and self._holds(
                layout, [lines[index] for index in unindented], unindented
            ):
                self._known.append(layout)
                return True
        return False

    def _holds(self, layout: Layout, lines: list[bytes], places: list[int]) -> bool:
        matches = list(map(_expression(layout).match, lines))
        found = [match for match in matches if match]
        if not found or (layout.stamp == stamps.EPOCH and not _are_close(found)):
            return False
        if not self._known:
            opens_file = layout == _USUAL and matches[0] is not None
            return opens_file or len(found) >= max(_SHARE * len(lines), min(2, len(lines)))
        matched = [place for place, match in zip(places, matches, strict=True) if match]
        runs = groupby(place - count for count, place in enumerate(matched))
        return layout == _USUAL or any(len(list(run)) >= _RUN for _, run in runs)


def _layout_of(line: bytes) -> Layout | None:
    if _expression(_USUAL).match(line):
        return _USUAL
    written = anywhere(stamps.DAY_AND_CLOCK).search(line, 0, _REACH)
    epoch = anywhere(stamps.EPOCH).search(line, 0, written.start() if written else _REACH)
    # An epoch has no doubtful zone or year, but only the written stamp can show that it is no id.
    if written and not (epoch and (int(epoch[1] + epoch[2]) - stamps.seconds_of(written[2])) % 900 == 0):
        epoch = None
    if not written:
        for layout in _AT_THE_START[1:]:
            if _expression(layout).match(line):
                return layout
    found, stamp = (epoch, stamps.EPOCH) if epoch else (written, stamps.DAY_AND_CLOCK)
    return found and Layout(stamp, line[found.start() - 1 : found.start()])


def _are_close(matches: list[re.Match[bytes]]) -> bool:
    seconds = sorted(int(match[2] + match[3]) for match in matches)
    outliers = len(seconds) // 10
    return seconds[-1 - outliers] - seconds[outliers] < _EPOCH_SPREAD
