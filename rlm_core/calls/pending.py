"""Work that a script's thread waits for and the event loop does."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from rlm_core.lang import TrackedCall

Work = Callable[[], Coroutine[Any, Any, Any]]


class Pending(TrackedCall):
    """A future whose work begins only at `start`, and is cancelled with it."""

    def __init__(self, work: Work, loop: asyncio.AbstractEventLoop, on_reach: Callable[[], None]) -> None:
        super().__init__()
        self._work = work
        self._loop = loop
        self._on_reach = on_reach

    def reach(self) -> None:
        self._on_reach()

    def start(self) -> None:
        if not self.done():
            running = asyncio.run_coroutine_threadsafe(self._work(), self._loop)
            self.add_done_callback(lambda _: running.cancel())
            running.add_done_callback(self._finish)

    def _finish(self, running: Future[Any]) -> None:
        with suppress(InvalidStateError):  # It was cancelled meanwhile.
            if running.cancelled():
                self.cancel()
            elif error := running.exception():
                self.set_exception(error)
            else:
                self.set_result(running.result())


class Refused(TrackedCall):
    """A call that is never made. If the script comes to it, it gets the error that `refuse` gives."""

    def __init__(self, refuse: Callable[[], Exception]) -> None:
        super().__init__()
        self._refuse = refuse

    def reach(self) -> None:
        raise self._refuse()
