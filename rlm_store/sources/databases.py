"""Recognising SQLite's files, and a store's indexes beside them."""

import os
from collections.abc import Sequence
from pathlib import Path

SQLITE_MAGIC = b"SQLite format 3\0"


def is_database(path: str | Path) -> bool:
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    except OSError:
        return False  # reading it as a file will say what is wrong


def in_use(names: Sequence[str]) -> set[str]:
    """Of the names in one folder, those that belong to an open database.

    They must not even be opened: closing one would drop the locks that this process's SQLite holds on it.
    """
    owners = [name.removesuffix("-shm") for name in names if name.endswith("-shm")]
    return {owner + end for owner in owners if f"{owner}-wal" in names for end in ("", "-wal", "-shm")}


def is_store_index(folder: str, beside_in_use: set[str]) -> bool:
    """The store kb.db keeps its indexes in kb.db-index."""
    database = folder.removesuffix("-index")
    return database != folder and (os.path.basename(database) in beside_in_use or is_database(database))
