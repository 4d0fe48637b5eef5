"""What a document is made of, whatever its format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rlm_store.sources.readers.limits import MAX_CELLS, MAX_COLUMNS, MAX_MERGED_CHARACTERS, OverLimit

_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?[-−]?\d[\d.,'\s]*[%)$€£¥]?")


class Paragraph(NamedTuple):
    text: str
    level: int = 0
    """From 1 for a heading."""
    is_item: bool = False
    """The items of a list have no empty line between them."""


class Picture(NamedTuple):
    caption: str = ""


class PageStart(NamedTuple):
    number: int


class Cell(NamedTuple):
    text: str
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    header: bool = False


@dataclass
class Table:
    cells: list[Cell]
    caption: str = ""
    page_starts: dict[int, int] = field(default_factory=dict)
    """For a table that runs over several pages, the page that starts at a row."""

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]], caption: str = "") -> "Table":
        cells = [Cell(text, y, x, header=not y) for y, row in enumerate(rows) for x, text in enumerate(row)]
        return cls(cells, caption)

    def rows(self, *, across: bool = False) -> list[list[str]]:
        """A merged label stands in each of its rows and, with `across`, columns. A figure stands once."""
        height = max((cell.row + cell.row_span for cell in self.cells), default=0)
        width = max((cell.column + cell.column_span for cell in self.cells), default=0)
        check_size(height, width)
        repeated = sum(len(cell.text) * (cell.row_span * cell.column_span - 1) for cell in self.cells)
        if repeated > MAX_MERGED_CHARACTERS:
            raise OverLimit(f"has merged cells that would repeat over {MAX_MERGED_CHARACTERS:,} characters")
        rows = [[""] * width for _ in range(height)]
        for text, top, left, row_span, column_span, _ in self.cells:
            rows[top][left] = text
            if row_span * column_span > 1 and not (left and top and is_figure(text)):
                repeats = column_span if across else 1
                for row in rows[top : top + row_span]:
                    row[left : left + repeats] = [text] * repeats
        return rows


Block = Paragraph | Table | Picture | PageStart


def check_size(height: int, width: int) -> None:
    if width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise OverLimit(f"has a table of over {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")


def is_figure(text: str) -> bool:
    return _FIGURE.fullmatch(text) is not None


def flattened(blocks: Iterable[Block]) -> str:
    """Blocks as the text of one cell or note. A table inside becomes a line for each row."""
    lines = []
    for block in blocks:
        if isinstance(block, Table):
            lines += [block.caption, *("; ".join(row) for row in block.rows() if any(row))]
        elif isinstance(block, Paragraph):
            lines.append(block.text)
        elif isinstance(block, Picture):
            lines.append(block.caption)
    return "\n".join(filter(None, map(str.strip, lines)))
