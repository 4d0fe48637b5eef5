"""Writing a document as rows, and deleting one."""

import hashlib
import json
import sqlite3
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from rlm_store.chunking import Chunk, Chunker, ChunkOptions
from rlm_store.database import log_change
from rlm_store.embedding import drop_unused_vectors, reuse_vectors
from rlm_store.errors import StoreError
from rlm_store.sources import Document, Source

Outcome: TypeAlias = Literal["added", "updated", "unchanged"]


@dataclass(frozen=True)
class Draft:
    """A document on its way in."""

    id: str
    document: Document
    uri: str | None = None
    metadata: Mapping[str, Any] | None = None
    source: Source | None = None
    is_streamed: bool = False
    """Whether the text comes from `source` a block at a time, in place of `document.text`."""
    origin: str = ""
    """For a converted document, its reader and a digest of the bytes that were read."""

    def content(self) -> Iterable[bytes]:
        return self.source.blocks() if self.source and self.is_streamed else (self.document.text.encode(),)

    def omissions(self) -> str:
        """What the text lacks, which is known once it has been read."""
        lists = (self.source.skipped, self.source.unread, self.source.repaired) if self.source else ()
        return json.dumps([list(map(astuple, entries)) for entries in lists]) if any(lists) else ""

    def digest(self) -> str:
        digest = hashlib.sha256()
        for block in self.content():
            digest.update(block)
        return digest.hexdigest()


class _Stored(NamedTuple):
    """Columns of a document's row, beginning with those that describe it."""

    title: str
    uri: str | None
    metadata: str
    chunker: str
    layout: str
    number: int
    created_at: str
    digest: str
    chunks: int


def write(db: sqlite3.Connection, draft: Draft, chunking: ChunkOptions) -> tuple[Outcome, int]:
    """Add or replace a document. Gives the outcome and its chunk count."""
    if not draft.id.strip():
        raise StoreError("A document's id cannot be empty.")
    written = _write_text(db, draft, chunking)
    db.execute(
        "UPDATE documents SET origin = ?1, omissions = ?2 WHERE id = ?3 AND (origin, omissions) != (?1, ?2)",
        (draft.origin, draft.omissions(), draft.id),
    )
    return written


def _write_text(db: sqlite3.Connection, draft: Draft, chunking: ChunkOptions) -> tuple[Outcome, int]:
    query = f"SELECT {', '.join(_Stored._fields)} FROM documents WHERE id = ?"
    row = db.execute(query, (draft.id,)).fetchone()
    old = _Stored(*row) if row else None
    chunker = chunking.chunker(Chunker.choose(*json.loads(old.chunker)) if old else None)
    metadata = old.metadata if old and draft.metadata is None else _encode_metadata(draft.metadata or {})
    document = draft.document
    description = (
        document.title or draft.id,
        draft.uri,
        metadata,
        json.dumps([chunker.strategy, chunker.size, chunker.overlap]),
        json.dumps([document.pages, document.headings, document.structure]),
    )
    if old and old[: len(description)] == description and old.digest == draft.digest():
        return "unchanged", old.chunks
    old_vectors = _unlink(db, old.number) if old else []
    created_at = old.created_at if old else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    number = db.execute(
        "INSERT INTO documents (title, uri, metadata, chunker, layout, id, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*description, draft.id, created_at),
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
