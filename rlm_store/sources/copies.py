"""Private copies of bytes that have no file of their own: pipes, downloads and the members of archives."""

import io
import os
import weakref
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from rlm_common.errors import InputError


class Copies:
    """One nameless temporary file, so that any number of copies cost one descriptor."""

    def __init__(self) -> None:
        self.size = 0

    @cached_property
    def descriptor(self) -> int:
        import tempfile

        try:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        except OSError as error:
            raise no_room(error) from None
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def truncate(self, size: int) -> None:
        if size < self.size:
            os.ftruncate(self.descriptor, size)
            self.size = size

    def add(self, chunks: Iterable[bytes]) -> "Copy":
        start = self.size
        for chunk in chunks:
            try:
                while chunk:
                    written = os.pwrite(self.descriptor, chunk, self.size)
                    self.size += written
                    chunk = chunk[written:]
            except OSError as error:
                raise no_room(error) from None
        return Copy(self, start, self.size - start)


class Copy(NamedTuple):
    home: Copies
    start: int
    size: int


class Window(io.RawIOBase):
    """Part of a file, with a position of its own, since several readers share one descriptor."""

    def __init__(self, descriptor: int, start: int, size: int) -> None:
        self._descriptor, self._start, self._size, self._position = descriptor, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(0, min(len(buffer), self._size - self._position))
        data = os.pread(self._descriptor, length, self._start + self._position)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def no_room(error: OSError) -> InputError:
    return InputError(f"cannot write a temporary file: {error.strerror}; set TMPDIR to a folder with room")
