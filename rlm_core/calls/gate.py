"""The cap on calls in flight."""

import asyncio
from collections import deque


class Gate:
    """A first-come semaphore that halves at a rate limit and widens again as calls succeed.

    Only a request on the wire holds a place. A parent that waits for its children holds none,
    so no cap can deadlock a tree.
    """

    def __init__(self, cap: int) -> None:
        self.in_flight = 0
        self._cap = cap
        self._width = float(cap)
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self) -> None:
        place = asyncio.get_running_loop().create_future()
        self._waiting.append(place)
        self._admit()
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self.in_flight -= 1
        self._admit()

    def narrow(self) -> None:
        # The rest of a burst was sent before the last narrowing, and says nothing new.
        if self.in_flight <= self._width:
            self._width = max(1.0, self._width / 2)

    def widen(self) -> None:
        self._width = min(self._cap, self._width + 0.5)

    def _admit(self) -> None:
        while self._waiting and self.in_flight + 1 <= self._width:
            place = self._waiting.popleft()
            if not place.done():
                self.in_flight += 1
                place.set_result(None)
