"""Word documents, as they read with every tracked change accepted."""

import re
from collections.abc import Iterator

from rlm_store.sources.document import Document
from rlm_store.sources.readers.blocks import Block, Cell, Paragraph, Picture, Table, check_size, flattened
from rlm_store.sources.readers.equations import office_equation
from rlm_store.sources.readers.graphics import graphic
from rlm_store.sources.readers.html import blocks_of
from rlm_store.sources.readers.inline import Run, Script, checkbox, joined
from rlm_store.sources.readers.package import (
    Element,
    Package,
    attribute,
    chosen,
    find,
    is_on,
    link_id,
    tag_of,
)
from rlm_store.sources.readers.symbols import in_font
from rlm_store.sources.readers.word_styles import Numbering, Properties, Styles, outline_level, properties_of
from rlm_store.sources.readers.writing import document_of

_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SCRIPTS: dict[str, Script] = {"superscript": "^", "subscript": "_"}
_LEAST_SHIFT_POINTS = 2
_NOT_SHOWN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "sdtEndPr", "tcPr", "sectPr", "rt"}
_NOTE_PREFIXES = {"footnote": "", "endnote": "e", "comment": "c"}


def read(data: bytes, name: str) -> Document:
    reader = _Reader(Package(data))
    return document_of(list(reader.document()), name, dict.fromkeys(reader.unread))


