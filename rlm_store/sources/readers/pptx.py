"""PowerPoint decks: a page for each slide, with its title first and its speaker notes last."""

from collections.abc import Iterator
from functools import cache

from rlm_store.sources.document import Document
from rlm_store.sources.readers.blocks import Block, Cell, PageStart, Paragraph, Picture, Table, flattened
from rlm_store.sources.readers.counting import numeral
from rlm_store.sources.readers.equations import office_equation
from rlm_store.sources.readers.graphics import graphic
from rlm_store.sources.readers.inline import Run, Script, joined
from rlm_store.sources.readers.package import Element, Package, attribute, chosen, find, link_id, tag_of
from rlm_store.sources.readers.symbols import in_font
from rlm_store.sources.readers.writing import document_of

_TITLES = ("title", "ctrTitle")
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_TRUE = ("1", "true")


def read(data: bytes, name: str) -> Document:
    reader = _Reader(Package(data))
    return document_of(list(reader.deck()), name, dict.fromkeys(reader.unread))


class _Reader:
    def __init__(self, package: Package) -> None:
        self.unread: list[str] = []
        self._package = package
        self._xml, self._links, self._linked = cache(package.xml), cache(package.links), cache(package.linked)
        self._path, self._number = package.main_part(), 0

    def deck(self) -> Iterator[Block]:
        main = self._path
        for slide in self._xml(main).iterfind("{*}sldIdLst/{*}sldId"):
            self._number += 1
            self._path = self._links(main)[link_id(slide)].target
            yield PageStart(self._number)
            yield from self._slide(self._package.xml(self._path))

    def _slide(self, slide: Element) -> Iterator[Block]:
        if slide.get("show") in ("0", "false"):
            yield Paragraph("[Hidden slide]")
        shapes = list(_shapes(find(slide, "cSld", "spTree")))
        for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
            yield from self._shape(shape)
        for path in self._linked(self._path, "notesSlide"):
            for shape in _shapes(find(self._package.xml(path), "cSld", "spTree")):
                if _role(shape) in ("body", "") and (notes := flattened(_paragraphs(find(shape, "txBody")))):
                    yield Paragraph(f"[Speaker notes: {notes}]")
        for path in self._linked(self._path, "comments"):
            for comment in self._package.xml(path).iter("{*}text", "{*}txBody"):
                yield Paragraph(f"[Comment: {flattened(_paragraphs(comment)) or comment.text or ''}]")

    def _shape(self, shape: Element) -> Iterator[Block]:
        if tag_of(shape) == "pic":
            yield Picture(attribute(find(shape, "nvPicPr", "cNvPr"), "descr"))
        elif _role(shape) in _TITLES:
            yield Paragraph(flattened(_paragraphs(find(shape, "txBody"))), level=1)
        elif _role(shape) != "sldNum":
            yield from _paragraphs(find(shape, "txBody"), self._list_styles(shape))
        for content in shape.iter("{*}tbl", "{*}chart", "{*}relIds", "{*}oleObj"):
            if tag_of(content) == "tbl":
                yield Table(list(_cells(content)))
            elif tag_of(content) == "oleObj":
                yield Paragraph(f"[Embedded object, not read: {content.get('progId', '')}]")
                self.unread.append(
                    f"an object on slide {self._number} was not read; save it as a file of its own"
                )
                break
            else:
                yield from graphic(content, self._package, self._links(self._path))

    def _list_styles(self, shape: Element) -> list[Element]:
        """Where a shape's bullets may be set, nearest first: itself, the slide's layout, and the master."""
        styles = [find(shape, "txBody", "lstStyle")]
        if (own := _placeholder(shape)) is None:
            return styles
        for layout in self._linked(self._path, "slideLayout"):
            for other in self._xml(layout).iter("{*}sp"):
                if (place := _placeholder(other)) is not None and place.get("idx") == own.get("idx"):
                    styles.append(find(other, "txBody", "lstStyle"))
            if _role(shape) in ("body", "obj"):
                masters = self._linked(layout, "slideMaster")
                styles += [find(self._xml(master), "txStyles", "bodyStyle") for master in masters]
        return styles


