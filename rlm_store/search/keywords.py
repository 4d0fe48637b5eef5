"""BM25: by rank-bm25 for a few chunks, and by tantivy for many."""

import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from rlm_store.database import IN_LIST, as_list
from rlm_store.records import Ranking
from rlm_store.search.analysis import analyser, prepare, terms
from rlm_store.search.derived import DerivedIndex

_WRITER_BYTES = 48_000_000


class ExactBm25:
    def __init__(self, chunks: Iterable[tuple[int, str]]) -> None:
        from rank_bm25 import BM25Plus

        corpus = {number: terms(text) for number, text in chunks}
        self._numbers = list(corpus)
        # Unlike BM25Okapi's, this idf stays positive. With no delta and this k1, it is close to tantivy.
        self._model = BM25Plus(corpus.values(), k1=1.2, delta=0) if any(corpus.values()) else None

    def rank(self, wanted: Sequence[str], k: int) -> Ranking:
        if self._model is None:
            return []
        scores = self._model.get_scores([term for term in wanted if term in self._model.idf])
        best = (-scores).argsort(kind="stable")[:k]
        return [(self._numbers[at], float(scores[at])) for at in best if scores[at] > 0]


class InvertedIndex:
    """A tantivy index of chunks, in a folder or in memory. It holds no text."""

    def __init__(self, folder: Path | None = None) -> None:
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("text", tokenizer_name="rlm", index_option="freq")
        builder.add_integer_field("document", indexed=True)
        builder.add_integer_field("chunk", fast=True)
        builder.add_boolean_field("any", indexed=True)
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema, str(folder) if folder else None)
        self._index.register_tokenizer("rlm", analyser())
        self._index.config_reader("manual")
        self._searcher = self._index.searcher()

    def update(self, chunks: Iterable[tuple[int, int, str]], removed: Iterable[int] = ()) -> None:
        """Add chunks, each a number, its document's number and a text, and remove whole documents."""
        writer = self._index.writer(_WRITER_BYTES, 2)
        try:
            for document in removed:
                writer.delete_documents_by_term("document", document)
            for number, document, text in chunks:
                entry = tantivy.Document()
                entry.add_integer("chunk", number)
                entry.add_integer("document", document)
                entry.add_boolean("any", True)
                entry.add_text("text", prepare(text))
                writer.add_document(entry)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def rank(self, wanted: Sequence[str], k: int, documents: Collection[int] | None = None) -> Ranking:
        searcher = self._searcher
        if not (limit := min(k, searcher.num_docs)):
            return []
        query = (
            self._any_of(Counter(wanted)) if documents is None else self._within(documents, Counter(wanted))
        )
        hits = searcher.search(query, limit, count=False).hits
        numbers = searcher.fast_field_values("chunk", [address for _, address in hits])
        ranking = [(int(number or 0), score) for number, (score, _) in zip(numbers, hits, strict=True)]
        return sorted(ranking, key=lambda hit: (-hit[1], hit[0]))

    def _within(self, documents: Collection[int], weights: Mapping[str, float]) -> Query:
        """Weigh each term by its rarity in these documents, or scores would tell what the others say."""
        scope = Query.const_score_query(Query.term_set_query(self._schema, "document", list(documents)), 0)
        size = self._count(scope)
        indexed = self._searcher.doc_freq(
            "any", True
        )  # as tantivy counts: with removed chunks not yet merged away
        adjusted = {}
        for term, weight in weights.items():
            if found := self._count(_both(self._term(term), scope)):
                overall = _idf(self._searcher.doc_freq("text", term), indexed)
                adjusted[term] = weight * _idf(found, size) / overall
        return _both(self._any_of(adjusted), scope)

    def _any_of(self, weights: Mapping[str, float]) -> Query:
        return Query.boolean_query(
            [(Occur.Should, Query.boost_query(self._term(term), weight)) for term, weight in weights.items()]
        )

    def _term(self, term: str) -> Query:
        return Query.term_query(self._schema, "text", term, "freq")

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]


class KeywordIndex(DerivedIndex):
    subject = "documents"
    version = 1

    index: InvertedIndex

    def start(self, db: sqlite3.Connection, folder: Path | None) -> None:
        self.index = InvertedIndex(folder)

    def load(self, db: sqlite3.Connection, folder: Path) -> bool:
        try:
            self.index = InvertedIndex(folder)
        except ValueError:  # written by another version of tantivy
            return False
        return True

    def apply(self, db: sqlite3.Connection, added: Sequence[int], removed: Sequence[int]) -> None:
        query = f"SELECT number, document, text FROM chunks WHERE document {IN_LIST}"
        self.index.update(db.execute(query, (as_list(added),)), removed)

    def save(self, folder: Path) -> None:
        """tantivy has written each update already."""


def _both(first: Query, second: Query) -> Query:
    return Query.boolean_query([(Occur.Must, first), (Occur.Must, second)])


def _idf(found: int, total: int) -> float:
    return math.log(1 + (max(total - found, 0) + 0.5) / (found + 0.5))
