"""Nearest vectors among many, by an HNSW graph."""

import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from usearch.index import Index

from rlm_store.database import IN_LIST, as_list
from rlm_store.derived import DerivedIndex
from rlm_store.embedders import Vectors
from rlm_store.embedding import count_vectors
from rlm_store.records import Ranking
from rlm_store.vectors import dimensions, read_vectors

_LINKS, _BUILD_BREADTH, _SEARCH_BREADTH = 16, 200, 256
_BATCH = 1000
_GRAPH_FILE = "graph.hnsw"


class VectorIndex(DerivedIndex):
    """A removed vector stays in the graph, as searches pass through it, and is dropped from their results."""

    subject = "vectors"
    version = 2
    save_after = 500

    _graph: Index

    def start(self, db: sqlite3.Connection, folder: Path | None) -> None:
        self._graph = Index(
            ndim=dimensions(db),
            metric="ip",
            dtype="f32",
            connectivity=_LINKS,
            expansion_add=_BUILD_BREADTH,
            expansion_search=_SEARCH_BREADTH,
        )

    def load(self, db: sqlite3.Connection, folder: Path) -> bool:
        self.start(db, folder)
        self._graph.load(str(folder / _GRAPH_FILE))
        return len(self._graph) <= 2 * count_vectors(db)  # once most are removed, start afresh

    def apply(self, db: sqlite3.Connection, added: Sequence[int], removed: Sequence[int]) -> None:
        for first in range(0, len(added), _BATCH):
            numbers, matrix = read_vectors(db, added[first : first + _BATCH])
            self._graph.add(np.array(numbers, np.uint64), matrix)

    def save(self, folder: Path) -> None:
        self._graph.save(str(folder / _GRAPH_FILE))
        if (folder / _GRAPH_FILE).stat().st_size < self._graph.serialized_length:
            raise OSError("the graph was cut short; is the disk full?")

    def rank(
        self, db: sqlite3.Connection, query: Vectors, k: int, among: Collection[int] | None
    ) -> Ranking | None:
        """Takes more and more of the nearest until k qualify. None if comparing them all would be quicker."""
        count = 2 * k if among is None else 2 * k * len(self._graph) // len(among)
        while True:
            nearest = self._graph.search(query, min(count, len(self._graph)), threads=1)
            numbers = nearest.keys.tolist()
            allowed = _still_stored(db, numbers) if among is None else among
            scored = zip(numbers, (1 - nearest.distances).tolist(), strict=True)
            if len(ranking := [entry for entry in scored if entry[0] in allowed]) >= k:
                return ranking[:k]
            count *= 4
            if count > len(self._graph if among is None else among):
                return None


def _still_stored(db: sqlite3.Connection, numbers: list[int]) -> set[int]:
    rows = db.execute(f"SELECT number FROM vectors WHERE number {IN_LIST}", (as_list(numbers),))
    return {number for (number,) in rows}
