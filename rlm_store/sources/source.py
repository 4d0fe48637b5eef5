"""One input, and how its bytes become text."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from rlm_common.errors import InputError
from rlm_common.wording import byte_size
from rlm_store.sources import formats
from rlm_store.sources.compression import Allowance
from rlm_store.sources.content import Content, identify
from rlm_store.sources.copies import Copies, Copy
from rlm_store.sources.credentials import has_secret_content
from rlm_store.sources.databases import is_in_use
from rlm_store.sources.decoding import Decoder
from rlm_store.sources.document import Document, markdown_headings, title_of
from rlm_store.sources.encoding import HEAD_BYTES, in_declared_charset
from rlm_store.sources.formats import Format
from rlm_store.sources.omissions import LeftOut, Skipped, Unread, Unreadable, damaged
from rlm_store.sources.options import DEFAULTS, ReadOptions
from rlm_store.sources.text import Piece, count_newlines, with_unix_lines

SMALL_BYTES = 100_000

_NUL, _CR, _ESC = 0, 13, 27


@dataclass(eq=False, slots=True)
class Source:
    name: str
    """Short, unique among the inputs, and shown to the model."""
    uri: str
    """The resolved path, the address, or "stdin". A member's is its container's, "/" and its path."""
    named: bool
    """Named outright, rather than found in a folder or a container."""
    file: str | Copy
    suffix: str = ""
    options: ReadOptions = DEFAULTS
    real_path: str | None = None
    """The file on disk that it is or came out of, as the system spells it."""
    depth: int = 0
    """How many containers and messages it is inside."""
    allowance: Allowance | None = None
    """That of the outermost of them."""
    known_format: Format | None = None
    early_read: Callable[[], Document] | None = None
    """Waits for a `read_now` that another thread has begun."""
    early_bytes: bytes | None = None
    """All of a small file, if another process has just read it."""
    # Once the text has been read, these three say what is missing from it, as those of `Found` do.
    skipped: tuple[Skipped, ...] = ()
    unread: tuple[Unread, ...] = ()
    repaired: tuple[Unread, ...] = ()

    @property
    def format(self) -> Format:
        """Raises Unreadable if the first bytes show that there is no text to be had."""
        if self.known_format is None:
            with self._opened() as content:
                head = content.head()
            options = self.options
            if not (self.named or options.allow_secrets) and has_secret_content(head):
                raise LeftOut(f"{self.name} holds a private key", "secret")
            self.known_format = identify(
                head, self.name, self.suffix, named=self.named, has_encoding=bool(options.encoding)
            )
        return self.known_format

    @property
    def converts(self) -> bool:
        """Whether its text comes from a reader, so that only `read` tells its pages and tables."""
        return self.format.role != "text" and (self.named or not self.format.is_markup)

    def check(self) -> None:
        """Learn the format of a file that was not named. One that was fails when it is read."""
        if not self.named:
            _ = self.format

    def is_container(self) -> bool:
        try:
            return self.format.role == "container"
        except Unreadable:
            return False  # reading it will say what is wrong

    def is_compressed(self) -> bool:
        if isinstance(self.file, str) and is_in_use(self.file):
            return False
        with self._opened() as content:
            return content.is_compressed

    def size(self) -> int:
        """The bytes that it takes as it is stored."""
        try:
            return os.path.getsize(self.file) if isinstance(self.file, str) else self.file.size
        except OSError as error:
            raise self._failed(error) from None

    def open(self) -> int:
        """A descriptor of the file that holds the source's bytes, which the caller closes."""
        try:
            if isinstance(self.file, str):
                return os.open(self.file, os.O_RDONLY)
            return os.dup(self.file.home.descriptor)
        except OSError as error:
            raise self._failed(error) from None

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes, decompressed."""
        with self._opened() as content:
            yield from content.chunks()
            self.note_unread(content.damage)

    def data(self) -> bytes:
        return b"".join(self.chunks())

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """`data`, as a file."""
        plain = (
            Source(self.name, self.uri, False, Copies().add(self.chunks())) if self.is_compressed() else self
        )
        with plain._opened() as content:
            yield content.stored_file()

    def read(self) -> Document:
        """The whole text, with its pages, headings and tables."""
        return (self.early_read or self.read_now)()

    def read_now(self) -> Document:
        if self.format.role != "text":
            return self._described() if self.format.is_data else self._converted()
        text = b"".join(self.blocks())
        headings = tuple(markdown_headings(text)) if self.format is formats.MARKDOWN else ()
        return Document(text.decode(), title_of(headings, self.name.rpartition("/")[2]), headings=headings)

    def blocks(self) -> Iterator[bytes]:
        """Clean text, in blocks that end at line ends."""
        descriptor = self.open()
        try:
            for piece in self.pieces(descriptor):
                yield piece.text
        finally:
            os.close(descriptor)

    def pieces(self, descriptor: int) -> Iterator[Piece]:
        """Like `blocks`, for a caller that holds the file open."""
        if self.converts:
            text = self.read().text.encode()
            yield Piece(text, count_newlines(text))
            return
        try:
            yield from self._decoded(Content(descriptor, self.file, self.name))
        except OSError as error:
            raise self._failed(error) from None

    def is_plain(self, descriptor: int) -> bool:
        """Whether the descriptor holds just this source, as text that is UTF-8 as far as its start shows."""
        if self.converts or not isinstance(self.file, str) or self.options.encoding:
            return False
        content = Content(descriptor, self.file, self.name)
        return not content.is_compressed and _NUL not in content.head()

    def plain_text(self) -> bytes | None:
        """The text of a small ASCII file in a folder, or None for anything that needs a closer look.

        Most files of a repository are such, and this takes half as long as `blocks`.
        """
        format = self.known_format or formats.by_suffix(self.suffix)
        if self.named or self.options.encoding or not (format.role == "text" or format.is_markup):
            return None
        try:
            if self.early_bytes is not None:
                raw = self.early_bytes
            elif isinstance(self.file, str):
                descriptor = os.open(self.file, os.O_RDONLY)
                try:
                    raw = os.read(descriptor, SMALL_BYTES)
                finally:
                    os.close(descriptor)
            else:
                raw = os.pread(self.file.home.descriptor, min(self.file.size, SMALL_BYTES), self.file.start)
        except OSError:
            return None
        if len(raw) == SMALL_BYTES or not raw.isascii() or _NUL in raw or _ESC in raw:
            return None
        head = raw[:HEAD_BYTES]
        if formats.by_content(head, self.suffix) is not format or has_secret_content(head):
            return None
        self.known_format = format
        return with_unix_lines(raw) if _CR in raw else raw

    def note_unread(self, message: str) -> None:
        if message and (entry := Unread(self.name, "partly read", message)) not in self.unread:
            self.unread += (entry,)

    def _decoded(self, content: Content) -> Iterator[Piece]:
        decoder = Decoder(content.chunks, self.name, self.options.encoding)
        yield from decoder.pieces(None if content.is_compressed else content.start)
        self.note_unread(content.damage)
        self.repaired = tuple(Unread(self.name, *repair) for repair in decoder.repairs())

    def _described(self) -> Document:
        kind = "An SQLite database" if self.format is formats.SQLITE else "A Parquet file"
        return Document(f"{kind} of {byte_size(self.size())}; query it with sql().\n", self.name)

    def _converted(self) -> Document:
        from rlm_store.sources.converting import convert

        format, name = self.format, self.name
        try:
            if format.role == "message":
                document: Document = format.load_reader()(self)
            else:
                document = convert(format, self._for_reader(), name, cache=self.options.cache)
        except InputError:
            raise
        except Exception as error:  # a parser has errors of its own
            raise damaged(name, format.name, error) from None
        for part in document.unread:
            self.note_unread(f"{name}: {part}")
        return document

    def _for_reader(self) -> bytes:
        data = self.data()
        if not self.format.is_markup:
            return data
        if not self.options.encoding and (text := in_declared_charset(data)):
            return text
        with self._opened() as content:
            return b"".join(piece.text for piece in self._decoded(content))

    @contextmanager
    def _opened(self) -> Iterator[Content]:
        descriptor = self.open()
        try:
            yield Content(descriptor, self.file, self.name)
        except OSError as error:
            raise self._failed(error) from None
        finally:
            os.close(descriptor)

    def _failed(self, error: OSError) -> Unreadable:
        return Unreadable(f"cannot read {self.name}: {error.strerror or error}; check the file")
