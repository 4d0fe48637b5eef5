"""Lends out HTTP clients, each of which holds one connection."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class ClientPool:
    """A connection belongs to the event loop that opened it, so each loop has its own idle clients.

    One shared client would poll all its connections on every request, and closing it would break the
    calls of other runs.
    """

    def __init__(self, new_client: Callable[[], Any]) -> None:
        self._new_client = new_client
        self._idle: dict[asyncio.AbstractEventLoop, list[Any]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[Any]:
        idle = self._idle_here()
        client = idle.pop() if idle else self._new_client()
        try:
            yield client
        finally:
            idle.append(client)

    async def close_idle(self) -> None:
        idle = self._idle_here()
        while idle:
            await idle.pop().aclose()

    def _idle_here(self) -> list[Any]:
        with self._lock:
            self._idle = {loop: idle for loop, idle in self._idle.items() if not loop.is_closed()}
            return self._idle.setdefault(asyncio.get_running_loop(), [])
