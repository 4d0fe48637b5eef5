"""The chunks that one search may rank."""

import sqlite3
from typing import TYPE_CHECKING, TypeAlias

from rlm_store.database import IN_LIST, as_list
from rlm_store.embedding import count_vectors

if TYPE_CHECKING:
    from rlm_store.search.keywords import ExactBm25
    from rlm_store.search.vectors import ExactVectors

Documents: TypeAlias = frozenset[int] | None
"""The numbers of some documents, or None for all."""

FEW_CHUNKS = 2000  # rank-bm25 reads every chunk for each term of a query
FEW_VECTORS = 10_000  # up to here, reading them all is as quick as loading a graph


def within(documents: Documents, column: str) -> tuple[str, tuple[str, ...]]:
    """An SQL condition that a column names one of the documents, and its parameters."""
    return ("1", ()) if documents is None else (f"{column} {IN_LIST}", (as_list(documents),))


class Scope:
    """Some documents at one revision of the store. What is worked out about them is kept."""

    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        self._chunk_count: int | None = None
        self._vector_count: int | None = None
        self._vectors: frozenset[int] | None = None
        self._exact_bm25: ExactBm25 | None = None
        self._exact_vectors: ExactVectors | None = None

    def needs_keyword_index(self, db: sqlite3.Connection) -> bool:
        # Even for a small store, opening the index is quicker than analysing the text again.
        return self.documents is None or self.chunk_count(db) > FEW_CHUNKS

    def needs_graph(self, db: sqlite3.Connection) -> bool:
        return self.vector_count(db) > FEW_VECTORS

    def chunk_count(self, db: sqlite3.Connection) -> int:
        if self._chunk_count is None:
            condition, values = within(self.documents, "number")
            query = f"SELECT total(chunks) FROM documents WHERE {condition}"
            self._chunk_count = int(db.execute(query, values).fetchone()[0])
        return self._chunk_count

    def unembedded_count(self, db: sqlite3.Connection) -> int:
        return self.chunk_count(db) - int(self._chunks(db, "count(*)", "vector IS NOT NULL").fetchone()[0])

    def vector_count(self, db: sqlite3.Connection) -> int:
        if self._vector_count is None:
            self._vector_count = count_vectors(db) if self.documents is None else len(self.vectors(db))
        return self._vector_count

    def vectors(self, db: sqlite3.Connection) -> frozenset[int]:
        if self._vectors is None:
            self._vectors = frozenset(
                number for (number,) in self._chunks(db, "vector", "vector IS NOT NULL")
            )
        return self._vectors

    def exact_bm25(self, db: sqlite3.Connection) -> "ExactBm25":
        from rlm_store.search.keywords import ExactBm25

        self._exact_bm25 = self._exact_bm25 or ExactBm25(self._chunks(db, "number, text"))
        return self._exact_bm25

    def exact_vectors(self, db: sqlite3.Connection) -> "ExactVectors":
        from rlm_store.search.vectors import ExactVectors

        self._exact_vectors = self._exact_vectors or ExactVectors(db, self.vectors(db))
        return self._exact_vectors

    def _chunks(self, db: sqlite3.Connection, columns: str, having: str = "1") -> sqlite3.Cursor:
        condition, values = within(self.documents, "document")
        return db.execute(f"SELECT {columns} FROM chunks WHERE {condition} AND {having}", values)
