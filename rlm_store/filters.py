"""Which documents a view may see."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from rlm_store.database import Revision, latest_revision
from rlm_store.errors import StoreError

_COLUMNS = "id, title, uri, created_at, metadata"
_ROW = f"WITH document ({_COLUMNS}) AS (VALUES (?, ?, ?, ?, ?)) SELECT 1 FROM document"
_SAMPLE = ("", "", "", "1970-01-01T00:00:00Z", "{}")


class Filter:
    """SQL conditions that a document must all meet.

    They never run on the store. Each runs in an empty database on the values of one document, so no
    subquery, however it is written, has another document to look at.
    """

    def __init__(self, conditions: tuple[str, ...]) -> None:
        self.conditions = conditions
        self._known: tuple[Revision, frozenset[int]] | None = None
        with closing(_empty_database()) as db:
            for condition in conditions:
                try:
                    _holds(db, condition, _SAMPLE)
                    # Bare too, which refuses one that reaches out of its brackets: `0) OR (1`.
                    db.execute(f"{_ROW} WHERE {condition}", _SAMPLE)
                except (sqlite3.Error, ValueError) as error:
                    raise StoreError(
                        f"The filter {condition!r} does not work: {str(error).rstrip('.')}. Write one SQL "
                        f"condition on {_COLUMNS}, such as \"uri LIKE '%report%'\"."
                    ) from error

    def __str__(self) -> str:
        first, *others = self.conditions
        return " AND ".join(f"({condition}\n)" for condition in self.conditions) if others else first

    def allowed(self, db: sqlite3.Connection) -> frozenset[int]:
        """The numbers of the documents that pass, as of this transaction."""
        revision, known = latest_revision(db, "documents"), self._known
        if not known or known[0] != revision:
            rows = db.execute(f"SELECT number, {_COLUMNS} FROM documents")
            known = self._known = revision, frozenset(self._passing(rows))
        return known[1]

    def _passing(self, rows: Iterable[tuple[int, *tuple[object, ...]]]) -> Iterator[int]:
        with closing(_empty_database()) as db:
            for row in rows:
                try:
                    if all(_holds(db, condition, row[1:]) for condition in self.conditions):
                        yield row[0]
                except sqlite3.Error:
                    continue  # the document stays hidden, and so does the error, which could quote it


def _holds(db: sqlite3.Connection, condition: str, values: tuple[object, ...]) -> bool:
    return db.execute(f"{_ROW} WHERE (\n{condition}\n)", values).fetchone() is not None


def _empty_database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10_000_000)
    # A recursive query need never end.
    db.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_RECURSIVE else sqlite3.SQLITE_OK
    )
    return db
