"""Web pages, parsed as a browser parses them and read as it shows them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rlm_store.sources.document import Document
from rlm_store.sources.readers.blocks import Block, Cell, Paragraph, Picture, Table, check_size, flattened
from rlm_store.sources.readers.counting import numeral
from rlm_store.sources.readers.css import Stylesheet
from rlm_store.sources.readers.equations import mathml
from rlm_store.sources.readers.inline import Run, Script, checkbox, joined, scripted
from rlm_store.sources.readers.limits import MAX_COLUMNS, MAX_NESTING, TIMER, OverLimit
from rlm_store.sources.readers.writing import document_of

_BLOCK = re.compile(
    "address|article|aside|blockquote|center|dd|details|dialog|div|dl|dt|fieldset|figcaption|figure|footer|"
    "form|header|hgroup|hr|legend|main|nav|p|section|summary|text"
)
_NOT_SHOWN = re.compile("head|script|style|template|title|desc|datalist|rp|rt|noembed|noframes")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_SCRIPTS: dict[str | None, Script] = {"sup": "^", "super": "^", "sub": "_"}
_NUMERALS = {
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "lower-roman": "i",
    "upper-roman": "I",
    "decimal-leading-zero": "01",
    "decimal": "1",
}
_SPACES = re.compile(r"[ \t\n\r\f]+")
_SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|input|meta|link|col)\b)([\w:-]++)((?:\s[^<>]*+)?)(?<=/)>")


def read(data: bytes, name: str) -> Document:
    blocks, title = blocks_of(data)
    return document_of(blocks, name, title=title)


def blocks_of(
    data: bytes, styles: Iterable[str] = (), *, is_xml: bool = False, depth: int = 0
) -> tuple[list[Block], str]:
    """A page's content and its title."""
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    if is_xml or text.startswith("<?xml"):
        # To an HTML parser, <title/> is never closed, and swallows the page.
        text = _SELF_CLOSED.sub(lambda tag: f"<{tag[1]}{tag[2][:-1]}></{tag[1]}>", text.replace("/>", " />"))
    # Real pages parse at 100 MB a second, but the standard's algorithm is quadratic in their depth.
    seconds_left = TIMER.allow(1 + len(data) / 5e6)
    page = LexborHTMLParser(text)
    TIMER.allow(seconds_left)
    sheet = Stylesheet(page, [*styles, *(style.text() for style in page.css("style"))])
    title = page.css_first("head > title")
    blocks = _Flow(sheet).of(page.body, _Setting(depth)) if page.body else []
    shown = title.text().strip() if title else ""
    if shown and shown not in flattened(block for block in blocks[:50] if isinstance(block, Paragraph)):
        blocks += [] if is_xml else [Paragraph(f"[Page title: {shown}]")]
    return blocks, shown


class _Setting(NamedTuple):
    """What an element inherits."""

    depth: int = 0
    is_struck: bool = False
    script: Script = ""
    keeps_spaces: bool = False


