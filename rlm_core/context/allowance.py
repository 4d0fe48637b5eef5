"""The time and memory that one call may use."""

import time

from rlm_core.context.errors import TooMuchText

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
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._left = max_bytes

    def take(self, size: int, items: int = 0) -> None:
        self._left -= size + items * ITEM_BYTES
        if self._left < 0:
            raise TooMuchText(f"the result would take over {self._max_bytes:,} bytes")
