"""Shares the process's time and memory among all its scripts.

Scripts compute one at a time, in slices. Under the GIL that costs nothing, and it means that what the process
grows by can be charged to the right sandbox, and that two scripts cannot both be granted the last free bytes.
A sandbox may hold more than a small share of memory only while it has the one permit for that.
"""

import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakSet

SHARE = 100_000_000
_SLICE_SECONDS = 0.01
_STALL_SLICES = 25


@dataclass(eq=False)
class Account:
    """The memory that one sandbox holds, and how many of its scripts are under way."""

    used: int = 0
    scripts: int = 0


@dataclass(eq=False)
class Script:
    """A script as the scheduler sees it. `names` are the globals of its generated code.

    The timer raises its `alarm` at the end of each slice, and it checks its limits at its next loop or call.
    """

    account: Account
    names: dict[str, Any] = field(default_factory=lambda: {"alarm": False})
    waker: threading.Event = field(default_factory=threading.Event)
    peak_size: int = 0  # of the process, as the timer has seen it


class Scheduler:
    """The queue of scripts that want to compute, and the permit for large memory."""

    def __init__(self) -> None:
        self.permit: Account | None = None
        self._lock = threading.RLock()
        self._queue: deque[Script] = deque()  # the first is computing
        self._scripts: set[Script] = set()
        self._accounts: WeakSet[Account] = WeakSet()
        self._timing = False
        self._last_size = 0

    def begin(self, script: Script) -> None:
        with self._lock:
            self._scripts.add(script)
            self._accounts.add(script.account)
            script.account.scripts += 1

    def end(self, script: Script) -> None:
        with self._lock:
            self._scripts.discard(script)
            script.account.scripts -= 1
            self.leave(script)

    def join(self, script: Script) -> None:
        with self._lock:
            self.measure()
            self._queue.append(script)
            if not self._timing:
                self._timing = True
                threading.Thread(target=self._keep_time, name="rlm-script-timer", daemon=True).start()

    def leave(self, script: Script) -> None:
        with self._lock:
            if script in self._queue:
                self.measure()
                self._queue.remove(script)
            if self._queue:
                self._queue[0].waker.set()
            if self.permit is script.account and (not script.account.scripts or script.account.used <= SHARE):
                self.permit = None
                for each in self._scripts:
                    each.waker.set()

    def take_permit(self, account: Account) -> bool:
        with self._lock:
            self.permit = self.permit or account
            return self.permit is account

    def is_first(self, script: Script) -> bool:
        with self._lock:
            return bool(self._queue) and self._queue[0] is script

    def is_contended(self) -> bool:
        return len(self._queue) > 1

    def measure(self) -> None:
        """Charge the script that is computing with the process's growth. With none, growth is the host's."""
        with self._lock:
            size = process_size()
            growth, self._last_size = size - self._last_size, size
            if self._queue:
                account = self._queue[0].account
                account.used, growth = max(account.used + growth, 0), min(account.used + growth, 0)
            # What was freed beyond that was most likely charged to the largest.
            if growth < 0 and (largest := max(self._accounts, key=lambda each: each.used, default=None)):
                largest.used = max(largest.used + growth, 0)

    def _keep_time(self) -> None:
        stalled = 0
        while True:
            time.sleep(_SLICE_SECONDS)
            with self._lock:
                if not self._queue:
                    self._timing = False
                    return
                first, size = self._queue[0], process_size()
                stalled = stalled + 1 if first.names.get("alarm") else 0
                first.names["alarm"] = True
                for script in self._scripts:
                    script.peak_size = max(script.peak_size, size)
                # A long search cannot answer its alarm. It goes on outside the queue, and then joins again.
                if stalled >= _STALL_SLICES and any(
                    each.account is not first.account for each in self._queue
                ):
                    stalled = 0
                    self.measure()
                    self._queue.popleft()
                    self._queue[0].waker.set()


def process_size() -> int:
    return int(_process(os.getpid()).memory_info().rss)


@cache
def _process(pid: int) -> Any:
    import psutil

    return psutil.Process(pid)


SCHEDULER = Scheduler()
