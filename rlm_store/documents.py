"""Documents as rows: writing one atomically, and reading it back."""

import contextlib
import hashlib
import json
import os
import sqlite3
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any, Literal, TypeAlias
from urllib.parse import unquote

from rlm_store.chunking import Chunk, Chunker
from rlm_store.database import Database, log_change
from rlm_store.embedding import drop_unused_vectors, reuse_vectors
from rlm_store.errors import StoreError
from rlm_store.records import DocumentInfo
from rlm_store.sources import Document

Outcome: TypeAlias = Literal["added", "updated", "unchanged"]

INFO_COLUMNS = "id, title, uri, created_at, metadata, bytes, chunks, digest"


@dataclass(frozen=True)
class Draft:
    """A document on its way in. `blocks`, if given, streams the text in place of `document.text`."""

    id: str
    document: Document
    uri: str | None = None
    metadata: Mapping[str, Any] | None = None
    blocks: Callable[[], Iterable[bytes]] | None = None

    def content(self) -> Iterable[bytes]:
        return self.blocks() if self.blocks else (self.document.text.encode(),)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for block in self.content():
            digest.update(block)
        return digest.hexdigest()


def info_from(row: tuple[Any, ...]) -> DocumentInfo:
    return DocumentInfo(*row[:4], json.loads(row[4]), *row[5:])  # type: ignore[call-arg]


def write(database: Database, draft: Draft, chunker: Chunker) -> tuple[Outcome, int]:
    """Add or replace a document in one transaction. Gives what happened and its number of chunks."""
    if not draft.id.strip():
        raise StoreError("A document's id cannot be empty.")
    document = draft.document
    settings = json.dumps(astuple(chunker))
    layout = json.dumps([document.pages, document.headings, document.structure])
    description = (draft.id, document.title or draft.id, draft.uri, settings, layout)
    metadata = None if draft.metadata is None else _encode_metadata(draft.metadata)
    with database.reading() as db:
        same = db.execute(
            "SELECT digest, chunks FROM documents WHERE (id, title, uri, chunker, layout) IS (?, ?, ?, ?, ?)"
            " AND id = ?1 AND metadata = coalesce(?, metadata)",
            (*description, metadata),
        ).fetchone()
    if same and same[0] == draft.digest():
        return "unchanged", same[1]
    with database.writing() as db:
        old = db.execute(
            "SELECT number, created_at, metadata FROM documents WHERE id = ?", (draft.id,)
        ).fetchone()
        _, created_at, old_metadata = old or (None, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "{}")
        old_vectors = _unlink(db, old[0]) if old else []
        number = db.execute(
            "INSERT INTO documents (id, title, uri, chunker, layout, created_at, metadata)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*description, created_at, metadata or old_metadata),
        ).lastrowid
        assert number is not None
        log_change(db, "documents", number, removed=False)
        chunks = _write_chunks(db, number, draft, chunker)
        if old_vectors:
            reuse_vectors(db, number)
            drop_unused_vectors(db, old_vectors)
    return "updated" if old else "added", chunks


def delete(db: sqlite3.Connection, number: int) -> None:
    drop_unused_vectors(db, _unlink(db, number))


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


def chunker_of(database: Database, doc_id: str) -> Chunker:
    """How a document was cut, or else the default."""
    with database.reading() as db:
        row = db.execute("SELECT chunker FROM documents WHERE id = ?", (doc_id,)).fetchone()
    return Chunker.choose(*json.loads(row[0])) if row else Chunker()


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


def _encode_metadata(metadata: Mapping[str, Any]) -> str:
    try:
        return json.dumps(dict(metadata), ensure_ascii=False, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise StoreError(f"Metadata must be a mapping of JSON values: {error}.") from error


def _unlink(db: sqlite3.Connection, number: int) -> list[int]:
    """Delete a document and its chunks, and give the vectors that they used."""
    query = "SELECT DISTINCT vector FROM chunks WHERE document = ? AND vector IS NOT NULL"
    vectors = [vector for (vector,) in db.execute(query, (number,))]
    db.execute("DELETE FROM chunks WHERE document = ?", (number,))
    db.execute("DELETE FROM documents WHERE number = ?", (number,))
    log_change(db, "documents", number, removed=True)
    return vectors


def _write_chunks(db: sqlite3.Connection, number: int, draft: Draft, chunker: Chunker) -> int:
    digest = hashlib.sha256()
    outline = _Outline(draft.document) if draft.document.pages or draft.document.headings else None
    size, tail = 0, ""

    def blocks() -> Iterator[bytes]:
        for block in draft.content():
            digest.update(block)
            yield block

    def rows() -> Iterator[tuple[object, ...]]:
        nonlocal size, tail
        headings = {offset for offset, _, _ in draft.document.headings}
        for position, (gap, chunk) in enumerate(chunker.split(blocks(), headings)):
            if chunk.text:
                yield number, position, *chunk, gap.decode(), outline.place(chunk) if outline else ""
            else:
                size, tail = chunk.end, gap.decode()

    count = db.executemany(
        "INSERT INTO chunks"
        " (document, position, start_byte, end_byte, first_line, last_line, text, gap, place)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        rows(),
    ).rowcount
    db.execute(
        "UPDATE documents SET bytes = ?, chunks = ?, digest = ?, tail = ? WHERE number = ?",
        (size, count, digest.hexdigest(), tail, number),
    )
    return count


class _Outline:
    """Which pages a chunk is on, and which headings it is under."""

    def __init__(self, document: Document) -> None:
        self._page_starts = [offset for offset, _ in document.pages]
        self._pages = [page for _, page in document.pages]
        self._heading_starts = [offset for offset, _, _ in document.headings]
        self._headings = [text for _, _, text in document.headings]
        self._trails: list[list[tuple[int, str]]] = [[]]
        for _, level, text in document.headings:
            self._trails.append([*(above for above in self._trails[-1] if above[0] < level), (level, text)])

    def place(self, chunk: Chunk) -> str:
        first_page = max(0, bisect_right(self._page_starts, chunk.start) - 1)
        pages = self._pages[first_page : bisect_left(self._page_starts, chunk.end)]
        passed = bisect_right(self._heading_starts, chunk.start)
        inside = self._headings[passed : bisect_left(self._heading_starts, chunk.end)]
        return json.dumps([sorted(set(pages)), [text for _, text in self._trails[passed]] + inside])
