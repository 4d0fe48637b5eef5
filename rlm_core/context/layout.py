"""Files laid end to end in blocks, and the way from an offset or a line to its block and its file."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import NamedTuple

from stringzilla import count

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
    pages: Pages = ()
    """The offset in the file where each page starts, and its number."""
    stored_bytes: int = 0
    """Set for a large file that was measured with its CRs or BOM in it. `crc` is then of those bytes."""

    @property
    def fingerprint(self) -> str:
        return f"{self.bytes}:{self.crc:08x}" + (f":{self.stored_bytes}" if self.stored_bytes else "")

    @property
    def span(self) -> range:
        return range(self.offset, self.offset + self.bytes)

    def page_at(self, offset: int) -> int | None:
        """The page at an offset in the context, if the file has pages."""
        after = bisect_right(self.pages, offset - self.offset, key=itemgetter(0))
        return self.pages[after - 1][1] if after else None


class Layout:
    """Safe to read from any number of threads."""

    def __init__(self, files: list[FileInfo], blocks: list[Block], close: Callable[[], None]) -> None:
        self.files, self.blocks, self.close = files, blocks, close
        self.size = sum(block.size for block in blocks)
        self.lines = sum(block.lines for block in blocks)
        self.bytes_read = 0
        self._last_text: tuple[Block | None, bytes] = (None, b"")
        self._last_lines: tuple[Block | None, list[str]] = (None, [])
        self._last_lengths: tuple[Block | None, list[int]] = (None, [])

    def file_at(self, offset: int) -> FileInfo:
        return self.files[bisect_right(self.files, offset, key=_OFFSET) - 1]

    def file_with_line(self, line: int) -> FileInfo:
        return self.files[bisect_right(self.files, line, key=_FIRST_LINE) - 1]

    def block_at(self, offset: int) -> Block:
        return self.blocks[bisect_right(self.blocks, offset, key=_OFFSET) - 1]

    def line_at(self, offset: int) -> int:
        block = self.block_at(offset)
        return block.first_line + int(count(self._text(block), b"\n", 0, offset - block.offset))

    def offset_of(self, line: int) -> int:
        """Where a line starts, counting both from 0."""
        if line >= self.lines:
            return self.size
        block = self.blocks[bisect_right(self.blocks, line, key=_FIRST_LINE) - 1]
        cached, lengths = self._last_lengths
        if cached is not block:
            lengths = list(accumulate(map(len, self._text(block).split(b"\n")), initial=0))
            self._last_lengths = block, lengths
        line_ends = line - block.first_line
        return block.offset + lengths[line_ends] + line_ends

    def read(self, start: int, end: int) -> bytes:
        parts = []
        while start < min(end, self.size):
            block = self.block_at(start)
            parts.append(self._text(block)[start - block.offset : end - block.offset])
            start = block.offset + block.size
        return b"".join(parts)

    def blocks_of(self, files: Iterable[FileInfo]) -> Iterator[Block]:
        """Blocks that hold just these files. One that is shared with other files is cut down."""
        for first, last in _adjacent(file for file in files if file.bytes):
            start, line = first.offset, first.first_line
            while start < last.span.stop:
                block = self.block_at(start)
                end = min(block.offset + block.size, last.span.stop)
                lines = min(block.first_line + block.lines, last.first_line + last.lines) - line
                if end - start < block.size:
                    block = Block(
                        partial(self.read, start, end), start, end - start, line, lines, block.content
                    )
                yield block
                start, line = end, line + lines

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


def _adjacent(files: Iterable[FileInfo]) -> list[tuple[FileInfo, FileInfo]]:
    """The first and the last of each series of files that lie side by side."""
    series: list[tuple[FileInfo, FileInfo]] = []
    for file in files:
        follows = series and series[-1][1].first_line + series[-1][1].lines == file.first_line
        series.append((series.pop()[0] if follows else file, file))
    return series
