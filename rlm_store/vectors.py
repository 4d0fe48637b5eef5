"""Nearest vectors: exactly by numpy among a few, and by an HNSW graph among many."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import hnswlib
import numpy as np

from rlm_store.database import IN_LIST, as_list
from rlm_store.derived import DerivedIndex
from rlm_store.embedders import Vectors
from rlm_store.embedding import count_vectors, remembered
from rlm_store.records import Ranking

_LINKS, _BUILD_BREADTH, _SEARCH_BREADTH = 16, 200, 256
_BATCH = 1000
_GRAPH_FILE = "graph.hnsw"


def read_vectors(db: sqlite3.Connection, numbers: Iterable[int]) -> tuple[list[int], Vectors]:
    rows = db.execute(
        f"SELECT number, vector FROM vectors WHERE number {IN_LIST}", (as_list(numbers),)
    ).fetchall()
    matrix = np.frombuffer(b"".join(vector for _, vector in rows), "<f4").reshape(len(rows), _dimensions(db))
    return [number for number, _ in rows], matrix


class ExactVectors:
    def __init__(self, db: sqlite3.Connection, numbers: Iterable[int]) -> None:
        self._numbers, self._matrix = read_vectors(db, numbers)

    def rank(self, query: Vectors, k: int) -> Ranking:
        # Not `@`: BLAS would wake a pool of threads for a job that is over before they start.
        scores = np.einsum("ij,j->i", self._matrix, query)
        return [(self._numbers[at], float(scores[at])) for at in (-scores).argsort(kind="stable")[:k]]


class VectorIndex(DerivedIndex):
    subject = "vectors"
    version = 1
    save_after = 500

    _graph: hnswlib.Index

    def start(self, db: sqlite3.Connection, folder: Path | None) -> None:
        self._graph = hnswlib.Index("ip", _dimensions(db))
        self._graph.init_index(_BATCH, _LINKS, _BUILD_BREADTH)

    def load(self, db: sqlite3.Connection, folder: Path) -> bool:
        self._graph = hnswlib.Index("ip", _dimensions(db))
        self._graph.load_index(str(folder / _GRAPH_FILE))
        # A removed vector stays in the graph as a waypoint. Once most are such, start afresh.
        return bool(self._graph.element_count <= 2 * count_vectors(db))

    def apply(self, db: sqlite3.Connection, added: Sequence[int], removed: Sequence[int]) -> None:
        for number in removed:
            self._graph.mark_deleted(number)
        needed = self._graph.element_count + len(added)
        if needed > self._graph.max_elements:
            self._graph.resize_index(needed + _BATCH)
        for first in range(0, len(added), _BATCH):
            numbers, matrix = read_vectors(db, added[first : first + _BATCH])
            self._graph.add_items(matrix, numbers)

    def save(self, folder: Path) -> None:
        self._graph.save_index(str(folder / _GRAPH_FILE))
        if (folder / _GRAPH_FILE).stat().st_size != self._graph.index_file_size():
            raise OSError("the graph was cut short; is the disk full?")  # hnswlib does not notice

    def rank(self, query: Vectors, k: int, among: Collection[int] | None) -> Ranking | None:
        """None if the graph reaches fewer than k vectors."""
        self._graph.set_ef(_SEARCH_BREADTH)
        try:
            numbers, distances = self._graph.knn_query(
                query, k, 1, None if among is None else among.__contains__
            )
        except RuntimeError:
            return None
        return list(zip(numbers[0].tolist(), (1 - distances[0]).tolist(), strict=True))


def _dimensions(db: sqlite3.Connection) -> int:
    known = remembered(db)
    return known[1] if known else 1
