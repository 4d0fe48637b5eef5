"""A run's worker, and the bounds on all the workers of a program that has several runs."""

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rlm_core.tables.errors import QueryError
from rlm_core.tables.process import WATCH_SECONDS, Process, check_time

MOST_BUSY = 2
# When the idle workers hold more, those that were used longest ago are ended.
IDLE_BYTES = 500_000_000

_places = threading.Semaphore(MOST_BUSY)
_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_workers_lock = threading.Lock()


class Worker:
    """One process at a time for a run and all its children. It is started again whenever it is needed."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._lock = threading.Lock()
        self._closed = False
        self._last_used = 0.0
        with _workers_lock:
            _workers.add(self)

    def start(self) -> None:
        """Begin to start the process, and do not wait for it."""
        with self._lock:
            self._running()

    @contextmanager
    def held(self, has_time: Callable[[], bool]) -> Iterator[Process]:
        """The process, for this thread alone. Its work is stopped once `has_time` is false."""
        try:
            with _acquired(self._lock, has_time), _acquired(_places, has_time):
                process = self._running()
                process.has_time = has_time
                yield process
        finally:
            self._last_used = time.monotonic()
            self._end_idle_workers()

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()
            if self._lock.acquire(timeout=1):
                process.end()
                self._lock.release()

    def _running(self) -> Process:
        if self._closed:
            raise QueryError("the context is closed")
        if self._process is None or not self._process.is_alive:
            if self._process:
                self._process.end()
            self._process = Process()
        return self._process

    def _end_idle_workers(self) -> None:
        """Never this one, which is the likeliest to be used next."""
        with _workers_lock:
            others = sorted(set(_workers) - {self}, key=lambda worker: -worker._last_used)
            held = self._process.resident_bytes() if others and self._process else 0
            for worker in others:
                if (process := worker._process) and worker._lock.acquire(blocking=False):
                    held += process.resident_bytes()
                    if held > IDLE_BYTES:
                        process.end()
                    worker._lock.release()


@contextmanager
def _acquired(lock: "threading.Lock | threading.Semaphore", has_time: Callable[[], bool]) -> Iterator[None]:
    while not lock.acquire(timeout=WATCH_SECONDS):
        check_time(has_time)
    try:
        yield
    finally:
        lock.release()
