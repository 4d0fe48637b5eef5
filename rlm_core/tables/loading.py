"""Loading a table: its parts as they are, and then each column of text typed from all its rows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from rlm_core.context import Context
from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.readings import Origin, Reading, choose_reading
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import FILE_COLUMN, Note, Table

_SAMPLED_CELLS = 200


@dataclass
class Loaded:
    all_columns: list[str] = field(default_factory=list)
    """Empty if only some were loaded: at least those of `asked`, which are in lower case."""
    asked: set[str] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)
    why_text: dict[str, str] = field(default_factory=dict)


def load_table(session: Session, table: Table, target: str, wanted: Collection[str] | None) -> Loaded:
    """Create the table `target`, with at least the columns that are `wanted`."""
    session.run("USE main; DROP SCHEMA IF EXISTS scratch CASCADE; CREATE SCHEMA scratch; USE scratch")
    loaded = Loaded(asked=set(wanted or ()), notes=list(table.notes))
    origins: dict[str, Origin] = {}
    selects, is_whole = [], True
    for number, part in enumerate(table.parts):
        staged = part.stage(session, f"part_{number}", wanted)
        loaded.notes += staged.notes
        is_whole &= staged.is_whole
        for name, origin in staged.origins.items():
            # Where files disagree, each cell must read well without help from its format.
            origins[name.lower()] = origin if origins.get(name.lower(), origin) == origin else "cells"
        file = f", {literal(part.file)} AS {FILE_COLUMN}" if table.folder is not None else ""
        selects.append(f"SELECT *{file} FROM part_{number}")
    session.stage([])
    session.run(f"CREATE OR REPLACE VIEW parts AS {' UNION ALL BY NAME '.join(selects)}")
    columns = []
    for name, kind, *_ in session.run("DESCRIBE parts"):
        value = quoted(name)
        loaded.all_columns += [name] * is_whole
        if kind == "VARCHAR" and name.lower() in origins:
            reading, why_text = choose_reading(_LoadedCells(session, value), origins[name.lower()])
            value = reading.value(value) if reading else f"nfc_normalize({value})"
            if why_text:
                loaded.why_text[name] = why_text
        columns.append(f"{value} AS {quoted(name)}")
    session.run(f"CREATE OR REPLACE TABLE {target} AS SELECT {', '.join(columns)} FROM parts")
    session.run("USE main; DROP SCHEMA scratch CASCADE")
    return loaded


def load_log(session: Session, context: Context, paths: list[str], target: str, schema: str) -> Loaded:
    """Create the view `target`, over tables in `schema`."""
    from rlm_core.tables.logs import LOG_COLUMNS, LOG_QUERY, LogTable

    log, names = LogTable(context, paths), []
    session.run(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    for part in log.parts():
        rows = read_csv(session.stage(part.csv), part.columns)
        session.run(f"CREATE OR REPLACE TABLE {schema}.{part.name} AS FROM {rows}")
        names.append(f"{part.name} AS NOT MATERIALIZED (FROM {schema}.{part.name})")
    session.stage([])
    session.run(f"CREATE OR REPLACE VIEW {target} AS WITH {', '.join(names)} FROM ({LOG_QUERY})")
    return Loaded(list(LOG_COLUMNS), notes=[Note(message) for message in log.notes])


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
                iter(self._where(f"NOT {self._matches(reading.pattern)} OR {unread}")), None
            )
        return self._misfits[reading]

    def first(self, pattern: str) -> str | None:
        return next(iter(self._where(self._matches(pattern))), None)

    def _matches(self, pattern: str) -> str:
        return f"regexp_full_match({self._column}, {literal(pattern)})"

    def _where(self, condition: str, limit: int = 1) -> list[str]:
        cell = self._column
        rows = self._session.run(
            f"SELECT left({cell}, 200) FROM parts WHERE {cell} <> '' AND ({condition}) LIMIT {limit}"
        )
        return [text for (text,) in rows]
