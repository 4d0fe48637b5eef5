"""Loading a table: its parts as they are, and then each column of text typed from all its rows."""

from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from rlm_core.context import Context
from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.readings import Origin, Reading, choose_reading
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import FILE_COLUMN, Note, Table

_SAMPLED_CELLS = 200
_BATCH_BYTES = 8 << 20


@dataclass
class Loaded:
    source: str
    """The table or view that holds the rows."""
    all_columns: list[str] = field(default_factory=list)
    """Empty if only some were loaded: at least those of `asked`, which are in lower case."""
    asked: set[str] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)
    why_text: dict[str, str] = field(default_factory=dict)


def load_table(session: Session, table: Table, schema: str, wanted: Collection[str] | None) -> Loaded:
    """Load at least the columns that are `wanted` into a schema of the table's own."""
    _enter(session, schema)
    loaded = Loaded(f"{schema}.parts", asked=set(wanted or ()), notes=list(table.notes))
    origins: dict[str, Origin] = {}
    selects, is_whole = [], True
    for number, part in enumerate(table.parts):
        staged = (part.stage if len(table.parts) > 1 else part.stage_alone)(session, f"part_{number}", wanted)
        loaded.notes += staged.notes
        is_whole &= staged.is_whole
        for name, origin in staged.origins.items():
            # Where files disagree, each cell must read well without help from its format.
            origins[name.lower()] = origin if origins.get(name.lower(), origin) == origin else "cells"
        file = f", {literal(part.file)} AS {FILE_COLUMN}" if table.folder is not None else ""
        selects.append(f"SELECT *{file} FROM {schema}.part_{number}")
    session.stage([])
    session.run(f"CREATE VIEW parts AS {' UNION ALL BY NAME '.join(selects)}")
    values = {}
    for name, kind, *_ in session.run("DESCRIBE parts"):
        values[name] = column = quoted(name)
        if kind == "VARCHAR" and name.lower() in origins:
            reading, why_text = choose_reading(_LoadedCells(session, column), origins[name.lower()])
            values[name] = reading.value(column) if reading else f"nfc_normalize({column})"
            if why_text:
                loaded.why_text[name] = why_text
    loaded.all_columns = list(values) if is_whole else []
    if origins:
        columns = ", ".join(f"{value} AS {quoted(name)}" for name, value in values.items())
        dropped = "".join(f"DROP TABLE part_{number};" for number in range(len(selects)))
        session.run(f"CREATE TABLE typed AS SELECT {columns} FROM parts; DROP VIEW parts; {dropped}")
        loaded.source = f"{schema}.typed"
    return loaded


def load_log(session: Session, context: Context, paths: list[str], schema: str) -> Loaded:
    from rlm_core.tables.logs import LOG_COLUMNS, LOG_QUERY, LogTable

    _enter(session, schema)
    log = LogTable(context, paths)
    for part in log.parts():
        session.run(
            f"CREATE TABLE {part.name} ({', '.join(f'{quoted(n)} {t}' for n, t in part.columns.items())})"
        )
        for chunks in _made_ahead(part.csv):
            session.run(f"INSERT INTO {part.name} FROM {read_csv(session.stage(chunks), part.columns)}")
    session.stage([])
    session.run(f"CREATE VIEW log AS {LOG_QUERY}")
    return Loaded(f"{schema}.log", list(LOG_COLUMNS), notes=[Note(message) for message in log.notes])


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


class _LoadedCells:
    def __init__(self, session: Session, column: str) -> None:
        self._session, self._column = session, column
        self._misfits: dict[Reading, str | None] = {}

    @cached_property
    def sample(self) -> list[str]:
        return self._where("true", _SAMPLED_CELLS)

    def misfit(self, reading: Reading) -> str | None:
        if reading not in self._misfits:
            unread = f"{reading.value(self._column)} IS NULL"
            self._misfits[reading] = next(
                iter(self._where(f"NOT {reading.fits(self._column)} OR {unread}")), None
            )
        return self._misfits[reading]

    def first(self, pattern: str) -> str | None:
        return next(iter(self._where(f"regexp_full_match({self._column}, {literal(pattern)})")), None)

    def _where(self, condition: str, limit: int = 1) -> list[str]:
        cell = self._column
        rows = self._session.run(
            f"SELECT left({cell}, 200) FROM parts WHERE {cell} <> '' AND ({condition}) LIMIT {limit}"
        )
        return [text for (text,) in rows]
