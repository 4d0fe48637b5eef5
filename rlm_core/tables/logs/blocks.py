"""A file's blocks of whole lines, made ready to be cut into records."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from rlm_core.tables.logs import json_lines
from rlm_core.tables.logs.dialects import dialects_of, in_whole_entries, respelled
from rlm_core.tables.logs.stamps import DayKey

if TYPE_CHECKING:
    from rlm_core.tables.logs.scanning import Scan

# A smaller block is read sooner line by line.
_SCANNED_BYTES = 5000
_BLOCKS_AHEAD = 3


class Block(NamedTuple):
    text: bytes
    plain: bytes
    """As many lines, in which to find time, level and pattern."""
    is_json: bool
    has_unclear_levels: bool
    scan: "Callable[[], Scan] | None" = None


class Lines(NamedTuple):
    """For each line of a block, its kind, day and clock. The kind is 0 on the lines that are `left`."""

    kinds: "array[int]"
    days: list[DayKey]
    clocks: "array[int]"
    left: list[int]


def lines_of(text: bytes) -> list[bytes]:
    lines = text.split(b"\n")
    return lines if lines[-1] else lines[:-1]


def prepared(texts: Iterable[bytes], *, in_bulk: bool) -> Iterator[Block]:
    return _scanned_ahead(_respelled(iter(texts))) if in_bulk else _respelled(iter(texts))


def _respelled(texts: Iterator[bytes]) -> Iterator[Block]:
    first = next(texts, b"")
    is_json, dialects = json_lines.is_json_log(first), dialects_of(first)
    for text in in_whole_entries(chain([first], texts), dialects):
        plain = text if text.endswith(b"\n") else text + b"\n"
        # Terminal colours may stand around an object, or within the line that it wraps.
        plain = plain if is_json else respelled(plain, dialects)
        plain, has_unclear_levels = json_lines.respelled_within(plain, is_json=is_json)
        yield Block(text, respelled(plain, dialects) if is_json else plain, is_json, has_unclear_levels)


def _scanned_ahead(blocks: Iterable[Block]) -> Iterator[Block]:
    """While one block is read, the next are scanned on another thread."""
    from concurrent.futures import ThreadPoolExecutor

    from rlm_core.tables.logs.scanning import scan

    coming: deque[Block] = deque()
    with ThreadPoolExecutor(1) as thread:
        for block in blocks:
            if len(block.plain) > _SCANNED_BYTES:
                block = block._replace(
                    scan=thread.submit(scan, block.plain).result if coming else partial(scan, block.plain)
                )
            coming.append(block)
            if len(coming) > _BLOCKS_AHEAD:
                yield coming.popleft()
        yield from coming
