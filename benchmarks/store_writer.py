"""How fast the one writer of a store can go, which bounds the Ray workers that it can feed.

The stand-in embedder gives a fixed mixture of 32 directions in 384 dimensions, at almost no cost. So an
ingest with it is the writer's work alone: reading, chunking, SQLite, the keyword index and the HNSW graph.
The text is that of the `store` section. A worker's rate is the default model's on one core, on the same
chunks. The Ray row sends the stand-in's batches through a local Ray, whose processes share the writer's
cores. The graph is built last, on all the cores of the writer's machine, and the workers are idle then.
"""

import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Row, show
from benchmarks.store import corpus
from rlm_store import Store
from rlm_store.embedders import _embed_locally
from rlm_store.ray_workers import ray_workers

CHUNKS = 20_000


class StandIn:
    name = "stand-in"

    def embed(self, texts):
        weights = np.random.default_rng(zlib.crc32(texts[0].encode())).normal(size=(len(texts), 32))
        return np.einsum("ij,jk->ik", weights, np.random.default_rng(0).normal(size=(32, 384)))


def ingest_seconds(folder: Path, **options) -> tuple[float, float]:
    """Of the stage in which the writer hands out batches and stores vectors, and of the whole ingest."""
    batches = []

    def progress(stage: str, done: int, total: int) -> None:
        if stage == "embedding":
            batches.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as home, Store.open(Path(home, "kb.db"), embedder=StandIn()) as store:
        start = time.perf_counter()
        assert store.ingest([folder], progress=progress, **options).embedded == CHUNKS
        return batches[-1] - batches[0], time.perf_counter() - start


def measure() -> Iterator[Row]:
    folder = corpus(CHUNKS)
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    texts = [text for n in range(3) for text in (folder / f"{n}.txt").read_text("utf-8").split("\n\n")]
    _embed_locally("load the model")
    start = time.process_time()
    for text in texts:
        _embed_locally(text)
    worker = len(texts) / (time.process_time() - start)

    def row(work: str, seconds: float) -> Row:
        rate = CHUNKS / seconds
        ours = f"{rate:,.0f} chunks a second, {megabytes / seconds:.2f} MB/s"
        return Row(work, ours, f"as fast as {rate / worker:.0f} cores embed, at {worker:.0f} chunks each")

    feeding, whole = ingest_seconds(folder)
    yield row(f"the writer storing vectors, {CHUNKS:,} chunks", feeding)
    yield row("the writer's whole ingest, with the graph", whole)
    with ray_workers("local"):
        feeding, _ = ingest_seconds(folder, ray="local")
    yield row("the writer storing vectors, through Ray", feeding)


if __name__ == "__main__":
    show(measure())
