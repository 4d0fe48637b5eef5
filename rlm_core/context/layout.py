"""Files laid end to end in blocks, and the way from an offset or a line to its block and its file."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from rlm_core.context.storage import Block, lines_of

Pages = tuple[tuple[int, int], ...]

_OFFSET, _FIRST_LINE = attrgetter("offset"), attrgetter("first_line")


class FileInfo(NamedTuple):
    """One file of a context. `offset` and `first_line` say where it starts, counting from 0."""

    path: str
    bytes: int
    lines: int
    offset: int
    first_line: int
    crc: int
    pages: Pages


class Layout:
    """Safe to read from any number of threads."""

    def __init__(self, files: list[FileInfo], blocks: list[Block], close: Callable[[], None]) -> None:
        self.files, self.blocks, self.close = files, blocks, close
        self.size = sum(block.size for block in blocks)
        self.lines = sum(block.lines for block in blocks)
        self.bytes_read = 0
        self._last_text: tuple[Block | None, bytes] = (None, b"")
        self._last_lines: tuple[Block | None, list[str]] = (None, [])

    def file_at(self, offset: int) -> FileInfo:
        return self.files[bisect_right(self.files, offset, key=_OFFSET) - 1]

    def file_with_line(self, line: int) -> FileInfo:
        return self.files[bisect_right(self.files, line, key=_FIRST_LINE) - 1]

    def line_at(self, offset: int) -> int:
        block = self.blocks[bisect_right(self.blocks, offset, key=_OFFSET) - 1]
        return block.first_line + self._text(block).count(b"\n", 0, offset - block.offset)

    def read(self, start: int, end: int) -> bytes:
        parts = []
        while start < min(end, self.size):
            block = self.blocks[bisect_right(self.blocks, start, key=_OFFSET) - 1]
            parts.append(self._text(block)[start - block.offset : end - block.offset])
            start = block.offset + block.size
        return b"".join(parts)

    def line_batches(self, start: int, end: int) -> Iterator[list[str]]:
        """The lines from `start` up to `end`, counting from 0, a block at a time."""
        while start < min(end, self.lines):
            block = self.blocks[bisect_right(self.blocks, start, key=_FIRST_LINE) - 1]
            cached, lines = self._last_lines
            if cached is not block:
                lines = lines_of(block.text())
                self._last_lines = block, lines
            yield lines[start - block.first_line : end - block.first_line]
            start = block.first_line + block.lines

    def _text(self, block: Block) -> bytes:
        cached, text = self._last_text
        if cached is not block:
            text = block.text()
            self._last_text = block, text
        return text
