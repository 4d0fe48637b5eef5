"""A context: clean text of any size, from any number of files, that is never in memory whole."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from rlm_common.masking import SECRET_REACH, slice_outside_secrets
from rlm_core.context import quotes
from rlm_core.context.allowance import Deadline, Room
from rlm_core.context.building import Builder
from rlm_core.context.errors import ContextError
from rlm_core.context.excerpts import Excerpts
from rlm_core.context.layout import FileInfo, Layout
from rlm_core.context.paths import FileIndex, Paths
from rlm_core.context.searching import Search
from rlm_core.context.spans import merged, overlap
from rlm_core.context.storage import lines_of, reuse_block_memory
from rlm_store.sources import Document, Found, ReadOptions, Source, list_sources
from rlm_store.sources.omissions import Unreadable

WHOLE_BYTES = 5 * 1024
"""A context of at most this size is shown to the model whole."""


class Context:
    """Files laid end to end, with an LF after any that lacks one and is not the last.

    Offsets count bytes of the clean text, and lines count from 1. A call raises TimeoutError after `seconds`
    of computing, and TooMuchText rather than build a result of over `max_bytes`. Threads may share a context.
    """

    def __init__(self, layout: Layout, found: Found, tables: Mapping[str, list[dict[str, Any]]]) -> None:
        self.found = found
        """The inputs, with those that were left out or could not be read."""
        self._tables = tables
        self._layout = layout
        self.size = layout.size
        self.files: Sequence[FileInfo] = layout.files
        self.shown_whole = layout.size <= WHOLE_BYTES

    @classmethod
    def from_text(cls, text: str, name: str = "context") -> Self:
        return cls.from_documents([(name, Document(text, name))])

    @classmethod
    def from_documents(cls, documents: Iterable[tuple[str, Document]]) -> Self:
        with Builder() as builder:
            for name, document in documents:
                builder.add_document(name, document)
            return cls(builder.finish(), Found(), builder.tables)

    @classmethod
    def open(
        cls,
        inputs: Sequence[str | Path],
        options: ReadOptions | None = None,
        as_of: Mapping[str, str] | None = None,
        only: Container[str] | None = None,
    ) -> Self:
        """Read files and folders; a str may also be "-" or a URL.

        With `as_of`, the `fingerprints` of an earlier context, each file is cut to its length then,
        so one that has only grown has the same fingerprint again. With `only`, a folder's files
        of other names are passed over, whether or not they can be read.
        """
        reuse_block_memory()
        found = list_sources(inputs, options or ReadOptions())
        if only is not None:
            _narrow(found, only)
        earlier = as_of or {}
        with Builder() as builder:
            found.sift(lambda source: builder.add_source(source, earlier.get(source.name)), reading=True)
            return cls(builder.finish(), found, builder.tables)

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

    def fingerprints(self) -> dict[str, str]:
        """For each file, a value that changes with its content, and not with its dates."""
        return dict(self._fingerprints)

    def file(self, path: str) -> FileInfo:
        return self._index.get(path)

    def has(self, path: str) -> bool:
        return self._index.find(path) is not None

    def select(self, path: Paths) -> Sequence[FileInfo]:
        """The files that a path or a glob stands for. It is an error if there are none."""
        return self.files if path is None else self._index.select(path)

    def search(self, pattern: str, path: Paths = None, *, seconds: float) -> Search:
        return Search(self._layout, pattern, None if path is None else self.select(path), seconds)

    def grep(self, pattern: str, path: Paths = None, *, seconds: float, max_bytes: int) -> str:
        """The matching lines, with `path:line:` in front if the context has several files."""
        return self.search(pattern, path, seconds=seconds).grep(Room(max_bytes))

    def count(self, pattern: str, path: Paths = None, *, seconds: float) -> int:
        return self.search(pattern, path, seconds=seconds).count()

    def locate(
        self,
        quote: str,
        path: Paths = None,
        *,
        seconds: float,
        within: Sequence[range] | None = None,
        limit: int = 1000,
    ) -> list[quotes.Location]:
        """The lines on which `quote` starts, white space aside. `within` holds spans in order and apart."""
        spans = [range(self.size)] if within is None else within
        if path is not None:
            spans = overlap(merged(file.span for file in self.select(path)), spans)
        return quotes.locate(self._layout, quote, spans, limit, Deadline(seconds))

    def excerpts(self) -> Excerpts:
        """An empty set of spans, which narrows itself for `locate`."""
        return Excerpts(self._layout)

    def span(self, path: str, first: int | None = None, last: int | None = None) -> range:
        """The offsets of a file, or of some of its lines."""
        file = self.file(path)
        if first is None and last is None:
            return file.span
        return range(*map(self._layout.offset_of, _line_range(file, first, last)))

    def slice(self, start: int, end: int, *, max_bytes: int) -> str:
        """A range of bytes, clamped, with both ends moved forward to a character boundary."""
        start, end = self._boundary(start), self._boundary(end)
        Room(max_bytes).take(end - start)
        return self._read(start, end)

    def line_batches(self, path: Paths = None) -> Iterator[list[str]]:
        for block in self._layout.blocks if path is None else self._layout.blocks_of(self.select(path)):
            self._layout.bytes_read += block.size
            yield lines_of(block.text())

    def lines(self, path: str, first: int | None, last: int | None, room: Room) -> Iterator[list[str]]:
        """A file's lines `first` to `last` inclusive, as far as they exist, in batches."""
        for batch in self._layout.line_batches(*_line_range(self.file(path), first, last)):
            size = sum(map(len, batch)) + len(batch)
            room.take(size, len(batch))
            self._layout.bytes_read += size
            yield batch

    def read(self, path: str, first: int | None = None, last: int | None = None, *, max_bytes: int) -> str:
        """One file's text, or some of its lines joined by LF."""
        file, room = self.file(path), Room(max_bytes)
        if first is None and last is None:
            room.take(file.bytes)
            return self._read(file.offset, file.offset + file.bytes)
        return "\n".join(chain.from_iterable(self.lines(path, first, last, room)))

    def documents(self) -> Iterator[tuple[str, str]]:
        for file in self.files:
            yield file.path, self._read(file.offset, file.offset + file.bytes)

    def text_blocks(self, path: str) -> Iterator[bytes]:
        """One file's clean text, in blocks of whole lines."""
        return (block.text() for block in self._layout.blocks_of([self.file(path)]))

    def peek(self, path: str, start: int, length: int) -> bytes:
        """Bytes of one file's clean text, which may cut a character in two. They do not count as read."""
        span = self.file(path).span[max(start, 0) : max(start + length, 0)]
        return self._layout.read(span.start, span.stop)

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
                text = text[: text.rfind(b"\n") + 1 or self._length_outside_secrets(start, size)]
            # "ignore" drops only a last character that was cut in two.
            piece = (
                text.decode(errors="ignore") or self._layout.read(start, self._boundary(start + 1)).decode()
            )
            length = len(piece) if piece.isascii() else len(piece.encode())
            start += length
            self._layout.bytes_read += length
            yield piece

    def _length_outside_secrets(self, start: int, size: int) -> int:
        """`size`, or less if it would cut a credential in two, whose halves could not be masked."""
        ahead = self._layout.read(start, start + size + SECRET_REACH).decode("latin-1")
        return len(slice_outside_secrets(ahead, 0, size)) or size

    def _read(self, start: int, end: int) -> str:
        text = self._layout.read(start, end)
        self._layout.bytes_read += len(text)
        return text.decode()

    def _boundary(self, offset: int) -> int:
        offset = min(max(offset, 0), self.size)
        ahead = self._layout.read(offset, offset + 3)
        return offset + next((at for at, byte in enumerate(ahead) if byte & 0xC0 != 0x80), len(ahead))

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return {file.path: file.fingerprint for file in self.files}

    @cached_property
    def _index(self) -> FileIndex:
        return FileIndex(self.files)

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.name: source for source in self.found.sources}


def _narrow(found: Found, names: Container[str]) -> None:
    kept = []
    for source in found.sources:
        if source.named or source.name in names:
            kept.append(source)
            continue
        try:
            source.check()  # A file that is left out for its content must still be counted.
        except Unreadable as error:
            found.fail(source, error)
    # With none left these are other inputs, which the caller can tell by their fingerprints.
    found.sources = kept or found.sources
    found.unread = [entry for entry in found.unread if entry.name in names]


def _line_range(file: FileInfo, first: int | None, last: int | None) -> tuple[int, int]:
    """From lines of a file, inclusive and counted from 1, to a range of the context's, counted from 0."""
    first, last = 1 if first is None else first, file.lines if last is None else last
    if first < 0 or last < 0:
        raise ContextError(f"lines {first} to {last} were asked for, but they run from 1 to {file.lines}")
    return file.first_line + max(first, 1) - 1, file.first_line + min(last, file.lines)
