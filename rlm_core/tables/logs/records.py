"""Cuts files into records, each a line that begins one and the lines that continue it."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, pairwise
from typing import TYPE_CHECKING, NamedTuple

from rlm_core.tables.logs.blocks import Block, Lines, lines_of, prepared
from rlm_core.tables.logs.days import FileDays
from rlm_core.tables.logs.heads import BY_LEVEL, INDENTS, Head, Layout
from rlm_core.tables.logs.kinds import NO_KIND, Kinds
from rlm_core.tables.logs.layouts import Layouts
from rlm_core.tables.logs.shapes import shape_of
from rlm_core.tables.logs.stamps import CLOCK_ALONE, NO_DAY, clock_of, day_of
from rlm_core.tables.logs.strays import Strays
from rlm_store.sources.formats import suffix_of

if TYPE_CHECKING:
    from rlm_core.tables.logs.bulk import Bulk

# A longer record is cut in two, so that one stamp above a huge dump does not hold it all in memory.
_LONGEST_RECORD = 1 << 20
OPENING_LINES = 100
_STARTS_TRACE = re.compile(rb"\s+(?:at |File \")|Traceback \(")
_IN_TRACE = re.compile(rb"\s|Caused by: |[\w.$]+(?:Error|Exception)(?::|$)")
_NAMED_AS_LOG = re.compile(r"\.(?:\w*log|(?:std)?(?:out|err)|output|trace)(?![a-z])", re.IGNORECASE)


class Records(NamedTuple):
    """Those that begin in one block, by column. Days and kinds are ids, and a clock is in microseconds."""

    lines: Sequence[int]
    days: Sequence[int]
    clocks: Sequence[int]
    kinds: Sequence[int]


class RecordReader:
    """Reads the files of a context, and collects their days and kinds."""

    def __init__(self) -> None:
        self.files: list[FileDays] = []
        self.kinds = Kinds()
        self.bulk: Bulk | None = None
        self._day_ids = count(1)

    def read(self, path: str, blocks: Iterable[bytes]) -> Iterator[Records]:
        """`blocks` hold whole lines."""
        return map(self._open(path).read, prepared(blocks, in_bulk=bool(self.bulk)))

    def read_with_texts(self, path: str, blocks: Iterable[bytes]) -> Iterator[tuple[Records, list[bytes]]]:
        """The records of a block wait for the next that has any, as the last may go on until then."""
        file, waiting, texts = self._open(path), Records((), (), (), ()), [b""]
        for block in prepared(blocks, in_bulk=bool(self.bulk)):
            first_line, records, lines = file.next_line, file.read(block), lines_of(block.text)
            if len(records.lines) < len(lines):
                starts = [number - first_line for number in records.lines]
                texts[-1] = b"\n".join([texts[-1], *lines[: starts[0] if starts else None]])
                lines = _joined(lines, starts)
            if lines:
                yield _ended(waiting, texts)
                waiting, texts = records, lines
        yield _ended(waiting, texts)

    def _open(self, path: str) -> "_File":
        self.files.append(FileDays(path, self._day_ids))
        return _File(self.files[-1], self.kinds, self.bulk)


def _joined(lines: list[bytes], starts: list[int]) -> list[bytes]:
    """Each record's text. The last keeps its blank lines."""
    texts = [
        lines[start] if end - start == 1 else b"\n".join(lines[start:end]).rstrip(b"\n")
        for start, end in pairwise(starts)
    ]
    return [*texts, b"\n".join(lines[starts[-1] :])] if starts else []


def _ended(records: Records, texts: list[bytes]) -> tuple[Records, list[bytes]]:
    return records, [*texts[:-1], texts[-1].rstrip(b"\n")] if records.lines else []


