"""The time and memory that one call may use."""

import time

from rlm_core.context.errors import TooMuchText
from rlm_core.lang.runtime.meter import reserve

ITEM_BYTES = 64
"""What a string or a list costs as an item of a list, apart from its content."""


class Deadline:
    """Counts this thread's computing, so that other scripts' work is not charged to it."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def left(self) -> float:
        """The seconds left. Raises TimeoutError if there are none."""
        seconds = self._end - time.thread_time()
        if seconds <= 0:
            raise TimeoutError("searching the context took too long")
        return min(seconds, 1e6)


class Room:
    """Counts the memory that a result takes."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._left = max_bytes

    def empty(self) -> None:
        self._left = self._max_bytes

    def check(self, size: int) -> None:
        if size > self._left:
            raise TooMuchText("that is more text than a script may hold")

    def take(self, size: int, items: int = 0) -> None:
        self.check(size := size + items * ITEM_BYTES)
        reserve(size)  # Where other runs hold much memory, this waits for it.
        self._left -= size
