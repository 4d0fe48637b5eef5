"""Keyword search over texts that are in no store."""

from collections.abc import Iterable
from pathlib import PurePath

from rlm_store.chunking import Chunk, Chunker
from rlm_store.errors import StoreError
from rlm_store.records import Hit
from rlm_store.search.analysis import query_terms
from rlm_store.search.scope import FEW_CHUNKS
from rlm_store.search.searcher import checked_query


class MemoryIndex:
    """Built once from (name, clean text) pairs, with the chunks and the analyser that a store would use."""

    MAX_BYTES = 256 << 20
    MAX_CHUNKS = 2_000_000

    def __init__(self, documents: Iterable[tuple[str, str]]) -> None:
        from rlm_store.search.keywords import ExactBm25, InvertedIndex

        contents, size = [], 0
        for name, text in documents:
            contents.append((name, text.encode()))
            size += len(contents[-1][1])
            self.check_size(size)
        self._chunks: list[tuple[str, int, Chunk]] = []
        contents.reverse()
        while contents:  # letting go of each text once it is in chunks
            self._add(*contents.pop())
        texts = ((number, chunk.text) for number, (_, _, chunk) in enumerate(self._chunks))
        self._ranker: ExactBm25 | InvertedIndex
        if len(self._chunks) <= FEW_CHUNKS:
            self._ranker = ExactBm25(texts)
        else:
            self._ranker = InvertedIndex()
            self._ranker.update((number, 0, text) for number, text in texts)

    @classmethod
    def check_size(cls, size: int) -> None:
        """Refuse a context of too many bytes. A caller who knows the size can ask before reading any."""
        if size > cls.MAX_BYTES:
            raise _too_large(f"{cls.MAX_BYTES >> 20} MB")

    def search(self, query: str, k: int = 10) -> list[Hit]:
        hits = []
        for number, score in self._ranker.rank(query_terms(checked_query(query, k)), k):
            name, position, (start, end, first, last, text) = self._chunks[number]
            hits.append(
                Hit(
                    f"{name}#{position}",
                    name,
                    PurePath(name).name,
                    name,
                    text,
                    score,
                    start,
                    end,
                    first,
                    last,
                )
            )
        return hits

    def _add(self, name: str, content: bytes) -> None:
        for position, (_, chunk) in enumerate(Chunker().split([content])):
            if chunk.text:
                self._chunks.append((name, position, chunk))
            if len(self._chunks) > self.MAX_CHUNKS:
                raise _too_large(f"{self.MAX_CHUNKS:,} paragraphs")


def _too_large(limit: str) -> StoreError:
    return StoreError(
        f"A context of over {limit} is too large to rank in memory. "
        "Use ctx_grep, or put it in a store with `rlm ingest` and give --store."
    )
