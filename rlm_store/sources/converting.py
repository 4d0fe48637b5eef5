"""PDF, Office and HTML files, through docling."""

import io
import logging
import threading
import zipfile
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from rlm_store.sources.document import Document, Heading, title_of
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.text import clean_text

if TYPE_CHECKING:
    from docling.document_converter import DocumentConverter

MAX_UNPACKED_BYTES = 1 << 30

_one_at_a_time = threading.Lock()


def _convert(suffix: str, data: bytes, name: str) -> Document:
    converted = _run_docling(data, suffix)
    document = _Writer(converted).document(name.rpartition("/")[2])
    if not document.text.strip():
        raise Unreadable(f"{name} has no text; if it is a scan, run OCR on it first", "with no text")
    return document


read_pdf, read_docx, read_pptx, read_html = (
    partial(_convert, suffix) for suffix in ("pdf", "docx", "pptx", "html")
)


def _run_docling(data: bytes, suffix: str) -> Any:
    from docling.datamodel.base_models import ConversionStatus
    from docling_core.types.io import DocumentStream

    if suffix.endswith("x"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MB")
    elif suffix == "html":
        # The text is UTF-8 by now, and a BOM overrules whatever the page says of itself.
        data = b"\xef\xbb\xbf" + data
    with _one_at_a_time:
        stream = DocumentStream(name=f"file.{suffix}", stream=io.BytesIO(data))
        result = _converter().convert(stream, raises_on_error=False)
    if result.status != ConversionStatus.SUCCESS:
        raise ValueError("some or all of it could not be read")
    return result.document


@cache
def _converter() -> "DocumentConverter":
    from docling.datamodel.base_models import InputFormat
    from docling.document_converter import DocumentConverter, NativePdfFormatOption

    # With no handler, docling's tracebacks would reach stderr beside our own message.
    logging.getLogger("docling").addHandler(logging.NullHandler())
    formats = [InputFormat.PDF, InputFormat.DOCX, InputFormat.PPTX, InputFormat.XLSX, InputFormat.HTML]
    return DocumentConverter(formats, {InputFormat.PDF: NativePdfFormatOption()})


class _Writer:
    """Writes docling's items as plain Markdown, noting where each page and heading starts."""

    def __init__(self, converted: Any) -> None:
        self._converted = converted
        self._text = bytearray()
        self._pages: list[tuple[int, int]] = []
        self._headings: list[Heading] = []
        self._structure: dict[str, list[dict[str, Any]]] = {"tables": [], "pictures": [], "headings": []}

    def document(self, file_name: str) -> Document:
        layers = {"body", "furniture", "notes"}
        previous = None
        for item, _ in self._converted.iterate_items(included_content_layers=layers):
            if not self._in_table(item) and (text := self._render(item)):
                if previous is not None:
                    self._text += self._gap(previous, item)
                self._write(item, text)
                previous = item
        headings = tuple(self._headings)
        text = self._text.decode() + "\n"
        return Document(text, title_of(headings, file_name), tuple(self._pages), headings, self._structure)

    def _write(self, item: Any, text: str) -> None:
        page = _page(item)
        if page is not None and (not self._pages or self._pages[-1][1] != page):
            self._pages.append((len(self._text), page))
            if (group := item.parent.resolve(self._converted)).label == "sheet":
                self._write_heading(clean_text(group.name), 2, page)
                self._text += b"\n\n"
        if item.label in ("title", "section_header"):
            self._write_heading(text, getattr(item, "level", 0) + 1, page)
        else:
            self._text += text.encode()

    def _write_heading(self, text: str, level: int, page: int | None) -> None:
        text = " ".join(text.split())
        self._headings.append((len(self._text), level, text))
        self._structure["headings"].append({"text": text, "level": level, "page": page})
        self._text += f"{'#' * level} {text}".encode()

    def _render(self, item: Any) -> str:
        if hasattr(item, "text"):
            text = clean_text(item.text).strip()
            return f"{item.marker or '-'} {text}" if text and item.label == "list_item" else text
        if not hasattr(item, "caption_text"):
            return ""
        about = {"caption": clean_text(item.caption_text(self._converted)), "page": _page(item)}
        if not hasattr(item, "data"):
            self._structure["pictures"].append(about)
            return ""
        rows = [[clean_text(cell.text) for cell in row] for row in item.data.grid]
        self._structure["tables"].append(
            {**about, "rows": rows, "cells": list(map(_cell, item.data.table_cells))}
        )
        return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in rows)

    def _in_table(self, item: Any) -> bool:
        """A cell with formatting is listed again below its table."""
        while item.parent is not None and item.label != "caption":
            item = item.parent.resolve(self._converted)
            if item.label == "table":
                return True
        return False

    def _gap(self, above: Any, item: Any) -> bytes:
        if item.parent == above.parent and item.parent.resolve(self._converted).label == "inline":
            return b" "
        if item.label == above.label == "list_item" or _is_next_line(above, item):
            return b"\n"
        return b"\n\n"


def _is_next_line(above: Any, item: Any) -> bool:
    """A PDF comes as single lines; those of one paragraph are less than a line's height apart."""
    if not (item.label == above.label == "text" and item.prov and _page(item) == _page(above)):
        return False
    upper, lower = above.prov[0].bbox, item.prov[0].bbox
    return bool(abs(upper.b - lower.b) < 1.7 * lower.height)


def _page(item: Any) -> int | None:
    return item.prov[0].page_no if item.prov else None


def _cell(cell: Any) -> dict[str, Any]:
    return {
        "text": clean_text(cell.text),
        "row": cell.start_row_offset_idx,
        "column": cell.start_col_offset_idx,
        "row_span": cell.row_span,
        "column_span": cell.col_span,
        "header": cell.column_header,
    }
