"""Converting the next documents on other cores while the caller deals with each source in turn."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue

from rlm_store.sources.conversion_pool import CORES
from rlm_store.sources.document import Document
from rlm_store.sources.source import Source

_MOST_AHEAD = 8 * CORES

_Job = tuple[Source, Future[Document]]


def read_ahead(sources: Iterable[Source], documents: list[Source]) -> Iterator[Source]:
    """The `sources`, in order. By the time each of the `documents` among them comes, its `read` has begun."""
    waiting, started = deque(documents), deque[_Job]()
    jobs: SimpleQueue[_Job | None] = SimpleQueue()
    # Daemon threads, unlike an executor's, do not make Ctrl-C wait for the conversions under way.
    for _ in range(CORES):
        threading.Thread(target=_work, args=(jobs,), name="rlm-convert", daemon=True).start()
    try:
        for source in sources:
            while waiting and len(started) < _MOST_AHEAD:
                started.append((waiting.popleft(), Future()))
                jobs.put(started[-1])
            if started and started[0][0] is source:
                source.early_read = started.popleft()[1].result
            yield source
            source.early_read = None
    finally:
        for _, future in started:
            future.cancel()
        for _ in range(CORES):
            jobs.put(None)


def _work(jobs: SimpleQueue[_Job | None]) -> None:
    for source, future in iter(jobs.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(source.read_now())
            except BaseException as error:
                future.set_exception(error)
