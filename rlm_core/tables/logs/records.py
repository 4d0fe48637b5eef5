"""Cuts files into records, each a line that begins one and the lines that continue it."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, count, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from rlm_core.tables.logs import json_lines
from rlm_core.tables.logs.days import FileDays
from rlm_core.tables.logs.kinds import Kinds
from rlm_core.tables.logs.layouts import INDENTS, Layouts, Lines, without_markup
from rlm_core.tables.logs.stamps import NO_DAY, clock_of, day_of

if TYPE_CHECKING:
    from rlm_core.tables.logs.bulk import Bulk

# A longer record is cut in two, so that one stamp above a huge dump does not hold it all in memory.
_LONGEST_RECORD = 1 << 20
_OPENING_LINES = 100
_STARTS_TRACE = re.compile(rb"\s+(?:at |File \")|Traceback \(")
_IN_TRACE = re.compile(rb"\s|Caused by: |[\w.$]+(?:Error|Exception)(?::|$)")


class Records(NamedTuple):
    """Some records of one file, by column. Days and kinds are ids, and a clock is in microseconds."""

    lines: list[int]
    days: list[int]
    clocks: list[int]
    kinds: list[int]
    texts: list[bytes]

    @property
    def columns(self) -> list[list[Any]]:
        return [self.lines, self.days, self.clocks, self.kinds, self.texts]


class RecordReader:
    """Reads the files of a context, and collects their days and kinds."""

    def __init__(self) -> None:
        self.files: list[FileDays] = []
        self.kinds = Kinds()
        self.bulk: Bulk | None = None
        self._day_ids = count(1)

    def read(self, path: str, blocks: Iterable[bytes]) -> Iterator[Records]:
        """`blocks` hold whole lines. The last record of each waits for the next, which may continue it."""
        self.files.append(FileDays(path, self._day_ids))
        file = _File(self.files[-1], self.kinds, self.bulk)
        waiting = Records([], [], [], [], [])
        for block in blocks:
            may_continue = bool(waiting.texts) and len(waiting.texts[0]) < _LONGEST_RECORD
            continuation, records = file.read(block, may_continue)
            if may_continue:
                waiting.texts[0] = b"\n".join([waiting.texts[0], *continuation])
            if records.lines:
                pairs = zip(_trimmed(waiting).columns, records.columns, strict=True)
                yield Records(*(old + new[:-1] for old, new in pairs))
                waiting = Records(*(column[-1:] for column in records.columns))
        yield _trimmed(waiting)


def _trimmed(records: Records) -> Records:
    return records._replace(texts=[text.rstrip(b"\n") for text in records.texts])


class _File:
    def __init__(self, days: FileDays, kinds: Kinds, bulk: "Bulk | None") -> None:
        self._days, self._kinds, self._bulk = days, kinds, bulk
        self._layouts = Layouts()
        self._next_line = 1
        self._is_json = self._has_stamps = self._in_trace = False

    def read(self, block: bytes, may_continue: bool) -> tuple[list[bytes], Records]:
        """The lines that continue the block before, and the records that begin in this one."""
        lines = block.removesuffix(b"\n").split(b"\n")
        numbers = list(range(self._next_line, self._next_line + len(lines)))
        self._next_line += len(lines)
        if numbers[0] == 1:
            self._is_json = json_lines.is_json_log(block)
        plain = without_markup(json_lines.respelled(lines) if self._is_json else block)
        shown = lines if plain is block else plain.split(b"\n")[: len(lines)]
        kinds, days, clocks, left = self._stamped(plain, shown)
        continuation: list[bytes] = []
        has_stamps = len(left) < len(lines)
        if left:
            for index in self._unstamped(lines, kinds, may_continue):
                kinds[index], days[index] = self._kinds.of_text(shown[index]), NO_DAY
            continuation, lines = _joined(lines, list(compress(count(), kinds)))
            numbers, clocks = list(compress(numbers, kinds)), list(compress(clocks, kinds))
            days, kinds = list(compress(days, kinds)), list(filter(None, kinds))
        self._has_stamps |= has_stamps
        records = Records(numbers, self._days.identify(days), clocks, kinds, lines)
        self._days.look_for_year(plain, self._layouts)
        self._days.has_clock_alone = self._layouts.have_clock_alone
        return continuation, records

    def _stamped(self, block: bytes, lines: list[bytes]) -> Lines:
        if not self._layouts.known:
            self._layouts.learn(lines, range(min(len(lines), _OPENING_LINES)))
        if self._bulk and self._layouts.known and len(lines) > _OPENING_LINES:
            kinds, days, clocks, left = self._bulk.read(block, lines, self._layouts)
        else:
            kinds, days, clocks = [0] * len(lines), [NO_DAY] * len(lines), [0] * len(lines)
            left = list(range(len(lines)))
        unread = [index for index in left if not lines[index].startswith(INDENTS)]
        while True:
            for index in unread if self._layouts.known else ():
                if head := self._layouts.head(lines[index]):
                    kinds[index], days[index] = self._kinds.of_head(head), day_of(head)
                    clocks[index] = clock_of(head["clock"], head["fraction"])
            unread = [index for index in unread if not kinds[index]]
            if not (unread and self._layouts.learn(lines, unread)):
                return Lines(kinds, days, clocks, [index for index in left if not kinds[index]])

    def _unstamped(self, lines: list[bytes], kinds: list[int], may_continue: bool) -> Iterator[int]:
        """The lines that begin a record though they have no stamp.

        Below a stamp, none does. Above the first, and in JSON, all do but those of a stack trace.
        """
        is_below_stamp = self._has_stamps
        for index, line in enumerate(lines):
            is_below_stamp |= bool(kinds[index])
            may_continue |= bool(kinds[index])
            if is_below_stamp and may_continue and not self._is_json:
                return
            if line.strip():
                self._in_trace = bool(_STARTS_TRACE.match(line) or (self._in_trace and _IN_TRACE.match(line)))
                if not (kinds[index] or (self._in_trace and may_continue)):
                    yield index
                may_continue = True


def _joined(lines: list[bytes], starts: list[int]) -> tuple[list[bytes], list[bytes]]:
    """The lines above the first record, and each record's text. The last keeps its blank lines."""
    texts = [
        lines[start] if end - start == 1 else b"\n".join(lines[start:end]).rstrip(b"\n")
        for start, end in pairwise(starts)
    ]
    if not starts:
        return lines, []
    return lines[: starts[0]], [*texts, b"\n".join(lines[starts[-1] :])]
