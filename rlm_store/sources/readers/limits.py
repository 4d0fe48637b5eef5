"""What a hostile or huge document may cost."""

import signal

from rlm_store.sources.omissions import Unreadable

MAX_CELLS = 5_000_000
MAX_MERGED_CHARACTERS = 20_000_000
MAX_COLUMNS = 1000
MAX_NESTING = 200
MAX_UNPACKED_BYTES = 256 << 20
MAX_EXPANSION = 200
FREE_UNPACKED_BYTES = 16 << 20
MAX_MEMORY_BYTES = 3 << 30
STEP_SECONDS = 6
SECONDS_A_MEGABYTE = 30


class OverLimit(Exception):
    """Its message completes a sentence that starts with the file's name."""

    def refusal(self, name: str) -> Unreadable:
        return Unreadable(f"{name} {self}; if you trust it, split it or save it as text", "too large")


class _Timer:
    """Ends the process when a step takes too much CPU time. It runs only in a worker."""

    is_on = False

    def allow(self, seconds: float) -> float:
        """Give the next step, such as a page, this long. Returns what the last one had left."""
        # The signal has no handler, so it works even inside a library's own loop.
        return signal.setitimer(signal.ITIMER_VIRTUAL, seconds)[0] if self.is_on else 0


TIMER = _Timer()
