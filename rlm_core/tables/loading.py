"""Loading a table: its parts as they are, and then each column of text typed from all its rows."""

import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from rlm_core.context import Context
from rlm_core.tables.column_types import type_columns
from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import Note, Staged, Table

_BATCH_BYTES = 8 << 20


@dataclass
class Loaded:
    source: str
    """The table or view that holds the rows."""
    all_columns: list[str] = field(default_factory=list)
    """Empty if only some were loaded: at least those of `asked`, which are in lower case."""
    asked: set[str] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)
    """On single columns, by name."""


def load_table(session: Session, table: Table, schema: str, wanted: Collection[str] | None) -> Loaded:
    """Load at least the columns that are `wanted` into a schema of the table's own."""
    _enter(session, schema)
    if len(table.parts) == 1:
        staged = table.parts[0].stage_alone(session, "parts", wanted)
    else:
        staged = _stage_together(session, table, wanted)
    session.stage([])
    types = _types(session, "parts")
    loaded = Loaded(
        f"{schema}.parts", list(types) * staged.is_whole, set(wanted or ()), table.notes + staged.notes
    )
    origins = {name.lower(): origin for name, origin in staged.origins.items()}
    texts = {
        name: origins[name.lower()] for name in types if types[name] == "VARCHAR" and name.lower() in origins
    }
    if texts:
        values = {name: quoted(name) for name in types}
        for name, (reading, why_text) in type_columns(session, "parts", texts).items():
            values[name] = reading.value(values[name]) if reading else f"nfc_normalize({values[name]})"
            loaded.remarks |= {name: f"is text: {why_text}"} if why_text else {}
        columns = ", ".join(f"{value} AS {quoted(name)}" for name, value in values.items())
        session.run(f"CREATE TABLE typed AS SELECT {columns} FROM parts; DROP TABLE parts")
        loaded.source = f"{schema}.typed"
    loaded.remarks |= _serial_dates(session, loaded.source)
    return loaded


def _stage_together(session: Session, table: Table, wanted: Collection[str] | None) -> Staged:
    """A folder's files as the one table `parts`. Those with the same types are joined first."""
    together = Staged()
    groups: dict[frozenset[tuple[str, str]], str] = {}
    for part in table.parts:
        staged = part.stage(session, "part", wanted)
        together.notes += staged.notes
        together.is_whole &= staged.is_whole
        for name, origin in staged.origins.items():
            # Where files disagree, each cell must read well without help from its format.
            together.origins[name] = origin if together.origins.get(name, origin) == origin else "cells"
        rows = f"SELECT *, {literal(part.file)} AS {table.file_column} FROM part"
        if (types := frozenset(_types(session, "part").items())) in groups:
            session.run(f"INSERT INTO {groups[types]} BY NAME {rows}")
        else:
            session.run(f"CREATE TABLE {groups.setdefault(types, f'group_{len(groups)}')} AS {rows}")
    if len(groups) == 1:
        session.run("DROP TABLE part; ALTER TABLE group_0 RENAME TO parts")
    else:
        union = " UNION ALL BY NAME ".join(f"FROM {group}" for group in groups.values())
        dropped = "".join(f"DROP TABLE {name};" for name in ("part", *groups.values()))
        session.run(f"CREATE TABLE parts AS {union}; {dropped}")
    return together


def _types(session: Session, source: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in session.run(f"DESCRIBE {source}")}


def _serial_dates(session: Session, source: str) -> dict[str, str]:
    """A spreadsheet saves a date that has lost its format as a count of days, which only the name betrays."""
    return {
        name: "may count days as a spreadsheet does; DATE '1899-12-30' + n::INT gives the date"
        for name, kind in _types(session, source).items()
        if kind in ("BIGINT", "DOUBLE")
        and re.search(r"(?<![a-z])(?:date|day|datum)$", name.lower())
        and session.run(f"SELECT bool_and({quoted(name)} BETWEEN 25000 AND 60000) FROM {source}") == [[True]]
    }


def load_log(
    session: Session, context: Context, paths: list[str], schema: str, wanted: set[str] | None
) -> Loaded:
    from rlm_core.tables.logs import LOG_COLUMNS, LOG_QUERY, LogTable

    _enter(session, schema)
    log = LogTable(context, paths, needs_text=wanted is None or "text" in wanted)
    for part in log.parts():
        session.run(
            f"CREATE TABLE {part.name} ({', '.join(f'{quoted(n)} {t}' for n, t in part.columns.items())})"
        )
        for chunks in _made_ahead(part.csv):
            session.run(f"INSERT INTO {part.name} FROM {read_csv(session.stage(chunks), part.columns)}")
    session.stage([])
    session.run(f"CREATE VIEW log AS {LOG_QUERY}")
    return Loaded(f"{schema}.log", list(LOG_COLUMNS) * log.has_text, notes=list(map(Note, log.notes)))


def _enter(session: Session, schema: str) -> None:
    session.run(f"USE main; DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; USE {schema}")


def _made_ahead(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Batches of chunks, each made on another thread while DuckDB reads the one before."""
    rest = iter(chunks)

    def batch() -> list[bytes]:
        taken, size = [], 0
        while size < _BATCH_BYTES and (chunk := next(rest, None)) is not None:
            taken.append(chunk)
            size += len(chunk)
        return taken if size else []

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(batch)
        while ready := coming.result():
            coming = thread.submit(batch)
            yield ready
