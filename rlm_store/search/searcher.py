"""Ranking a store's chunks by keyword, by vector, or by both."""

import contextlib
import functools
import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from rlm_store.database import IN_LIST, Database, as_list, latest_revision
from rlm_store.embedders import Vectors
from rlm_store.embedding import Embedding
from rlm_store.errors import StoreError
from rlm_store.records import Hit, Ranking
from rlm_store.search.analysis import query_terms
from rlm_store.search.derived import DerivedIndex
from rlm_store.search.scope import Documents, Scope
from rlm_store.sources import clean_text

if TYPE_CHECKING:
    from rlm_store.search.graph import VectorIndex
    from rlm_store.search.keywords import KeywordIndex

Mode: TypeAlias = Literal["hybrid", "keyword", "vector"]
Selector: TypeAlias = Callable[[sqlite3.Connection], Documents]

MAX_QUERY_CHARACTERS = 20_000
_FUSION_DEPTH = 100
_FUSION_CONSTANT = 60  # the customary one
_CACHED_SCOPES = 16


def checked_query(query: str, k: int) -> str:
    if k < 0:
        raise StoreError(f"The number of hits cannot be negative, as {k} is.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise StoreError(
            f"A query may have {MAX_QUERY_CHARACTERS:,} characters, not {len(query):,}. Shorten it."
        )
    return clean_text(query).strip()


def fuse(rankings: Sequence[Ranking]) -> Ranking:
    """Reciprocal rank fusion."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, (number, _) in enumerate(ranking, 1):
            scores[number] += 1 / (_FUSION_CONSTANT + rank)
    return sorted(scores.items(), key=lambda entry: -entry[1])


class Searcher:
    """Owns the indexes and the cached scopes, which a store and its views share."""

    def __init__(self, database: Database, embedding: Embedding) -> None:
        self._database = database
        self._embedding = embedding
        self._folder = database.path.with_name(f"{database.path.name}-index")
        self._graph_lock, self._keyword_lock = threading.Lock(), threading.Lock()  # taken in this order
        self._scopes: tuple[object, Callable[[Documents], Scope]] | None = None

    def search(self, query: str, k: int, mode: Mode, select: Selector) -> list[Hit]:
        if mode not in get_args(Mode):
            raise StoreError(f"There is no search mode {mode!r}; use hybrid, keyword or vector.")
        if not (query := checked_query(query, k)) or not k:
            return []
        vector = None if mode == "keyword" else self._query_vector(query, mode, select)
        wanted = [] if mode == "vector" else query_terms(query)
        depth = k if vector is None or not wanted else max(k, _FUSION_DEPTH)
        with (
            self._graph_lock if vector is not None else contextlib.nullcontext(),
            self._keyword_lock,
            self._database.reading() as db,
        ):
            scope = self._ready_scope(db, select, bool(wanted), vector is not None)
            rankings = [self._by_keyword(db, scope, wanted, depth)] if wanted else []
            if vector is not None:
                rankings.append(list(islice(self._by_vector(db, scope, vector, depth), min(depth, 1 << 31))))
            return _hits(db, (rankings[0] if len(rankings) == 1 else fuse(rankings))[:k])

    def update_keywords(self) -> None:
        with self._keyword_lock:
            self._update(self._keywords)

    def update_graph(self) -> None:
        with self._graph_lock:
            with self._database.reading() as db:
                is_needed = self._scope(db, None).needs_graph(db)
            if is_needed:
                self._update(self._graph)

    @functools.cached_property
    def _keywords(self) -> "KeywordIndex":
        from rlm_store.search.keywords import KeywordIndex

        return KeywordIndex(self._folder / "keywords")

    @functools.cached_property
    def _graph(self) -> "VectorIndex":
        from rlm_store.search.graph import VectorIndex

        return VectorIndex(self._folder / "vectors")

    def _update(self, index: DerivedIndex) -> None:
        with index.exclusive(), self._database.reading() as db:
            if not index.is_saved(db):
                index.catch_up(db)

    def _scope(self, db: sqlite3.Connection, documents: Documents) -> Scope:
        revision = latest_revision(db, "documents"), latest_revision(db, "links")
        cached = self._scopes
        if not cached or cached[0] != revision:
            cached = self._scopes = revision, functools.lru_cache(_CACHED_SCOPES)(Scope)
        return cached[1](documents)

    def _ready_scope(self, db: sqlite3.Connection, select: Selector, keywords: bool, vectors: bool) -> Scope:
        """The scope, once the indexes that it needs hold exactly what the transaction sees."""
        while True:
            scope = self._scope(db, select(db))
            needed: list[DerivedIndex] = []
            if vectors and scope.needs_graph(db):
                needed.append(self._graph)
            if keywords and scope.needs_keyword_index(db):
                needed.append(self._keywords)
            if all(index.is_current(db) for index in needed):
                return scope
            with contextlib.ExitStack() as locks:
                for index in needed:
                    locks.enter_context(index.exclusive())
                # A new snapshot: another process may have taken an index past the old one.
                db.rollback()
                db.execute("BEGIN")
                for index in needed:
                    index.catch_up(db)

    def _query_vector(self, query: str, mode: Mode, select: Selector) -> "Vectors | None":
        with self._database.reading() as db:
            scope = self._scope(db, select(db))
            if not scope.vector_count(db):
                if mode == "vector" and scope.chunk_count(db):
                    raise StoreError(
                        "There are no vectors to search. Make them with "
                        f"`rlm ingest --embed-missing --store {self._database.path}`, "
                        "or use --mode keyword."
                    )
                return None
        if mode == "hybrid" and self._embedding.obstacle():
            return None
        vector: Vectors = self._embedding.embed([query])[0]
        return vector

    def _by_keyword(self, db: sqlite3.Connection, scope: Scope, wanted: list[str], k: int) -> Ranking:
        if scope.needs_keyword_index(db):
            return self._keywords.index.rank(wanted, k, scope.documents)
        return scope.exact_bm25(db).rank(wanted, k)

    def _by_vector(
        self, db: sqlite3.Connection, scope: Scope, query: Vectors, k: int
    ) -> Iterator[tuple[int, float]]:
        nearest = None
        if scope.needs_graph(db) and k < scope.vector_count(db):
            nearest = self._graph.rank(db, query, k, None if scope.documents is None else scope.vectors(db))
        # Chunks with the same text share a vector.
        for vector, score in nearest or scope.exact_vectors(db).rank(query, k):
            for number, document in db.execute(
                "SELECT number, document FROM chunks WHERE vector = ?", (vector,)
            ):
                if scope.documents is None or document in scope.documents:
                    yield number, score


def _hits(db: sqlite3.Connection, ranking: Ranking) -> list[Hit]:
    scores = dict(ranking)
    rows = db.execute(
        "SELECT chunks.number, position, id, title, uri, text,"
        " start_byte, end_byte, first_line, last_line, place"
        f" FROM chunks JOIN documents ON documents.number = document WHERE chunks.number {IN_LIST}",
        (as_list(scores),),
    )
    hits = {}
    for number, position, doc_id, title, uri, text, start, end, first, last, place in rows:
        pages, headings = map(tuple, json.loads(place)) if place else ((), ())
        hits[number] = Hit(
            f"{doc_id}#{position}",
            doc_id,
            title,
            uri,
            text,
            scores[number],
            start,
            end,
            first,
            last,
            pages,
            headings,
        )
    return [hits[number] for number in scores]
