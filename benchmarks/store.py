"""Keyword ingest and search at 200,000 chunks, beside bm25s.

A chunk is 60 words: runs of 12 taken at seeded random places in Cranfield and Frankenstein, and one
made-up name, so that the vocabulary keeps growing as a real one does. A file holds 100 chunks.
Ingest is the whole `rlm ingest --no-embed` process: start-up, reading, chunking, SQLite and the index on
disk. bm25s is timed only for tokenising (stop words, stemmer) and indexing texts that are already in
memory; each is the median of three.
Queries are Cranfield's 225, one at a time, the median of three passes; ours return whole hits.
"""

import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import RLM, SCRATCH, Finished, Row, data, median_seconds, run_process, show
from benchmarks.store_quality import cranfield, peer
from rlm_store import Store

FOLDER = SCRATCH / "store"
CHUNKS = 200_000


def corpus(chunks: int) -> Path:
    folder = FOLDER / f"corpus-{chunks}"
    words = " ".join(abstract["text"] for abstract in cranfield("docs")).split()
    words += data("books/frankenstein.txt").read_text(encoding="utf-8-sig").split()
    chance = random.Random(0)

    def paragraph() -> str:
        runs = [" ".join(words[at : at + 12]) for at in chance.sample(range(len(words)), 5)]
        return f"{' '.join(runs)} n{chance.randrange(chunks):x}"

    folder.mkdir(parents=True, exist_ok=True)
    for number in range(chunks // 100):
        (folder / f"{number}.txt").write_text("\n\n".join(paragraph() for _ in range(100)), encoding="utf-8")
    return folder


def ingest(source: Path, store: Path) -> Finished:
    """The median of three ingests, each into a new store."""
    runs = []
    for _ in range(3):
        store.unlink(missing_ok=True)
        shutil.rmtree(f"{store}-index", ignore_errors=True)
        runs.append(run_process([RLM, "ingest", "--context-file", source, "--store", store, "--no-embed"], 1))
    return sorted(runs, key=lambda run: run.seconds)[1]


def faster(work: str, ours: float, theirs: float, unit: str) -> Row:
    beside = f"bm25s {theirs:.2f} {unit}"
    return Row(
        work, f"{ours:.2f} {unit} ({theirs / ours:.1f}× faster)", beside, "2× faster", theirs >= 2 * ours
    )


def beside_bm25s(folder: Path, path: Path, ingest_seconds: float) -> Iterator[Row]:
    bm25s, analysis = peer()
    texts = [text for file in folder.iterdir() for text in file.read_text(encoding="utf-8").split("\n\n")]
    retriever = bm25s.BM25()
    seconds = median_seconds(lambda: retriever.index(bm25s.tokenize(texts, **analysis), show_progress=False))
    yield faster(f"keyword ingest, {CHUNKS:,} chunks", ingest_seconds, seconds, "s")

    queries = [query["query"] for query in cranfield("queries")]

    def milliseconds(search) -> float:
        return median_seconds(lambda: [search(query) for query in queries]) / len(queries) * 1000

    theirs = milliseconds(
        lambda query: retriever.retrieve(bm25s.tokenize(query, **analysis), k=10, show_progress=False)
    )
    with Store.open(path) as store:
        ours = milliseconds(lambda query: store.search(query, 10, "keyword"))
        yield faster("top-10 keyword query", ours, theirs, "ms")
        start = time.perf_counter()
        store.add("one more", "A quokka.", embed=False)
        assert store.search("quokka", 1, "keyword")
        seconds = time.perf_counter() - start
    yield Row(
        "add one document and find it",
        f"{seconds * 1000:.0f} ms",
        "",
        "no rebuild",
        seconds < ingest_seconds / 10,
    )


def measure() -> Iterator[Row]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    folders = {chunks: corpus(chunks) for chunks in (1000, CHUNKS // 4, CHUNKS)}
    stores = {chunks: FOLDER / f"{chunks}.db" for chunks in folders}
    ingests = {chunks: ingest(folder, stores[chunks]) for chunks, folder in folders.items()}
    quarter, whole = ingests[CHUNKS // 4].megabytes, ingests[CHUNKS].megabytes
    beside = f"{quarter:.0f} MB at {CHUNKS // 4:,}"
    yield Row(f"ingest memory, {CHUNKS:,} chunks", f"{whole:.0f} MB", beside, "level", whole < 1.5 * quarter)

    command = [RLM, "search", "boundary layer heat transfer", "--mode", "keyword", "--store"]
    small, large = (run_process([*command, stores[chunks]], runs=5).seconds for chunks in (1000, CHUNKS))
    beside = f"{small:.2f} s at 1,000"
    yield Row(
        f"cold `rlm search`, {CHUNKS:,} chunks", f"{large:.2f} s", beside, "at most 2×", large <= 2 * small
    )
    yield from beside_bm25s(folders[CHUNKS], stores[CHUNKS], ingests[CHUNKS].seconds)


if __name__ == "__main__":
    show(measure())
