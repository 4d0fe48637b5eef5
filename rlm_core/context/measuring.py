"""Measures a large file of plain UTF-8 where it lies, on two cores, without building its text."""

import codecs
import os
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import stringzilla
from zlib_ng.zlib_ng import crc32, crc32_combine

from rlm_core.context.storage import Content
from rlm_store.sources import count_newlines
from rlm_store.sources.text import without_boms

THREADS = 2
# Reading and checksums release the interpreter's lock, and counting holds it. Handing the lock over costs as
# much as a block does, so a task reads many at once. It counts in pieces that fit the processor's cache.
_BLOCKS_PER_TASK, _PIECE_BYTES = 8, 128 << 10
_LOOK_BYTES = 4096

_REMOVED_BY_CLEANING = b"\0\x1b"
_UNUSUAL = 2


def _marking(unusual: bytes) -> bytes:
    """A table for `translate`. Summing the bytes that it gives is ten times as fast as `bytes.count`."""
    return bytes(_UNUSUAL if byte > 127 or byte in unusual else byte in b"\n" for byte in range(256))


_IN_LF_TEXT = _marking(_REMOVED_BY_CLEANING + b"\r")
_IN_CRLF_TEXT = _marking(_REMOVED_BY_CLEANING)
_RETURNS = bytes(byte == 13 for byte in range(256))


class Extent(NamedTuple):
    """Whole lines of a file, whose clean text is their bytes less `returns` carriage returns."""

    position: int
    length: int
    crc: int
    lines: int
    returns: int
    content: Content


class Measured(NamedTuple):
    extents: list[Extent]
    last_line: bytes
    """What follows the last line end."""
    crc: int
    """Of all the bytes but a BOM."""


class _Counts(NamedTuple):
    lines: int
    returns: int
    is_ascii: bool


class _NeedsCleaning(Exception):
    pass


def measure(descriptor: int, size: int, block_bytes: int) -> Measured | None:
    """The first `size` bytes in blocks, or None if they need more cleaning than from CRLF to LF."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(THREADS, "rlm-measure")
    try:
        cuts = _cuts(descriptor, size, block_bytes)
        tasks = [cuts[at : at + _BLOCKS_PER_TASK + 1] for at in range(0, len(cuts), _BLOCKS_PER_TASK)]
        extents = list(chain.from_iterable(pool.map(partial(_extents, descriptor, threading.local()), tasks)))
        last_line = _read(descriptor, cuts[-1], size)
        if _count(memoryview(last_line + b"\n")).returns:
            return None
    except (_NeedsCleaning, UnicodeDecodeError, OSError):
        return None
    finally:
        pool.shutdown(cancel_futures=True)
    crc = 0
    for extent in extents:
        crc = crc32_combine(crc, extent.crc, extent.length)
    return Measured(extents, last_line, crc32(last_line, crc))


def _cuts(descriptor: int, size: int, block_bytes: int) -> list[int]:
    """Where the text starts, and then the last line end within each further `block_bytes`."""
    cuts = [len(codecs.BOM_UTF8) * (os.pread(descriptor, 3, 0) == codecs.BOM_UTF8)]
    while True:
        limit = min(cuts[-1] + block_bytes, size)
        for start in (max(cuts[-1], limit - _LOOK_BYTES), cuts[-1]):
            if length := _read(descriptor, start, limit).rfind(b"\n") + 1:
                cuts.append(start + length)
                break
        else:
            if limit < size:
                raise _NeedsCleaning  # a very long line, which the general reader puts a limit on
            return cuts


def _read(descriptor: int, start: int, end: int) -> bytes:
    raw = os.pread(descriptor, end - start, start)
    if len(raw) < end - start:
        raise OSError("the file shrank")
    return raw


def _extents(descriptor: int, own: threading.local, cuts: Sequence[int]) -> list[Extent]:
    first, size = cuts[0], cuts[-1] - cuts[0]
    if len(getattr(own, "buffer", b"")) <= size:
        own.buffer = bytearray(size + size // 16 + 1)
    view = memoryview(own.buffer)
    if os.preadv(descriptor, [view[:size]], first) < size:
        raise OSError("the file shrank")
    spans = [(start - first, end - first) for start, end in pairwise(cuts)]
    crcs = [crc32(view[start:end]) for start, end in spans]
    extents = []
    for (start, end), crc in zip(spans, crcs, strict=True):
        pieces = (view[at:to] for at, to in pairwise(_piece_ends(own.buffer, start, end)))
        lines, returns, are_ascii = zip(*map(_count, pieces), strict=True)
        content: Content = "ascii" if all(are_ascii) else "unicode"
        extents.append(Extent(first + start, end - start, crc, sum(lines), sum(returns), content))
    return extents


def _piece_ends(text: bytearray, start: int, end: int) -> Iterator[int]:
    while start < end:
        yield start
        start = text.find(b"\n", start + _PIECE_BYTES, end) + 1 or end
    yield end


def _count(lines: memoryview) -> _Counts:
    """For whole lines. It is quickest with ASCII whose lines all end alike."""
    if bytes(lines[-2:]) != b"\r\n":
        marks = stringzilla.translate(lines, _IN_LF_TEXT)
        if _UNUSUAL not in marks:
            return _Counts(stringzilla.bytesum(marks), 0, True)
    else:
        marks = stringzilla.translate(lines, _IN_CRLF_TEXT)
        # The marks are those of the returns, one place on, only if there is nothing unusual either.
        if not marks[0] and marks.endswith(stringzilla.translate(lines[:-1], _RETURNS)):
            return _Counts(count := stringzilla.bytesum(marks), count, True)
    raw = bytes(lines)
    if any(byte in raw for byte in _REMOVED_BY_CLEANING) or len(without_boms(raw)) < len(raw):
        raise _NeedsCleaning
    returns = stringzilla.bytesum(stringzilla.translate(raw, _RETURNS)) if b"\r" in raw else 0
    if returns and returns != stringzilla.count(raw, b"\r\n"):
        raise _NeedsCleaning
    return _Counts(count_newlines(raw), returns, len(raw.decode()) == len(raw))
