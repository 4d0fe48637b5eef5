"""Reading documents back from their rows."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import starmap
from typing import Any
from urllib.parse import unquote

from rlm_store.database import IN_LIST, as_list
from rlm_store.records import DocumentInfo
from rlm_store.sources import Document, Found, Skipped, Unread

INFO_COLUMNS = "id, title, uri, created_at, metadata, bytes, chunks, digest"


def info_from(row: tuple[Any, ...]) -> DocumentInfo:
    return DocumentInfo(*row[:4], json.loads(row[4]), *row[5:])  # type: ignore[call-arg]


def read(db: sqlite3.Connection, number: int) -> Document:
    """The text is stored once, as its chunks and the white space between them."""
    query = "SELECT title, tail, layout FROM documents WHERE number = ?"
    title, tail, layout = db.execute(query, (number,)).fetchone()
    text = bytearray()
    query = "SELECT gap, start_byte, CAST(text AS BLOB) FROM chunks WHERE document = ? ORDER BY position"
    for gap, start, data in db.execute(query, (number,)):
        text += gap.encode()
        text[start:] = data
    text += tail.encode()
    pages, headings, structure = json.loads(layout)
    return Document(text.decode(), title, tuple(map(tuple, pages)), tuple(map(tuple, headings)), structure)


def read_if_from(db: sqlite3.Connection, doc_id: str, origin: str) -> Document | None:
    """The stored document, if the same reader has read all of the same bytes."""
    query = "SELECT number FROM documents WHERE id = ? AND origin = ? AND omissions = ''"
    row = db.execute(query, (doc_id, origin)).fetchone()
    return read(db, row[0]) if row else None


def omissions(db: sqlite3.Connection, numbers: Iterable[int]) -> Found:
    found = Found()
    query = f"SELECT omissions FROM documents WHERE number {IN_LIST} AND omissions != '' ORDER BY id"
    for (stored,) in db.execute(query, (as_list(numbers),)):
        skipped, unread, repaired = json.loads(stored)
        found.skipped += starmap(Skipped, skipped)
        found.unread += starmap(Unread, unread)
        found.repaired += starmap(Unread, repaired)
    return found


def numbers_of(db: sqlite3.Connection, doc_ids: Iterable[str]) -> list[int]:
    rows = db.execute(f"SELECT number FROM documents WHERE id {IN_LIST}", (as_list(doc_ids),))
    return [number for (number,) in rows]


def metadata_of_files(db: sqlite3.Connection, paths: Collection[str]) -> dict[str, dict[str, Any]]:
    """By path, for those of the files that are stored."""
    rows = db.execute(
        f"SELECT id, metadata FROM documents WHERE id {IN_LIST} AND id = uri", (as_list(paths),)
    )
    return {path: json.loads(metadata) for path, metadata in rows}


def chunk_count(db: sqlite3.Connection, number: int) -> int:
    return int(db.execute("SELECT chunks FROM documents WHERE number = ?", (number,)).fetchone()[0])


def readings_of(ref: str) -> Iterator[tuple[str, str]]:
    """SQL conditions, with their value, for what a reference to a document may mean; likeliest first."""
    yield from (("id = ?", ref), ("uri = ?", ref))
    with contextlib.suppress(ValueError):  # not a possible path
        path = unquote(ref.removeprefix("file://")) if ref.startswith("file://") else ref
        path = os.path.realpath(os.path.expanduser(path))
        yield from (("id = ?", path), ("uri = ?", path))
    yield "title = ?", ref
    yield "substr(uri, -length(?1)) = ?1", f"/{ref}"
