"""Describes tables: first their columns, then the types and what went amiss, then some values."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

from rlm_common.masking import SECRET_NAME, Masker
from rlm_common.wording import plural
from rlm_core.host.tables import database_of, expects_queries
from rlm_core.lang.errors import shorten
from rlm_core.lang.library.csv_header import TITLE
from rlm_core.loop.overview.groups import short
from rlm_core.workspace import Workspace

if TYPE_CHECKING:
    from rlm_core.tables import Catalog
    from rlm_core.tables.table import Column, Shape, Table

_SECRET_COLUMN = re.compile(rf"(?i)(?:{SECRET_NAME}(?:[ _-]?hash)?|headers?\[\]\.value)\Z")
ALL_ROWS = ", from all rows"
_MOST_TABLES, _MOST_INNER = 12, 3
_TINY_BYTES = 900
# Tables are described from all their rows only within these bounds, which keep that to about a second.
_PROFILED_BYTES, _PROFILED_CELLS, _PROFILED_COLUMNS, _PROFILING_SECONDS = 8 << 20, 2_000_000, 100, 10
# Columns shown, whether with types, and values of each.
_STEPS = (
    (12, False, 0),
    (40, False, 0),
    (40, True, 0),
    (40, True, 1),
    (80, True, 1),
    (200, True, 1),
    (200, True, 3),
    (200, True, 12),
    (200, True, 24),
)
_STEPS_WITHOUT_VALUES = 4  # with the title


def describe_tables(workspace: Workspace, catalog: "Catalog") -> Iterator[Iterator[str]]:
    merged = {part for table in catalog.tables.values() if table.folder is not None for part in table.parts}
    tables = [
        each for each in catalog.tables.values() if each.folder is not None or each.parts[0] not in merged
    ]
    # The tables inside documents are seldom what a question is about, so a few of them will do.
    texts = set(catalog.log_paths)
    inner = [table for table in tables if table.parts[0].label and table.files[0] in texts]
    passed_over = set(inner[_MOST_INNER:])
    shown = [table for table in tables if table not in passed_over]
    if len(shown) > _MOST_TABLES:
        shown = sorted(shown, key=lambda table: -table.size)[:_MOST_TABLES]
    profiles = _profiles(workspace, shown) if expects_queries(workspace, catalog) else {}
    for table in shown:
        yield _with_rows(table, profiles.get(table), catalog)
    if rest := [table for table in tables if table not in shown]:
        yield _names(rest)
    for reason in catalog.unreadable[:3]:
        yield iter([shorten(reason, 200)])


def _profiles(workspace: Workspace, tables: list["Table"]) -> "dict[Table, Shape]":
    """For the smallest tables. Loading them now spares the first query that work."""
    from rlm_core.tables import QueryError
    from rlm_core.tables.database import Terms

    profiles, deadline = {}, time.monotonic() + _PROFILING_SECONDS
    size = cells = columns = 0
    for table in sorted(tables, key=lambda table: table.size):
        if not table.shape.rows:
            continue
        fields = sum(column.type.count(",") + 1 for column in table.shape.columns)  # nested ones too
        size, columns = size + table.size, columns + fields
        cells += table.shape.rows * len(table.shape.columns)
        if size > _PROFILED_BYTES or cells > _PROFILED_CELLS or columns > _PROFILED_COLUMNS:
            break
        with suppress(QueryError):  # a query of the table gives the reason
            terms = Terms(lambda: time.monotonic() < deadline)
            profiles[table] = workspace.derived(database_of).profile(table, terms)
    return profiles


def _names(tables: list["Table"]) -> Iterator[str]:
    for most in (3, 10, 30):
        names = ", ".join(short(table.sql_name) for table in tables[:most]) + ", …" * (len(tables) > most)
        yield f"{plural(len(tables), 'more table')}, which tables() lists: {names}"


def _with_rows(table: "Table", shape: "Shape | None", catalog: "Catalog") -> Iterator[str]:
    """A tiny table is usually for looking things up, and its rows and footnotes say more than a summary."""
    context, file = catalog.context, catalog.context.file(table.files[0])
    rows = []
    if catalog.is_whole_file(table) and table.size <= file.bytes <= _TINY_BYTES:
        rows = ["The whole file:", *filter(None, context.peek(file.path, 0, file.bytes).decode().split("\n"))]
    elif shape and shape.cells:
        rows = ["Its rows:", *(json.dumps(row, ensure_ascii=False) for row in shape.cells)]
    descriptions = _describe(table, shape, len(context.files) > 1)
    if context.shown_whole or not rows or any(map(_is_secret, (shape or table.shape).columns)):
        yield from descriptions
        return
    for description in islice(descriptions, _STEPS_WITHOUT_VALUES):
        yield description
    yield f"{description}\n  " + "\n    ".join(rows)


def _describe(table: "Table", profile: "Shape | None", names_file: bool) -> Iterator[str]:
    shape, files = profile or table.shape, table.files
    shape = shape._replace(columns=list(map(_without_secrets, shape.columns)))
    source = plural(len(files), "file") if len(files) > 1 else short(files[0]) if names_file else ""
    rows = "" if shape.rows is None else "about " * (not shape.exact) + plural(shape.rows, "row")
    facts = ", ".join(filter(None, [source, rows]))
    title = f"Table {table.sql_name}" + (f" ({facts})" if facts else "")
    yield title
    remarks, notes = _remarks(shape), _unlike(shape.notes)
    for most, typed, values in _STEPS:
        columns = [_column(column, typed, values) for column in shape.columns[:most]]
        if (more := len(shape.columns) - most) > 0:
            columns.append(f"… {more:,} more, which tables() lists")
        sampled = ", typed from a sample" * (typed and not shape.exact and bool(columns))
        whole = ALL_ROWS * bool(profile and values)
        joint = "\n  " if values else " "
        lines = [f"{title}{sampled}{whole}:{joint}" + (joint if values else ", ").join(columns)]
        if typed:
            lines += remarks + [f"  Note: {note}" for note in notes[: 3 + values]]
            lines += ["  Note: there are more notes, which a query shows"] * (len(notes) > 3 + values)
        yield "\n".join(lines)


def _remarks(shape: "Shape") -> list[str]:
    scope = " in the sample" * (not shape.exact)
    texts = [f"  {names} is text{scope}: {shorten(why, 160)}" for why, names in _doubtful(shape.columns)]
    remarked = [column for column in shape.columns if column.remark][:6]
    return texts + [f"  {shorten(column.name, 60)} {column.remark}" for column in remarked]


def _is_secret(column: "Column") -> bool:
    """Masking knows a token by the name before it, from which a list of values would part it."""
    with_scheme = "".join(f"Authorization: {value}\n" for value in column.values if " " in value)
    return bool(_SECRET_COLUMN.search(column.name)) or Masker().mask(with_scheme) != with_scheme


def _without_secrets(column: "Column") -> "Column":
    return column._replace(values=(), why_text="", remark="", cover="") if _is_secret(column) else column


def _unlike(notes: list[str]) -> list[str]:
    """The parts of a table often have notes that differ only in their file and their figures."""
    alike = defaultdict(list)
    for note in notes:
        # A title's figures may give its units, as in "x 1000", so there their length counts.
        ignored = r"line \d+" if TITLE in note else r"[\d.,]|… \[.*?\]| "
        alike[re.sub(r"\d", "0", re.sub(rf"^[^:]*: |{ignored}", "", note))].append(shorten(note, 320))
    return [first + f"; likewise {len(rest):,} more" * bool(rest) for first, *rest in alike.values()]


def _doubtful(columns: list["Column"]) -> list[tuple[str, str]]:
    """Each reason why columns stayed text, with their names."""
    names = defaultdict(list)
    for column in filter(attrgetter("why_text"), columns):
        names[column.why_text].append(column.name)
    return [
        (why, "each of " * (len(some) > 1) + shorten(", ".join(some), 100)) for why, some in names.items()
    ][:6]


def _column(column: "Column", typed: bool, values: int) -> str:
    from rlm_core.tables import sql_name

    shown = [shorten(value, 60 if values < _STEPS[-1][2] else 160) for value in column.values[:values]]
    shown = [json.dumps(value, ensure_ascii=False) for value in shown] if column.type == "VARCHAR" else shown
    cover = column.cover * (len(shown) == len(column.values))
    cover += " one of" * (cover.endswith("like") and len(shown) > 1)
    more = ", …" * bool(column.cover and not cover)
    facts = f"({column.facts})" * bool(column.facts)
    details = [cover, ", ".join(shown) + more, facts] * bool(values)
    return " ".join(
        filter(
            None,
            [shorten(column.path or sql_name(column.name), 100), shorten(column.type, 100) * typed, *details],
        )
    )
