"""Parquet files and SQLite databases, which are read from their bytes and not from the context's text."""

import math
import os
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.grids import SAMPLED_ROWS
from rlm_core.tables.json_files import json_lines, sampled_columns, stage_objects
from rlm_core.tables.quoting import quoted
from rlm_core.tables.session import MAX_ROW_BYTES, Session
from rlm_core.tables.table import Part, Sample, SampledColumn, Staged
from rlm_store.sources import Source

if TYPE_CHECKING:
    import sqlite3

_VIEW_SECONDS, _VIEW_BYTES = 60, 256 << 20
_VIEW_SAMPLED_ROWS, _VIEW_SAMPLE_STEPS = 10, 1_000_000
_STEPS_A_CHECK = 100
_PREVIEW_SETTINGS = {
    "memory_limit": "200MB",
    "threads": "1",
    "temp_directory": "",
    "autoload_known_extensions": "false",
}


def _plain_path(source: Source) -> str | None:
    return source.file if isinstance(source.file, str) and not source.is_compressed() else None


class ParquetPart(Part):
    def __init__(self, source: Source) -> None:
        super().__init__(source.name, source.size())
        self._source = source

    def take_sample(self) -> Sample:
        import duckdb

        file: IO[bytes]
        with ExitStack() as stack:
            if path := _plain_path(self._source):
                file = stack.enter_context(open(path, "rb"))
            else:
                file = stack.enter_context(tempfile.TemporaryFile())
                file.writelines(self._source.chunks())
                file.flush()
            # By its descriptor, as DuckDB would take a * in its name for a pattern.
            rows = f"read_parquet('/dev/fd/{file.fileno()}')"
            database = stack.enter_context(duckdb.connect(config=dict(_PREVIEW_SETTINGS)))
            try:
                described = database.execute(f"DESCRIBE FROM {rows}").fetchall()
                [(total,)] = database.execute(f"SELECT count(*) FROM {rows}").fetchall()
                first = database.execute(
                    f"SELECT left(COLUMNS(*)::VARCHAR, 200) FROM {rows} LIMIT 20"
                ).fetchall()
            except duckdb.Error as error:
                raise self._damaged(error) from None
        columns = {
            name: SampledColumn(kind, [row[at] for row in first if row[at]])
            for at, (name, kind, *_) in enumerate(described)
        }
        return Sample(columns, total, True)

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        rows = f"read_parquet({session.stage(self._source.chunks())})"
        try:
            names = [name for name, *_ in session.run(f"DESCRIBE FROM {rows}")]
            kept = [name for name in names if wanted is None or name.lower() in wanted] or names[:1]
            session.run(
                f"CREATE OR REPLACE TABLE {target} AS SELECT {', '.join(map(quoted, kept))} FROM {rows}"
            )
        except QueryLimitExceeded:
            raise
        except QueryError as error:
            raise self._damaged(error) from None
        return Staged(is_whole=len(kept) == len(names))

    def _damaged(self, error: Exception) -> QueryError:
        return QueryError(f"cannot read {self.file} as Parquet: {error}")


class SqliteFile:
    def __init__(self, source: Source) -> None:
        self.source = source

    def parts(self) -> list[Part]:
        with self.opened() as database:
            listed = database.execute(
                "SELECT name, type = 'view' FROM pragma_table_list WHERE type <> 'shadow' "
                "AND name NOT LIKE 'sqlite~_%' ESCAPE '~'"
            )
            return [(SqliteView if is_view else SqlitePart)(self, name) for name, is_view in sorted(listed)]

    @contextmanager
    def opened(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3

        path = _plain_path(self.source)
        # Without a journal beside it the file is whole, and opening it as immutable leaves none behind.
        in_use = path and any(os.path.exists(path + end) for end in ("-wal", "-journal"))
        uri = (
            f"{Path(path).absolute().as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
            if path
            else ":memory:"
        )
        try:
            with closing(sqlite3.connect(uri, uri=True)) as database:
                if not path:
                    data = bytearray(self.source.data())
                    data[18:20] = b"\1\1"  # a database in memory cannot have a write-ahead log
                    database.deserialize(data)
                database.execute("PRAGMA trusted_schema = OFF")
                database.text_factory = lambda raw: raw.decode(errors="replace")
                yield database
        except sqlite3.Error as error:
            cause = f"a view takes over {_VIEW_SECONDS} s" if str(error) == "interrupted" else error
            raise QueryError(f"cannot read {self.source.name} as an SQLite database: {cause}") from None


class SqlitePart(Part):
    def __init__(self, file: SqliteFile, name: str) -> None:
        super().__init__(file.source.name, file.source.size(), name)
        self._database = file

    def _nulls(self, database: "sqlite3.Connection") -> dict[str, Any]:
        described = database.execute(f"SELECT * FROM {quoted(self.label)} LIMIT 0").description
        return dict.fromkeys(name for name, *_ in described)

    def _records(self, database: "sqlite3.Connection", limit: int = -1) -> Iterator[dict[str, Any]]:
        names = self._nulls(database)
        for row in database.execute(f"SELECT * FROM {quoted(self.label)} LIMIT {limit}"):
            yield dict(zip(names, (c.hex() if isinstance(c, bytes) else c for c in row), strict=True))

    def _lines(self, database: "sqlite3.Connection") -> Iterator[bytes]:
        return json_lines(self._records(database))

    def take_sample(self) -> Sample:
        with self._database.opened() as database:
            [(total,)] = database.execute(f"SELECT count(*) FROM {quoted(self.label)}")
            records = [self._nulls(database), *self._records(database, SAMPLED_ROWS)]
        return Sample(sampled_columns(records), total, True)

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        with self._database.opened() as database:
            lines = self._lines(database)
            if first := next(lines, None):
                return stage_objects(session, target, self.file, chain([first], lines))
            columns = ", ".join(f"{quoted(name)} VARCHAR" for name in self._nulls(database))
        session.run(f"CREATE OR REPLACE TABLE {target} ({columns})")
        return Staged()


class SqliteView(SqlitePart):
    """A view is a query that the file's author wrote, so its time and its size are bounded."""

    def take_sample(self) -> Sample:
        import sqlite3

        with self._database.opened() as database:
            records = [self._nulls(database)]
            # In steps, so that the first message is the same each time.
            self._bound(database, _VIEW_SAMPLE_STEPS)
            with suppress(sqlite3.Error):
                records.extend(self._records(database, _VIEW_SAMPLED_ROWS))
        return Sample(sampled_columns(records), None, False)

    def _lines(self, database: "sqlite3.Connection") -> Iterator[bytes]:
        self._bound(database, math.inf)
        room = _VIEW_BYTES + 10 * self.size
        for line in super()._lines(database):
            if (room := room - len(line)) < 0:
                raise QueryError(f"the view {self.label} of {self.file} is too large; query its tables")
            yield line

    def _bound(self, database: "sqlite3.Connection", steps: float) -> None:
        import sqlite3

        taken, deadline = count(step=_STEPS_A_CHECK), time.monotonic() + _VIEW_SECONDS
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)
        database.set_progress_handler(
            lambda: next(taken) > steps or time.monotonic() > deadline, _STEPS_A_CHECK
        )
