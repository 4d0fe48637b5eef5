"""Pages as one document: what runs on from a page to the next is joined, and large type makes headings."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from rlm_store.sources.readers.blocks import Block, PageStart, Paragraph, Picture, Table, is_figure
from rlm_store.sources.readers.pdf.geometry import Box, Grid, Passage
from rlm_store.sources.readers.pdf.hyphens import mended, vocabulary_of

MARGIN = 0.13
_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d+)?\W*|\(?continued.{0,30}", re.IGNORECASE)

Part = Passage | Grid


@dataclass
class Page:
    number: int
    box: Box
    parts: list[Part]
    asides: list[str]
    """Comments, and text that runs in another direction."""
    pictures: int = 0
    sizes: Counter[int] = field(default_factory=Counter)
    """How many words there are in each size of type."""

    def is_in_margin(self, top: float, bottom: float) -> bool:
        margin = MARGIN * (self.box.bottom - self.box.top)
        return bottom < self.box.top + margin or top > self.box.bottom - margin


def stitched(pages: list[Page]) -> Iterator[Block]:
    passages = [passage for page in pages for part in page.parts for passage in _passages(part)]
    vocabulary = vocabulary_of(line for passage in passages for line in passage.lines)
    bodies = _bodies(pages)
    _mend([part for body in bodies for part in body], vocabulary)
    levels = _heading_levels(pages, passages)
    blocks: list[Block] = []
    table: Table | None = None
    for at, (page, body) in enumerate(zip(pages, bodies, strict=True)):
        above = bodies[at - 1][-1] if at and bodies[at - 1] else None
        below = bodies[at + 1][0] if at + 1 < len(pages) and bodies[at + 1] else None
        blocks.append(PageStart(page.number))
        for part in page.parts:
            is_first, is_last = bool(body) and part is body[0], bool(body) and part is body[-1]
            if table and is_first and isinstance(part, Grid) and _continues(above, part):
                _extend(table, part, page.number)
            elif isinstance(part, Grid) and (not part.otherwise or (is_last and _continues(part, below))):
                blocks.append(table := Table(list(part.cells)))
            else:
                table = None if is_last else table
                is_body = any(part is each for each in body)
                blocks += [_paragraph(passage, levels if is_body else {}) for passage in _passages(part)]
        blocks += [*map(Paragraph, page.asides), *[Picture()] * page.pictures]
    return _in_page_order(blocks)


def _in_page_order(blocks: list[Block]) -> Iterator[Block]:
    """The headers and footers that stood between the parts of a table follow it, each of them once."""
    last_page, page = 0, 0
    seen: set[str] = set()
    for block in blocks:
        if isinstance(block, PageStart):
            page = block.number
            if page > last_page:
                yield block
            continue
        if page < last_page and isinstance(block, Paragraph):
            if block.text in seen or _PAGE_NUMBER.fullmatch(block.text):
                continue
            seen.add(block.text)
        elif isinstance(block, Table):
            last_page = max(block.page_starts.values(), default=0)
        yield block


def _passages(part: Part) -> list[Passage]:
    return part.otherwise if isinstance(part, Grid) else [part]


def _bodies(pages: list[Page]) -> list[list[Part]]:
    """Each page's parts without its running header and footer: text in a margin that other pages repeat."""

    def keys(page: Page, part: Part) -> set[str]:
        text = " ".join(line for passage in _passages(part) for line in passage.lines)
        if not text or not page.is_in_margin(part.top, part.bottom):
            return set()
        numbers = list(re.finditer(r"\d{1,6}", text))[:8]
        return {text, *(f"{text[: n.start()]}\0{int(n[0]) - page.number}{text[n.end() :]}" for n in numbers)}

    counts = Counter(key for page in pages for key in set().union(*(keys(page, part) for part in page.parts)))
    return [
        [
            part
            for part in page.parts
            if not any(counts[k] > 1 or _PAGE_NUMBER.fullmatch(k) for k in keys(page, part))
        ]
        for page in pages
    ]


def _mend(parts: list[Part], vocabulary: set[str]) -> None:
    above: list[str] = []
    last = 0
    for part in parts:
        if not (passages := _passages(part)):
            above = []
        for lines in (passage.lines for passage in passages):
            for at, line in enumerate(lines):
                if above and (at or line[:1].islower()):
                    above[last], lines[at] = mended(above[last], line, vocabulary)
                if lines[at]:
                    above, last = lines, at


def _continues(above: Part | None, below: Part | None) -> bool:
    """The same columns, under the same header or none."""
    if not (isinstance(above, Grid) and isinstance(below, Grid) and len(above.columns) == len(below.columns)):
        return False
    if not all(a[0] < b[1] and b[0] < a[1] for a, b in zip(above.columns, below.columns, strict=True)):
        return False
    upper, lower = Table(above.cells).rows(), Table(below.cells).rows()
    if upper[0] == lower[0]:
        return True

    def has_digit(text: str) -> bool:
        return any(map(str.isdigit, text))

    return not any(has_digit(a) and b and not has_digit(b) for a, b in zip(upper[-1], lower[0], strict=False))


def _extend(table: Table, grid: Grid, page: int) -> None:
    rows = Table(grid.cells).rows()
    first_rows = Table([cell for cell in table.cells[: 3 * len(grid.columns)] if cell.row < 3]).rows()
    pairs = list(zip(first_rows, rows, strict=False))
    # A second row is part of the header only if it holds no figures; else it may be a true duplicate.
    repeated = next(
        (at for at, (a, b) in enumerate(pairs) if a != b or (at and any(map(is_figure, b)))), len(pairs)
    )
    height = table.cells[-1].row + table.cells[-1].row_span
    table.page_starts[height] = page
    table.cells += [
        cell._replace(row=cell.row - repeated + height, header=False)
        for cell in grid.cells
        if cell.row >= repeated
    ]


def _heading_levels(pages: list[Page], passages: list[Passage]) -> dict[int, int]:
    amounts = sum((page.sizes for page in pages), Counter[int]())
    usual = amounts.most_common(1)[0][0] if amounts else 0
    larger = sorted(
        {round(passage.size) for passage in passages if passage.size > 1.15 * usual}, reverse=True
    )
    return {size: level for level, size in enumerate(larger, 1)}


def _paragraph(passage: Passage, levels: dict[int, int]) -> Paragraph:
    text = "\n".join(filter(None, passage.lines))
    is_title = (
        len(passage.lines) <= 3
        and not text.endswith((".", ","))
        and len(text) < 200
        and any(map(str.isalpha, text))
    )
    return Paragraph(text, levels.get(round(passage.size), 0) if is_title else 0)
