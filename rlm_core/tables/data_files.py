"""Parquet files and SQLite databases, which are read from their bytes and not from the context's text."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.grids import SAMPLED_ROWS
from rlm_core.tables.json_files import json_lines, sampled_columns, stage_objects
from rlm_core.tables.quoting import quoted
from rlm_core.tables.session import Session
from rlm_core.tables.table import Part, Sample, SampledColumn, Staged
from rlm_store.sources import Source

if TYPE_CHECKING:
    import sqlite3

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
                [(count,)] = database.execute(f"SELECT count(*) FROM {rows}").fetchall()
                first = database.execute(
                    f"SELECT left(COLUMNS(*)::VARCHAR, 200) FROM {rows} LIMIT 20"
                ).fetchall()
            except duckdb.Error as error:
                raise self._damaged(error) from None
        columns = {
            name: SampledColumn(kind, [row[at] for row in first if row[at]])
            for at, (name, kind, *_) in enumerate(described)
        }
        return Sample(columns, count, True)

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
                "SELECT name FROM pragma_table_list WHERE type = 'table' "
                "AND name NOT LIKE 'sqlite~_%' ESCAPE '~'"
            )
            return [SqlitePart(self, name) for (name,) in sorted(listed)]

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
            raise QueryError(f"cannot read {self.source.name} as an SQLite database: {error}") from None


class SqlitePart(Part):
    def __init__(self, file: SqliteFile, name: str) -> None:
        super().__init__(file.source.name, file.source.size(), name)
        self._database = file

    @cached_property
    def _names(self) -> list[str]:
        with self._database.opened() as database:
            return [
                name
                for name, *_ in database.execute(f"SELECT * FROM {quoted(self.label)} LIMIT 0").description
            ]

    def _records(self, limit: int = -1) -> Iterator[dict[str, Any]]:
        with self._database.opened() as database:
            for row in database.execute(f"SELECT * FROM {quoted(self.label)} LIMIT {limit}"):
                cells = (cell.hex() if isinstance(cell, bytes) else cell for cell in row)
                yield dict(zip(self._names, cells, strict=True))

    def take_sample(self) -> Sample:
        with self._database.opened() as database:
            [(count,)] = database.execute(f"SELECT count(*) FROM {quoted(self.label)}")
        return Sample(
            sampled_columns([dict.fromkeys(self._names), *self._records(SAMPLED_ROWS)]), count, True
        )

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        if self.sample.rows:
            return stage_objects(session, target, self.file, json_lines(self._records()))
        columns = ", ".join(f"{quoted(name)} VARCHAR" for name in self._names)
        session.run(f"CREATE OR REPLACE TABLE {target} ({columns})")
        return Staged()
