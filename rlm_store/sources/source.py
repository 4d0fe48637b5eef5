"""One input, and how its bytes become text."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlm_common.errors import InputError
from rlm_common.wording import byte_size
from rlm_store.sources import formats
from rlm_store.sources.compression import Damaged, compression_of, decompressed
from rlm_store.sources.copies import Copy, no_room
from rlm_store.sources.credentials import has_secret_content
from rlm_store.sources.databases import is_store_header
from rlm_store.sources.document import Document, markdown_headings, title_of
from rlm_store.sources.encoding import HEAD_BYTES, wide_encoding
from rlm_store.sources.formats import Format
from rlm_store.sources.omissions import LeftOut, Unread, Unreadable
from rlm_store.sources.options import DEFAULTS, ReadOptions
from rlm_store.sources.text import Piece, count_newlines, decode, with_unix_lines

BLOCK_BYTES = 1 << 20
SMALL_BYTES = 100_000

OFFICE, HTML, MARKDOWN = {"pdf", "docx", "pptx", "xlsx"}, {"html", "htm", "xhtml"}, {"md", "markdown", "mdx"}

_NUL, _CR = 0, 13


@dataclass(eq=False)
class Source:
    name: str
    """Short, unique among the inputs, and shown to the model."""
    uri: str
    """The resolved path, the URL, or "stdin". For a member, its archive's with "/" and its path added."""
    named: bool
    """Named outright, rather than found in a folder or an archive."""
    file: str | Copy
    suffix: str = ""
    options: ReadOptions = DEFAULTS
    real_path: str | None = None
    """The file on disk that it is or came out of, as the system spells it."""
    known_format: Format | None = None
    unread: tuple[Unread, ...] = ()
    """The parts that could not be read, once the rest has been."""
    repaired: tuple[Unread, ...] = ()
    """Damage that cost no more than the damaged bytes themselves."""
    _unpacked_path: str | None = field(default=None, repr=False)

    @property
    def format(self) -> Format:
        if self.known_format is None:
            with self._opened(HEAD_BYTES) as content:
                self.known_format = content.format()
        return self.known_format

    @property
    def converts(self) -> bool:
        """Whether its text comes from a reader, so that only `read` tells its pages and tables."""
        return self.format.role != "text" and (self.named or not self.format.is_markup)

    def open(self) -> int:
        """A descriptor of the file that holds the source's bytes, which the caller closes."""
        try:
            if isinstance(self.file, str):
                return os.open(self.file, os.O_RDONLY)
            return os.dup(self.file.home.descriptor)
        except OSError as error:
            raise self._failed(error) from None

    def check(self) -> None:
        """Raise Unreadable if the first bytes show that there is no text to be had."""
        _ = self.format

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes, decompressed."""
        with self._opened() as content:
            yield from content.chunks()

    def data(self) -> bytes:
        return b"".join(self.chunks())

    def path(self) -> str:
        """A file that holds just `data`: the user's own, or a copy that lasts as long as this object."""
        import tempfile

        if self._unpacked_path is None:
            if isinstance(self.file, str) and not self.is_compressed():
                return self.file
            try:
                descriptor, path = tempfile.mkstemp(prefix="rlm-")
                weakref.finalize(self, Path(path).unlink, missing_ok=True)
                with open(descriptor, "wb") as file:
                    file.writelines(self.chunks())
            except OSError as error:
                raise no_room(error) from None
            self._unpacked_path = path
        return self._unpacked_path

    def size(self) -> int:
        """The bytes that it takes as it is stored."""
        try:
            return os.path.getsize(self.file) if isinstance(self.file, str) else self.file.size
        except OSError as error:
            raise self._failed(error) from None

    def is_compressed(self) -> bool:
        with self._opened(HEAD_BYTES) as content:
            return content.is_compressed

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
        if self.converts:
            return self._described() if self.format.is_data else self._converted()
        if self.format.is_markup:
            with suppress(_NotInstalled):
                return self._converted()
        text = b"".join(self.blocks())
        headings = tuple(markdown_headings(text)) if self.format is formats.MARKDOWN else ()
        return Document(text.decode(), title_of(headings, file_name), headings=headings)

    def pieces(self, descriptor: int, pages: list[tuple[int, int]] | None = None) -> Iterator[Piece]:
        """Like `blocks`, for a caller that holds the file open. Where pages start is added to `pages`."""
        try:
            content = _Content(self, descriptor)
            self.known_format = self.known_format or content.format()
            if not self.converts:
                yield from content.pieces()
                return
        except OSError as error:
            raise self._failed(error) from None
        document = self.read()
        if pages is not None:
            pages.extend(document.pages)
        text = document.text.encode()
        yield Piece(text, count_newlines(text))

    def is_plain(self, descriptor: int) -> bool:
        """Whether the descriptor holds just this source, as text that is UTF-8 as far as its start shows."""
        if self.converts or not isinstance(self.file, str) or self.options.encoding:
            return False
        head = os.pread(descriptor, HEAD_BYTES, 0)
        return not compression_of(head) and _NUL not in head

    def plain_text(self) -> bytes | None:
        """The text of a small ASCII file in a folder, or None for anything that needs a closer look.

        Most files of a repository are such, and this takes half as long as `blocks`.
        """
        if self.named or self.options.encoding or not isinstance(self.file, str):
            return None
        format = formats.by_suffix(self.suffix)
        if format.role != "text" and not format.is_markup:
            return None
        descriptor = self.open()
        try:
            raw = os.read(descriptor, SMALL_BYTES)
        except OSError:
            return None
        finally:
            os.close(descriptor)
        if len(raw) == SMALL_BYTES or not raw.isascii() or _NUL in raw or formats.by_content(raw):
            return None
        # One byte is found far sooner than a phrase, and most files have no capital K near the start.
        if raw.find(b"K", 0, HEAD_BYTES) >= 0 and raw.find(b"PRIVATE KEY", 0, HEAD_BYTES) >= 0:
            return None
        self.known_format = format
        return with_unix_lines(raw).text if _CR in raw else raw

    def note_unread(self, reason: str, message: str) -> None:
        if (entry := Unread(self.name, reason, message)) not in self.unread:
            self.unread += (entry,)

    def _described(self) -> Document:
        kind = "An SQLite database" if self.format is formats.SQLITE else "A Parquet file"
        return Document(f"{kind} of {byte_size(self.size())}; query it with sql().\n", self.name)

    def _converted(self) -> Document:
        format, name = self.format, self.name
        with self._opened() as content:
            data = b"".join(
                (piece.text for piece in content.pieces()) if format.is_markup else content.chunks()
            )
        try:
            document: Document = format.load_reader()(data, name)
        except InputError:
            raise
        except ImportError:
            install = f'pip install "pyrslm[{format.extra}]"'
            raise _NotInstalled(f"reading {name} needs `{install}`", f"needing `{install}`") from None
        except Exception as error:  # each format's parser has errors of its own
            cause = " ".join(str(error).split())[:200]
            raise Unreadable(
                f"cannot read {name} as {format.name.upper()}: it is damaged or locked with a password; "
                f"save an unlocked copy and try that ({cause})",
                "damaged or locked",
            ) from None
        for part in document.unread:
            self.note_unread("partly read", f"{name}: {part}")
        return document

    @contextmanager
    def _opened(self, first_bytes: int = 0) -> Iterator["_Content"]:
        descriptor = self.open()
        try:
            yield _Content(self, descriptor, first_bytes)
        except OSError as error:
            raise self._failed(error) from None
        finally:
            os.close(descriptor)

    def _failed(self, error: OSError) -> Unreadable:
        return Unreadable(f"cannot read {self.name}: {error.strerror or error}; check the file")


