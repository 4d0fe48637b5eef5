"""Pages as one document: what runs on from a page to the next is joined, and large type makes headings."""

from collections import Counter
from collections.abc import Iterator

from rlm_store.sources.readers.blocks import Block, PageStart, Paragraph, Picture, Table
from rlm_store.sources.readers.pdf.continuing import join_tables
from rlm_store.sources.readers.pdf.geometry import Grid, Passage
from rlm_store.sources.readers.pdf.hyphens import mended, vocabulary_of
from rlm_store.sources.readers.pdf.pages import PAGE_NUMBER, Page, Part, bodies_of, passages_of, text_of


def stitched(pages: list[Page]) -> Iterator[Block]:
    bodies = bodies_of(pages)
    join_tables(pages, bodies)
    parts = [part for body in bodies for part in body]
    passages = [passage for part in parts for passage in passages_of(part)]
    _mend(parts, vocabulary_of(line for passage in passages for line in passage.lines))
    levels, in_bodies = _heading_levels(pages, passages), set(parts)
    reached = 0  # the page on which the last table ended
    passed: set[str] = set()
    for page in pages:
        if page.number > reached:
            yield PageStart(page.number)
        for part in page.parts:
            if part not in in_bodies:
                # The headers and footers that stood between the parts of a table follow it, once each.
                text = text_of(part)
                if page.number >= reached or not (text in passed or PAGE_NUMBER.fullmatch(text)):
                    yield Paragraph(text)
                passed.add(text)
            elif isinstance(part, Grid) and not part.otherwise:
                yield Table(part.cells, page_starts=part.page_starts)
                reached = max(part.page_starts.values(), default=reached)
            else:
                yield from (_paragraph(each, levels if page.sizes else {}) for each in passages_of(part))
        yield from map(Paragraph, page.asides)
        yield from [Picture()] * page.pictures


def _mend(parts: list[Part], vocabulary: set[str]) -> None:
    above: list[str] = []
    last = 0
    for part in parts:
        if not (passages := passages_of(part)):
            above = []
        for lines in (passage.lines for passage in passages):
            for at, line in enumerate(lines):
                if above and (at or line[:1].islower()):
                    above[last], lines[at] = mended(above[last], line, vocabulary)
                if lines[at]:
                    above, last = lines, at


def _heading_levels(pages: list[Page], passages: list[Passage]) -> dict[int, int]:
    amounts: Counter[int] = Counter()
    for page in pages:
        amounts.update(page.sizes)
    usual = amounts.most_common(1)[0][0] if amounts else 0
    sizes = {round(passage.size) for passage in passages if _is_short(passage)}
    larger = [size for size in sizes if size in amounts and size > 1.15 * usual]
    return {size: level for level, size in enumerate(sorted(larger, reverse=True), 1)}


def _is_short(passage: Passage) -> bool:
    text = " ".join(passage.lines)
    return (
        len(passage.lines) <= 3 and len(text) < 200 and text[-1:] not in ".," and any(map(str.isalpha, text))
    )


def _paragraph(passage: Passage, levels: dict[int, int]) -> Paragraph:
    level = levels.get(round(passage.size), 0) if _is_short(passage) else 0
    return Paragraph("\n".join(filter(None, passage.lines)), level)
