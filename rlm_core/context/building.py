"""The one pass that opens a context: it measures each file and gives its text a place in a block."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, Self

from zlib_ng.zlib_ng import crc32

from rlm_core.context.layout import FileInfo, Layout, Pages
from rlm_core.context.measuring import measure
from rlm_core.context.storage import Block, Content, Load, Spool, UserFile, content_of, cut_at_lines
from rlm_store.sources import Document, Piece, Source, clean_bytes, count_newlines

BLOCK_BYTES = 1 << 20
MAX_OPEN_FILES = 100
LARGE_BYTES = 4 << 20


class _Stored(NamedTuple):
    load: Load
    size: int
    lines: int
    content: Content
    crlf: bool = False


class Builder:
    def __init__(self) -> None:
        self.tables: dict[str, list[dict[str, Any]]] = {}
        self._files: list[FileInfo] = []
        self._blocks: list[Block] = []
        self._spool = Spool()
        self._open_files: list[UserFile] = []
        self._size = self._lines = 0
        self._mid_line = False
        # Small pieces wait here to share a block, so that 20,000 files scan as fast as one.
        self._waiting: list[bytes] = []
        self._placed_size = self._placed_lines = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.close()

    def add_source(self, source: Source, as_of: str | None = None) -> None:
        """Add all of a file or, if reading it fails, none. With a fingerprint, add only what it covered."""
        clean_size, stored_size = _sizes(as_of) if as_of else (None, None)
        if (text := source.plain_text()) is not None:
            self._add_small(source.name, text[:clean_size])
        elif source.converts:
            self.add_document(source.name, source.read())
        else:
            descriptor = source.open()
            try:
                hold = cache(partial(self._hold, descriptor, source.name))
                size = stored_size or (0 if as_of else os.fstat(descriptor).st_size)
                file = hold() if size >= LARGE_BYTES and source.is_plain(descriptor) else None
                if not (file and self._add_in_place(source.name, file, descriptor, size)):
                    self._add_pieces(source, _first_bytes(source.pieces(descriptor), clean_size), hold)
            finally:
                os.close(descriptor)

    def add_document(self, name: str, document: Document) -> None:
        if document.structure:
            self.tables[name] = document.structure["tables"]
        text = clean_bytes(document.text)
        self._add(name, self._spooled(text), crc32(text), document.pages)

    def finish(self) -> Layout:
        self._place_waiting()
        return Layout(self._files, self._blocks, self.close)

    def close(self) -> None:
        self._spool.close()
        for file in self._open_files:
            file.close()

    def _add_in_place(self, name: str, file: UserFile, descriptor: int, size: int) -> bool:
        """The quick way with a large file. False if its text has to be cleaned first."""
        if not (measured := measure(descriptor, size, BLOCK_BYTES)):
            return False
        parts = [
            _Stored(file.refer_to(position, length, crc), length - returns, lines, content, returns > 0)
            for position, length, crc, lines, returns, content in measured.extents
        ]
        is_clean = sum(part.size for part in parts) + len(measured.last_line) == size
        self._add(name, [*parts, measured.last_line], measured.crc, stored_bytes=0 if is_clean else size)
        return True

    def _add_pieces(
        self, source: Source, pieces: Iterable[Piece], hold: Callable[[], UserFile | None]
    ) -> None:
        parts: list[bytes | _Stored] = []
        crc, short = 0, b""
        for text, newlines, raw, position in pieces:
            crc = crc32(text, crc)
            worth_a_descriptor = source.named or len(text) * 2 > BLOCK_BYTES
            if worth_a_descriptor and raw and text.endswith(b"\n") and (file := hold()):
                load = file.refer_to(position, len(raw), crc32(raw))
                parts += [short, _Stored(load, len(text), newlines, content_of(text), len(raw) > len(text))]
                short = b""
            else:
                # A short part joins the next piece, or all such parts of a large file would stay in memory.
                cut = list(self._spooled(short + text))
                parts += [part for part in cut if isinstance(part, _Stored)]
                short = b"".join(part for part in cut if isinstance(part, bytes))
        self._add(source.name, [*parts, short], crc)

    def _hold(self, descriptor: int, name: str) -> UserFile | None:
        if len(self._open_files) >= MAX_OPEN_FILES:
            return None
        self._open_files.append(UserFile(descriptor, name))
        return self._open_files[-1]

    def _spooled(self, text: bytes) -> Iterator[bytes | _Stored]:
        """Large parts go to the spool at once, unless the last line has no end yet."""
        for part in cut_at_lines(text, BLOCK_BYTES):
            if len(part) * 2 > BLOCK_BYTES and part.endswith(b"\n"):
                yield _Stored(self._spool.keep(part), len(part), count_newlines(part), content_of(part))
            else:
                yield part

    def _add_small(self, name: str, text: bytes) -> None:
        """`_add` for one short part, in half the time: a repository has tens of thousands."""
        if self._mid_line or self._size - self._placed_size >= BLOCK_BYTES:
            self._add(name, [text], crc32(text))
            return
        self._waiting.append(text)
        self._mid_line = text[-1:] not in b"\n"
        size, lines = len(text), count_newlines(text) + self._mid_line
        self._files.append(FileInfo._make((name, size, lines, self._size, self._lines, crc32(text), (), 0)))
        self._size += size
        self._lines += lines

    def _add(
        self, name: str, parts: Iterable[bytes | _Stored], crc: int, pages: Pages = (), stored_bytes: int = 0
    ) -> None:
        if self._mid_line:
            self._waiting.append(b"\n")
            self._size += 1
            self._mid_line = False
        offset, first_line = self._size, self._lines
        for part in parts:
            if not isinstance(part, bytes):
                self._place_waiting()
                self._place(part)
                self._size += part.size
                self._lines += part.lines
            elif part:
                if self._size - self._placed_size >= BLOCK_BYTES:
                    self._place_waiting()
                self._waiting.append(part)
                self._mid_line = part[-1:] != b"\n"
                self._size += len(part)
                self._lines += count_newlines(part) + self._mid_line
        size, lines = self._size - offset, self._lines - first_line
        self._files.append(FileInfo(name, size, lines, offset, first_line, crc, pages, stored_bytes))

    def _place_waiting(self) -> None:
        if text := b"".join(self._waiting):
            self._waiting.clear()
            lines = self._lines - self._placed_lines
            self._place(_Stored(self._spool.keep(text), len(text), lines, content_of(text)))

    def _place(self, part: _Stored) -> None:
        load, size, lines, content, crlf = part
        self._blocks.append(Block(load, self._placed_size, size, self._placed_lines, lines, content, crlf))
        self._placed_size += size
        self._placed_lines += lines


def _sizes(fingerprint: str) -> tuple[int | None, int | None]:
    """The size of the clean text that a fingerprint covers and, if it says, that of the stored bytes."""
    found = re.fullmatch(r"(\d{1,18}):\w+(?::(\d{1,18}))?", fingerprint)
    return (int(found[1]), int(found[2]) if found[2] else None) if found else (None, None)


def _first_bytes(pieces: Iterable[Piece], size: int | None) -> Iterator[Piece]:
    for piece in pieces:
        if size is not None and (size := size - len(piece.text)) < 0:
            yield Piece(text := piece.text[:size], count_newlines(text))
            return
        yield piece