class _NotInstalled(Unreadable):
    pass


class _Content:
    """An open source, up to the size that it has now, however it grows."""

    def __init__(self, source: Source, descriptor: int, first_bytes: int = 0) -> None:
        self.source, self.descriptor = source, descriptor
        file = source.file
        self.start, self.size = (0, os.fstat(descriptor).st_size) if isinstance(file, str) else file[1:]
        self.first = os.pread(descriptor, min(self.size, first_bytes or BLOCK_BYTES), self.start)
        self.is_compressed = compression_of(self.first) is not None

    def format(self) -> Format:
        source = self.source
        head = next(self.chunks(), b"")[:HEAD_BYTES]
        if not (source.named or source.options.allow_secrets) and has_secret_content(head):
            raise LeftOut(f"{source.name} holds a private key", "secret")
        if is_store_header(head):
            raise LeftOut(f"{source.name} is an rlm store; name it with --store", "store")
        format = formats.by_content(head) or formats.by_suffix(source.suffix)
        if format.role in ("picture", "binary"):
            format = formats.TEXT
        if format.role == "text" and _NUL in head:
            self._refuse_binary(head)
        return format

    def pieces(self) -> Iterator[Piece]:
        pieces = decode(self.chunks, self.source.name, self.source.options.encoding)
        return map(Piece.detached, pieces) if self.is_compressed or self.start else pieces

    def chunks(self) -> Iterator[bytes]:
        name, is_empty = self.source.name, True
        try:
            for chunk in decompressed(self._stored(), name) if self.is_compressed else self._stored():
                is_empty = False
                yield chunk
        except Damaged as damage:
            if is_empty:
                raise Unreadable(f"{name} {damage}, and holds no text; get a whole copy", "damaged") from None
            self.source.note_unread("partly read", f"{name} {damage}; only the text before that was read")

    def _refuse_binary(self, head: bytes) -> None:
        source = self.source
        if source.named and not head.startswith(b"ustar", 257):
            text = head.replace(b"\0", b"").decode(errors="replace")
            if source.options.encoding or text.count("\ufffd") * 10 <= len(text):
                return
        if not wide_encoding(head):
            raise LeftOut(
                f"{source.name} is not text, nor in a format that can be read; "
                "convert it, or name its encoding with --encoding",
                "binary",
            )

    def _stored(self) -> Iterator[bytes]:
        yield self.first
        position = len(self.first)
        while position < self.size:
            chunk = os.pread(self.descriptor, min(BLOCK_BYTES, self.size - position), self.start + position)
            if not chunk:
                raise Unreadable(f"{self.source.name} shrank while it was being read; try again")
            position += len(chunk)
            yield chunk
