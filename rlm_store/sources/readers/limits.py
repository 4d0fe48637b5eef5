"""What a hostile or huge document may cost."""

import signal

from rlm_store.sources.omissions import Unreadable

MAX_CELLS = 5_000_000
MAX_COLUMNS = 1000
MAX_NESTING = 200
MAX_UNPACKED_BYTES = 256 << 20
MAX_MEMORY_BYTES = 3 << 30
STEP_SECONDS = 10


class OverLimit(Exception):
    """Its message completes a sentence that starts with the file's name."""

    def refusal(self, name: str) -> Unreadable:
        return Unreadable(f"{name} {self}; if you trust it, split it or save it as text", "too large")


def allow_seconds(seconds: float) -> None:
    """Give the next step, such as a page, this much CPU time. Only a worker has a timer to wind."""
    if signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