def _shapes(group: Element | None) -> Iterator[Element]:
    """In the order that PowerPoint reads them aloud."""
    for shape in () if group is None else group:
        if (tag := tag_of(shape)) == "AlternateContent":
            yield from _shapes(chosen(shape))
        elif attribute(shape.find("*/{*}cNvPr"), "hidden") not in _TRUE:
            yield from _shapes(shape) if tag == "grpSp" else [shape]


def _placeholder(shape: Element) -> Element | None:
    return shape.find("*/{*}nvPr/{*}ph")


def _role(shape: Element) -> str:
    return "" if (place := _placeholder(shape)) is None else attribute(place, "type", "obj")


def _cells(table: Element) -> Iterator[Cell]:
    rows = table.findall("{*}tr")
    for y, row in enumerate(rows):
        for x, cell in enumerate(row.iterchildren("{*}tc")):
            if cell.get("hMerge") not in _TRUE and cell.get("vMerge") not in _TRUE:
                down, across = (max(1, int(cell.get(span, 1))) for span in ("rowSpan", "gridSpan"))
                text = flattened(_paragraphs(find(cell, "txBody")))
                yield Cell(text, y, x, min(down, len(rows) - y), across, not y)


def _paragraphs(body: Element | None, list_styles: list[Element] | None = None) -> Iterator[Paragraph]:
    counts: dict[int, tuple[tuple[str, int], int]] = {}
    for paragraph in () if body is None else body.iterchildren("{*}p"):
        if not (text := joined(map(_run, paragraph)).strip()):
            continue
        own = find(paragraph, "pPr")
        depth = min(8, int(attribute(own, "lvl", "0")))
        bullet = _bullet([own, *(find(style, f"lvl{depth + 1}pPr") for style in list_styles or ())])
        before = counts.get(depth)
        counts = {at: count for at, count in counts.items() if at < depth}
        if bullet is None or tag_of(bullet) == "buNone":
            yield Paragraph(text)
            continue
        marker = "-"
        if tag_of(bullet) == "buAutoNum":
            kind, start = scheme = bullet.get("type", ""), int(bullet.get("startAt", 1))
            counts[depth] = scheme, before[1] + 1 if before and before[0] == scheme else start
            pattern = next((form for end, form in _PUNCTUATION.items() if kind.endswith(end)), "{}.")
            marker = pattern.format(
                numeral(counts[depth][1], _NUMERALS.get(kind[:7], "1"), repeats_letters=True)
            )
        yield Paragraph(f"{'  ' * depth}{marker} {text}", is_item=True)


def _bullet(settings: list[Element | None]) -> Element | None:
    kinds = ("{*}buNone", "{*}buChar", "{*}buAutoNum", "{*}buBlip")
    return next(
        (bullet for each in settings if each is not None for bullet in each.iterchildren(*kinds)), None
    )


def _run(run: Element) -> Run:
    if (tag := tag_of(run)) == "br":
        return Run("\n")
    if tag in ("m", "AlternateContent"):
        return Run(office_equation(next(run.iter("{*}oMathPara", "{*}oMath"), None)))
    style = find(run, "rPr")
    rise = float(attribute(style, "baseline", "0").rstrip("%"))
    script: Script = "^" if rise > 0 else "_" if rise < 0 else ""
    text = run.findtext("{*}t") or ""
    if font := attribute(find(style, "sym"), "typeface"):
        text = "".join(in_font(char, font) if "\uf020" <= char <= "\uf0ff" else char for char in text)
    text = in_font(text, attribute(find(style, "latin"), "typeface"))
    return Run(text, attribute(style, "strike", "noStrike") != "noStrike", script)
