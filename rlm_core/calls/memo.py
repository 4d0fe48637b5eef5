"""Sub-calls shared by everyone who asks for the same one."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from rlm_core.threads import outcome_of

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps each success for the run. A failure is forgotten, and work that nobody awaits is dropped."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[T]] = {}
        self._waiters: Counter[str] = Counter()
        self._running: set[asyncio.Task[T]] = set()

    async def get(self, key: str, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._tasks.get(key)
        if task is None or task.cancelling() or (task.done() and (task.cancelled() or task.exception())):
            task = self._tasks[key] = asyncio.create_task(start())
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        self._waiters[key] += 1
        try:
            return await outcome_of(task)
        finally:
            self._waiters[key] -= 1
            if not self._waiters[key]:
                task.cancel()

    def forget(self, key: str) -> None:
        """Have the next to ask start afresh."""
        self._tasks.pop(key, None)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
