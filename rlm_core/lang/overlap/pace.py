"""How far and how long one pass of the scout may go."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from rlm_core.lang.overlap.calls import Invocation
from rlm_core.lang.overlap.regions import Stop
from rlm_core.lang.overlap.snapshot import Cursor, RealRun
from rlm_core.lang.runtime.meter import MEMORY_LIMIT
from rlm_core.lang.runtime.values import Value

_MAX_ITEMS_AHEAD = 500_000
_GRACE_SECONDS = 0.02  # how long the real run is kept waiting for a scout that has just started a call
_YIELD_EVERY_SECONDS = 0.001
_SPARE_BYTES = MEMORY_LIMIT // 3  # left for the real run


class Pace:
    """Lets at most `window` early calls be unfinished, and stops the scout once `awaited` has its reply.

    The real run may fail at any reply, so to bound what is wasted, the scout goes at most two windows of
    calls past it. Calls far ahead must not crowd out nearer ones whose arguments become known later, so in
    all it may have four windows started.
    """

    def __init__(self, run: RealRun, window: int, awaited: Future[Value]) -> None:
        self.run, self.awaited = run, awaited
        self.started = 0
        self.met_horizon = False
        self._window = window
        self._horizon = run.calls.scouted + 2 * window  # the value of `calls.scouted` at which to stop
        self._grace_until = self._yield_at = 0.0

    def ahead_of(self, cursor: Cursor) -> Iterator[Value]:
        """The items that one of the real run's loops has yet to visit. They are kept until it does."""
        fork, meter = cursor.fork(), self.run.meter
        for _ in range(_MAX_ITEMS_AHEAD):
            meter.on_poll = None  # as in `uninterrupted`, which is too slow to use for every line
            try:
                item = next(fork, fork)
            finally:
                meter.on_poll = self.check
            if item is fork:
                return
            yield item
        raise Stop

    def start(
        self, invocation: Invocation, occurrence: int, begin: Callable[..., Future[Value]]
    ) -> Future[Value]:
        calls = self.run.calls
        if calls.scouted >= self._horizon or calls.early >= 4 * self._window:
            self.met_horizon = True
            raise Stop
        if not self._has_room():
            self.run.meter.wait_until(lambda: self._has_room() or self.awaited.done())
        # The real run may be about to fail, so the scout must not leave it far behind.
        if not self._has_room() or (self.started >= self._window and self.awaited.done()):
            raise Stop
        self._check_memory()
        self.started += 1
        self._grace_until = time.monotonic() + _GRACE_SECONDS
        with self.uninterrupted():
            return calls.start(invocation, occurrence, begin)

    def yield_gil(self) -> None:
        """Give the GIL to other threads, above all the one that makes the calls."""
        if time.monotonic() > self._yield_at:
            time.sleep(0)
            self._yield_at = time.monotonic() + _YIELD_EVERY_SECONDS
            self.run.meter.poll_if_due()
            self._check_awaited()

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Work whose result the real run will use must not be abandoned half done."""
        self.run.meter.on_poll = None
        try:
            yield
        finally:
            self.run.meter.on_poll = self.check

    def check(self) -> None:
        self._check_awaited()
        self._check_memory()

    def _check_memory(self) -> None:
        if self.run.meter.free_bytes() < _SPARE_BYTES:
            raise Stop

    def _has_room(self) -> bool:
        unfinished = self.run.calls.unfinished
        return len(unfinished) - (self.awaited in unfinished) < self._window

    def _check_awaited(self) -> None:
        if self.awaited.done() and time.monotonic() > self._grace_until:
            raise Stop
