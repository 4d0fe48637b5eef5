"""Finding where a quotation stands, whatever its white space."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rlm_core.context.allowance import Deadline
from rlm_core.context.layout import Layout
from rlm_store.sources import clean_bytes

_SPACE = b" \t\n\r\v\f"
_WIDE_SPACE = re.compile(
    b"|".join(
        chr(code).encode()
        for code in (0x85, 0xA0, 0x1680, *range(0x2000, 0x200C), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    )
)


class Location(NamedTuple):
    """`line` counts within the file, and `offset` within the context."""

    file: str
    line: int
    page: int | None
    offset: int


def locate(layout: Layout, quote: str, deadline: Deadline) -> Location | None:
    """The first place with the quote as it is written, or else with other white space."""
    wanted = clean_bytes(quote.strip())
    if not _squeezed(wanted):
        return None
    for simplify in (bytes, _squeezed):
        for first, last in _occurrences(layout, wanted, simplify, deadline):
            file = layout.file_at(first)
            if last < file.offset + file.bytes:
                page = bisect_right(file.pages, first - file.offset, key=lambda page: page[0])
                line = layout.line_at(first) - file.first_line + 1
                return Location(file.path, line, file.pages[page - 1][1] if page else None, first)
    return None


def _occurrences(
    layout: Layout, quote: bytes, simplify: Callable[[bytes], bytes], deadline: Deadline
) -> Iterator[tuple[int, int]]:
    """The offsets of the first and last byte of each place that is the quote, once both are simplified."""
    needle = simplify(quote)
    starts: list[int] = []  # of each block, in the simplified text

    def offset_of(index: int) -> int:
        if simplify is bytes:
            return index
        number = bisect_right(starts, index) - 1
        block = layout.blocks[number]
        text = _narrowed(block.text())
        return block.offset + bisect_right(
            range(len(text)),
            index - starts[number],
            key=lambda at: len(text[: at + 1].translate(None, _SPACE)),
        )

    window, passed = b"", 0
    for block in layout.blocks:
        deadline.left()
        starts.append(passed + len(window))
        window += simplify(block.text())
        found = window.find(needle)
        while found >= 0:
            yield offset_of(passed + found), offset_of(passed + found + len(needle) - 1)
            deadline.left()
            found = window.find(needle, found + 1)
        done = max(0, len(window) - len(needle) + 1)
        window, passed = window[done:], passed + done


def _narrowed(text: bytes) -> bytes:
    """The same length, with plain spaces for those beyond ASCII."""
    return text if text.isascii() else _WIDE_SPACE.sub(lambda space: b" " * len(space[0]), text)


def _squeezed(text: bytes) -> bytes:
    return _narrowed(text).translate(None, _SPACE)
