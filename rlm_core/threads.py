"""Crossings between the event loop and blocking code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_WAKE_SECONDS = 0.1


def start_thread(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a thread of its own.

    A pool would deadlock once parents' scripts filled it, and would hold up Ctrl-C.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.wrap_future(start_thread(work))


async def outcome_of(shared: asyncio.Future[T]) -> T:
    """Await work that others may await too. If this waiter is cancelled, the work goes on."""
    # Its failure is no news once nobody waits, so mark it as seen.
    shared.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([shared])
    return shared.result()


def spawn(coroutine: Coroutine[Any, Any, T], on_end: Callable[[asyncio.Task[T]], object]) -> asyncio.Task[T]:
    """A task on this thread's running loop or, where there is none, on a thread and a loop of its own."""
    running = running_loop()
    task = (running or asyncio.new_event_loop()).create_task(coroutine)
    task.add_done_callback(on_end)
    if not running:
        start_thread(lambda: _drive(task))
    return task


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, also where this thread already runs a loop, as a notebook's does."""
    if not running_loop():
        return asyncio.run(_heeding_signals(coroutine))
    task = asyncio.new_event_loop().create_task(coroutine)
    finished = start_thread(lambda: _drive(task))
    try:
        return finished.result()
    except KeyboardInterrupt:
        if not finished.done():
            task.get_loop().call_soon_threadsafe(task.cancel)
            finished.exception()
        raise


async def _heeding_signals(coroutine: Coroutine[Any, Any, T]) -> T:
    """The kernel may give Ctrl-C to any thread, and a sleeping loop would not notice until it next woke."""

    def wake_again() -> None:
        loop.call_later(_WAKE_SECONDS, wake_again)

    loop = asyncio.get_running_loop()
    wake_again()
    return await coroutine


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _drive(task: asyncio.Task[T]) -> T:
    loop = task.get_loop()
    try:
        return loop.run_until_complete(task)
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
