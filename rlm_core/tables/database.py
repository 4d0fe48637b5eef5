"""Runs queries on one context's tables, loading each into the worker when it is first named."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

from rlm_core.tables.catalog import LOG, Catalog
from rlm_core.tables.checking import Query, check_query, refuse_clock
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.given import GivenPart
from rlm_core.tables.hints import no_such_table, with_hints
from rlm_core.tables.loading import Loaded, load_log, load_table
from rlm_core.tables.logs import LOG_COLUMNS
from rlm_core.tables.process import Process
from rlm_core.tables.profiles import profile
from rlm_core.tables.quoting import plain_name, quoted, sql_name
from rlm_core.tables.results import Rows
from rlm_core.tables.table import Note, Shape, Table
from rlm_core.tables.worker import Worker

# Of a larger table, the first query loads only the columns that it names, and the next miss loads them all.
LOADED_WHOLE_BYTES = 8 << 20
# Of a larger one still, only columns that have been named are ever loaded.
_COMPLETED_BYTES = 512 << 20
# What is spilled may take this much disk, and ten times the size of the tables. So may a script's result.
_SPARE_DISK_BYTES = 2 << 30
_MOST_NOTES = 10
_LOADING_THREADS = min(os.cpu_count() or 1, 4)
_schema_numbers = count(1)


class Terms(NamedTuple):
    """What one query is held to. `timed` is entered for the query itself, but not for loading or waiting."""

    has_time: Callable[[], bool] = lambda: True
    timed: Callable[[], AbstractContextManager[object]] = nullcontext
    is_script: bool = False
    """A script's query may not read the clock, and its result is of bounded size."""


