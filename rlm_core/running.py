"""A run in progress, for a program that follows it or may cancel it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from rlm_core.calls.run_state import RunState
from rlm_core.errors import Cancelled
from rlm_core.results import Result, Usage
from rlm_core.threads import outcome_of, running_loop, spawn
from rlm_core.trace import Event


@dataclass(frozen=True)
class Progress:
    """A run at this moment, for a live display."""

    turn: int
    in_flight: int
    usage: Usage


@dataclass
class Observer:
    """What the engine shows of one run as it goes. `result` is set however the run ends."""

    listeners: list[Callable[[Event], None]] = field(default_factory=list)
    state: RunState | None = None
    result: Result | None = None

    def progress(self) -> Progress | None:
        if not (state := self.state):
            return None
        usage = self.result.usage if self.result else replace(state.trace.usage, seconds=state.clock())
        return Progress(state.root_turn, state.gate.in_flight, usage)


class Run:
    """Await it, or call `result`, for the answer; iterate over it, with or without `async`, for its events.

    Each iteration starts at the run's first event and ends with the run. Any thread may use a run.
    """

    def __init__(self, work: Callable[[Observer], Coroutine[Any, Any, Result]]) -> None:
        self._events: list[Event] = []
        self._wakers: set[Callable[[], object]] = set()
        self._observer = Observer([self._add])
        self._outcome: Future[Result] = Future()
        self._outcome.set_running_or_notify_cancel()
        self._task = spawn(work(self._observer), self._settle)

    def progress(self) -> Progress | None:
        """None while the context is being read."""
        return self._observer.progress()

    def cancel(self) -> None:
        """Stop this run and its calls. It then raises `Cancelled`, unless it had already ended."""
        with suppress(RuntimeError):  # The loop closes with the run.
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def done(self) -> bool:
        return self._outcome.done()

    def result(self, timeout: float | None = None) -> Result:
        """Block until the run ends; give or raise what `Rlm.run` would."""
        self._check_can_block()
        return self._outcome.result(timeout)

    def __await__(self) -> Generator[Any, None, Result]:
        return outcome_of(asyncio.wrap_future(self._outcome)).__await__()

    def __iter__(self) -> Iterator[Event]:
        self._check_can_block()
        news = threading.Event()
        for event in self._follow(news.set):
            if event:
                yield event
            else:
                news.wait()
                news.clear()

    async def __aiter__(self) -> AsyncIterator[Event]:
        news, loop = asyncio.Event(), asyncio.get_running_loop()
        for event in self._follow(lambda: loop.call_soon_threadsafe(news.set)):
            if event:
                yield event
            else:
                await news.wait()
                news.clear()

    def _follow(self, wake: Callable[[], object]) -> Iterator[Event | None]:
        """Each event, and None wherever the reader must wait to be woken."""
        self._wakers.add(wake)
        try:
            seen = 0
            while not self.done() or seen < len(self._events):
                event = self._events[seen] if seen < len(self._events) else None
                seen += event is not None
                yield event
        finally:
            self._wakers.discard(wake)

    def _check_can_block(self) -> None:
        if not self.done() and running_loop() is self._task.get_loop():
            raise RuntimeError("this would block the loop that the run needs; use `await run` or `async for`")

    def _add(self, event: Event) -> None:
        self._events.append(event)
        self._wake()

    def _settle(self, task: asyncio.Task[Result]) -> None:
        if task.cancelled():
            cancelled = Cancelled("the run was cancelled")
            cancelled.partial = self._observer.result or Result.of_nothing("failed", "interrupted")
            self._outcome.set_exception(cancelled)
        elif error := task.exception():
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(task.result())
        self._wake()

    def _wake(self) -> None:
        for wake in self._wakers.copy():
            with suppress(RuntimeError):  # A reader's loop has closed.
                wake()
