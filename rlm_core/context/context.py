"""A context: clean text of any size, from any number of files, that is never in memory whole."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rlm_core.context import manifest, quotes
from rlm_core.context.allowance import Deadline, Room
from rlm_core.context.building import BLOCK_BYTES, Builder
from rlm_core.context.errors import ContextError
from rlm_core.context.layout import FileInfo, Layout
from rlm_core.context.searching import LineMatch, Search
from rlm_core.context.storage import lines_of, reuse_block_memory
from rlm_store.sources import Document, Found, ReadOptions, Source, clean_bytes, list_sources


class Context:
    """Files laid end to end, with an LF after any that lacks one and is not the last.

    Offsets count bytes of the clean text, and lines count from 1. A call raises TimeoutError after `seconds`
    of computing, and TooMuchText rather than build a result of over `max_bytes`. Threads may share a context.
    """

    def __init__(
        self, layout: Layout, found: Found | None = None, tables: Mapping[str, list[Any]] = {}
    ) -> None:
        self._sources = {source.name: source for source in found.sources} if found else {}
        self._tables = tables
        self._layout = layout
        self.size = layout.size
        self.files: Sequence[FileInfo] = layout.files
        self.shown_whole = layout.size <= manifest.WHOLE_BYTES
        self._left_out = Found([], found.skipped if found else [])
        self.skipped = self._left_out.skipped

    @classmethod
    def from_text(cls, text: str, name: str = "context") -> Self:
        return cls.from_documents([(name, Document(text, name))])

    @classmethod
    def from_documents(cls, documents: Iterable[tuple[str, Document]]) -> Self:
        tables = {}
        with Builder() as builder:
            for name, document in documents:
                if document.structure:
                    tables[name] = document.structure["tables"]
                builder.add_text(name, clean_bytes(document.text), document.pages)
            return cls(builder.finish(), tables=tables)

    @classmethod
    def open(cls, inputs: Sequence[str | Path], options: ReadOptions | None = None) -> Self:
        """Read files and folders; a str may also be "-" or a URL."""
        reuse_block_memory()
        found = list_sources(inputs, options or ReadOptions())
        with Builder() as builder:
            found.sift(builder.add_source)
            return cls(builder.finish(), found)

    def close(self) -> None:
        self._layout.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def bytes_read(self) -> int:
        """How much text has been returned or searched."""
        return self._layout.bytes_read

    def summary(self) -> str:
        """One line that counts what was left out of folders, or ""."""
        return self._left_out.summary()

    def manifest(self) -> str:
        """The files, their sizes and a short preview, or the whole text if `shown_whole`."""
        return manifest.describe(self._layout)

    def fingerprints(self) -> dict[str, str]:
        """For each file, a value that changes with its text and with nothing else."""
        return {file.path: f"{file.bytes}:{file.crc:08x}" for file in self.files}

    def grep(self, pattern: str, *, seconds: float, max_bytes: int) -> str:
        """The matching lines, with `path:line:` in front if there are several files."""
        return Search(self._layout, pattern, seconds).grep(Room(max_bytes))

    def count(self, pattern: str, *, seconds: float) -> int:
        return Search(self._layout, pattern, seconds).count()

    def extract(self, pattern: str, *, seconds: float, max_bytes: int) -> list[Any]:
        """For every match: itself, its one group, or a list of its groups. An unused group gives ""."""
        return Search(self._layout, pattern, seconds).extract(Room(max_bytes))

    def find(self, pattern: str, limit: int, *, seconds: float, max_bytes: int) -> list[LineMatch]:
        if limit < 0:
            raise ContextError(f"the limit is {limit}, but cannot be negative")
        return Search(self._layout, pattern, seconds).find(limit, Room(max_bytes))

    def locate(self, quote: str, *, seconds: float) -> quotes.Location | None:
        """Where `quote` stands, white space aside."""
        return quotes.locate(self._layout, quote, Deadline(seconds))

    def slice(self, start: int, end: int, *, max_bytes: int) -> str:
        """A range of bytes, clamped, with both ends moved forward to a character boundary."""
        start, end = self._boundary(start), self._boundary(end)
        Room(max_bytes).take(end - start)
        return self._read(start, end)

    def line_batches(self) -> Iterator[list[str]]:
        for block in self._layout.blocks:
            self._layout.bytes_read += block.size
            yield lines_of(block.text())

    def lines(self, first: int, last: int, *, max_bytes: int) -> list[str]:
        """Lines `first` to `last` inclusive, as far as they exist."""
        return self._lines(0, self._layout.lines, first, last, Room(max_bytes))

    def read(self, path: str, first: int | None = None, last: int | None = None, *, max_bytes: int) -> str:
        """One file's text, or some of its lines joined by LF."""
        file, room = self._file(path), Room(max_bytes)
        if first is None and last is None:
            room.take(file.bytes)
            return self._read(file.offset, file.offset + file.bytes)
        first, last = 1 if first is None else first, file.lines if last is None else last
        return "\n".join(self._lines(file.first_line, file.lines, first, last, room))

    def documents(self) -> Iterator[tuple[str, str]]:
        for file in self.files:
            yield file.path, self._read(file.offset, file.offset + file.bytes)

    def text_blocks(self, path: str) -> Iterator[bytes]:
        """One file's clean text, in blocks of whole lines."""
        file = self._file(path)
        start, end, rest = file.offset, file.offset + file.bytes, b""
        while start < end:
            text = rest + self._layout.read(start, min(end, start + BLOCK_BYTES))
            start += BLOCK_BYTES
            whole = text.rfind(b"\n") + 1 if start < end else len(text)
            rest = text[whole:]
            if whole:
                yield text[:whole]

    def source(self, path: str) -> Source | None:
        """Where a file's bytes are, or None for text that came from a program or a store."""
        return self._sources.get(path)

    def document_tables(self, path: str) -> list[dict[str, Any]]:
        """The tables of a converted document, each with its `caption`, `page` and `rows`."""
        return self._tables.get(path, [])

    def split(self, size: int) -> Iterator[str]:
        """Pieces of at most `size` bytes, and at least a character, that end at line ends where they can."""
        if size < 1:
            raise ContextError(f"the size of a piece is {size}, but must be at least 1 byte")
        return self._pieces(size)

    def _pieces(self, size: int) -> Iterator[str]:
        start = 0
        while start < self.size:
            text = self._layout.read(start, start + size)
            if start + size < self.size:
                text = text[: text.rfind(b"\n") + 1 or None]
            # "ignore" drops only a last character that was cut in two.
            piece = (
                text.decode(errors="ignore") or self._layout.read(start, self._boundary(start + 1)).decode()
            )
            length = len(piece) if piece.isascii() else len(piece.encode())
            start += length
            self._layout.bytes_read += length
            yield piece

    def _read(self, start: int, end: int) -> str:
        text = self._layout.read(start, end)
        self._layout.bytes_read += len(text)
        return text.decode()

    def _boundary(self, offset: int) -> int:
        offset = min(max(offset, 0), self.size)
        ahead = self._layout.read(offset, offset + 3)
        return offset + next((at for at, byte in enumerate(ahead) if byte & 0xC0 != 0x80), len(ahead))

    def _lines(self, base: int, count: int, first: int, last: int, room: Room) -> list[str]:
        if first < 0 or last < 0:
            raise ContextError(f"lines {first} to {last} were asked for, but they run from 1 to {count}")
        lines = []
        for batch in self._layout.line_batches(base + max(first, 1) - 1, base + min(last, count)):
            size = sum(map(len, batch)) + len(batch)
            room.take(size, len(batch))
            self._layout.bytes_read += size
            lines += batch
        return lines

    @cached_property
    def _by_path(self) -> dict[str, FileInfo]:
        return {file.path: file for file in self.files}

    def _file(self, path: str) -> FileInfo:
        if file := self._by_path.get(path) or self._by_path.get(path.removeprefix("./")):
            return file
        nearest = _nearest(path[:200], list(self._by_path))
        hint = f"did you mean `{nearest}`?" if nearest else "ctx_files() lists them"
        raise ContextError(f"the context has no file `{path[:200]}`; {hint}")


def _nearest(path: str, paths: list[str]) -> str | None:
    from difflib import get_close_matches

    # Comparing with each of 50,000 paths is slow, so try those that start or end alike.
    name = "/" + path.rpartition("/")[2].lower()
    if namesakes := [other for other in paths if f"/{other.lower()}".endswith(name)]:
        return get_close_matches(path, namesakes[:1000], 1, cutoff=0)[0]
    paths.sort()
    place = bisect(paths, path)
    return next(iter(get_close_matches(path, paths[max(0, place - 500) : place + 500], 1)), None)
