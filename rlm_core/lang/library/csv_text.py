"""Tables as people save them: any usual separator, under a title, with empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.arrays import join
from rlm_core.lang.library.csv_numbers import Record, ends_in_total, make_numbers_plain
from rlm_core.lang.library.fences import unfenced
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.meter import reserve, tick
from rlm_core.lang.runtime.values import Value, text_bytes

if TYPE_CHECKING:
    from _csv import Reader

builtin = Section("JSON and CSV")
Row = list[str]

_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*+(?=[\r\n])', re.IGNORECASE)
_NOTE = re.compile(r"\d{4}|:")  # as in "Exported,2024-05-01" or "Author:,Ada"
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*+")
# A quote that closes before its cell ends: many files with tabs do no quoting.
_BARE_QUOTE = re.compile(r'"(?<![^\t\n]")[^"\t\n]++"[^"\t\r\n]')
_SAMPLE_ROWS, _SAMPLE_CHARS = 100, 1_000_000
_CELL_BYTES = 70
_MAX_COLUMNS = 100_000


@builtin(
    "parse_csv(text: string|array, separator?: string) -> array",
    "A map of strings for each row, keyed by the header.",
)
def parse_csv(text: str | list[Value], separator: str | None = None) -> list[Record]:
    text = (text if isinstance(text, str) else join(text, "\n")).removeprefix("\ufeff")
    reserve(4 * len(text) + 2 * text_bytes(text))
    if text.lstrip().startswith("```"):
        text = unfenced(text)
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise Fault('the separator must be one character, such as ";" or "\\t"')
    # The limit is the whole process's, and its default refuses a cell of 128 KB.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = separator or max(_SEPARATORS, key=lambda each: _evenness(_sample(text, each)))
    reserve(_CELL_BYTES * text.count(separator))
    rows = islice(_rows(text, separator), _title_rows(_sample(text, separator)), None)
    records = list(_records(rows))
    if records:
        make_numbers_plain(records, separator)
        if ends_in_total(records):
            records.pop()
    return records


def _reader(text: str, separator: str, *, strict: bool) -> "Reader":
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if separator == "\t" and _BARE_QUOTE.search(text) else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )


def _rows(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row, with the line that it starts on."""
    reader, line = _reader(text, separator, strict=True), 1
    try:
        for row in reader:
            tick()
            if len(row) > _MAX_COLUMNS:
                raise Fault(f"line {line} of the CSV has over {_MAX_COLUMNS:,} cells; cut it up with `split`")
            yield line, list(map(str.strip, row))
            line = reader.line_num + 1
    except csv.Error:
        raise Fault(
            f"line {line} of the CSV has a quote that does not close at the end of its cell; "
            "double the quotes inside a cell, or read the lines with `split`"
        ) from None


def _sample(text: str, separator: str) -> list[Row]:
    rows = _reader(text[:_SAMPLE_CHARS], separator, strict=False)
    return [[cell.strip() for cell in row] for row in islice(rows, _SAMPLE_ROWS)]


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; 1 if only a stray row has more."""
    widths = [len(row) for row in rows if any(row)]
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    is_stray = counts[usual] == 1 and widths[0] == 1 and 1 in widths[widths.index(usual) :]
    return 1 if is_stray else usual


def _evenness(rows: list[Row]) -> tuple[int, int]:
    """How well a separator fits: the rows that it cuts to one width, and that width."""
    width = _usual_width(rows)
    return (sum(len(row) == width for row in rows) if width > 1 else 0), width


def _used_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _title_rows(rows: list[Row]) -> int:
    """How many rows stand above the header, which is the first to fill the table's width or look like one."""
    usual = _usual_width(rows)
    width = max((_used_width(row) for row in rows if len(row) == usual), default=0)
    full = next((index for index, row in enumerate(rows) if any(row) and _used_width(row) >= width), 0)
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in rows[full]) if rows else 0

    def is_title(index: int) -> bool:
        filled = [cell for cell in rows[index] if cell]
        if len(filled) <= 1 or filled[0].startswith("#"):
            return not filled or numbers < width
        stands_apart = not all(map(any, rows[index:full]))
        is_note = 2 * len(filled) <= width or any(map(_NOTE.search, filled))
        return not numbers and (stands_apart or is_note)

    return next((index for index in range(full) if not is_title(index)), full)


def _names(header: Row) -> Row:
    """A key of its own for each column, so that none hides another."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        tick()
        name = cell or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def _without_notes(rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """Leave out comments, and lone phrases that an empty row sets apart from the table's end."""
    held: list[tuple[int, Row]] = []
    for line, row in rows:
        if not any(row) or (held and " " in row[0] and not any(row[1:])):
            held.append((line, row))
        elif len(row) > 1 or not row[0].startswith("# "):
            yield from held
            held.clear()
            yield line, row


def _records(rows: Iterator[tuple[int, Row]]) -> Iterator[Record]:
    header = next((row for _, row in rows if any(row)), [])
    names = _names(header[: _used_width(header)])
    width = len(names)
    for line, row in _without_notes(rows) if width > 1 else rows:
        if not any(row) or (row == header and width > 1):
            continue
        if len(row) != width:
            if any(row[width:]):
                raise Fault(
                    f"line {line} of the CSV has {_used_width(row)} cells, but the header "
                    f"{preview(names)} has {width}; quote a cell that holds the separator, or name the column"
                )
            row += [""] * (width - len(row))
        yield dict(zip(names, row, strict=False))