class _File:
    def __init__(self, days: FileDays, kinds: Kinds, bulk: "Bulk | None") -> None:
        self._days, self._kinds, self._bulk = days, kinds, bulk
        self._layouts, self._strays = Layouts(), Strays()
        self.next_line = 1
        self._is_json = self._is_prose = self._has_stamps = self._in_trace = False
        self._room = 0
        """How many more bytes the last record may take."""

    def read(self, block: Block) -> Records:
        if self.next_line == 1:
            self._is_json = block.is_json
            self._is_prose = not block.is_json and _is_prose(self._days.path, block.text)
        (kinds, days, clocks, left), lines = self._stamped(block)
        numbers: Sequence[int] = range(self.next_line, self.next_line + len(kinds))
        self.next_line += len(kinds)
        has_stamps = len(left) < len(kinds)
        if left:
            is_prose = self._is_prose and not self._layouts.known
            self._days.is_prose |= is_prose
            for index in self._unstamped(lines, kinds):
                kinds[index], days[index] = NO_KIND if is_prose else self._kinds.of_text(lines[index]), NO_DAY
            last = max(compress(count(), kinds), default=0)
            self._room = (_LONGEST_RECORD if kinds[last] else self._room) - sum(map(len, lines[last:]))
            days = list(compress(days, kinds))
            numbers, clocks, kinds = (array("q", compress(each, kinds)) for each in (numbers, clocks, kinds))
        else:
            self._room = _LONGEST_RECORD
        self._has_stamps |= has_stamps
        records = Records(numbers, self._days.identify(days), clocks, kinds)
        self._days.look_for_year(block.plain, self._layouts)
        self._note_doubts(block)
        return records

    def _note_doubts(self, block: Block) -> None:
        self._days.has_clock_alone = Layout(CLOCK_ALONE) in (*self._layouts.known, *self._strays.layouts)
        self._days.has_unclear_levels |= block.has_unclear_levels
        if not self._is_json and BY_LEVEL not in self._layouts.known:
            self._days.unstamped, self._days.passed_over = self._strays.unstamped, self._strays.passed_over

    def _stamped(self, block: Block) -> tuple[Lines, list[bytes]]:
        """What the stamps show, and the block's lines unless bulk reading left none."""
        if not self._layouts.known:
            opening = block.plain.split(b"\n", OPENING_LINES)[:OPENING_LINES]
            self._layouts.learn(opening, range(len(opening)))
        if self._bulk and self._layouts.known and block.scan:
            kinds, days, clocks, left = self._bulk.read(block.plain, block.scan(), self._layouts)
            lines = lines_of(block.plain) if left else []
        else:
            lines = lines_of(block.plain)
            kinds, clocks = array("q", [0]) * len(lines), array("q", [0]) * len(lines)
            days, left = [NO_DAY] * len(lines), list(range(len(lines)))

        def begin(index: int, head: Head) -> None:
            kinds[index], days[index] = self._kinds.of_head(head), day_of(head)
            clocks[index] = clock_of(head["clock"], head["fraction"])

        def still_unread(unread: list[int]) -> list[int]:
            for index in unread if self._layouts.known else ():
                if head := self._layouts.head(lines[index]):
                    begin(index, head)
            return [index for index in unread if not kinds[index]]

        unread = [index for index in left if not lines[index].startswith(INDENTS)]
        while (unread := still_unread(unread)) and self._layouts.learn(lines, unread):
            pass
        if self._layouts.known:
            for index, head in self._strays.find(block.plain, lines, kinds, unread):
                begin(index, head)
        return Lines(kinds, days, clocks, [index for index in left if not kinds[index]]), lines

    def _unstamped(self, lines: list[bytes], kinds: Sequence[int]) -> Iterator[int]:
        """The lines that begin a record though they have no stamp.

        Below a stamp, none does. Above the first, and in JSON, all do but those of a stack trace.
        """
        is_below_stamp, may_continue = self._has_stamps, self._room > 0
        for index, line in enumerate(lines):
            if kinds[index]:
                is_below_stamp = may_continue = True
            if is_below_stamp and may_continue and not self._is_json:
                return
            if line.strip():
                self._in_trace = bool(_STARTS_TRACE.match(line) or (self._in_trace and _IN_TRACE.match(line)))
                if not (kinds[index] or (self._in_trace and may_continue)):
                    yield index
                may_continue = True


def _is_prose(path: str, block: bytes) -> bool:
    """Whether text with no stamps is prose or code, and so has no kinds of message.

    If its name does not say, its lines do: those of a program's output open with few different words.
    """
    name = path.rpartition("/")[2]
    if _NAMED_AS_LOG.search(name):
        return False
    if suffix_of(name) != "txt" and suffix_of(name)[:1].isalpha():
        return True
    lines = filter(bytes.strip, block.split(b"\n", 2 * OPENING_LINES)[:-1])
    openers = shape_of(b" ".join(line.split(None, 1)[0][:40] for line in lines)).split()
    return len(set(openers)) > max(10, len(openers) / 4)
