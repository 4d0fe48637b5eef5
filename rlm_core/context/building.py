"""The one pass that opens a context: it measures each file and gives its text a place in a block."""

import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from rlm_core.context.layout import FileInfo, Layout, Pages
from rlm_core.context.storage import Block, Content, Load, Spool, UserFile, content_of, cut_at_lines
from rlm_store.sources import Document, Piece, Source, clean_bytes, count_newlines

BLOCK_BYTES = 1 << 20
MAX_OPEN_FILES = 100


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

    def add_source(self, source: Source, most_bytes: int | None = None) -> None:
        """Add all of a file or, if reading it fails, none. Of plain text, add `most_bytes` at most."""
        if (text := source.plain_text()) is not None:
            text = text[:most_bytes]
            self._add(source.name, (text,), zlib.crc32(text))
            return
        if source.converts:
            self.add_document(source.name, source.read())
            return
        descriptor = source.open()
        try:
            parts: list[bytes | _Stored] = []
            file, crc = None, 0
            for piece in _first_bytes(source.pieces(descriptor), most_bytes):
                before, crc = crc, zlib.crc32(piece.text, crc)
                worth_a_descriptor = source.named or len(piece.text) * 2 > BLOCK_BYTES
                if worth_a_descriptor and piece.raw and piece.text.endswith(b"\n"):
                    file = file or self._hold(descriptor, source.name)
                    if file:
                        load = file.refer_to(piece, before, crc)
                        size, crlf = len(piece.text), len(piece.raw) > len(piece.text)
                        parts.append(_Stored(load, size, piece.newlines, content_of(piece.text), crlf))
                        continue
                parts += self._spooled(piece.text)
        finally:
            os.close(descriptor)
        self._add(source.name, parts, crc)

    def add_document(self, name: str, document: Document) -> None:
        if document.structure:
            self.tables[name] = document.structure["tables"]
        text = clean_bytes(document.text)
        self._add(name, self._spooled(text), zlib.crc32(text), document.pages)

    def finish(self) -> Layout:
        self._place_waiting()
        return Layout(self._files, self._blocks, self.close)

    def close(self) -> None:
        self._spool.close()
        for file in self._open_files:
            file.close()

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

    def _add(self, name: str, parts: Iterable[bytes | _Stored], crc: int, pages: Pages = ()) -> None:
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
        self._files.append(FileInfo(name, size, lines, offset, first_line, crc, pages))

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


def _first_bytes(pieces: Iterable[Piece], size: int | None) -> Iterator[Piece]:
    for piece in pieces:
        if size is not None and (size := size - len(piece.text)) < 0:
            yield Piece(text := piece.text[:size], count_newlines(text))
            return
        yield piece
