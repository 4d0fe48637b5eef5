"""SQL over the tables and logs of the context."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from rlm_core.host.host import Host
from rlm_core.lang import (
    Fault,
    Library,
    LimitFault,
    Stream,
    Value,
    seconds_left,
    tell_author,
    waiting,
    when_used,
)
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.values import ARRAYS, plain
from rlm_core.workspace import Workspace

if TYPE_CHECKING:
    from rlm_core.tables import Catalog
    from rlm_core.tables.database import Database, Terms
    from rlm_core.tables.worker import Worker

TABLES = Library()
T = TypeVar("T")

# What a byte of JSON may come to as a script's values.
_GROWTH = 20
# Small tables are asked about too, unless they are strays among many files, as in a repository.
_FILES_FOR_A_TABLE = 50


def catalog_of(workspace: Workspace) -> "Catalog":
    from rlm_core.tables import Catalog

    catalog = Catalog(workspace.context)
    if expects_queries(workspace, catalog):
        workspace.derived(_worker_of).start()
    return catalog


def expects_queries(workspace: Workspace, catalog: "Catalog") -> bool:
    """Whether tables are much of the root's context, so that starting on them early is seldom wasted."""
    context = workspace.context
    if workspace.root is not None:
        return False
    if context.shown_whole:
        # A Parquet or SQLite file is larger than its text, which only describes it.
        return catalog.table_bytes > context.size
    table_files = len(context.files) - len(catalog.log_paths)
    return _FILES_FOR_A_TABLE * table_files >= len(context.files) or 2 * catalog.table_bytes >= context.size


def load_ahead(workspace: Workspace) -> None:
    """For the time in which a model writes its first script."""
    if expects_queries(workspace, workspace.derived(catalog_of)):
        workspace.derived(database_of).load_ahead()


def database_of(workspace: Workspace) -> "Database":
    """For `workspace.derived`. A run's children have tables of their own, but share its worker."""
    from rlm_core.tables.database import Database

    return Database(workspace.derived(catalog_of), (workspace.root or workspace).derived(_worker_of))


def _worker_of(_: Workspace) -> "Worker":
    from rlm_core.tables.worker import Worker

    return Worker()


@TABLES.function(
    "sql(query: string, arrays?: map) -> array",
    "one DuckDB SELECT; a map for each row. #{name: rows} adds your own tables",
)
def sql(host: Host, query: str, arrays: dict[str, Value] | None = None) -> list[Value] | Stream:
    given = {name: _json_lines(name, rows) for name, rows in (arrays or {}).items()}
    rows = _ask(host, lambda database, terms: database.query(query, given, terms))
    for note in rows.notes:
        if note.loses_rows:
            when_used(partial(host.caveat, "rows_left_out", note.message))
        else:
            when_used(partial(tell_author, note.message))

    def batches() -> Iterator[list[Value]]:
        reserve(_GROWTH * rows.largest_batch)
        return rows.record_batches()

    return [row for batch in batches() for row in batch] if rows.is_in_memory else Stream(batches, rows.count)


@TABLES.function("tables() -> array", "each as #{name, file, rows, columns}")
def tables(host: Host) -> list[dict[str, Any]]:
    return _ask(host, lambda database, terms: database.describe(terms))


def _ask(host: Host, ask: "Callable[[Database, Terms], T]") -> T:
    """Loading is as long as the data, so only the query itself counts as the script's time."""
    from rlm_core.tables import QueryLimitExceeded
    from rlm_core.tables.database import Terms

    terms = Terms(lambda: seconds_left() > 0, partial(waiting, counted=True), is_script=True)
    with host.reading("SEARCH") as workspace:
        try:
            with waiting(counted=False):
                return ask(workspace.derived(database_of), terms)
        except QueryLimitExceeded as error:
            raise LimitFault(str(error)) from error


def _json_lines(name: str, rows: Value) -> list[bytes]:
    if not name or type(rows) not in ARRAYS:
        raise Fault("sql's second argument gives arrays by name, as in #{orders: rows}")
    lines = []
    for row in paced(rows):
        lines.append(
            line := json.dumps(plain(row if isinstance(row, dict) else {"value": row})).encode() + b"\n"
        )
        reserve(len(line))
    return lines
