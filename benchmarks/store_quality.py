"""How well the store ranks.

Cranfield: each abstract is a document, added with default settings. A query's chunks are reduced to
their documents, in order, and nDCG@10 is taken against the collection's judgements (relevant or not).
The peer is bm25s with its English stop words and stemmer, on whole abstracts. The default chunk size was
chosen on this collection, and then checked on a second one. The last two Cranfield rows cut at 1,000 bytes,
which fits the embedder's window and splits over two in five of the abstracts.

HNSW: the default model's vectors of distinct passages: Cranfield's abstracts, Frankenstein's paragraphs,
TREC's questions, and paragraphs of this Python's standard library up to `PASSAGES`. Queries are
Cranfield's, and passages that were held out. Recall@10 compares the store's vector search with numpy's
exact one. The store is kept in .bench/, as embedding takes minutes; RLM_BENCH_PASSAGES sets its size.
"""

import json
import math
import os
import random
import statistics
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.common import SCRATCH, Row, Skipped, data, show
from rlm_store import LocalEmbedder, Store
from rlm_store.chunking import Chunker
from rlm_store.search.scope import FEW_VECTORS

PASSAGES = int(os.environ.get("RLM_BENCH_PASSAGES", 15_000))
HELD_OUT = 300


def cranfield(name: str) -> list[dict]:
    return list(map(json.loads, data(f"cranfield/{name}.jsonl").read_text(encoding="utf-8").splitlines()))


def peer():
    """bm25s, and the arguments that give its tokeniser stop words and a stemmer."""
    try:
        import bm25s
        import Stemmer
    except ImportError:
        raise Skipped("needs `pip install bm25s PyStemmer`") from None
    return bm25s, {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}


def ndcg(ranked: Sequence[int], relevant: Sequence[int]) -> float:
    discounts = [1 / math.log2(rank + 2) for rank in range(10)]
    gained = sum(discount for discount, found in zip(discounts, ranked, strict=False) if found in relevant)
    return gained / sum(discounts[: len(relevant)])


def relevance() -> Iterator[Row]:
    abstracts, queries = cranfield("docs"), cranfield("queries")
    bm25s, analysis = peer()
    retriever = bm25s.BM25()
    retriever.index(bm25s.tokenize([each["text"] for each in abstracts], **analysis), show_progress=False)
    words = bm25s.tokenize([each["query"] for each in queries], **analysis)
    found, _ = retriever.retrieve(words, k=10, show_progress=False)
    theirs = statistics.mean(
        ndcg([abstracts[at]["id"] for at in row], query["relevant"])
        for row, query in zip(found, queries, strict=True)
    )
    for size, targets in ((None, {"keyword": 0.38, "vector": None, "hybrid": 0.42}), (1000, {})):
        with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder, "cranfield.db")) as store:
            for abstract in abstracts:
                store.add(str(abstract["id"]), abstract["text"], size=size, embed=False)
            store.embed()
            for mode in targets or ("keyword", "hybrid"):
                ours, target = mean_ndcg(store, queries, mode), targets.get(mode)
                verdict = (f"at least {target}", ours >= target) if target else ()
                work = f"Cranfield nDCG@10, {mode}" + (f", `--chunk-size {size}`" if size else "")
                yield Row(work, f"{ours:.3f}", f"bm25s {theirs:.3f}", *verdict)


def mean_ndcg(store: Store, queries: list[dict], mode: str) -> float:
    def documents(query: str) -> list[int]:
        return list(dict.fromkeys(int(hit.doc_id) for hit in store.search(query, 50, mode)))

    return statistics.mean(ndcg(documents(query["query"]), query["relevant"]) for query in queries)


def passages(count: int) -> list[str]:
    def texts() -> Iterator[str]:
        yield from (abstract["text"] for abstract in cranfield("docs"))
        yield data("books/frankenstein.txt").read_text(encoding="utf-8-sig")
        for line in data("trec/train_5500.label").read_text(encoding="latin-1").splitlines():
            yield line.partition(" ")[2]
        for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
            if "site-packages" not in path.parts:
                yield path.read_text(encoding="utf-8", errors="replace")

    distinct: dict[str, str] = {}
    for text in texts():
        for _, chunk in Chunker().split([text.encode()]):
            if len(chunk.text) > 30:
                distinct[" ".join(chunk.text.lower().split())] = chunk.text
        if len(distinct) >= count:
            break
    return list(distinct.values())[:count]


def recall() -> Iterator[Row]:
    import sqlite3

    import numpy as np

    texts = passages(PASSAGES + HELD_OUT)
    random.Random(0).shuffle(texts)
    queries = texts[:HELD_OUT] + [query["query"] for query in cranfield("queries")]
    with Store.open(SCRATCH / f"passages-{PASSAGES}.db") as store:
        store.add("passages", "\n\n".join(texts[HELD_OUT:]), embed=False)
        store.embed()
        stored = sqlite3.connect(store.path).execute("SELECT vector FROM vectors").fetchall()
        matrix = np.array([np.frombuffer(vector, "<f4") for (vector,) in stored])
        assert len(matrix) > FEW_VECTORS, "so few vectors would be searched exactly"
        found = 0
        for query, vector in zip(queries, LocalEmbedder().embed(queries), strict=True):
            tenth = np.sort(matrix @ (vector / np.linalg.norm(vector)))[-10]
            found += sum(hit.score >= tenth - 1e-5 for hit in store.search(query, 10, "vector"))
    share = found / (10 * len(queries))
    yield Row(
        f"HNSW recall@10, {len(matrix):,} real vectors",
        f"{share:.3f}",
        "exact 1",
        "at least 0.95",
        share >= 0.95,
    )


def measure() -> Iterator[Row]:
    yield from relevance()
    yield from recall()


if __name__ == "__main__":
    show(measure())
