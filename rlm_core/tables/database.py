"""Runs queries on one context's tables, loading each into the worker when it is first named."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import count
from typing import Any

from rlm_core.tables.catalog import LOG, Catalog
from rlm_core.tables.checking import Query, check_query
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.given import GivenPart
from rlm_core.tables.loading import Loaded, load_log, load_table
from rlm_core.tables.quoting import plain_name, quoted, sql_name
from rlm_core.tables.results import Rows
from rlm_core.tables.table import Note, Table
from rlm_core.tables.worker import Process, Worker

# Of a larger table, the first query loads only the columns that it names, and the next miss loads the rest.
LOADED_WHOLE_BYTES = 8 << 20
# Of a larger one still, only columns that have been named are ever loaded.
_COMPLETED_BYTES = 512 << 20
# Spilled tables and results may take this much disk, and ten times the size of the tables.
_SPARE_DISK_BYTES = 2 << 30
_MOST_NOTES = 10
_LOADING_THREADS = min(os.cpu_count() or 1, 4)
_schemas = count(1)


@dataclass(frozen=True)
class Terms:
    """What one query is held to. `timed` is entered for the query itself, but not for loading or waiting."""

    has_time: Callable[[], bool] = lambda: True
    timed: Callable[[], AbstractContextManager[object]] = nullcontext
    is_script: bool = False
    """A script's query may not read the clock, and its result is of bounded size."""


