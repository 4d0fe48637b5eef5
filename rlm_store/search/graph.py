"""Nearest vectors among many, by an HNSW graph."""

import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from rlm_store.database import IN_LIST, as_list
from rlm_store.embedders import Vectors
from rlm_store.embedding import count_vectors
from rlm_store.records import Ranking
from rlm_store.search.derived import DerivedIndex
from rlm_store.search.vectors import dimensions, read_vectors

_LINKS, _BUILD_BREADTH, _SEARCH_BREADTH = 16, 100, 256
_BATCH = 1000
_GRAPH_FILE = "graph.hnsw"


class VectorIndex(DerivedIndex):
    """A removed vector stays in the graph, as searches pass through it, and is dropped from their results."""

    subject = "vectors"
    version = 3
    save_after = 500

    _graph: Any

    def start(self, db: sqlite3.Connection, folder: Path | None) -> None:
        graph = faiss.IndexHNSWFlat(dimensions(db), _LINKS, faiss.METRIC_INNER_PRODUCT)
        graph.hnsw.efConstruction = _BUILD_BREADTH
        self._graph = faiss.IndexIDMap(graph)

    def load(self, db: sqlite3.Connection, folder: Path) -> bool:
        # Through Python's files, as faiss takes only UTF-8 paths and does not report a failed close.
        with (folder / _GRAPH_FILE).open("rb") as file:
            self._graph = faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]
        return bool(self._graph.ntotal <= 2 * count_vectors(db))  # once most are removed, start afresh

    def apply(self, db: sqlite3.Connection, added: Sequence[int], removed: Sequence[int]) -> None:
        for first in range(0, len(added), _BATCH):
            numbers, matrix = read_vectors(db, added[first : first + _BATCH])
            self._graph.add_with_ids(matrix, np.array(numbers, np.int64))

    def save(self, folder: Path) -> None:
        with (folder / _GRAPH_FILE).open("wb") as file:
            faiss.write_index(self._graph, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]

    def rank(
        self, db: sqlite3.Connection, query: Vectors, k: int, among: Collection[int] | None
    ) -> Ranking | None:
        """Takes more and more of the nearest until k qualify. None if comparing them all would be quicker."""
        size = self._graph.ntotal
        candidates = size if among is None else len(among)
        count = 2 * k * size // candidates
        while True:
            breadth = faiss.SearchParametersHNSW()
            breadth.efSearch = max(count, _SEARCH_BREADTH)
            scores, found = self._graph.search(query[None], min(count, size), params=breadth)
            numbers = found[0].tolist()
            allowed = _still_stored(db, numbers) if among is None else among
            ranking = [
                entry for entry in zip(numbers, scores[0].tolist(), strict=True) if entry[0] in allowed
            ]
            if len(ranking) >= k:
                return ranking[:k]
            count *= 4
            if count > candidates:
                return None


def _still_stored(db: sqlite3.Connection, numbers: list[int]) -> set[int]:
    rows = db.execute(f"SELECT number FROM vectors WHERE number {IN_LIST}", (as_list(numbers),))
    return {number for (number,) in rows}
