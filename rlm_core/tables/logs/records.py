"""Cuts a file into records: a line that begins one, and the lines that continue it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rlm_core.tables.logs import json_lines
from rlm_core.tables.logs.layouts import Head, Layouts, without_markup

# A longer record is cut in two, so that one stamp above a huge dump does not hold it all in memory.
_LONGEST_RECORD = 1 << 20
_TRACE = re.compile(
    rb"\s+(?:at |File \"|\.\.\. \d+ )|Traceback \(|Caused by: |[\w.$]+(?:Error|Exception)(?::|$)|    \S|\t"
)
_STARTS_TRACE = re.compile(rb"\s+(?:at |File \")|Traceback \(")


class Records(NamedTuple):
    lines: list[int]
    heads: list[Head]
    texts: list[bytes]


class RecordReader:
    """Reads one file."""

    def __init__(self) -> None:
        self.layouts = Layouts()
        self._is_json: bool | None = None
        self._in_record = self._in_trace = False

    def read(self, blocks: Iterable[bytes]) -> Iterator[Records]:
        """`blocks` hold whole lines. The last record of each waits for the next, which may continue it."""
        first_line = 1
        waiting = Records([], [], [])
        for block in blocks:
            lines = block.removesuffix(b"\n").split(b"\n")
            if waiting.texts and len(waiting.texts[0]) > _LONGEST_RECORD:
                yield _trimmed(waiting)
                waiting = Records([], [], [])
            heads = self._heads(block, lines)
            if None in heads:
                records = _joined(waiting, lines, heads, first_line)
            else:
                numbers = range(first_line, first_line + len(lines))
                records = Records([*waiting.lines, *numbers], waiting.heads + heads, waiting.texts + lines)  # type: ignore[operator]
            first_line += len(lines)
            if records.lines:
                waiting = Records([records.lines.pop()], [records.heads.pop()], [records.texts.pop()])
            if records.lines:
                records.texts[0] = records.texts[0].rstrip(b"\n")
                yield records
        if waiting.lines:
            yield _trimmed(waiting)

    def _heads(self, block: bytes, lines: list[bytes]) -> list[Head | None]:
        if self._is_json is None:
            self._is_json = json_lines.is_json_log(block)
        plain = without_markup(json_lines.respelled(lines) if self._is_json else block)
        shown = lines if plain is block else plain.split(b"\n")[: len(lines)]
        heads = self.layouts.heads(shown)
        if self._in_record and not self._is_json:
            return heads
        # Until the first stamp, and where there is none, each line is a record, but for those of a stack trace.
        for index, line in enumerate(lines):
            if heads[index]:
                self._in_record = True
                if not self._is_json:
                    break
            elif line.strip():
                self._in_trace = bool(_STARTS_TRACE.match(line) or (self._in_trace and _TRACE.match(line)))
                if not self._in_trace:
                    heads[index] = _unstamped(shown[index])
        return heads


def _unstamped(line: bytes) -> Head:
    return b"", b"", b"", b"", b"", line


def _trimmed(record: Records) -> Records:
    return record._replace(texts=[record.texts[0].rstrip(b"\n")])


def _joined(waiting: Records, lines: list[bytes], heads: list[Head | None], first_line: int) -> Records:
    if not waiting.lines:
        # With nothing above it to continue, the first line that is not blank begins a record.
        first = next((index for index, line in enumerate(lines) if line.strip()), None)
        if first is None:
            return waiting
        heads[first] = heads[first] or _unstamped(lines[first])
    starts = [index for index, head in enumerate(heads) if head]
    ends = [*starts, len(lines)]
    texts = [b"\n".join([text, *lines[: ends[0]]]) for text in waiting.texts]
    texts += [
        lines[start] if end - start == 1 else b"\n".join(lines[start:end]).rstrip(b"\n" * (end < len(lines)))
        for start, end in pairwise(ends)
    ]
    numbers = [first_line + start for start in starts]
    return Records(waiting.lines + numbers, [*waiting.heads, *filter(None, heads)], texts)
