"""Where the slow steps of an ingest run: converting documents, and embedding chunks."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from rlm_store.embedders import Embedder
from rlm_store.sources import Document, Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_A_THREAD = 4  # so that one slow item does not leave the other threads idle


class Workers:
    """This machine. Each call waits for its result, and the caller makes several at once from threads."""

    def conversions_at_once(self) -> int:
        from rlm_store.sources.conversion_pool import CORES

        return CORES

    def batches_at_once(self, embedder: Embedder) -> int:
        return 1  # an embedder spreads one batch over the cores, or over several requests

    def convert(self, source: Source) -> Document:
        return source.read_now()

    def embed(self, embedder: Embedder, texts: Sequence[str]) -> "ArrayLike":
        return embedder.embed(texts)


def ahead(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    is_slow: Callable[[Item], bool] = lambda item: True,
) -> Generator[tuple[Item, Callable[[], Result]], None, None]:
    """Each item in order, with a function that gives the result of its work. Slow work is begun early."""
    if threads == 1:
        yield from ((item, partial(work, item)) for item in items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "rlm-ingest")
    waiting: deque[tuple[Item, Callable[[], Result]]] = deque()
    try:
        for item in items:
            waiting.append((item, pool.submit(work, item).result if is_slow(item) else partial(work, item)))
            if len(waiting) > _AHEAD_A_THREAD * threads:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
