"""Measures a large file of plain UTF-8 where it lies, on two cores, without building its text."""

import codecs
import os
from collections.abc import Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import stringzilla
from zlib_ng.zlib_ng import crc32, crc32_combine

from rlm_core.context.storage import Content
from rlm_store.sources import count_newlines
from rlm_store.sources.text import without_boms

THREADS = 2
_BLOCKS_PER_TASK = 16
_LOOK_BYTES = 4096

_LINE_FEED, _UNUSUAL = 1, 2
_REMOVED_BY_CLEANING = b"\0\x1b"
# Tables for `translate`. Summing the bytes that it gives is ten times as fast as `bytes.count`.
_LINE_FEEDS = bytes(
    _UNUSUAL if byte > 127 or byte in _REMOVED_BY_CLEANING else _LINE_FEED * (byte == 10)
    for byte in range(256)
)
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


class _NeedsCleaning(Exception):
    pass


def measure(descriptor: int, size: int, block_bytes: int) -> Measured | None:
    """The first `size` bytes in blocks, or None if they need more cleaning than from CRLF to LF."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(THREADS, "rlm-measure")
    try:
        cuts = _cuts(descriptor, size, block_bytes)
        tasks = [cuts[at : at + _BLOCKS_PER_TASK + 1] for at in range(0, len(cuts), _BLOCKS_PER_TASK)]
        extents = list(chain.from_iterable(pool.map(partial(_extents, descriptor), tasks)))
        last_line = _read(descriptor, cuts[-1], size)
        if _extent(last_line + b"\n", cuts[-1]).returns:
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


def _extents(descriptor: int, cuts: Sequence[int]) -> list[Extent]:
    return [_extent(_read(descriptor, start, end), start) for start, end in pairwise(cuts)]


def _extent(raw: bytes, position: int) -> Extent:
    marks = stringzilla.translate(raw, _LINE_FEEDS)
    is_ascii = _UNUSUAL not in marks
    if not is_ascii:
        if any(byte in raw for byte in _REMOVED_BY_CLEANING):
            raise _NeedsCleaning
        if len(without_boms(raw)) < len(raw):
            raise _NeedsCleaning
        raw.decode()
    lines = stringzilla.bytesum(marks) if is_ascii else count_newlines(raw)
    returns = 0
    if b"\r" in raw:
        at_returns = stringzilla.translate(raw, _RETURNS)
        returns = stringzilla.bytesum(at_returns)
        all_end_lines = returns == lines and marks.endswith(memoryview(at_returns)[:-1])
        if not all_end_lines and returns != stringzilla.count(raw, b"\r\n"):
            raise _NeedsCleaning
    return Extent(position, len(raw), crc32(raw), lines, returns, "ascii" if is_ascii else "unicode")
