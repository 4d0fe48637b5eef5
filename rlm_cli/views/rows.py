"""The rows of a query: as a table for the eye, as CSV and as JSON."""

import csv
import io
import json
import shutil
from itertools import chain, islice
from typing import Any

from rlm_cli.table_files import as_json, csv_cell
from rlm_cli.terminal import printable, say
from rlm_common.wording import plural
from rlm_core.tables.results import Rows

SHOWN_ROWS = 1000
_NARROWEST = 12


def as_table(rows: Rows, width: int | None = None, most_rows: int = SHOWN_ROWS) -> str:
    """Aligned columns or, if they cannot fit `width`, a line for each value. Then the count of rows."""
    from rich.cells import cell_len, set_cell_size

    shown = list(islice((row for batch in rows.batches() for row in batch), most_rows))
    lines = [[_one_line(cell) for cell in row] for row in (rows.columns, *shown)]
    places = range(len(rows.columns))
    is_numeric = [all(type(row[at]) in (int, float, type(None)) for row in shown) for at in places]
    widths = [max(cell_len(line[at]) for line in lines) for at in places]
    room = (width or shutil.get_terminal_size().columns) - 2 * (len(widths) - 1)
    # A number that was cut would read as another.
    while sum(widths) > room and (
        cut := [at for at in places if widths[at] > _NARROWEST and not is_numeric[at]]
    ):
        at = max(cut, key=widths.__getitem__)
        widths[at] -= max(1, min(sum(widths) - room, widths[at] // 8))

    def fitted(text: str, at: int) -> str:
        if cell_len(text) > widths[at]:
            return set_cell_size(text, widths[at] - 1) + "…"
        padding = " " * (widths[at] - cell_len(text))
        return padding + text if is_numeric[at] else text + padding

    if sum(widths) > room and shown:
        body = ["\n\n".join(_one_below_another(lines[0], line) for line in lines[1:])]
    else:
        lines.insert(1, ["─" * each for each in widths])
        body = ["  ".join(map(fitted, line, places)).rstrip() for line in lines]
    count = plural(rows.count, "row")
    if len(shown) < rows.count:
        count = f"the first {len(shown):,} of {count}"
    return "\n".join([*body, f"({count})"])


def _one_below_another(names: list[str], cells: list[str]) -> str:
    width = max(map(len, names))
    return "\n".join(f"{name:<{width}}  {cell}" for name, cell in zip(names, cells, strict=True))


def _one_line(cell: Any) -> str:
    text = "NULL" if cell is None else cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return printable(text[:2000]).replace("\n", "↵").replace("\t", " ")


def say_csv(rows: Rows) -> None:
    for batch in chain([[rows.columns]], rows.batches()):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in batch)
        say(text.getvalue().removesuffix("\n"))


def say_json_rows(rows: Rows) -> None:
    """An array of objects, one on a line."""
    left = rows.count
    say("[" if left else "[]")
    for batch in rows.record_batches():
        left -= len(batch)
        say(",\n".join(map(_json_line, batch)) + ("," if left else "\n]"))


def _json_line(record: dict[str, Any]) -> str:
    """JSON's own escapes for whatever a terminal would act on."""
    line = as_json(record)
    return line if line.isprintable() else json.dumps(json.loads(line))
