"""Keeps the calls to a local server within the one cache that its slots share."""

import asyncio
import math
import threading
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager


class SharedCache:
    """A first-come semaphore over tokens, for any thread or event loop. It is unbounded until `overflowed`.

    When llama.cpp's cache fills, every call in progress fails and its work is lost. Fewer calls at once are
    not enough of a remedy, as two long prompts can fill what holds twenty short ones.
    """

    def __init__(self) -> None:
        self.capacity = math.inf
        self._held = 0
        self._waiting: deque[tuple[int, Future[None]]] = deque()
        self._lock = threading.Lock()

    @asynccontextmanager
    async def hold(self, tokens: int) -> AsyncIterator[float]:
        """Wait for room, and give the capacity under which the call is sent."""
        admission: Future[None] = Future()
        with self._lock:
            self._waiting.append((tokens, admission))
            self._admit()
        try:
            if not admission.done():
                await asyncio.wrap_future(admission)
            yield self.capacity
        finally:
            with self._lock:
                if not admission.cancel():
                    self._held -= tokens
                self._admit()

    def holds_only(self, tokens: int) -> bool:
        return self._held == tokens

    def overflowed(self, capacity: float, window: int | None) -> None:
        """Admit less than `capacity` from now on. A call that is over the capacity by itself runs alone."""
        with self._lock:
            if capacity == self.capacity:  # Calls fail together, and the first has said it all.
                self.capacity = min(self._held / 2, window or self._held / 4)

    def _admit(self) -> None:
        while self._waiting:
            tokens, admission = self._waiting[0]
            if self._held and self._held + tokens > self.capacity and not admission.cancelled():
                return
            self._waiting.popleft()
            if admission.set_running_or_notify_cancel():
                self._held += tokens
                admission.set_result(None)
