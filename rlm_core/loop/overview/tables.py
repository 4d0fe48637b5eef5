"""Describes tables: first their columns, then the types and what went amiss, then some values."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rlm_common.wording import plural
from rlm_core.loop.overview.groups import short
from rlm_core.loop.overview.texts import cut

if TYPE_CHECKING:
    from rlm_core.tables import Catalog
    from rlm_core.tables.table import Column, Table

_MOST_TABLES, _MOST_INNER = 12, 3
# Columns shown, whether with types, and values of each.
_STEPS = (
    (12, False, 0),
    (40, False, 0),
    (40, True, 0),
    (40, True, 1),
    (80, True, 1),
    (200, True, 1),
    (200, True, 3),
    (200, True, 8),
)


def describe_tables(catalog: "Catalog") -> Iterator[Iterator[str]]:
    merged = {file for table in catalog.tables.values() if table.folder is not None for file in table.files}
    tables = [
        each for each in catalog.tables.values() if each.folder is not None or each.files[0] not in merged
    ]
    # The tables inside documents are seldom what a question is about, so a few of them will do.
    texts = set(catalog.log_paths)
    inner = [table for table in tables if table.parts[0].label and table.files[0] in texts]
    passed_over = set(inner[_MOST_INNER:])
    shown = [table for table in tables if table not in passed_over]
    if len(shown) > _MOST_TABLES:
        shown = sorted(shown, key=lambda table: -table.size)[:_MOST_TABLES]
    for table in shown:
        yield _describe(table, names_file=len(catalog.context.files) > 1)
    if rest := [table for table in tables if table not in shown]:
        yield _names(rest)
    for reason in catalog.unreadable[:3]:
        yield iter([cut(reason, 200)])


def _names(tables: list["Table"]) -> Iterator[str]:
    for most in (3, 10, 30):
        names = ", ".join(short(table.sql_name) for table in tables[:most]) + ", …" * (len(tables) > most)
        yield f"{plural(len(tables), 'more table')}, which tables() lists: {names}"


def _describe(table: "Table", *, names_file: bool) -> Iterator[str]:
    shape, files = table.shape, table.files
    source = plural(len(files), "file") if len(files) > 1 else short(files[0]) if names_file else ""
    rows = "" if shape.rows is None else "about " * (not shape.exact) + plural(shape.rows, "row")
    facts = ", ".join(filter(None, [source, rows]))
    title = f"Table {table.sql_name}" + (f" ({facts})" if facts else "")
    yield title
    for most, typed, values in _STEPS:
        columns = [_column(column, typed, values) for column in shape.columns[:most]]
        if (more := len(shape.columns) - most) > 0:
            columns.append(f"… {more:,} more, which tables() lists")
        sampled = ", typed from a sample" * (typed and not shape.exact and bool(columns))
        joint = "\n  " if values else " "
        lines = [f"{title}{sampled}:{joint}" + (joint if values else ", ").join(columns)]
        if typed:
            scope = " in the sample" * (not shape.exact)
            lines += [
                f"  {cut(column.name, 60)} is text{scope}: {cut(column.why_text, 160)}"
                for column in _doubtful(shape.columns)
            ]
            remarked = [column for column in shape.columns if column.remark][:6]
            lines += [f"  {cut(column.name, 60)} {column.remark}" for column in remarked]
            lines += [f"  Note: {cut(note, 240)}" for note in shape.notes[:3]]
        yield "\n".join(lines)


def _doubtful(columns: list["Column"]) -> list["Column"]:
    return [column for column in columns if column.why_text][:6]


def _column(column: "Column", typed: bool, values: int) -> str:
    from rlm_core.tables import sql_name

    shown = [
        json.dumps(cut(value, 40), ensure_ascii=False) if column.type == "VARCHAR" else cut(value, 60)
        for value in column.values[:values]
    ]
    return " ".join(
        filter(None, [cut(sql_name(column.name), 100), cut(column.type, 100) * typed, ", ".join(shown)])
    )
