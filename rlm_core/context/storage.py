"""Where the blocks of a context are kept: in the user's own files, in memory, or in a spool."""

import os
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from zlib_ng.zlib_ng import crc32

from rlm_core.context.errors import ContextChanged, ContextError
from rlm_store.sources import InputError

# Small, as dozens of children may each have a spool.
MEMORY_BYTES = 1 << 20

Load = Callable[[], bytes]
Content = Literal["ascii", "unicode", "returns"]
"""What decides how clean text is scanned. With "returns", some line has a carriage return inside it."""


class Block(NamedTuple):
    """About a megabyte of whole lines. `offset` and `first_line` count from 0, in the clean text."""

    load: Load
    offset: int
    size: int
    first_line: int
    lines: int
    content: Content
    crlf: bool = False
    """Whether `load` gives lines that still end in CRLF: scanning them as they are saves most of the time."""

    def text(self) -> bytes:
        return self.cleaned(self.load())

    def cleaned(self, loaded: bytes) -> bytes:
        return loaded.replace(b"\r", b"") if self.crlf else loaded


def content_of(text: bytes) -> Content:
    return "returns" if b"\r" in text else "ascii" if text.isascii() else "unicode"


def reuse_block_memory() -> None:
    """Halve the time to open a large file.

    glibc returns each freed block to the system and faults it in again, until it sees a larger one freed.
    """
    bytes(16 << 20)


def lines_of(text: bytes) -> list[str]:
    return text.decode().removesuffix("\n").split("\n") if text else []


def cut_at_lines(text: bytes, size: int) -> Iterator[bytes]:
    """Pieces of `size` bytes and the rest of the line."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + size - 1) + 1 or len(text)
        yield text[start:end]
        start = end


class _Descriptor:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = os.dup(descriptor)
        self.close = weakref.finalize(self, os.close, self._descriptor)

    def _read(self, position: int, length: int) -> bytes:
        # Not mmap, which kills the process when a file shrinks.
        data = os.pread(self._descriptor, length, position) if self.close.alive else b""
        if not self.close.alive:
            raise ContextError("the context is closed")
        return data


class UserFile(_Descriptor):
    """A file that is read in place. It may grow, be touched or be renamed, but its text must stay."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor)
        self._name = name
        self._opened = self._stamp()

    def refer_to(self, position: int, length: int, crc: int) -> Load:
        return partial(self._load, position, length, crc)

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_ctime_ns

    def _load(self, position: int, length: int, crc: int) -> bytes:
        try:
            data = self._read(position, length)
            untouched = self._stamp() == self._opened
        except OSError as error:
            raise ContextChanged(f"{self._name} can no longer be read: {error.strerror}") from None
        if len(data) == length and (untouched or crc32(data) == crc):
            return data
        raise ContextChanged(f"{self._name} shrank or was rewritten during the run; run again, or use a copy")


class _SpoolFile(_Descriptor):
    def __init__(self) -> None:
        import tempfile

        with tempfile.TemporaryFile() as nameless:
            super().__init__(nameless.fileno())
        self._size = 0

    def append(self, text: bytes) -> Load:
        with open(self._descriptor, "wb", closefd=False) as file:
            file.write(text)
        self._size += len(text)
        return partial(self._read, self._size - len(text), len(text))


class Spool:
    """Text with no home of its own: the first megabyte stays in memory, the rest goes to a nameless file."""

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._file: _SpoolFile | None = None

    def keep(self, text: bytes) -> Load:
        if len(text) <= self._room:
            self._room -= len(text)
            return lambda: text
        try:
            self._file = self._file or _SpoolFile()
            return self._file.append(text)
        except OSError as error:
            raise InputError(f"cannot spool the context: {error}; set TMPDIR to a folder with room") from None

    def close(self) -> None:
        if self._file:
            self._file.close()
