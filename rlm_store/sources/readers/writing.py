"""Blocks as plain Markdown, with a note of where each page and heading starts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rlm_store.sources.document import Document, Heading, title_of
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.readers.blocks import Block, PageStart, Paragraph, Picture, Table

# Characters that show as something else or as nothing, and so would defeat a search.
_REPLACEMENTS = {
    **dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True)),
    **dict.fromkeys("\xa0\u2007\u202f", " "),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\r\v\f\x85\u2028\u2029", "\n"),
    **dict.fromkeys("\xad\u200b\u2060\ufeff", ""),
}
_ODD = re.compile(f"[{''.join(_REPLACEMENTS)}\0-\x08\x0e-\x1f\ud800-\udfff]")
_ESCAPED = re.compile(r"[\\|]|<(?=br>)")


def document_of(blocks: Iterable[Block], name: str, unread: Iterable[str] = (), title: str = "") -> Document:
    writer = _Writer()
    for block in blocks:
        writer.add(block)
    if not writer.text:
        raise Unreadable(
            f"{name} has no text; if it holds pictures of text, save it as a PDF", "with no text"
        )
    headings = tuple(writer.headings)
    title = title_of(headings, " ".join(_clean(title).split()) or name.rpartition("/")[2])
    text = writer.text.decode() + "\n"
    return Document(text, title, tuple(writer.pages), headings, writer.structure, tuple(unread))


class _Writer:
    def __init__(self) -> None:
        self.text = bytearray()
        self.pages: list[tuple[int, int]] = []
        self.headings: list[Heading] = []
        self.structure: dict[str, list[dict[str, Any]]] = {"tables": [], "pictures": [], "headings": []}
        self._page: int | None = None
        self._is_in_list = False

    def add(self, block: Block) -> None:
        match block:
            case PageStart(number):
                self._page = number
            case Picture(caption):
                caption = " ".join(_clean(caption).split())
                self.structure["pictures"].append({"caption": caption, "page": self._page})
                self._write(caption and f"[Picture: {caption}]")
            case Table():
                self._table(block)
            case Paragraph(text, 0, is_item):
                self._write(_clean(text).rstrip().lstrip("\n"), is_item and self._is_in_list)
                self._is_in_list = is_item
            case Paragraph(text, level) if text := " ".join(_clean(text).split()):
                level = min(level, 6)
                self.headings.append((self._write(f"{'#' * level} {text}"), level, text))
                self.structure["headings"].append({"text": text, "level": level, "page": self._page})

    def _table(self, table: Table) -> None:
        cells = [cell._replace(text=_clean(cell.text).strip()) for cell in table.cells]
        if not any(cell.text for cell in cells):
            return
        table = Table(cells, _clean(table.caption), table.page_starts)
        self.structure["tables"].append(
            {
                "caption": table.caption,
                "page": self._page,
                "rows": table.rows(across=True),
                "cells": [cell._asdict() for cell in cells],
            }
        )
        self._write(table.caption)
        is_begun = False
        for at, row in _rows_with_one_header(table):
            self._page = table.page_starts.get(at, self._page)
            if any(row):
                escaped = (_ESCAPED.sub(r"\\\g<0>", text).replace("\n", "<br>") for text in row)
                self._write(f"| {' | '.join(escaped)} |", is_begun)
                is_begun = True

    def _write(self, text: str, is_next_line: bool = False) -> int:
        """Returns where the text starts."""
        if text and self.text:
            self.text += b"\n" if is_next_line else b"\n\n"
        start = len(self.text)
        if text and self._page is not None and (not self.pages or self.pages[-1][1] != self._page):
            self.pages.append((start, self._page))
        self.text += text.encode()
        self._is_in_list = False
        return start


def _rows_with_one_header(table: Table) -> Iterator[tuple[int, list[str]]]:
    """A header in tiers, such as "2024" over "Q1" and "Q2", becomes one row that names each column."""
    rows = table.rows()
    top = [cell for cell in table.cells if not cell.row]
    depth = max((cell.row_span for cell in top), default=1)
    if depth == 1 and all(cell.header for cell in table.cells if cell.row == 1):
        depth = 2
    if not (1 < depth < len(rows) and len(top) > 1 and any(cell.column_span > 1 for cell in top)):
        yield from enumerate(rows)
        return
    tiers = Table([cell for cell in table.cells if cell.row < depth]).rows(across=True)
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*tiers, strict=True)]
    yield 0, names + [""] * (len(rows[0]) - len(names))
    yield from enumerate(rows[depth:], depth)


def _clean(text: str) -> str:
    return _ODD.sub(lambda odd: _REPLACEMENTS.get(odd[0], "\ufffd"), text)