class _Flow:
    """Gathers the blocks inside one element."""

    def __init__(self, sheet: Stylesheet) -> None:
        self._sheet = sheet
        self._blocks: list[Block] = []
        self._runs: list[Run] = []

    def of(self, node: LexborNode, setting: _Setting) -> list[Block]:
        self._children(node, setting)
        self._add()
        return self._blocks

    def _inside(self, node: LexborNode, setting: _Setting) -> list[Block]:
        return _Flow(self._sheet).of(node, setting)

    def _add(self, *blocks: Block) -> None:
        """End the paragraph, and add these after it."""
        if self._runs and (text := joined(self._runs)).strip():
            self._blocks.append(Paragraph("\n".join(map(str.rstrip, text.split("\n")))))
        self._runs.clear()
        self._blocks += blocks

    def _text(self, text: str, setting: _Setting) -> None:
        if not setting.keeps_spaces:
            text = _SPACES.sub(" ", text)
            if not self._runs or self._runs[-1].text[-1] in " \n":
                text = text.lstrip(" ")
        if text:
            self._runs.append(Run(text, setting.is_struck, setting.script))

    def _children(self, node: LexborNode, setting: _Setting) -> None:
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._text(child.text_content or "", setting)
            elif not (inner := self._setting(child, setting)):
                continue
            elif setting.script and child.tag in _SCRIPTS:  # a power of a power
                text = flattened(self._inside(child, _Setting(inner.depth)))
                self._text(text and scripted(text, inner.script), setting)
            else:
                self._element(child, inner)

    def _setting(self, node: LexborNode, outer: _Setting) -> _Setting | None:
        """None for what is not shown."""
        if not node.is_element_node or _NOT_SHOWN.fullmatch(tag := node.tag or ""):
            return None
        if outer.depth > MAX_NESTING:
            raise OverLimit(f"is nested over {MAX_NESTING} deep")
        style, attributes = self._sheet.style_of(node), node.attributes
        is_hidden = style.get("display") == "none" or style.get("visibility") == "hidden"
        # A tab that is not in front is still part of the page.
        if (is_hidden or attributes.get("hidden", "until-found") != "until-found") and (
            attributes.get("role") != "tabpanel"
        ):
            return None
        lines = style.get("text-decoration", "") + style.get("text-decoration-line", "")
        return _Setting(
            outer.depth + 1,
            outer.is_struck or tag in ("s", "del", "strike") or "line-through" in lines,
            _SCRIPTS.get(tag) or _SCRIPTS.get(style.get("vertical-align"), outer.script),
            outer.keeps_spaces
            or tag in ("pre", "textarea")
            or style.get("white-space", "").startswith("pre"),
        )

    def _element(self, node: LexborNode, setting: _Setting) -> None:
        match tag := node.tag or "":
            case "br":
                self._runs.append(Run("\n"))
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                self._add(Paragraph(flattened(self._inside(node, setting)), _HEADINGS[tag]))
            case "pre":
                self._add(*map(_fenced, self._inside(node, setting)))
            case "ol" | "ul" | "menu":
                self._add(*self._list(node, setting))
            case "li":
                self._add(*_item("-", self._inside(node, setting)))
            case "table":
                self._add(*self._table(node, setting))
            case "img":
                # The description of a picture within a line, such as a tick or a formula, is read in place.
                if (caption := node.attributes.get("alt") or "") and self._runs:
                    self._text(f"[Picture: {caption}]", setting)
                elif not self._runs:
                    self._add(Picture(caption))
            case "iframe":
                if page := node.attributes.get("srcdoc"):
                    self._add(*blocks_of(page.encode(), depth=setting.depth)[0])
            case "math":
                self._text(_equation(node, setting.depth), setting)
            case "input" | "select":
                self._text(_entry(node), setting)
            case _:
                shown = self._sheet.style_of(node).get(
                    "display", "block" if _BLOCK.fullmatch(tag) else "inline"
                )
                is_block = not shown.startswith(("inline", "contents"))
                if is_block:
                    self._add()
                self._children(node, setting)
                if is_block:
                    self._add()
                elif tag in ("button", "label", "textarea") or _BLOCK.fullmatch(tag):
                    self._text(" ", setting)

    def _list(self, node: LexborNode, setting: _Setting) -> Iterator[Block]:
        attributes, style = node.attributes, self._sheet.style_of(node)
        named = f"{style.get('list-style-type', '')} {style.get('list-style', '')}".split()
        kind = attributes.get("type") or "1" if node.tag == "ol" else ""
        kind = next((_NUMERALS[name] for name in named if name in _NUMERALS), kind)
        step = -1 if "reversed" in attributes else 1
        number = _integer(node, "start", 1 if step > 0 else sum(child.tag == "li" for child in node.iter()))
        stray = _Flow(self._sheet)  # pages put text and further lists straight into a list
        for child in node.iter(include_text=True):
            if child.is_text_node:
                stray._text(child.text_content or "", setting)
            elif (inner := self._setting(child, setting)) and child.tag == "li":
                number = _integer(child, "value", number)
                stray._add(*_item(f"{numeral(number, kind)}." if kind else "-", self._inside(child, inner)))
                number += step
            elif inner:
                stray._element(child, inner)
        stray._add()
        yield from stray._blocks

    def _parts(self, node: LexborNode, setting: _Setting, *tags: str) -> list[tuple[LexborNode, _Setting]]:
        shown = ((child, self._setting(child, setting)) for child in node.iter() if child.tag in tags)
        return [(child, inner) for child, inner in shown if inner]

    def _table(self, node: LexborNode, setting: _Setting) -> list[Block]:
        cells: list[Cell] = []
        contents: list[Block] = []
        taken_until: dict[int, int] = {}
        y = 0
        groups = self._parts(node, setting, "thead", "tbody", "tfoot")
        for group, in_group in sorted(groups, key=lambda each: each[0].tag == "tfoot"):
            rows = self._parts(group, in_group, "tr")
            for rows_left, (row, in_row) in zip(range(len(rows), 0, -1), rows, strict=True):
                x = 0
                for cell, in_cell in self._parts(row, in_row, "td", "th"):
                    while taken_until.get(x, 0) > y:
                        x += 1
                    down = min(max(_integer(cell, "rowspan", 1), 0) or rows_left, rows_left)
                    across = min(max(_integer(cell, "colspan", 1), 1), MAX_COLUMNS // 2)
                    check_size(y + down, x + across)
                    contents += (blocks := self._inside(cell, in_cell))
                    is_header = cell.tag == "th" or group.tag == "thead"
                    cells.append(Cell(flattened(blocks), y, x, down, across, is_header))
                    taken_until.update(dict.fromkeys(range(x, x + across), y + down))
                    x += across
                y += 1
        caption = " ".join(flattened(self._inside(*each)) for each in self._parts(node, setting, "caption"))
        # Mail and older pages use tables to place things.
        frames = any(isinstance(b, Table) or (isinstance(b, Paragraph) and b.level) for b in contents)
        width = max((cell.column + 1 for cell in cells), default=0)
        if not any(cell.header for cell in cells) and (frames or width < 2):
            return [Paragraph(caption), *contents]
        return [Table([c._replace(column_span=min(c.column_span, width - c.column)) for c in cells], caption)]


def _fenced(block: Block) -> Block:
    if isinstance(block, Paragraph) and block.text and not block.text.startswith("```"):
        return Paragraph("```\n" + block.text.strip("\n") + "\n```")
    return block


def _item(marker: str, blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Paragraph) and block.text and not block.text.startswith("```"):
            is_own_line = marker and not block.is_item
            text = f"{marker} {block.text}" if is_own_line else "  " + block.text.replace("\n", "\n  ")
            if marker not in ("", "-") and not is_own_line:
                yield Paragraph(marker, is_item=True)
            yield block if block.level and marker in ("", "-") else Paragraph(text, block.level, True)
            marker = ""
        else:
            yield block


def _entry(field: LexborNode) -> str:
    """What a form's field holds."""
    attributes = field.attributes
    if field.tag == "select":
        options = field.css("option[selected]") or (
            [] if "multiple" in attributes else field.css("option")[:1]
        )
        return f" [{', '.join(option.text().strip() for option in options)}] "
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return f" {checkbox('checked' in attributes)} "
    value = attributes.get("value")
    return f" [{value}] " if value and kind not in ("hidden", "password") else ""


def _equation(node: LexborNode, depth: int) -> str:
    if depth > MAX_NESTING:
        raise OverLimit(f"is nested over {MAX_NESTING} deep")
    parts = [_equation(child, depth + 1) for child in node.iter() if child.is_element_node]
    return mathml(node.tag or "", parts or [node.text().strip()])


def _integer(node: LexborNode, name: str, default: int) -> int:
    found = re.match(r"\s*(-?\d{1,9})", node.attributes.get(name) or "")
    return int(found[1]) if found else default
