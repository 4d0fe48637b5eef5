"""A whole document, and the outline of one written in Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Heading = tuple[int, int, str]

_FRONT_MATTER = re.compile(rb"---\n.*?\n(?:---|\.\.\.)\n", re.DOTALL)
_FENCE = re.compile(rb"[ \t]*(```+(?=[^`]*$)|~~~+)")
_HASHES = re.compile(rb" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(rb" {0,3}(={2,}|-{2,})\s*")
_PROSE = re.compile(rb" {0,3}(?![-*+] |\d+[.)] |[>|<])\S")


@dataclass(frozen=True)
class Document:
    """Clean text and what is known of its shape. Offsets count bytes of the text in UTF-8."""

    text: str
    title: str
    pages: tuple[tuple[int, int], ...] = ()
    """The offset where each page starts, and its number."""
    headings: tuple[Heading, ...] = ()
    """The offset, level and text of each heading."""
    structure: dict[str, Any] | None = None
    """A converted document's `tables`, `pictures` and `headings`, as plain JSON values."""
    unread: tuple[str, ...] = ()
    """What its reader could not read, such as "pages 3-4 have no text"."""


def markdown_headings(text: bytes) -> Iterator[Heading]:
    """Headings in both of Markdown's styles, outside code fences and front matter."""
    front_matter = _FRONT_MATTER.match(text)
    offset = front_matter.end() if front_matter else 0
    fence = above = b""
    for line in text[offset:].split(b"\n"):
        prose = b""
        if fence:
            if line.lstrip().startswith(fence) and not line.strip().strip(fence[:1]):
                fence = b""
        elif found := _FENCE.match(line):
            fence = found[1]
        elif found := _HASHES.match(line):
            words = found[2].split()
            closed = not words[-1].strip(b"#")
            yield offset, len(found[1]), b" ".join(words[:-1] if closed else words).decode()
        elif found := _UNDERLINE.fullmatch(line):
            if above:
                yield offset - len(above) - 1, 1 if b"=" in line else 2, above.strip().decode()
        elif _PROSE.match(line):
            prose = line
        above = prose
        offset += len(line) + 1


def title_of(headings: tuple[Heading, ...], file_name: str) -> str:
    """The opening heading, if it is a top-level one; else the file's name."""
    return headings[0][2] if headings and headings[0][1] == 1 else file_name
