"""`parse_csv`: a table in hand, with each cell as text."""

from itertools import islice

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.arrays import join
from rlm_core.lang.library.csv_header import (
    LONG,
    Oddities,
    body_rows,
    excerpt,
    find_header,
    is_labelled_total,
    widened,
)
from rlm_core.lang.library.csv_rows import (
    SAMPLE_ROWS,
    Row,
    Rows,
    csv_rows,
    find_separator,
    is_pipe_table,
    lines_of,
    pipe_rows,
    sample_rows,
)
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.meter import paced, reserve, tell_author
from rlm_core.lang.runtime.values import Value, text_bytes

builtin = Section("JSON and CSV")

_SAMPLE_CHARS = 1_000_000
_CELL_BYTES = 70


@builtin(
    "parse_csv(text: string|array, options?: string|map) -> array",
    "A map of strings for each row. Options: #{separator, header: false}.",
    shown=Shown.EXPLAINED,
)
def parse_csv(text: str | list[Value], options: str | dict[str, Value] | None = None) -> list[dict[str, str]]:
    separator, has_header = _options({"separator": options} if isinstance(options, str) else options or {})
    text = (text if isinstance(text, str) else join(text, "\n")).removeprefix("\ufeff")
    reserve(4 * len(text) + 2 * text_bytes(text))
    head = text[:_SAMPLE_CHARS]
    is_markdown = separator in (None, "|") and is_pipe_table(head)
    separator = separator or ("|" if is_markdown else find_separator(head))

    def rows() -> Rows:
        lines = paced(lines_of(text))
        return pipe_rows(lines) if is_markdown else csv_rows(lines, separator)

    sample = list(islice(rows(), SAMPLE_ROWS)) if is_markdown else sample_rows(head, separator)
    header = find_header(sample, has_header)
    if header.names and not header.cells and has_header is None:
        raise Fault(
            f"line {header.start} of the CSV ({excerpt(dict(sample)[header.start])}) looks like data, not a "
            "header; pass #{header: false} or #{header: true}, or read a whole file with sql()"
        )
    header = widened(header, rows()) if header.spare else header
    oddities = Oddities()

    def tell(kind: str, line: int, row: Row) -> None:
        if kind == LONG:
            raise Fault(
                f"line {line} of the CSV has {len(row)} cells, but the header {preview(header.names)} has "
                f"{len(header.names)}; quote a cell that holds the separator, or name the column"
            )
        oddities(kind, line, row)

    records = []
    for row in body_rows(rows(), header, separator, tell):
        reserve(_CELL_BYTES * len(row))
        records.append(dict(zip(header.names, row, strict=True)))
    for _, message in oddities.messages():
        tell_author(f"parse_csv {message}")
    if records and is_labelled_total(last := list(records[-1].values())):
        tell_author(f"parse_csv kept the last row ({excerpt(last)}), which may be a total")
    return records


def _options(options: dict[str, Value]) -> tuple[str | None, bool | None]:
    separator, has_header = options.get("separator"), options.get("header")
    if options.keys() - {"separator", "header"} or not isinstance(has_header, bool | None):
        raise Fault('parse_csv takes the options #{separator: ";", header: false}')
    if separator is not None and (
        not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n'
    ):
        raise Fault('the separator must be one character, such as ";" or "\\t"')
    return separator and str(separator), has_header
