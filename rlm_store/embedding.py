"""A store's vectors: one for each distinct chunk text, all from one embedder."""

import contextlib
import hashlib
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rlm_store.database import IN_LIST, Database, as_list, log_change
from rlm_store.embedders import (
    LOCAL_MODEL,
    Embedder,
    LocalEmbedder,
    RemoteEmbedder,
    Vectors,
    approve,
    approved,
    local_obstacle,
)
from rlm_store.errors import EmbeddingError, StoreError
from rlm_store.records import Progress
from rlm_store.workers import Workers, ahead

BATCH = 64  # chunks a transaction: all that an interruption can lose
_HERE = Workers()


class _Batch(NamedTuple):
    chunks: list[tuple[bytes, int]]
    """The digest of each chunk's text, and the chunk's number."""
    texts: dict[bytes, str]
    """Those that have no vector yet, by digest."""


class Embedding:
    def __init__(self, database: Database, chosen: Embedder | None) -> None:
        self._database = database
        self._embedder = chosen
        self._to_approve = chosen if isinstance(chosen, RemoteEmbedder) else None
        if chosen:
            with database.reading() as db:
                self._refuse_mixing(db, chosen.name)

    def obstacle(self) -> str | None:
        """Why no text can be embedded for this store, if none can."""
        if self._embedder:
            return None
        with self._database.reading() as db:
            name, _ = remembered(db) or (LOCAL_MODEL, 0)
        if name == LOCAL_MODEL:
            obstacle = local_obstacle()
            self._embedder = None if obstacle else LocalEmbedder()
            return obstacle
        self._embedder = approved(self._database.path, name)
        if self._embedder:
            return None
        return (
            f"This store's vectors come from {name!r}. To allow text to be sent to that model, name it once "
            "with --embed-model (and --embed-base-url, if its server is not OpenAI)"
        )

    def is_unavailable(self) -> bool:
        """Whether the default model would be used, and cannot run here."""
        with self._database.reading() as db:
            name, _ = remembered(db) or (LOCAL_MODEL, 0)
        return name == LOCAL_MODEL and self.obstacle() is not None

    def embed(self, texts: Sequence[str], workers: Workers = _HERE) -> Vectors:
        """Unit vectors that can be compared with the store's."""
        import numpy as np

        embedder = self._required_embedder()
        vectors = np.asarray(workers.embed(embedder, texts), "<f4")
        if (
            vectors.ndim != 2
            or len(vectors) != len(texts)
            or not vectors.size
            or not np.isfinite(vectors).all()
        ):
            raise EmbeddingError(f"{embedder.name} did not give one vector of numbers for each text")
        with self._database.reading() as db:
            self._refuse_mixing(db, embedder.name, vectors.shape[1])
        if self._to_approve:
            with contextlib.suppress(OSError):  # the user is then asked to name the model again
                approve(self._database.path, self._to_approve)
            self._to_approve = None
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), "<f4")

    def fill(self, documents: Sequence[int], progress: Progress, workers: Workers = _HERE) -> int:
        """Give a vector to each of these documents' chunks that has none. Counts the texts embedded."""
        with self._database.reading() as db:
            query = f"SELECT number FROM chunks WHERE document {IN_LIST} AND vector IS NULL"
            pending = array("q", (number for (number,) in db.execute(query, (as_list(documents),))))
        if not pending:
            return 0

        def vectors_for(batch: _Batch) -> Iterable[Vectors]:
            return self.embed(list(batch.texts.values()), workers) if batch.texts else ()

        embedded, under_way = 0, set[bytes]()
        batches = (self._batch(pending[at : at + BATCH], under_way) for at in range(0, len(pending), BATCH))
        threads = workers.batches_at_once(self._required_embedder())
        for done, (batch, vectors) in enumerate(ahead(vectors_for, batches, threads)):
            progress("embedding", done * BATCH, len(pending))
            self._store(batch, vectors())
            under_way.difference_update(batch.texts)
            embedded += len(batch.texts)
        return embedded

    def _required_embedder(self) -> Embedder:
        if obstacle := self.obstacle():
            raise EmbeddingError(obstacle)
        assert self._embedder
        return self._embedder

    def _batch(self, numbers: Iterable[int], under_way: set[bytes]) -> _Batch:
        """Batches are stored in order, so a text that an earlier one is embedding need not be sent again."""
        batch = _Batch([], {})
        with self._database.reading() as db:
            query = f"SELECT number, text FROM chunks WHERE number {IN_LIST} AND vector IS NULL"
            for number, text in db.execute(query, (as_list(numbers),)):
                batch.chunks.append((digest := _digest(text), number))
                if digest not in under_way and _vector_of(db, digest) is None:
                    batch.texts[digest] = text
                    under_way.add(digest)
        return batch

    def _store(self, batch: _Batch, vectors: Iterable[Vectors]) -> None:
        with self._database.writing() as db:
            stored: list[int] = []
            for digest, vector in zip(batch.texts, vectors, strict=True):
                if not stored:
                    self._remember(db, len(vector))
                if _vector_of(db, digest) is None:
                    query = "INSERT INTO vectors (digest, vector) VALUES (?, ?)"
                    stored.append(db.execute(query, (digest, vector.tobytes())).lastrowid or 0)
                    log_change(db, "vectors", stored[-1], removed=False)
            _link(db, batch.chunks)
            log_change(db, "links", len(batch.chunks), removed=False)
            drop_unused_vectors(db, stored)  # their chunks may have been replaced meanwhile

    def _remember(self, db: sqlite3.Connection, dimensions: int) -> None:
        assert self._embedder
        if not remembered(db):
            db.execute("INSERT INTO embedder VALUES (?, ?)", (self._embedder.name, dimensions))
        self._refuse_mixing(db, self._embedder.name, dimensions)

    def _refuse_mixing(self, db: sqlite3.Connection, name: str, dimensions: int | None = None) -> None:
        known = remembered(db)
        if known and known != (name, dimensions or known[1]):
            offered = f"{name!r} ({dimensions} dimensions)" if dimensions else repr(name)
            raise StoreError(
                f"The vectors in {self._database.path} come from {known[0]!r} ({known[1]} dimensions) "
                f"and cannot be mixed with those of {offered}. Use the same embedder, or a new store."
            )


def remembered(db: sqlite3.Connection) -> tuple[str, int] | None:
    """The name and the dimensions of the store's embedder, once it has made a vector."""
    known: tuple[str, int] | None = db.execute("SELECT name, dimensions FROM embedder").fetchone()
    return known


def count_vectors(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM vectors").fetchone()[0])


def reuse_vectors(db: sqlite3.Connection, document: int) -> None:
    """Give a document's chunks the vectors that are already stored for the same texts."""
    chunks = db.execute("SELECT number, text FROM chunks WHERE document = ?", (document,))
    _link(db, [(_digest(text), number) for number, text in chunks])


def drop_unused_vectors(db: sqlite3.Connection, candidates: Iterable[int]) -> None:
    for number in candidates:
        query = "DELETE FROM vectors WHERE number = ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE vector = ?)"
        if db.execute(query, (number, number)).rowcount:
            log_change(db, "vectors", number, removed=True)


def _link(db: sqlite3.Connection, chunks: Iterable[tuple[bytes, int]]) -> None:
    query = "UPDATE chunks SET vector = (SELECT number FROM vectors WHERE digest = ?) WHERE number = ?"
    db.executemany(query, chunks)


def _vector_of(db: sqlite3.Connection, digest: bytes) -> object:
    return db.execute("SELECT number FROM vectors WHERE digest = ?", (digest,)).fetchone()


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
