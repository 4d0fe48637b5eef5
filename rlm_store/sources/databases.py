"""Recognising SQLite's files, and an rlm store among them."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rlm_store.sources.formats import SQLITE
from rlm_store.sources.omissions import LeftOut

STORE_ID = b"rlms"
"""A store's `application_id`."""
_ID_AT = 68
_HEADER_BYTES = 100


def is_database(path: str | Path) -> bool:
    return is_in_use(path) or _header(path).startswith(SQLITE.magic)


def is_store(path: str | Path) -> bool:
    if not is_in_use(path):
        return is_store_header(_header(path))
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as database:
            return bool(database.execute("PRAGMA application_id").fetchone()[0] == int.from_bytes(STORE_ID))
    except sqlite3.Error:
        return is_store_header(_header(path))


def is_store_header(head: bytes) -> bool:
    return head.startswith(SQLITE.magic) and head.startswith(STORE_ID, _ID_AT)


def store_refused(name: str) -> LeftOut:
    return LeftOut(f"{name} is an rlm store; name it with --store", "store")


def is_in_use(path: str | Path) -> bool:
    """Only SQLite may open such a file: closing it would drop the locks that this process holds on it."""
    return all(os.path.isfile(f"{path}{ending}") for ending in ("-shm", "-wal", ""))


def in_use(names: Sequence[str]) -> set[str]:
    """Of the names in one folder, those that belong to an open database."""
    owners = [name.removesuffix("-shm") for name in names if name.endswith("-shm")]
    return {owner + end for owner in owners if f"{owner}-wal" in names for end in ("", "-wal", "-shm")}


def is_store_index(folder: str) -> bool:
    """The store kb.db keeps its indexes in kb.db-index."""
    return folder.endswith("-index") and is_store(folder.removesuffix("-index"))


def _header(path: str | Path) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(_HEADER_BYTES)
    except OSError:
        return b""  # reading it as a file will say what is wrong
