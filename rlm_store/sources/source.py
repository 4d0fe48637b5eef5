"""One input, and how its bytes become text."""

import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from rlm_store.sources.databases import SQLITE_MAGIC
from rlm_store.sources.document import Document, markdown_headings, title_of
from rlm_store.sources.encoding import HEAD_BYTES, wide_encoding
from rlm_store.sources.errors import Unreadable
from rlm_store.sources.text import Piece, count_newlines, decode, with_unix_lines

BLOCK_BYTES = 1 << 20
SMALL_BYTES = 100_000
# Logs shrink 10 to 50 times; a file made to exhaust the disk shrinks about 1,000 times.
MAX_EXPANSION = 400
FREE_EXPANSION_BYTES = 256 << 20

OFFICE = frozenset({"pdf", "docx", "pptx", "xlsx"})
HTML = frozenset({"html", "htm", "xhtml"})
MARKDOWN = frozenset({"md", "markdown", "mdx"})

_NUL, _CR = 0, 13
_GZIP = b"\x1f\x8b\x08"
_PDF = b"%PDF-"
_TAR_MAGIC_AT = 257
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])+[\w+/]")


@dataclass(slots=True, eq=False)
class Source:
    name: str
    """Short, unique among the inputs, and shown to the model."""
    uri: str
    """The resolved path, the URL, or "stdin"."""
    named: bool
    """Named outright, rather than found in a folder."""
    file: str | IO[bytes]
    """A path, or the private copy of a stream."""
    suffix: str = ""
    encoding: str | None = None

    def open(self) -> int:
        """A descriptor for the source's bytes, which the caller closes."""
        try:
            return (
                os.open(self.file, os.O_RDONLY) if isinstance(self.file, str) else os.dup(self.file.fileno())
            )
        except OSError as error:
            raise self._failed(error) from None

    def blocks(self) -> Iterator[bytes]:
        """Clean text, in blocks that end at line ends."""
        descriptor = self.open()
        try:
            for piece in self.pieces(descriptor):
                yield piece.text
        finally:
            os.close(descriptor)

    def read(self) -> Document:
        """The whole text, with its pages, headings and tables."""
        file_name = self.name.rpartition("/")[2]
        descriptor = self.open()
        try:
            content = _Content(self, descriptor)
            if content.format or (self.suffix in HTML and _has_docling()):
                return content.converted()
            text = b"".join(piece.text for piece in content.pieces())
        except OSError as error:
            raise self._failed(error) from None
        finally:
            os.close(descriptor)
        headings = tuple(markdown_headings(text)) if self.suffix in MARKDOWN else ()
        return Document(text.decode(), title_of(headings, file_name), headings=headings)

    def pieces(self, descriptor: int, pages: list[tuple[int, int]] | None = None) -> Iterator[Piece]:
        """Like `blocks`, for a caller that holds the file open. Where pages start is added to `pages`."""
        try:
            content = _Content(self, descriptor)
            if not content.format:
                yield from content.pieces()
                return
            document = content.converted()
        except OSError as error:
            raise self._failed(error) from None
        if pages is not None:
            pages.extend(document.pages)
        text = document.text.encode()
        yield Piece(text, count_newlines(text))

    def plain_text(self) -> bytes | None:
        """The text of a small ASCII file in a folder, or None for anything that needs a closer look.

        Most files of a repository are such, and this takes half as long as `blocks`.
        """
        if self.named or self.encoding or self.suffix in OFFICE:
            return None
        descriptor = self.open()
        try:
            raw = os.read(descriptor, SMALL_BYTES)
        except OSError:
            return None
        finally:
            os.close(descriptor)
        if len(raw) == SMALL_BYTES or not raw.isascii() or _NUL in raw or raw.startswith(_PDF):
            return None
        # One byte is found far sooner than a phrase, and most files have no capital K near the start.
        if raw.find(b"K", 0, HEAD_BYTES) >= 0 and raw.find(b"PRIVATE KEY", 0, HEAD_BYTES) >= 0:
            return None
        return with_unix_lines(raw).text if _CR in raw else raw

    def check(self) -> None:
        """Raise Unreadable if the first bytes show something that a folder's reader leaves out."""
        descriptor = self.open()
        try:
            _Content(self, descriptor, HEAD_BYTES)
        except OSError as error:
            raise self._failed(error) from None
        finally:
            os.close(descriptor)

    def _failed(self, error: OSError) -> Unreadable:
        return Unreadable(f"cannot read {self.name}: {error.strerror or error}; check the file")