class Database:
    def __init__(self, catalog: Catalog, worker: Worker) -> None:
        self._catalog, self._worker = catalog, worker
        self._process: Process | None = None
        self._loaded: dict[str, Loaded] = {}
        self._schemas: dict[str, str] = {}

    def query(self, text: str, given: Mapping[str, list[bytes]], terms: Terms) -> Rows:
        """Run one SELECT. `given` are further tables for this query alone, as JSON Lines."""
        with self._worker.held(terms.has_time) as process:
            self._import_ahead(text)
            self._take_up(process)
            with terms.timed():
                query = check_query(process, text)
            names = self._resolve(query, {name.lower() for name in given})
            if terms.is_script and query.clock_words:
                refuse_clock(query, self._column_names(names.values()))
            rows = Rows(self._disk_bytes if terms.is_script else None)
            try:
                self._prepare(process, query, names, given)
                with terms.timed():
                    reply = process.ask({"query": text, "sort": query.is_unordered}, rows.add)
            except QueryLimitExceeded:
                raise
            except QueryError as error:
                lines = [with_hints(str(error), query.words, self._tables(names.values()))]
                lines += [note.message for note in self._notes(query, names.values())]
                raise QueryError("\n".join(lines)) from None
            # A script reads a row's fields by the names that it wrote, whatever case the file has.
            columns = [query.spellings.get(name.lower(), name) for name in reply["columns"]]
            rows.finish(columns, reply["types"], reply["count"])
            rows.notes = self._notes(query, names.values())
            return rows

    def describe(self, terms: Terms) -> list[dict[str, Any]]:
        """Each table's name, file, number of rows and columns. Tables that no sample covers are loaded."""
        described = []
        for name in self._names():
            table = self._catalog.tables.get(name)
            columns = [column.name for column in table.shape.columns] if table else list(LOG_COLUMNS)
            rows = table.shape.rows if table and table.shape.exact else self._count(name, terms)
            if loaded := self._loaded.get(name):
                columns = loaded.all_columns or columns
            files = table.files if table else self._catalog.log_paths
            file = files[0] if len(files) == 1 else table and f"{table.folder}/"
            described.append({"name": name, "file": file, "rows": rows, "columns": columns})
        return described

    def profile(self, table: Table, terms: Terms) -> Shape:
        """Load a table, and give its shape from all its rows."""
        with self._worker.held(terms.has_time) as process:
            self._take_up(process)
            return profile(process, self._load(process, table.name, None), table.shape)

    def load_ahead(self) -> None:
        """Load the largest table whole, if queries would otherwise load it a part at a time."""
        table = max(self._catalog.tables.values(), key=lambda table: table.size, default=None)
        if table and LOADED_WHOLE_BYTES < table.size <= _COMPLETED_BYTES:
            # A query of the table gives the reason for a failure.
            with suppress(QueryError), self._worker.held(Terms().has_time) as process:
                self._take_up(process)
                self._load(process, table.name, None)

    def close(self) -> None:
        if self._process:
            self._process.unused_schemas += self._schemas.values()

    def _take_up(self, process: Process) -> None:
        if process is not self._process:
            self._process, self._loaded = process, {}
        process.drop_unused_schemas()
        process.allow(1, self._disk_bytes)  # which also waits for it to start, off the clock

    def _import_ahead(self, query: str) -> None:
        """Large logs need numpy, whose import takes about as long as the worker's start."""
        if self._catalog.context.size > LOADED_WHOLE_BYTES and LOG in query.lower().split():
            import_module("rlm_core.tables.logs.bulk")

    def _count(self, name: str, terms: Terms) -> int | None:
        try:
            return int(next(self.query(f"SELECT count(*) n FROM {quoted(name)}", {}, terms).records())["n"])
        except QueryLimitExceeded:
            raise
        except QueryError:
            return None  # a query of the table gives the reason

    def _names(self) -> list[str]:
        tables = self._catalog.tables
        return [*tables, *([LOG] if LOG not in tables and self._catalog.log_paths else [])]

    def _tables(self, names: Iterable[str]) -> list[Table]:
        return [self._catalog.tables[name] for name in dict.fromkeys(names) if name in self._catalog.tables]

    @cached_property
    def _disk_bytes(self) -> int:
        files = {part.file: part.size for table in self._catalog.tables.values() for part in table.parts}
        return _SPARE_DISK_BYTES + 10 * max(self._catalog.context.size, sum(files.values()))

    def _resolve(self, query: Query, given: set[str]) -> dict[str, str]:
        """For each of the context's tables, as the query writes its name, the name that it has."""
        names = {}
        for written in query.tables:
            if (lower := written.lower()) in given:
                continue
            name = lower if "\0" in lower or lower in query.defined else plain_name(lower)
            if name in self._catalog.tables or (name == LOG and self._catalog.log_paths):
                names[lower] = name
            elif lower not in query.defined:
                message = no_such_table(written.replace("\0", "."), [*self._names(), *sorted(given)])
                raise QueryError("; ".join([message, *self._catalog.unreadable[:3]]))
        return names

    def _prepare(
        self, process: Process, query: Query, names: dict[str, str], given: Mapping[str, list[bytes]]
    ) -> None:
        """Load what the query needs, and enter a schema that shows those tables and no others."""
        wanted = None if query.needs_all_columns else query.words
        sources = {written: self._load(process, name, wanted).source for written, name in names.items()}
        process.allow(1, self._disk_bytes)  # more threads would change the order of rows, and of additions
        for name, lines in given.items():
            part = GivenPart(name, lines, () if lines else self._unclaimed_columns(query, names.values()))
            process.unused_schemas.append(schema := f"given_{next(_schema_numbers)}")
            sources[name.lower()] = load_table(process, Table(name, [part]), schema, None).source
        views = "".join(f"CREATE VIEW {quoted(name)} AS FROM {source};" for name, source in sources.items())
        process.run(f"USE main; DROP SCHEMA IF EXISTS query CASCADE; CREATE SCHEMA query; USE query; {views}")

    def _load(self, process: Process, name: str, wanted: set[str] | None) -> Loaded:
        loaded, table = self._loaded.get(name), self._catalog.tables.get(name)
        if loaded and (loaded.all_columns or (wanted is not None and _covers(loaded, table, wanted))):
            return loaded
        self._loaded.pop(name, None)
        schema = self._schemas.setdefault(name, f"table_{next(_schema_numbers)}")
        # The records of logs are made in this process, which needs a core of its own.
        process.allow(_LOADING_THREADS if table else 1, self._disk_bytes)
        if table is None:
            loaded = load_log(process, self._catalog.context, self._catalog.log_paths, schema, wanted)
        elif wanted is None or table.size <= (_COMPLETED_BYTES if loaded else LOADED_WHOLE_BYTES):
            loaded = load_table(process, table, schema, None)
        else:
            loaded = load_table(process, table, schema, wanted | (loaded.asked if loaded else set()))
        self._loaded[name] = loaded
        return loaded

    def _column_names(self, names: Iterable[str]) -> set[str]:
        return {column.name.lower() for table in self._tables(names) for column in table.shape.columns}

    def _unclaimed_columns(self, query: Query, names: Iterable[str]) -> set[str]:
        """The columns that a query may expect of a table which has no row to show them."""
        claimed = self._column_names(names)
        return query.words - (claimed & query.bare_words) - {name.lower() for name in query.tables}

    def _notes(self, query: Query, names: Iterable[str]) -> list[Note]:
        notes: list[Note] = []
        for name in filter(self._loaded.__contains__, dict.fromkeys(names)):
            notes += self._loaded[name].notes
            notes += [
                Note(f"{name}.{sql_name(column)} {remark}")
                for column, remark in self._loaded[name].remarks.items()
                if query.needs_all_columns or column.lower() in query.words
            ]
        notes.sort(key=lambda note: not note.loses_rows)
        if rest := notes[_MOST_NOTES:]:
            notes[_MOST_NOTES:] = [Note(f"and {len(rest):,} more such notes", rest[0].loses_rows)]
        return notes


def _covers(loaded: Loaded, table: Table | None, wanted: set[str]) -> bool:
    if table is None:
        return "text" not in wanted  # all that `log` may lack
    return wanted & {column.name.lower() for column in table.shape.columns} <= loaded.asked
