"""Nearest vectors among a few, by comparing them all."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from rlm_store.database import IN_LIST, as_list
from rlm_store.embedders import Vectors
from rlm_store.embedding import remembered
from rlm_store.records import Ranking


def read_vectors(db: sqlite3.Connection, numbers: Iterable[int]) -> tuple[list[int], Vectors]:
    rows = db.execute(
        f"SELECT number, vector FROM vectors WHERE number {IN_LIST}", (as_list(numbers),)
    ).fetchall()
    matrix = np.frombuffer(b"".join(vector for _, vector in rows), "<f4").reshape(len(rows), dimensions(db))
    return [number for number, _ in rows], matrix


class ExactVectors:
    def __init__(self, db: sqlite3.Connection, numbers: Iterable[int]) -> None:
        self._numbers, self._matrix = read_vectors(db, numbers)

    def rank(self, query: Vectors, k: int) -> Ranking:
        # Not `@`: BLAS would wake a pool of threads for a job that is over before they start.
        scores = np.einsum("ij,j->i", self._matrix, query)
        return [(self._numbers[at], float(scores[at])) for at in (-scores).argsort(kind="stable")[:k]]


def dimensions(db: sqlite3.Connection) -> int:
    known = remembered(db)
    return known[1] if known else 1