class _Content:
    """An open source, up to the size that it has now, however it grows."""

    __slots__ = ("descriptor", "first", "format", "head", "size", "source")

    def __init__(self, source: Source, descriptor: int, first_bytes: int = 0) -> None:
        self.source, self.descriptor = source, descriptor
        self.size = os.lseek(descriptor, 0, os.SEEK_END)
        self.first = os.pread(descriptor, min(self.size, first_bytes or BLOCK_BYTES), 0)
        self.head = (next(self._expanded(), b"") if self.first[:3] == _GZIP else self.first)[:HEAD_BYTES]
        self.format = ""
        if source.suffix in OFFICE or (source.named and source.suffix in HTML):
            self.format = source.suffix
        elif self.head.startswith(_PDF):
            self.format = "pdf"
        elif _NUL in self.head:
            self._refuse_binary()
        if not source.named and _PRIVATE_KEY.search(self.head):
            raise Unreadable(f"{source.name} holds a private key", "private keys")

    def pieces(self) -> Iterator[Piece]:
        if self.first[:3] != _GZIP:
            return decode(self._stored, self.source.name, self.source.encoding)
        return map(Piece.detached, decode(self._expanded, self.source.name, self.source.encoding))

    def converted(self) -> Document:
        from rlm_store.sources.converting import convert

        if self.format in OFFICE:
            data = b"".join(self._expanded() if self.first[:3] == _GZIP else self._stored())
            return convert(data, self.format, self.source.name)
        return convert(b"".join(piece.text for piece in self.pieces()), "html", self.source.name)

    def _refuse_binary(self) -> None:
        source = self.source
        if self.head.startswith(SQLITE_MAGIC):
            raise Unreadable(
                f"{source.name} is a database; if it is an rlm store, name it with --store", "binary"
            )
        if source.named and not self.head.startswith(b"ustar", _TAR_MAGIC_AT):
            text = self.head.replace(b"\0", b"").decode(errors="replace")
            if source.encoding or text.count("\ufffd") * 10 <= len(text):
                return
        if not wide_encoding(self.head):
            raise Unreadable(
                f"{source.name} is not text, nor a PDF, DOCX, PPTX or XLSX file; "
                "unpack or convert it, or name its encoding with --encoding",
                "binary",
            )

    def _stored(self) -> Iterator[bytes]:
        yield self.first
        position = len(self.first)
        while position < self.size:
            chunk = os.pread(self.descriptor, min(BLOCK_BYTES, self.size - position), position)
            if not chunk:
                raise Unreadable(f"{self.source.name} shrank while it was being read; try again")
            position += len(chunk)
            yield chunk

    def _expanded(self) -> Iterator[bytes]:
        import gzip

        name, room = self.source.name, max(FREE_EXPANSION_BYTES, MAX_EXPANSION * self.size)
        try:
            with gzip.GzipFile(fileobj=io.BufferedReader(_Reader(self._stored()))) as file:
                while chunk := file.read(BLOCK_BYTES):
                    room -= len(chunk)
                    if room < 0:
                        raise Unreadable(
                            f"{name} expands over {MAX_EXPANSION} times; if that is right, gunzip it first"
                        )
                    yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Unreadable(
                f"{name} is a damaged gzip file ({error}); pipe in what `zcat` can recover", "damaged"
            ) from None


class _Reader(io.RawIOBase):
    """Chunks as a file with a position of its own, since several readers share one descriptor."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._chunk.readinto(buffer):
            return count
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def _has_docling() -> bool:
    from importlib.util import find_spec

    return find_spec("docling") is not None
