"""Tables as people save them: any usual separator, under a title, with empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ..display import preview
from ..errors import Fault
from ..meter import reserve, tick
from ..values import Value, text_bytes
from .arrays import join
from .table import Section

if TYPE_CHECKING:
    from _csv import Reader

builtin = Section("JSON and CSV")
Row = list[str]

_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*+(?=[\r\n])', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*+")
_SAMPLE_ROWS, _SAMPLE_CHARS = 100, 1_000_000
_CELL_BYTES = 70


@builtin(
    "parse_csv(text: string|array, separator?: string) -> array",
    "A map of strings for each row, keyed by the header.",
)
def parse_csv(text: str | list[Value], separator: str | None = None) -> list[dict[str, str]]:
    text = (text if isinstance(text, str) else join(text, "\n")).removeprefix("\ufeff")
    reserve(4 * len(text) + 2 * text_bytes(text))
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise Fault('the separator must be one character, such as ";" or "\\t"')
    # The limit is the whole process's, and its default refuses a cell of 128 KB.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = separator or max(_SEPARATORS, key=lambda each: _evenness(_sample(text, each)))
    reserve(_CELL_BYTES * text.count(separator))
    rows = islice(_rows(text, separator), _title_rows(_sample(text, separator)), None)
    return list(_records(rows))


def _reader(text: str, separator: str, *, strict: bool) -> "Reader":
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _rows(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row, with the line that it starts on."""
    reader, line = _reader(text, separator, strict=True), 1
    try:
        for row in reader:
            tick()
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
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _evenness(rows: list[Row]) -> tuple[int, int]:
    """How well a separator fits: the rows that it cuts to one width, and that width."""
    width = _usual_width(rows)
    return (sum(len(row) == width for row in rows) if width > 1 else 0), width


def _used_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _title_rows(rows: list[Row]) -> int:
    """How many rows stand above the header. They are narrower than the table, and hold little."""
    usual = _usual_width(rows)
    width = max((_used_width(row) for row in rows if len(row) == usual), default=0)
    first_wide = next((row for row in rows if _used_width(row) >= width), [])
    could_be_header = not any(map(_NUMBER.fullmatch, first_wide))
    for index, row in enumerate(rows):
        filled = sum(map(bool, row))
        stands_apart = index + 1 < len(rows) and not any(rows[index + 1])
        is_slight = could_be_header and (filled <= max(2, width // 2) or stands_apart)
        if filled and (_used_width(row) >= width or not (filled == 1 or is_slight or row[0][:1] == "#")):
            return index
    return 0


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


def _records(rows: Iterator[tuple[int, Row]]) -> Iterator[dict[str, str]]:
    header = next((row for _, row in rows if any(row)), [])
    names = _names(header[: _used_width(header)])
    width = len(names)
    for line, row in rows:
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
