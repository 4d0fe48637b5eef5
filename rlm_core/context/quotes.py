"""Finding where a quotation stands, whatever its white space."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from stringzilla import contains

from rlm_core.context.allowance import Deadline
from rlm_core.context.layout import Layout
from rlm_core.context.spans import START, STOP
from rlm_store.sources import clean_bytes

_SPACE = b" \t\n\r\v\f"
_WIDE_SPACE = re.compile(
    b"|".join(
        chr(code).encode()
        for code in (0x85, 0xA0, 0x1680, *range(0x2000, 0x200C), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    )
)
# How much more white space the text may have than the quote.
_EXTRA_SPACE_BYTES = 1 << 15


class Location(NamedTuple):
    """`line` counts within the file, and `offset` within the context."""

    file: str
    line: int
    page: int | None
    offset: int


def locate(
    layout: Layout, quote: str, spans: Sequence[range], limit: int, deadline: Deadline
) -> list[Location]:
    """Up to `limit` lines on which the quote starts within one of `spans`, which are in order and apart.

    It is looked for word by word and then, as text without spaces may be wrapped anywhere, byte by byte.
    """
    import regex

    words = _narrowed(clean_bytes(quote)).split()
    if not words:
        return []
    squeezed, longest = b"".join(words), sorted(words, key=len, reverse=True)[:3]
    places: list[Location] = []
    for by_word in (True, False):
        pattern = None
        for base, end, text in _windows(layout, spans, len(quote.encode(errors="replace")), deadline):
            if by_word and not all(contains(text, word) for word in longest):
                continue
            text = _narrowed(text)
            if not by_word and not contains(text.translate(None, _SPACE), squeezed):
                continue
            parts = words if by_word else [bytes([byte]) for byte in squeezed]
            gap = rb"\s++" if by_word else rb"\s*+"
            pattern = pattern or regex.compile(gap.join(map(re.escape, parts)), cache_pattern=False)
            search = partial(pattern.search, text)
            offset = base
            while offset < end and (match := search(offset - base, timeout=deadline.left())):
                offset, file = base + match.start(), layout.file_at(base + match.start())
                following = bisect_right(spans, offset, key=STOP)
                if offset >= end or following == len(spans):
                    break
                if offset < spans[following].start:
                    offset = spans[following].start
                    continue
                if base + match.end() <= file.offset + file.bytes:
                    line = layout.line_at(offset) - file.first_line + 1
                    places.append(Location(file.path, line, file.page_at(offset), offset))
                    if len(places) == limit:
                        return places
                offset = base + (text.find(b"\n", match.start()) + 1 or len(text))
        if places:
            break
    return places


def _windows(
    layout: Layout, spans: Sequence[range], quote_bytes: int, deadline: Deadline
) -> Iterator[tuple[int, int, bytes]]:
    """For each block: where its spans start and end, and their text with enough after it to end a quote."""
    done = 0
    while (first := bisect_right(spans, done, key=STOP)) < len(spans) and done < layout.size:
        deadline.left()
        start = max(done, spans[first].start)
        block = layout.block_at(start)
        done = block.offset + block.size
        end = min(done, spans[bisect_left(spans, done, key=START) - 1].stop)
        file = layout.file_at(end - 1)
        beyond = min(end + quote_bytes + _EXTRA_SPACE_BYTES, file.offset + file.bytes)
        yield start, end, layout.read(start, beyond)


def without_space(text: bytes) -> bytes:
    return _narrowed(text).translate(None, _SPACE)


def _narrowed(text: bytes) -> bytes:
    """The same length, with plain spaces for those beyond ASCII."""
    return text if text.isascii() else _WIDE_SPACE.sub(lambda space: b" " * len(space[0]), text)
