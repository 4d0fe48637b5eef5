"""Cutting clean text into chunks, a block at a time. Sizes and offsets count bytes."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from rlm_store.errors import StoreError

Strategy: TypeAlias = Literal["paragraph", "fixed", "line"]

DEFAULT_SIZE = 2000  # most paragraphs stay whole, which ranks better than fitting the embedder's window
MIN_SIZE, MAX_SIZE = 8, 1_000_000

_SEPARATORS = {"paragraph": re.compile(rb"\n[ \t]*\n"), "line": re.compile(rb"\n")}
_BLANK_LINES = re.compile(rb"\s*\n")
_SPACE = re.compile(rb"\s")
# Where to cut an oversized paragraph, best first: between lines, sentences, then words.
_BREAKS = ((b"\n",), (b". ", b"? ", b"! ", "。".encode()), (b" ", b"\t"))


class Chunk(NamedTuple):
    start: int
    end: int
    first_line: int
    last_line: int
    text: str


@dataclass(frozen=True)
class Chunker:
    """`size` caps a chunk. `overlap` is how much is repeated after a cut that the size forced."""

    strategy: Strategy = "paragraph"
    size: int = DEFAULT_SIZE
    overlap: int = 0

    @classmethod
    def choose(cls, strategy: Strategy, size: int | None, overlap: int | None) -> "Chunker":
        if strategy not in get_args(Strategy):
            raise StoreError(f"There is no strategy {strategy!r}; use paragraph, fixed or line.")
        size = DEFAULT_SIZE if size is None else size
        if not MIN_SIZE <= size <= MAX_SIZE:
            raise StoreError(f"The chunk size must be from {MIN_SIZE} to {MAX_SIZE:,} bytes, not {size}.")
        if overlap is None:
            # Only fixed windows cut through words, which the overlap makes whole again.
            overlap = size // 10 if strategy == "fixed" else 0
        if not 0 <= overlap <= size * 0.9:
            raise StoreError(
                f"The overlap must be from 0 to nine tenths of the chunk size ({size}), not {overlap}."
            )
        return cls(strategy, size, overlap)

    def split(self, blocks: Iterable[bytes], headings: Container[int] = ()) -> Iterator[tuple[bytes, Chunk]]:
        """Give each chunk, after the white space between it and the one before.

        A last, empty chunk follows the closing white space, so nothing of the text is lost.
        A heading (`headings` has their offsets) stays with the paragraph under it.
        """
        buffer, base = b"", 0
        cursor = covered = counted = 0  # in the buffer: what is cut, given out, and counted in `line`
        line = 1
        remaining = iter(blocks)
        while True:
            block = next(remaining, None)
            buffer += block or b""
            # Stopping well short of the end makes the cuts independent of where blocks end.
            stop = len(buffer) if block is None else len(buffer) - 4 * self.size
            while cursor < stop:
                start, end, cursor = self._cut(buffer, cursor, base, headings)
                data = buffer[start:end]
                if end > covered and data.strip():
                    line += buffer.count(b"\n", counted, start)
                    last_line = line + data.count(b"\n", 0, -1)
                    yield (
                        buffer[covered:start],
                        Chunk(base + start, base + end, line, last_line, data.decode()),
                    )
                    counted, covered = start, end
            if block is None:
                end = base + len(buffer)
                yield buffer[covered:], Chunk(end, end, line, line, "")
                return
            buffer, base = buffer[counted:], base + counted
            cursor, covered, counted = cursor - counted, covered - counted, 0

    def _cut(self, text: bytes, start: int, base: int, headings: Container[int]) -> tuple[int, int, int]:
        """The start and end of the next chunk, and where to look for the one after it."""
        if self.strategy == "fixed":
            end = _character_start(text, start + self.size)
            return start, end, self._resume(text, start, end) if end < len(text) else end
        if blank := _BLANK_LINES.match(text, start, start + self.size):
            start = blank.end()
        horizon = start + 2 * self.size
        separator = _SEPARATORS[self.strategy]
        found = separator.search(text, start, horizon)
        if headings and self.strategy == "paragraph":
            while found and base + max(start, text.rfind(b"\n", start, found.start()) + 1) in headings:
                found = separator.search(text, found.end(), horizon)
        if found:
            end, after = found.span()
        else:
            after = min(horizon, len(text))
            end = start + len(text[start:after].rstrip()) if after < horizon else after
        if end - start <= self.size:
            return start, end, after
        # The last two pieces share what is left, so that neither is a scrap.
        end = _break_before(text, start, start + min(self.size, (end - start + self.overlap) * 2 // 3))
        return start, start + len(text[start:end].rstrip()), self._resume(text, start, end)

    def _resume(self, text: bytes, start: int, end: int) -> int:
        """Where the next chunk starts after a forced cut."""
        resume = _character_start(text, max(start, end - self.overlap))
        if resume <= start:
            return end
        if self.strategy != "fixed" and (space := _SPACE.search(text, resume - 1, end)):
            return space.end()
        return resume


@dataclass(frozen=True)
class ChunkOptions:
    """What the user said about chunks. A document keeps its cut unless they said something else."""

    strategy: Strategy | None = None
    size: int | None = None
    overlap: int | None = None

    def chunker(self, before: Chunker | None = None) -> Chunker:
        if (
            before
            and self.strategy in (None, before.strategy)
            and self.size in (None, before.size)
            and self.overlap in (None, before.overlap)
        ):
            return before
        before = before or Chunker()
        size = before.size if self.size is None else self.size
        return Chunker.choose(self.strategy or before.strategy, size, self.overlap)


def _character_start(text: bytes, offset: int) -> int:
    while offset < len(text) and text[offset] & 0xC0 == 0x80:
        offset -= 1
    return min(offset, len(text))


def _break_before(text: bytes, start: int, limit: int) -> int:
    for marks in _BREAKS:
        ends = [
            at + len(mark) for mark in marks if (at := text.rfind(mark, (start + limit) // 2, limit)) >= 0
        ]
        if ends:
            return max(ends)
    return _character_start(text, limit)
