"""Workbooks as text: each sheet's name, then its values as a Markdown table, which SQL reads back."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from html import unescape
from itertools import dropwhile, groupby, pairwise
from typing import Any
from xml.etree import ElementTree

from rlm_store.sources.compression import Bomb, allowance
from rlm_store.sources.document import Document
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.text import clean_text

# The reader holds the whole rectangle around a sheet's values, at 32 bytes a cell.
MAX_CELLS = 30_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')
_FORMULA = re.compile(
    _FILLED_CELL.pattern + rb"\s*<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)\s*"
    rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>([^<]*)</(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_ESCAPED = re.compile(r"[\\|]|<(?=br>)")

Grid = list[list[str]]
Formulas = dict[tuple[int, int], str]


def read(data: bytes, name: str) -> Document:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    formulas = {sheet: _survey(xml, name, is_stale) for sheet, xml, is_stale in _sheets_as_xml(data, name)}
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    is_ods = data.startswith(b"PK") and not formulas and b"mimetype" in data
    text, pages, headings, tables = bytearray(), [], [], []
    for number, about in enumerate(book.sheets_metadata, 1):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
        grid, remarks = _grid(sheet, formulas.get(about.name, {}), [] if is_ods else sheet.merged_cell_ranges)
        if not grid:
            continue
        title = " ".join(clean_text(about.name).split())
        title += "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
        text += b"\n" * bool(text)
        pages.append((len(text), number))
        headings.append((len(text), 2, title))
        text += f"## {title}\n\n{''.join(_lines(grid))}".encode()
        text += "".join(f"\n> {remark}\n" for remark in remarks).encode()
        rows = list(dropwhile(lambda row: sum(map(bool, row)) < 2, grid)) or grid
        tables.append({"caption": title, "page": number, "rows": [row for row in rows if any(row)]})
    listed = [
        {"level": level, "text": title, "page": page}
        for (_, level, title), (_, page) in zip(headings, pages, strict=True)
    ]
    structure = {"tables": tables, "pictures": [], "headings": listed}
    return Document(text.decode(), name.rpartition("/")[2], tuple(pages), tuple(headings), structure)


def _grid(sheet: Any, formulas: Formulas, merged: list[Any]) -> tuple[Grid, list[str]]:
    """The cells as text, without empty columns or two empty rows together; and what is in doubt."""
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    width = max([len(values[0]) if values else 0, *(column + 1 for _, column in formulas)])
    height = max([len(values), *(row + 1 for row, _ in formulas)])
    values += [[] for _ in range(height - len(values))]
    for cells in values:
        cells += [""] * (width - len(cells))
    for (row, column), formula in formulas.items():
        values[row][column] = formula
    remarks = list(_fill_labels(values, merged))
    if formulas:
        remarks.append(
            "some formulas have no saved value; compute them, or save the file in a spreadsheet program"
        )
    remarks += _join_header_tiers(values, merged)
    used = [at for at in range(width) if any(cells[at] != "" for cells in values)]
    grid: Grid = []
    for is_filled, run in groupby(([_text(cells[at]) for at in used] for cells in values), key=any):
        grid += run if is_filled else [[""] * len(used)] * bool(grid)
    return grid if not grid or any(grid[-1]) else grid[:-1], remarks


def _fill_labels(values: list[list[Any]], merged: list[Any]) -> Iterator[str]:
    """A label beside several rows belongs to each of them, but a figure must count once.

    Whole numbers may be either, so what was done with them is told.
    """
    spans = defaultdict(list)
    for (top, left), (bottom, right) in merged:
        if top < min(bottom, len(values)) and left == right < len(values[top]):
            spans[left].append((top, bottom))
    for at in sorted(spans):
        numbers = sorted(top for top, _ in spans[at] if _is_number(values[top][at]))
        are_whole = bool(numbers) and all(values[top][at] % 1 == 0 for top in numbers)
        are_keys = are_whole and _are_keys(values, at, spans.keys())
        for top, bottom in spans[at]:
            if are_keys or not _is_number(values[top][at]):
                for cells in values[top + 1 : bottom + 1]:
                    cells[at] = values[top][at]
        if are_whole:
            above = (cells[at] for cells in reversed(values[: numbers[0]]) if isinstance(cells[at], str))
            which = f"merged numbers under {next(filter(None, above), '')!r}"
            yield (
                f"{which} are taken for labels and stand in each of their rows, so a sum would repeat them"
                if are_keys
                else f"{which} count once, in their first row; if they are labels, fill them down"
            )


def _are_keys(values: list[list[Any]], at: int, merged_columns: Collection[int]) -> bool:
    """Whether numbers are like the keys of groups: after other keys, rising within those, before figures."""
    rows = [cells for cells in values if _is_number(cells[at])]
    if any(cells[left] != "" for left in range(at) if left not in merged_columns for cells in rows):
        return False
    rises = [upper[at] < lower[at] for upper, lower in pairwise(rows) if upper[:at] == lower[:at]]
    return bool(rises) and all(rises) and any(_is_number(cell) for cells in rows for cell in cells[at + 1 :])


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _is_year(value: Any) -> bool:
    return _is_number(value) and value in range(1900, 2100)


def _join_header_tiers(values: list[list[Any]], merged: list[Any]) -> list[str]:
    """A year merged above its quarters becomes one row of names, such as `2024 Q1`. Gives any doubt."""
    top = next((at for at, cells in enumerate(values) if sum(cell != "" for cell in cells) > 1), len(values))
    spans = [
        (left, right) for (row, left), (bottom, right) in merged if row == bottom == top and left < right
    ]
    if not spans or len(values) < top + 3:
        return []
    upper, lower, below = values[top : top + 3]
    names = [cell for left, right in spans for cell in lower[left : right + 1]]
    figures = [cell for left, right in spans for cell in below[left : right + 1] if _is_number(cell)]
    # A row of data would have a label of its own under each of the other names.
    others = [
        pair
        for at, pair in enumerate(zip(upper, lower, strict=True))
        if not any(left <= at <= right for left, right in spans)
    ]
    if not figures or not all(names) or not all("" in pair or pair[0] == pair[1] for pair in others):
        return []
    are_words = all(isinstance(cell, str) for cell in lower)
    are_years = all(_is_year(cell) or isinstance(cell, str) for cell in names)
    if not are_words and (not are_years or all(map(_is_year, figures))):
        return []
    for left, right in spans:
        for at in range(left, min(right + 1, len(upper))):
            upper[at] = upper[left]
    joined = (dict.fromkeys(map(_text, pair)) for pair in zip(upper, lower, strict=True))
    values[top : top + 2] = [[" ".join(filter(None, parts)) for parts in joined]]
    has_corner = any(cell != "" for cell in upper[: min(spans)[0]])
    return [] if has_corner else ["the row under the merged header is taken for part of the columns' names"]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else clean_text(value).replace("\r", "\n").replace("\0", "")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:02g}"
    return str(getattr(value, "value", value))  # an error's value is its code, such as #DIV/0!


def _lines(grid: Grid) -> Iterator[str]:
    is_apart = True
    for row in grid:
        # A lone cell away from the table is a title or a footnote, and is written as a row of one cell.
        is_apart = not any(row) or (is_apart and len(row) > 1 and " " in row[0] and not any(row[1:]))
        cells = row[:1] if is_apart and row[0] else row
        yield (
            "| " + " | ".join(_ESCAPED.sub(r"\\\g<0>", cell).replace("\n", "<br>") for cell in cells) + " |\n"
        )


def _sheets_as_xml(data: bytes, name: str) -> Iterator[tuple[str, bytes, bool]]:
    """Each sheet's name and XML, if the workbook is an XLSX, and whether it asks to be recalculated."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > allowance(len(data)):
            raise Bomb(name)
        members = set(archive.namelist())
        if "xl/workbook.xml" not in members:
            return
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        for sheet in book.iterfind(".//{*}sheet"):
            target = targets.get(next((value for key, value in sheet.items() if key.endswith("}id")), ""), "")
            if (path := target[1:] if target.startswith("/") else f"xl/{target}") in members:
                yield sheet.get("name", ""), archive.read(path), is_stale


def _survey(xml: bytes, name: str, is_stale: bool) -> Formulas:
    """Refuse a sheet that is too large, and find the formulas that were saved without their values."""
    letters, height = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    if height * (max(map(_column, letters)) + 1) > MAX_CELLS:
        raise Unreadable(
            f"a sheet of {name} spans over {MAX_CELLS:,} cells; delete any stray cell far from its table, "
            "or save it as CSV",
            "too large",
        )
    if not re.search(rb"[<:]f[ >]", xml):
        return {}
    # XlsxWriter saves 0 for a value that it was not given. In a column with other values, a 0 is one too.
    cells = list(_FORMULA.finditer(xml))
    computed = {cell[1] for cell in cells if cell[4] and cell[4] != b"0"}
    return {
        (int(cell[2]) - 1, _column(cell[1])): "="
        + (unescape(cell[3].decode()) if cell[3] else "(shared formula)")
        for cell in cells
        if (cell[4] and is_stale and cell[1] not in computed)
        or not (cell[4] or re.search(rb'(?s)t="str".*[<:]v[ />]', cell[0]))  # the value may be empty text
    }


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