class Database:
    def __init__(self, catalog: Catalog, worker: Worker) -> None:
        self._catalog, self._worker = catalog, worker
        self._schema = f"context_{next(_schemas)}"
        self._process: Process | None = None
        self._loaded: dict[str, Loaded] = {}

    def names(self) -> list[str]:
        tables = self._catalog.tables
        return [*tables, *([LOG] if LOG not in tables and self._catalog.log_paths else [])]

    def query(self, text: str, given: Mapping[str, list[bytes]] = {}, terms: Terms = Terms()) -> Rows:
        """Run one SELECT. `given` are further tables for this query alone, as JSON Lines."""
        with self._worker.held(terms.has_time) as process:
            if process is not self._process:
                self._process, self._loaded = process, {}
            while process.unused_schemas:
                process.run(f"DROP SCHEMA IF EXISTS {process.unused_schemas.pop()} CASCADE")
            with terms.timed():
                query = check_query(process, text, may_read_clock=not terms.is_script)
            names = self._resolve(query, {name.lower() for name in given})
            try:
                notes = self._prepare(process, query, names, given)
                rows = Rows(self._disk_bytes if terms.is_script else None)
                with terms.timed():
                    rows.finish(**process.ask({"query": text, "sort": query.is_unordered}, rows.add))
            except QueryLimitExceeded:
                raise
            except QueryError as error:
                raise QueryError(self._explained(str(error), query, names)) from None
            rows.notes = notes
            return rows

    def describe(self, terms: Terms = Terms()) -> list[dict[str, Any]]:
        """Each table's name, file, number of rows and columns. Tables that no sample covers are loaded."""
        described = []
        for name in self.names():
            table = self._catalog.tables.get(name)
            files = table.files if table else self._catalog.log_paths
            columns, rows = (
                ([each.name for each in table.shape.columns], table.shape.rows) if table else ([], None)
            )
            if not (table and table.shape.exact):
                try:
                    [[[rows]]] = self.query(f"SELECT count(*) FROM {quoted(name)}", {}, terms).batches()
                except QueryLimitExceeded:
                    raise
                except QueryError:
                    rows = None  # a query of it gives the reason
                columns = self._loaded[name].all_columns or columns if name in self._loaded else columns
            file = files[0] if len(files) == 1 else f"{table.folder}/" if table else None
            described.append({"name": name, "file": file, "rows": rows, "columns": columns})
        return described

    def close(self) -> None:
        if self._process:
            self._process.unused_schemas += [f"{self._schema}_log", self._schema]

    @cached_property
    def _disk_bytes(self) -> int:
        files = sum(table.size for table in self._catalog.tables.values() if table.folder is None)
        return _SPARE_DISK_BYTES + 10 * (self._catalog.context.size + files)

    def _resolve(self, query: Query, given: set[str]) -> dict[str, str]:
        """For each name of a context's table as the query writes it, the table's own."""
        known, names = set(self.names()), {}
        for written in query.tables:
            lower = written.lower()
            if lower in given:
                continue
            if lower in known or (
                "\0" not in lower and lower not in query.defined and plain_name(lower) in known
            ):
                names[lower] = lower if lower in known else plain_name(lower)
            elif lower not in query.defined:
                raise QueryError(self._no_such_table(written.replace("\0", "."), given))
        return names

    def _no_such_table(self, written: str, given: set[str]) -> str:
        names = [*self.names(), *sorted(given)]
        if not names:
            return " ".join([f"there is no table `{written}`, nor any other.", *self._catalog.unreadable[:3]])
        plain = plain_name(written)
        alike = [name for name in names if plain in name or name in plain]
        nearest = dict.fromkeys([*get_close_matches(plain, names[:2000], 5), *alike[:5], *names[:8]])
        listed = ", ".join(map(sql_name, list(nearest)[:8]))
        which = "the tables are" if len(names) <= 8 else f"the nearest of {len(names):,} are"
        return "; ".join(
            [f"there is no table `{written}`", f"{which} {listed}", *self._catalog.unreadable[:3]]
        )

    def _prepare(
        self, process: Process, query: Query, names: dict[str, str], given: Mapping[str, list[bytes]]
    ) -> list[Note]:
        """Load what the query needs, and make the schema `query` show that and nothing else."""
        views = {}
        for written, name in names.items():
            self._load(process, name, None if query.needs_all_columns else query.words)
            views[written] = f"{self._schema}.{quoted(name)}"
        process.allow(1, self._disk_bytes)  # more threads would change the order of rows, and of additions
        process.run("USE main; DROP SCHEMA IF EXISTS query CASCADE; CREATE SCHEMA query")
        for name, lines in given.items():
            part = GivenPart(name, lines, () if lines else self._unclaimed_columns(query, names.values()))
            load_table(process, Table(name, [part]), f"query.{quoted(name)}", None)
        created = "".join(
            f"CREATE VIEW query.{quoted(name)} AS FROM {table};" for name, table in views.items()
        )
        process.run(f"{created} USE query")
        return self._notes(query, names.values())

    def _load(self, process: Process, name: str, wanted: set[str] | None) -> None:
        loaded, table = self._loaded.get(name), self._catalog.tables.get(name)
        if loaded and (loaded.all_columns or (wanted is not None and _has(table, loaded.asked, wanted))):
            return
        target = f"{self._schema}.{quoted(name)}"
        self._loaded.pop(name, None)
        process.allow(_LOADING_THREADS, self._disk_bytes)
        process.run(f"CREATE SCHEMA IF NOT EXISTS {self._schema}; DROP TABLE IF EXISTS {target}")
        if table is None:
            catalog = self._catalog
            self._loaded[name] = load_log(
                process, catalog.context, catalog.log_paths, target, f"{self._schema}_log"
            )
            return
        if wanted is None or table.size <= (_COMPLETED_BYTES if loaded else LOADED_WHOLE_BYTES):
            self._loaded[name] = load_table(process, table, target, None)
        else:
            self._loaded[name] = load_table(
                process, table, target, wanted | (loaded.asked if loaded else set())
            )

    def _unclaimed_columns(self, query: Query, names: Iterable[str]) -> set[str]:
        """The columns that a query may expect of a table which has no row to show them."""
        tables = [self._catalog.tables[name] for name in names if name in self._catalog.tables]
        claimed = {column.name.lower() for table in tables for column in table.shape.columns}
        return query.words - (claimed & query.bare_words) - {name.lower() for name in query.tables}

    def _notes(self, query: Query, names: Iterable[str]) -> list[Note]:
        notes: list[Note] = []
        for name in dict.fromkeys(names):
            loaded = self._loaded.get(name, Loaded())
            notes += loaded.notes
            notes += [
                Note(f"{name}.{sql_name(column)} is text: {why}")
                for column, why in loaded.why_text.items()
                if query.needs_all_columns or column.lower() in query.words
            ]
        notes.sort(key=lambda note: not note.loses_rows)
        if rest := notes[_MOST_NOTES:]:
            notes[_MOST_NOTES:] = [Note(f"and {len(rest):,} more such notes", rest[0].loses_rows)]
        return notes

    def _explained(self, message: str, query: Query, names: dict[str, str]) -> str:
        """DuckDB's message, with what it cannot know."""
        lines = [re.sub(r"\n\tCandidate functions:.*?(?=\n\nLINE|\Z)", "", message, flags=re.DOTALL).strip()]
        if re.search(r"column.*not found|not have a column|Could not find key", message, re.IGNORECASE):
            for name in dict.fromkeys(names.values()):
                if table := self._catalog.tables.get(name):
                    columns = [column.name for column in table.shape.columns]
                    near = [
                        match for word in sorted(query.words) for match in get_close_matches(word, columns)
                    ]
                    listed = (
                        columns if len(columns) <= 30 else [*list(dict.fromkeys(near + columns))[:30], "…"]
                    )
                    lines.append(f"{name} has {', '.join(map(sql_name, listed))}")
        return "\n".join([*lines, *(note.message for note in self._notes(query, names.values()))])


def _has(table: Table | None, loaded: set[str], wanted: set[str]) -> bool:
    names = {column.name.lower() for column in table.shape.columns} if table else set()
    return wanted & names <= loaded
