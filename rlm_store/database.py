"""The SQLite file: recognising it, creating it, its transactions and its log of changes."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from rlm_store.errors import StoreError

APPLICATION_ID = int.from_bytes(b"rlms")
FORMAT = 2
# For each earlier format, what turns it into the next.
_MIGRATIONS = {
    1: (
        "ALTER TABLE documents ADD origin TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE documents ADD omissions TEXT NOT NULL DEFAULT ''",
    ),
}
WAIT_SECONDS = 600

Subject: TypeAlias = Literal["documents", "vectors", "links"]
"""What a change is to. `links` are those from chunks to their vectors."""

# Binds a whole list, made by `as_list`, to one parameter.
IN_LIST = "IN (SELECT value FROM json_each(?))"


class Revision(NamedTuple):
    """A point in the history of one subject."""

    sequence: int = 0
    token: int = 0


def as_list(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def latest_revision(db: sqlite3.Connection, subject: Subject) -> Revision:
    query = "SELECT sequence, token FROM changes WHERE subject = ? ORDER BY sequence DESC LIMIT 1"
    return Revision(*db.execute(query, (subject,)).fetchone() or ())


def log_change(db: sqlite3.Connection, subject: Subject, item: int, *, removed: bool) -> None:
    db.execute(
        "INSERT INTO changes (subject, sequence, item, removed) VALUES (?, ?, ?, ?)",
        (subject, latest_revision(db, subject).sequence + 1, item, removed),
    )


class Database:
    """Lends a connection for each transaction, so that threads share no lock but SQLite's own."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        if path.is_dir():
            raise StoreError(f"{path} is a folder. A store is a file, such as {path / 'rlm.db'}.")
        try:
            version = self._stored_format() if path.exists() else 0
            if not (version or create):
                raise StoreError(f"There is no store at {path}. Make one with `rlm ingest`.")
            if not version:
                self._create()
            elif version < FORMAT:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One snapshot, which no writer disturbs."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield db

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db:
            _wait_to_run(db, "BEGIN IMMEDIATE")
            yield db
            db.commit()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StoreError(f"The store {self.path} is closed; open it again.")
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                db.rollback()
                self._idle.append(db)
                if self._closed:
                    self.close()
        except sqlite3.Error as error:
            raise self._explain(error) from error
        except UnicodeEncodeError as error:
            raise StoreError(f"{error.object[:100]!r} is not valid Unicode; spell it in UTF-8.") from error

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=0.25, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA trusted_schema = OFF")
        # With WAL, a power cut may then lose the last commits, but never part of one.
        _wait_to_run(db, "PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")  # a file that is passed on must not hold a removed secret
        db.execute("PRAGMA wal_autocheckpoint = 4000")
        db.execute("PRAGMA journal_size_limit = 40000000")
        return db

    def _stored_format(self) -> int:
        with self.reading() as db:
            return self._format(db)

    def _format(self, db: sqlite3.Connection) -> int:
        """A store's format, or 0 for an empty database. Anything else is refused."""
        application, version, tables = _wait_to_run(
            db,
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version",
        ).fetchone()
        if application == APPLICATION_ID and version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, newer than this rlm's. Upgrade pyrslm to open it."
            )
        if application == APPLICATION_ID and version > 0:
            return int(version)
        if application or version or tables:
            raise StoreError(
                f"{self.path} is not an rlm store, and was left untouched. Name another file. "
                f"If rslm made it, convert it: rlm ingest --context-file {self.path} --store NEW.db"
            )
        return 0

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot make the folder of {self.path}: {error.strerror}.") from error
        with self._connection() as db:
            db.execute("PRAGMA page_size = 8192")  # five vectors fill a page
            _wait_to_run(db, "PRAGMA journal_mode = WAL")
        with self.writing() as db:
            if self._format(db):  # another process was quicker
                return
            for statement in Path(__file__).with_name("schema.sql").read_text(encoding="utf-8").split(";\n"):
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def _migrate(self) -> None:
        with self.writing() as db:
            for version in range(self._format(db), FORMAT):
                for statement in _MIGRATIONS[version]:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {version + 1}")

    def _explain(self, error: sqlite3.Error) -> StoreError:
        match _code(error):
            case sqlite3.SQLITE_NOTADB:
                advice = "It is not an rlm store, and was left untouched. Name another file."
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                advice = "Is the disk full? No document is half stored: free some space and run this again."
            case sqlite3.SQLITE_BUSY:
                advice = "Another process is still writing to it; try again when that ends."
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                advice = "The file and its folder must be writable; copy it to a place that is."
            case _:
                advice = "If it is damaged, restore a copy, or ingest into a new file."
        return StoreError(f"Cannot use {self.path}: {error}. {advice}")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _wait_to_run(db: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait for another writer in short spells, since Ctrl-C cannot end a wait inside SQLite."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
