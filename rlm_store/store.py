"""`Store`, the public face of the package."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from rlm_store import documents, writing
from rlm_store.chunking import ChunkOptions, Strategy
from rlm_store.database import Database
from rlm_store.documents import INFO_COLUMNS, info_from
from rlm_store.embedders import Embedder
from rlm_store.embedding import Embedding
from rlm_store.errors import StoreError
from rlm_store.filters import Filter
from rlm_store.ingest.ingestion import Ingestion
from rlm_store.records import DocumentInfo, Hit, Ingested, Progress, no_progress
from rlm_store.search.scope import Documents, Scope, within
from rlm_store.search.searcher import Mode, Searcher
from rlm_store.sources import Document, Found, ReadOptions, clean_text
from rlm_store.workers import Workers
from rlm_store.writing import Draft

_DEFAULT_READING = ReadOptions()


class Store:
    """A searchable collection of documents in one SQLite file. Threads and processes may share it."""

    def __init__(
        self, database: Database, embedding: Embedding, searcher: Searcher, visible: Filter | None = None
    ) -> None:
        self.path = database.path
        self._database = database
        self._embedding = embedding
        self._searcher = searcher
        self._filter = visible

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], *, create: bool = True, embedder: Embedder | None = None
    ) -> Self:
        """`embedder` defaults to the one that made the store's vectors, or else to the local model."""
        database = Database(Path(path).expanduser().resolve(), create=create)
        try:
            embedding = Embedding(database, embedder)
        except StoreError:
            database.close()
            raise
        return cls(database, embedding, Searcher(database, embedding))

    def close(self) -> None:
        """Closing a filtered view leaves the store that it came from open."""
        if not self._filter:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(
        self,
        doc_id: str,
        text: str,
        *,
        strategy: Strategy | None = None,
        size: int | None = None,
        overlap: int | None = None,
        title: str | None = None,
        uri: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        embed: bool = True,
    ) -> None:
        """Add a document, or replace the one with that id. Its metadata and its cut stay unless given."""
        self._require_writable()
        draft = Draft(doc_id, Document(clean_text(text), title or doc_id), uri, metadata)
        with self._database.writing() as db:
            writing.write(db, draft, ChunkOptions(strategy, size, overlap))
        if embed and not self._embedding.is_unavailable():
            self._embedding.fill(self._numbers([doc_id]), no_progress)

    def ingest(
        self,
        inputs: Sequence[str | Path],
        options: ReadOptions = _DEFAULT_READING,
        *,
        doc_id: str | None = None,
        strategy: Strategy | None = None,
        size: int | None = None,
        overlap: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        embed: bool = True,
        prune: bool = False,
        ray: str | None = None,
        progress: Progress | None = None,
    ) -> Ingested:
        """Add or refresh files, folders, URLs and rslm databases.

        A known document is cut as before, unless the strategy, the size or the overlap says otherwise.
        An unreadable file in a folder is listed in `unread`. One named outright raises, once the rest are in.
        `prune` removes the documents whose files have gone from these inputs, or are now left out by a rule.
        `ray` is the address of a Ray cluster that converts and embeds, or "local".
        """
        self._require_writable()
        progress = progress or no_progress
        chunking = ChunkOptions(strategy, size, overlap)
        chunking.chunker()  # refuses bad options before any work
        with _workers(ray) as workers:
            ingestion = Ingestion(self._database, workers, chunking, doc_id, metadata, prune, progress)
            ingestion.run([inputs] if isinstance(inputs, str | Path) else inputs, options)
            result = ingestion.result
            progress("indexing", 0, 0)
            self._searcher.update_keywords()
            if embed and self._embedding.is_unavailable():
                result.warning = f"Stored for keyword search only. {self._embedding.obstacle()}."
            elif embed:
                result.embedded = self._embed(result.doc_ids, progress, workers)
        ingestion.raise_failures()
        return result

    def embed(
        self,
        doc_ids: Sequence[str] | None = None,
        *,
        ray: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Make the vectors that these documents (by default, all) lack. Counts the texts embedded."""
        self._require_writable()
        doc_ids = [document.id for document in self.documents()] if doc_ids is None else doc_ids
        with _workers(ray) as workers:
            return self._embed(doc_ids, progress or no_progress, workers)

    def _embed(self, doc_ids: Sequence[str], progress: Progress, workers: Workers) -> int:
        embedded = self._embedding.fill(self._numbers(doc_ids), progress, workers)
        progress("indexing", 0, 0)
        self._searcher.update_graph()
        return embedded

    def remove(self, doc_id: str) -> None:
        self._require_writable()
        with self._database.writing() as db:
            writing.delete(db, self._number(db, doc_id))

    def filtered(self, condition: str) -> Self:
        """A read-only view of the documents that meet an SQL condition. No other shows through it.

        The condition may use id, title, uri, created_at and metadata (JSON).
        """
        conditions = (*self._filter.conditions, condition) if self._filter else (condition,)
        return type(self)(self._database, self._embedding, self._searcher, Filter(conditions))

    @property
    def condition(self) -> str | None:
        """The filter that makes this view from the whole store, if there is one."""
        return str(self._filter) if self._filter else None

    def search(
        self, query: str, k: int = 10, mode: Mode = "hybrid", *, doc_id: str | None = None
    ) -> list[Hit]:
        """The best chunks for a query, which is plain text. Hybrid search works without vectors too."""

        def select(db: sqlite3.Connection) -> Documents:
            return self._visible(db) if doc_id is None else frozenset([self._number(db, doc_id)])

        return self._searcher.search(query, k, mode, select)

    def vector_warning(self) -> str | None:
        """What a user should be told if some chunks cannot be found by vector."""
        with self._database.reading() as db:
            scope = Scope(self._visible(db))
            lacking, total = scope.unembedded_count(db), scope.chunk_count(db)
        # Looking for an obstacle loads the model's runtime, which a store with no vectors has no use for.
        if (lacking < total or (total and not find_spec("onnxruntime"))) and (
            obstacle := self._embedding.obstacle()
        ):
            return f"Searching by keyword only. {obstacle}."
        if lacking:
            return (
                f"{lacking:,} of {total:,} chunks have no vector and are found by keyword only. "
                f"`rlm ingest --embed-missing --store {self.path}` makes them."
            )
        return None

    def documents(self, limit: int | None = None, offset: int = 0) -> list[DocumentInfo]:
        """In the order of their ids."""
        if offset < 0 or (limit or 0) < 0:
            raise StoreError("The limit and the offset cannot be negative.")
        with self._database.reading() as db:
            condition, values = within(self._visible(db), "number")
            query = f"SELECT {INFO_COLUMNS} FROM documents WHERE {condition} ORDER BY id LIMIT ? OFFSET ?"
            page = -1 if limit is None else min(limit, 1 << 62), min(offset, 1 << 62)
            return list(map(info_from, db.execute(query, (*values, *page))))

    def count(self) -> int:
        with self._database.reading() as db:
            visible = self._visible(db)
            return (
                int(db.execute("SELECT count(*) FROM documents").fetchone()[0])
                if visible is None
                else len(visible)
            )

    def find(self, ref: str) -> DocumentInfo | None:
        """The document with that id, URI or title. A path may be spelled any way, or by its end."""
        with self._database.reading() as db:
            visible = self._visible(db)
            for condition, value in documents.readings_of(ref):
                query = f"SELECT number, {INFO_COLUMNS} FROM documents WHERE {condition} ORDER BY id"
                rows = [
                    row[1:] for row in db.execute(query, (value,)) if visible is None or row[0] in visible
                ]
                if len(rows) > 1:
                    ids = ", ".join(row[0] for row in rows[:10]) + (", ..." if rows[10:] else "")
                    raise StoreError(f"{len(rows)} documents match {ref!r}. Use one of their ids: {ids}")
                if rows:
                    return info_from(rows[0])
        return None

    def get(self, ref: str) -> DocumentInfo:
        """As `find`, but an unknown document is an error."""
        if found := self.find(ref):
            return found
        raise _unknown(ref)

    def read(self, doc_id: str) -> Document:
        with self._database.reading() as db:
            return documents.read(db, self._number(db, doc_id))

    def omissions(self, doc_ids: Sequence[str]) -> Found:
        """What was missing from these documents when they were ingested, such as pages with no text."""
        with self._database.reading() as db:
            numbers, visible = documents.numbers_of(db, doc_ids), self._visible(db)
            return documents.omissions(db, numbers if visible is None else visible.intersection(numbers))

    def chunk_count(self, doc_id: str) -> int:
        with self._database.reading() as db:
            return documents.chunk_count(db, self._number(db, doc_id))

    def chunk(self, doc_id: str, index: int) -> str:
        with self._database.reading() as db:
            number = self._number(db, doc_id)
            count = documents.chunk_count(db, number)
            if not 0 <= index < count:
                raise StoreError(f"There is no chunk {index}: {doc_id!r} has {count}, numbered from 0.")
            query = "SELECT text FROM chunks WHERE document = ? AND position = ?"
            return str(db.execute(query, (number, index)).fetchone()[0])

    def _visible(self, db: sqlite3.Connection) -> Documents:
        return self._filter.allowed(db) if self._filter else None

    def _number(self, db: sqlite3.Connection, doc_id: str) -> int:
        """A document outside the filter gives the same error as one that does not exist."""
        row = db.execute("SELECT number FROM documents WHERE id = ?", (doc_id,)).fetchone()
        visible = self._visible(db)
        if row is None or not (visible is None or row[0] in visible):
            raise _unknown(doc_id)
        return int(row[0])

    def _numbers(self, doc_ids: Sequence[str]) -> list[int]:
        with self._database.reading() as db:
            return documents.numbers_of(db, doc_ids)

    def _require_writable(self) -> None:
        if self._filter:
            raise StoreError("A filtered store is read-only. Make the change without the filter.")


def _workers(ray: str | None) -> AbstractContextManager[Workers]:
    if ray is None:
        return nullcontext(Workers())
    from rlm_store.ray_workers import ray_workers

    return ray_workers(ray)


def _unknown(ref: str) -> StoreError:
    return StoreError(f"There is no document {ref!r}. List the documents to see their ids.")
