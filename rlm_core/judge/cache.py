"""Judged items, kept from run to run in one SQLite file. It holds digests and replies, never an item."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from rlm_common.home import home_folder

MOST_BYTES = 256_000_000
_KEYS_A_QUERY = 900
_LOCK_SECONDS = 10
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_log = logging.getLogger("rlm")


class Cache:
    """The entries of one `scope`: everything, besides an item's key, that could change its reply.

    Each method blocks, and opens the file afresh, so that any thread or process may call it. A cache that
    cannot be used costs money but changes no result, so its errors are only logged.
    """

    def __init__(self, scope: str) -> None:
        self._path = home_folder() / "cache" / "judged-1.sqlite"
        self._scope = scope
        self._has_warned = False

    def find(self, keys: Sequence[str]) -> dict[str, Any]:
        found = {}
        with self._forgiving(), closing(self._open()) as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                wanted = {self._scoped(key): key for key in keys[start : start + _KEYS_A_QUERY]}
                query = f"SELECT key, value FROM judged WHERE key IN ({','.join('?' * len(wanted))})"
                for scoped, value in database.execute(query, list(wanted)).fetchall():
                    found[wanted[scoped]] = json.loads(value)
        return found

    def add(self, values: Mapping[str, Any]) -> None:
        rows = [(self._scoped(key), json.dumps(value)) for key, value in values.items()]
        rows = [row for row in rows if "[secret:" not in row[1]]  # A mask means nothing to another run.
        with self._forgiving(), closing(self._open()) as database, database:
            database.executemany("INSERT OR REPLACE INTO judged VALUES (?, ?)", rows)
            while _bytes_used(database) > MOST_BYTES and _drop_oldest(database):
                pass

    def _scoped(self, key: str) -> bytes:
        return hashlib.blake2b((self._scope + key).encode(), digest_size=16).digest()

    def _open(self) -> sqlite3.Connection:
        self._path.parent.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._path.parent.mkdir(exist_ok=True, mode=0o700)
        # Closing a file that exists would drop the locks that other threads hold on it.
        with suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        database = sqlite3.connect(self._path, timeout=_LOCK_SECONDS, isolation_level="IMMEDIATE")
        try:
            database.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;"
                "CREATE TABLE IF NOT EXISTS judged (key BLOB UNIQUE NOT NULL, value TEXT NOT NULL)"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError) as error:
            if getattr(error, "sqlite_errorcode", None) in _DAMAGE:
                with suppress(OSError):
                    self._path.unlink()
            if not self._has_warned:
                _log.warning("the cache %s could not be used: %s", self._path, error)
            self._has_warned = True


def _bytes_used(database: sqlite3.Connection) -> int:
    query = (
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    return int(database.execute(query).fetchone()[0])


def _drop_oldest(database: sqlite3.Connection) -> int:
    """Delete the oldest tenth, and say how many those were."""
    cut = "SELECT min(rowid) + (max(rowid) - min(rowid)) / 10 FROM judged"
    return database.execute(f"DELETE FROM judged WHERE rowid <= ({cut})").rowcount
