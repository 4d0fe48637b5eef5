"""Which files of a context hold tables."""

import re
from collections.abc import Sequence

from rlm_core.context import Context, FileInfo
from rlm_core.lang.library.csv_rows import Row, is_pipe_table, sample_rows
from rlm_core.tables.csv_files import CsvPart
from rlm_core.tables.data_files import ParquetPart, SqliteFile
from rlm_core.tables.documents import attachments, document_tables, sheets
from rlm_core.tables.json_files import json_parts
from rlm_core.tables.table import Part
from rlm_core.tables.texts import Text
from rlm_store.sources import formats

SEPARATED = ("csv", "tsv", "tab", "psv")
JSON_LINES = ("jsonl", "ndjson", "jsonlines")
WORKBOOKS = ("xlsx", "xls", "ods")
# Names that say nothing of what a file holds, so that its text must.
_VAGUE = re.compile(r"txt|text|dat|data|out|log|\d*")
_COLUMN_OF_NUMBERS = re.compile(r"[^\W\d]\w*+(?:\n++-?\d[\d.]*+)++\n*+")
_NO_NAME = re.compile(r"(?s)\A.{61}|[.!]\Z|\w=\w")
_NUMBERED_SERVICE = re.compile(r"[a-z][\w.-]*-\d+|[\w.-]+_[\w.-]+_\d+")
# With more files than this, as in a repository, only a file's name or format makes it a table.
MOST_FILES_LOOKED_INTO = 200


def files_to_try(context: Context) -> Sequence[FileInfo]:
    """Those worth giving to `find_parts`. Most files of a repository are plain text by name and format."""
    if len(context.files) <= MOST_FILES_LOOKED_INTO:
        return context.files
    suffixes = {*SEPARATED, *JSON_LINES, "json"}
    plain = {
        source.name
        for source in context.found.sources
        if source.known_format is formats.TEXT and not source.named and source.suffix not in suffixes
    }
    return [file for file in context.files if file.path not in plain]


def find_parts(context: Context, file: FileInfo) -> tuple[list[Part], bool]:
    """A file's tables, and whether they are all that it holds."""
    suffix = formats.suffix_of(file.path.rpartition("/")[2])
    source = context.source(file.path)
    format = (source and source.known_format) or formats.by_suffix(suffix)
    looks_inside = len(context.files) <= MOST_FILES_LOOKED_INTO or bool(source and source.named)
    if format.is_data:
        if source is None:
            return [], True
        return SqliteFile(source).parts() if format is formats.SQLITE else [ParquetPart(source)], True
    text = Text(context, file)
    if format.name in WORKBOOKS:
        return list(sheets(text)), True
    if suffix in SEPARATED:
        return [CsvPart(text)], True
    if suffix in JSON_LINES or suffix == "json":
        parts = json_parts(text, is_lines=suffix != "json", unwrap=looks_inside)
        return parts, bool(parts)
    # In a store, a document's name need not tell its format.
    if (format.role == "document" and (looks_inside or not format.is_markup)) or context.document_tables(
        file.path
    ):
        return list(document_tables(text, converted=True)), False
    if looks_inside and format is formats.MARKDOWN:
        return list(document_tables(text, converted=False)), False
    if looks_inside and format.role == "message":
        return [part for name, inner in attachments(text) for part in _attached(name, inner)], False
    if looks_inside and _VAGUE.fullmatch(suffix):
        return _by_content(text)
    return [], False


def _attached(name: str, text: Text) -> list[Part]:
    """The tables of a message's attachment, labelled with its name."""
    suffix = formats.suffix_of(name)
    format, parts = formats.by_suffix(suffix), list[Part]()
    if suffix in SEPARATED:
        parts += [CsvPart(text)]
    elif suffix in (*JSON_LINES, "json"):
        parts += json_parts(text, is_lines=suffix != "json", unwrap=True)
    elif format.role == "document":
        parts += sheets(text) if format.name in WORKBOOKS else document_tables(text, converted=True)
    for part in parts:
        part.label = f"{name.partition('.')[0]} {part.label * (len(parts) > 1)}"
    return parts


def _by_content(text: Text) -> tuple[list[Part], bool]:
    head = text.head()
    if parts := json_parts(text, is_lines=False, unwrap=True):
        return parts, True
    if is_pipe_table(head):
        return list(document_tables(text, converted=False)), False
    part = CsvPart(text)
    return ([part], True) if _looks_like_csv(part, head) else ([], False)


def _looks_like_csv(part: CsvPart, head: str) -> bool:
    """Prose and logs have commas too, but no header of short names over rows that are all as wide."""
    header = part.header
    if len(header.cells) == 1:
        return bool(_COLUMN_OF_NUMBERS.fullmatch(head))
    if len(header.cells) < 2 or any(map(_NO_NAME.search, header.cells)):
        return False
    rows = [row for line, row in sample_rows(head, part.separator) if line > header.start and any(row)]
    even = sum(len(header.cells) <= len(row) <= len(header.cells) + (not row[-1]) for row in rows)
    is_terse = sum(cell.count(" ") for cell in header.cells) <= 2 * len(header.cells)
    return is_terse and even >= max(1, 0.9 * len(rows)) and not _is_log(part, rows, head)


def _is_log(part: CsvPart, rows: list[Row], head: str) -> bool:
    """Whether the supposed header is only the first line of a log."""
    from rlm_core.tables.logs import is_log

    cells = part.header.cells
    name = cells[0].partition("|")[0].strip()
    # Docker Compose opens each line with a service's name, which has a number or comes again.
    if re.search(rf"^{re.escape(name)} +\| ", head, re.MULTILINE) and (
        _NUMBERED_SERVICE.fullmatch(name)
        or any(row[0].strip() == name and row[-1].strip() != cells[-1] for row in rows)
    ):
        return True
    return is_log(part.separator.join(cells).encode()) and is_log(head.encode())
