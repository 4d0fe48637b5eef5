"""Crossings between the event loop and blocking code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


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


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, also where this thread already runs a loop, as a notebook's does."""
    if not _loop_is_running():
        return asyncio.run(coroutine)
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def drive() -> T:
        try:
            return loop.run_until_complete(task)
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    finished = start_thread(drive)
    try:
        return finished.result()
    except KeyboardInterrupt:
        if not finished.done():
            loop.call_soon_threadsafe(task.cancel)
            finished.exception()
        raise


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