class _Reader:
    def __init__(self, package: Package) -> None:
        self.unread: list[str] = []
        self._package = package
        self._main = package.main_part()
        self._styles = Styles(next(self._parts("styles"), None))
        self._numbering = Numbering(next(self._parts("numbering"), None))
        self._links = package.links(self._main)
        self._labels: dict[str, dict[str, str]] = {kind: {} for kind in _NOTE_PREFIXES}
        self._fields: list[bool] = []  # for each open field, whether its code has ended
        self._anchored: list[Block] = []

    def document(self) -> Iterator[Block]:
        root = self._package.xml(self._main)
        yield from self._blocks(root)
        for kind, labels in self._labels.items():
            for part in self._parts(f"{kind}s"):
                notes = {attribute(note, "id"): note for note in part}
                for key in [key for key in labels if key in notes]:
                    author = attribute(notes[key], "author")
                    by = f"Comment by {author}: " if author else ""
                    yield Paragraph(f"{labels[key]}: {by}{flattened(self._blocks(notes[key]))}")
        for kind in ("header", "footer"):
            for text in dict.fromkeys(flattened(self._blocks(part)) for part in self._parts(kind)):
                yield Paragraph(text and f"[Page {kind}: {text}]")
        if next(root.iter("{*}ins", "{*}del", "{*}moveTo"), None) is not None:
            yield Paragraph("[This document has tracked changes, and is shown with all of them accepted.]")

    def _parts(self, kind: str) -> Iterator[Element]:
        for path in self._package.linked(self._main, kind):
            self._links = self._package.links(path)
            yield self._package.xml(path)

    def _blocks(self, parent: Element) -> Iterator[Block]:
        runs: list[Run] = []
        for child in _children(parent, "p", "tbl", "altChunk"):
            if (tag := tag_of(child)) == "p":
                yield from self._paragraph(child, runs)
            else:
                yield from self._table(child) if tag == "tbl" else self._imported(child)
        yield Paragraph(joined(runs))

    def _paragraph(self, element: Element, runs: list[Run]) -> Iterator[Block]:
        """If the paragraph's end was deleted, its text is left in `runs` for the next one."""
        own = properties_of(find(element, "pPr"))
        style = attribute(own.get("pStyle"))
        outer, self._anchored = self._anchored, []
        runs += self._runs(element, style)
        self._fields = [True] * len(self._fields)  # a field that is never closed must not hide the rest
        anchored, self._anchored = self._anchored, outer
        if not {"del", "moveFrom"} & properties_of(own.get("rPr")).keys():
            depth, marker = self._numbering.next_marker(self._styles.inherited(style, "pPr") | own, style)
            level = (
                outline_level(own["outlineLvl"]) if "outlineLvl" in own else self._styles.heading_level(style)
            )
            if text := joined(runs).strip():
                yield Paragraph(f"{'  ' * depth}{marker} {text}" if marker else text, level, bool(marker))
            runs.clear()
        yield from anchored

    def _runs(self, parent: Element, style: str) -> Iterator[Run]:
        for child in _children(parent, "r", "oMath", "oMathPara", "sdt"):
            match tag_of(child):
                case "r":
                    yield from self._run(child, style)
                case "oMath" | "oMathPara":
                    yield Run(office_equation(child))
                case "sdt" if (box := find(child, "sdtPr", "checkbox")) is not None:
                    yield Run(checkbox(is_on(find(box, "checked"))))
                case "sdt" if is_on(find(child, "sdtPr", "showingPlcHdr")):
                    yield Run(f"[not filled in: {joined(self._runs(child, style))}]")
                case _:
                    yield from self._runs(child, style)

    def _properties(self, run: Element, style: str) -> Properties:
        own, inherited = properties_of(find(run, "rPr")), self._styles.inherited
        return inherited(style, "rPr") | inherited(attribute(own.get("rStyle")), "rPr") | own

    def _run(self, run: Element, style: str) -> Iterator[Run]:
        properties = self._properties(run, style)
        is_struck = is_on(properties.get("strike")) or is_on(properties.get("dstrike"))
        script = _SCRIPTS.get(attribute(properties.get("vertAlign")), "")
        if not script and (shift := _shift(properties)) and " " not in "".join(run.itertext()).strip():
            # A paragraph that is moved as a whole, such as a drop capital, has no scripts.
            texts = next(run.iterancestors("{*}p"), run).iter("{*}t")
            if any(_shift(self._properties(text.getparent(), style)) != shift for text in texts):
                script = shift
        for child in run:
            tag = tag_of(child)
            if tag == "fldChar":
                yield Run(self._field_mark(child))
            elif tag == "rPr" or is_on(properties.get("vanish")) or not all(self._fields):
                continue
            elif tag == "t":
                font = attribute(properties.get("rFonts"), "ascii")
                yield Run(in_font(child.text or "", font), is_struck, script)
            elif tag == "sym":
                sign = chr(int(attribute(child, "char", "20"), 16))
                yield Run(in_font(sign, attribute(child, "font")), is_struck, script)
            elif tag in _SIGNS:
                yield Run(_SIGNS[tag], is_struck)
            elif (kind := tag.removesuffix("Reference")) in self._labels:
                labels = self._labels[kind]
                yield Run(
                    labels.setdefault(attribute(child, "id"), f"[^{_NOTE_PREFIXES[kind]}{len(labels) + 1}]")
                )
            elif tag == "ruby":
                yield from self._runs(child, style)
            else:
                self._anchored += list(self._drawing(child))

    def _field_mark(self, mark: Element) -> str:
        kind = attribute(mark, "fldCharType")
        if kind != "begin":
            self._fields[-1:] = [True] if kind == "separate" else []
            return ""
        self._fields.append(False)
        if (box := find(mark, "ffData", "checkBox")) is not None:
            state = find(box, "checked")
            return checkbox(is_on(find(box, "default") if state is None else state))
        if (menu := find(mark, "ffData", "ddList")) is not None:
            choices = dict(enumerate(map(attribute, menu.iterchildren("{*}listEntry"))))
            return choices.get(
                int(attribute(find(menu, "result")) or attribute(find(menu, "default")) or 0), ""
            )
        return ""

    def _drawing(self, drawing: Element) -> Iterator[Block]:
        shown = chosen(drawing) if tag_of(drawing) == "AlternateContent" else drawing
        for child in _children(shown, "txbxContent", "chart", "relIds", "pic", "textpath", "OLEObject"):
            match tag_of(child):
                case "txbxContent":
                    yield from self._blocks(child)
                case "pic":
                    yield Picture(attribute(next(drawing.iter("{*}docPr"), None), "descr"))
                case "textpath":  # a watermark
                    yield Paragraph(attribute(child, "string"))
                case "OLEObject":
                    yield Paragraph(f"[Embedded object, not read: {attribute(child, 'ProgID')}]")
                    self.unread.append("an embedded object was not read; save it as a file of its own")
                case _:
                    yield from graphic(child, self._package, self._links)

    def _imported(self, chunk: Element) -> Iterator[Block]:
        """Report generators insert HTML, which Word converts only when it opens the file."""
        link = self._links.get(link_id(chunk))
        if link and link.target.lower().endswith((".html", ".htm", ".xhtml")):
            yield from blocks_of(self._package.read(link.target))[0]
        else:
            yield Paragraph("[Inserted content, not read]")
            self.unread.append("content inserted from another file was not read; open it in Word and save it")

    def _table(self, table: Element) -> Iterator[Block]:
        cells: list[Cell] = []
        contents: list[Block] = []
        above: dict[int, int] = {}  # the cell that is lowest in each column
        rows = [row for row in _children(table, "tr") if find(row, "trPr", "del") is None]
        for y, row in enumerate(rows):
            x = max(0, int(attribute(find(row, "trPr", "gridBefore"), default="0")))
            is_header = not y or is_on(find(row, "trPr", "tblHeader"))
            for cell in _children(row, "tc"):
                span = max(1, int(attribute(find(cell, "tcPr", "gridSpan"), default="1")))
                merge, blocks = find(cell, "tcPr", "vMerge"), list(self._blocks(cell))
                contents += blocks
                if merge is not None and attribute(merge) != "restart" and x in above:
                    top = cells[above[x]]
                    cells[above[x]] = top._replace(row_span=y - top.row + 1)
                else:
                    above[x] = len(cells)
                    cells.append(Cell(flattened(blocks), y, x, 1, span, is_header))
                x += span
                check_size(y, x)
        # One cell is a frame around text.
        yield from contents if len(cells) == 1 else [Table(cells)]


def _shift(properties: Properties) -> Script:
    """Whether a run is clearly raised or lowered. Its position is in half points, unless it says "pt"."""
    if "position" not in properties:
        return ""
    found = re.fullmatch(r"(-?\d+(?:\.\d+)?)(pt)?", attribute(properties["position"]))
    points = float(found[1]) / (1 if found[2] else 2) if found else 0
    return "" if abs(points) < _LEAST_SHIFT_POINTS else "^" if points > 0 else "_"


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """The nearest descendants with these tags, through wrappers such as content controls and insertions."""
    for child in parent:
        if (tag := tag_of(child)) in tags:
            yield child
        elif tag not in _NOT_SHOWN:
            yield from _children(chosen(child) if tag == "AlternateContent" else child, *tags)
