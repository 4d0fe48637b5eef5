"""Learns from a file's lines where its time stamps stand."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import TypeVar

from rlm_core.tables.logs import heads, stamps
from rlm_core.tables.logs.dialects import dialects_of, respelled
from rlm_core.tables.logs.heads import BY_LEVEL, INDENTS, OPENING_LEVEL, USUAL, Head, Layout

_T = TypeVar("_T")

_SAMPLE, _MOST_CANDIDATES = 20, 4
# The share of its unindented lines that must have a layout for a file to be a log.
_SHARE = 0.2
# A second layout must hold for this many lines: in a row, or making up most of those that are left.
_RUN = 20
# A stamp that follows a level and words is a message's, unless this share of the lines with levels have it.
_NEARLY_ALL = 0.9
# Ids look like epoch times, but are spread over more than this many seconds.
_EPOCH_SPREAD = 5 * 365 * 24 * stamps.HOUR


def is_log(first_block: bytes) -> bool:
    """Whether a text's lines have time stamps or open with levels."""
    lines = respelled(first_block[:8000], dialects_of(first_block)).split(b"\n")
    return Layouts().learn(lines, range(len(lines)))


class Layouts:
    """The layouts of one file. Most have one, but logs get concatenated, and programs share a file."""

    def __init__(self) -> None:
        self.known: tuple[Layout, ...] = ()

    def head(self, line: bytes) -> Head | None:
        for layout in self.known:
            if head := layout.head(line):
                return head
        return None

    def learn(self, lines: Sequence[bytes], unmatched: Iterable[int]) -> bool:
        """Add a layout, if enough of the lines that have none so far show one."""
        unindented = {
            index: line for index in unmatched if (line := lines[index]) and not line.startswith(INDENTS)
        }
        for layout in self._candidates(unindented.values()):
            if layout not in self.known and self._holds(layout, unindented):
                # A stamp that opens a line is always tried first, lest one in its message be taken.
                self.known = tuple(dict.fromkeys([USUAL, *self.known, layout]))
                return True
        return False

    def _candidates(self, lines: Iterable[bytes]) -> Iterator[Layout]:
        """The layouts of a sample, first those with the most stamps that do not seem quoted."""
        votes: Counter[Layout] = Counter()
        with_levels: Counter[Layout] = Counter()
        for line in _sample(list(filter(heads.may_have_stamp, lines))):
            for layout in heads.layouts_of(line):
                if head := layout.head(line):
                    is_own = not (layout.after and heads.is_quoted(head))
                    votes[layout] += is_own
                    with_levels[layout] += bool(layout.after and is_own and heads.has_level(head))
        for layout, count in votes.most_common(_MOST_CANDIDATES):
            if not self.known and with_levels[layout] <= count / 2:
                # With nothing better to go by, `Backup finished at …` is a record.
                yield layout
            elif count:
                yield layout._replace(skips_quoted=bool(layout.after))
        if not self.known:
            yield BY_LEVEL

    def _holds(self, layout: Layout, lines: dict[int, bytes]) -> bool:
        found = {index: head for index, line in lines.items() if (head := layout.head(line))}
        if not found or (layout.stamp == stamps.EPOCH and _are_ids(found.values())):
            return False
        if layout.after and _are_in_messages(found.values(), lines.values()):
            return False
        if not self.known:
            opens_file = layout == USUAL and min(lines) in found
            return opens_file or len(found) >= max(_SHARE * len(lines), min(2, len(lines)))
        is_in_brackets = (layout.stamp, layout.after) == (stamps.DAY_AND_CLOCK, b"[")
        is_common = len(found) >= max(_RUN, len(lines) / 2) and layout.after not in (b"'", b'"')
        runs = groupby(index - count for count, index in enumerate(found))
        return is_in_brackets or is_common or any(len(list(run)) >= _RUN for _, run in runs)


def _sample(items: Collection[_T]) -> Iterator[_T]:
    return islice(items, 0, None, len(items) // _SAMPLE + 1)


def _are_in_messages(found: Collection[Head], lines: Iterable[bytes]) -> bool:
    """Whether these are dates in some messages of a log whose lines open with levels."""
    if not all(
        OPENING_LEVEL.match(head.string) and heads.may_follow_message(head) for head in _sample(found)
    ):
        return False
    return len(found) < _NEARLY_ALL * sum(map(bool, map(OPENING_LEVEL.match, lines)))


def _are_ids(found: Iterable[Head]) -> bool:
    seconds = sorted(map(heads.epoch_of, found))
    outliers = len(seconds) // 10
    return seconds[-1 - outliers] - seconds[outliers] >= _EPOCH_SPREAD
