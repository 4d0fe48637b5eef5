"""The members of zip and tar files."""

import copy
import io
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

from rlm_store.sources.compression import Damaged
from rlm_store.sources.containers import Member
from rlm_store.sources.omissions import Rule, Unreadable
from rlm_store.sources.source import Source

_CHUNK_BYTES = 1 << 20
_ENCRYPTED, _NAME_IN_UTF8 = 0x1, 0x800
_BZIP2, _LZMA, _ZSTD, _XZ = 12, 14, 93, 95


def zip_members(source: Source) -> Iterator[Member]:
    with source.seekable() as file, zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            if not info.filename.endswith(("/", "\\")):
                rule: Rule | None = "link" if stat.S_ISLNK(info.external_attr >> 16) else None
                chunks = partial(_zip_chunks, archive, info, source.name)
                yield Member(_zip_path(info), chunks, info.file_size, rule)


def _zip_path(info: zipfile.ZipInfo) -> str:
    """macOS and Linux write names in UTF-8 without saying so."""
    if not info.flag_bits & _NAME_IN_UTF8:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _zip_chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Iterator[bytes]:
    member = f"{_zip_path(info)!r} in {name}"
    if info.flag_bits & _ENCRYPTED:
        raise Unreadable(f"{member} is locked with a password; unpack it first", "locked")
    if info.compress_type in (_BZIP2, _ZSTD, _XZ):
        # zipfile expands these with no limit, or not at all. Given as stored, they are decompressed later.
        info = copy.copy(info)
        info.compress_type, info.file_size = zipfile.ZIP_STORED, info.compress_size
        del info.CRC
    # For LZMA, the size of a read bounds only what goes into the decompressor.
    size = 4096 if info.compress_type == _LZMA else _CHUNK_BYTES
    try:
        with archive.open(info) as file:
            assert isinstance(file, io.BufferedIOBase)
            yield from iter(partial(file.read1, size), b"")
    except NotImplementedError:
        message = f"{member} is compressed by a method that cannot be read; unpack it first"
        raise Unreadable(message, "in an unsupported format") from None
    except Exception as error:  # each method has errors of its own
        raise Damaged("is damaged") from error


def tar_members(source: Source) -> Iterator[Member]:
    stream: Any = io.BufferedReader(_Stream(source.chunks()), _CHUNK_BYTES)
    with tarfile.open(fileobj=stream, mode="r:", tarinfo=_StrictHeader, ignore_zeros=True) as archive:
        end = 0
        for info in archive:
            end = archive.offset
            if not info.isdir():
                is_link = info.issym() or info.islnk()
                rule: Rule | None = None if info.isreg() else "link" if is_link else "special"
                yield Member(info.name, partial(_tar_chunks, archive, stream, info), info.size, rule)
        if archive.offset == end:
            raise tarfile.ReadError("no end-of-archive marker")


def _tar_chunks(archive: tarfile.TarFile, stream: Any, info: tarfile.TarInfo) -> Iterator[bytes]:
    # Through tarfile, a member that is cut short would lose its last read.
    file: Any = archive.extractfile(info) if info.issparse() else stream
    left = info.size
    with suppress(tarfile.TarError):
        while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            yield chunk
    if left:
        raise Damaged("is cut short")


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError"):
                raise
            raise tarfile.ReadError(str(error)) from None


class _Stream(io.RawIOBase):
    """Chunks as a file that can seek forward, which is all that tarfile needs."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk, self._position = chunks, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (self._position if whence == io.SEEK_CUR else 0)
        if target < self._position:
            raise tarfile.ReadError("a member overlaps the one before it")
        while self._position < target and self._take(target - self._position):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, size: int) -> memoryview:
        chunk = self._chunk or memoryview(next(self._chunks, b""))
        self._chunk = chunk[size:]
        self._position += min(size, len(chunk))
        return chunk[:size]
