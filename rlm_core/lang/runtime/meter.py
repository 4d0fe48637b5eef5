"""The limits on a script's time and memory, and how built-ins keep to them."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

from rlm_core.lang.errors import LimitFault
from rlm_core.lang.runtime.scheduler import SCHEDULER, SHARE, Account, Script, process_size

MEMORY_LIMIT = 900_000_000
MAX_CALL_DEPTH = 200
_PERMIT_SECONDS = 600  # a tool may start a run of its own, which would otherwise wait for its caller for ever
_UNCHECKED_BYTES = 4_000_000  # bytes that may be reserved between two looks at the process's size
_TRIAL_SECONDS = 0.1
_BATCH = 256
_MAX_NOTES = 5
_HOST_COPIES = 5  # a host builds text from bytes, and a character can take four

T = TypeVar("T")


class Cancellation:
    """Ends the scripts that were given it, from any thread."""

    def __init__(self) -> None:
        self.cancelled = False
        self._wakers: set[threading.Event] = set()

    def cancel(self) -> None:
        self.cancelled = True
        for waker in self._wakers.copy():
            waker.set()

    @contextmanager
    def waking(self, waker: threading.Event) -> Iterator[None]:
        self._wakers.add(waker)
        try:
            yield
        finally:
            self._wakers.discard(waker)


class Meter(Script):
    """One script's clock, its checks of memory, and its waits."""

    def __init__(self, account: Account, timeout: float, cancel: Cancellation) -> None:
        super().__init__(account)
        self.credit = _UNCHECKED_BYTES  # what may still be reserved before the next check
        self.depth = 0  # of the calls in progress
        self.on_poll: Callable[[], None] | None = None  # set while the scout computes for itself
        self.state: dict[str, Any] = {}
        self.deferred: list[Callable[[], None]] | None = None  # set while the scout reads for the real run
        self._is_suspended = True
        self.timeout = timeout
        self._cancel = cancel
        self._clock: Callable[[], float] = time.thread_time
        self._offset = -self._clock()

    @property
    def seconds(self) -> float:
        return self._clock() + self._offset

    @property
    def seconds_left(self) -> float:
        return 0.0 if self._cancel.cancelled else max(0.0, self.timeout - self.seconds)

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Be this thread's meter, and known to the scheduler."""
        token = _current.set(self)
        SCHEDULER.begin(self)
        try:
            with self._cancel.waking(self.waker):
                yield
        finally:
            SCHEDULER.end(self)
            _current.reset(token)

    @contextmanager
    def timed_by(self, clock: Callable[[], float]) -> Iterator[None]:
        outer = self._clock
        self._offset, self._clock = self.seconds - clock(), clock
        try:
            yield
        finally:
            self._offset, self._clock = self.seconds - outer(), outer

    def wait_until(self, ready: Callable[[], bool], seconds: float | None = None) -> None:
        """Let others compute until `ready()`, which is tried whenever `waker` is set, or for `seconds`."""
        with self.suspended():
            self._sleep(ready, seconds)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Stop the clock, and let others compute."""
        was_suspended, self._is_suspended = self._is_suspended, True
        with self.timed_by(stopped_clock):
            SCHEDULER.leave(self)
            try:
                yield
            finally:
                if not was_suspended:
                    self.schedule()

    def poll_if_due(self) -> None:
        if self.names["alarm"]:
            self.poll()

    def poll(self) -> None:
        self.names["alarm"] = False
        self.check()
        if SCHEDULER.is_contended():
            self._requeue()
        if self.on_poll:
            self.on_poll()

    def check(self, wanted_bytes: int = 0) -> None:
        self._check_cancelled()
        if not self.seconds_left:
            raise LimitFault(
                f"the script computed for over {self.timeout:g} s; look for an endless loop, "
                "or let `ctx_count`, `ctx_grep` or `ctx_extract` do the scanning"
            )
        if not self._is_suspended and not SCHEDULER.is_first(self):  # it was overtaken during a long step
            self._requeue()
        if wanted_bytes > MEMORY_LIMIT or not self._make_room(wanted_bytes):
            raise out_of_memory()
        while self.account.used + wanted_bytes > SHARE and not SCHEDULER.take_permit(self.account):
            self._await_permit()
        self.credit = _UNCHECKED_BYTES

    def _requeue(self) -> None:
        self.wait_until(lambda: True)

    def _await_permit(self) -> None:
        with self.suspended():
            if not self._sleep(lambda: SCHEDULER.take_permit(self.account), _PERMIT_SECONDS):
                raise LimitFault("another run has long held the memory that this script needs; try again")

    def release_memory(self) -> None:
        """Once the script's values are freed, return their pages, so that no other script pays for them."""
        self.names.clear()
        used = MEMORY_LIMIT - self.free_bytes()
        is_large = used > min(SHARE, MEMORY_LIMIT // 2) or SCHEDULER.permit is self.account
        # A collection is slow, and in a fan-out most of what is held belongs to the scripts that go on.
        if is_large and (self.account.scripts == 1 or used > MEMORY_LIMIT // 2):
            _collect()

    def free_bytes(self) -> int:
        SCHEDULER.measure()
        return MEMORY_LIMIT - self.account.used

    def _make_room(self, size: int) -> bool:
        """Whether `size` bytes are free, once the process has given back what it no longer uses."""
        if size > self.free_bytes():
            _collect()
            return size + _UNCHECKED_BYTES <= self.free_bytes()
        return True

    def allowances(self) -> Iterator[float]:
        """Seconds for each try at work that only a timeout can stop: as many as memory seems to last for."""
        seconds = _TRIAL_SECONDS
        while self.seconds_left:
            self.peak_size = 0
            yield min(seconds, self.seconds_left)
            _trim_heap()
            factor = self.free_bytes() / 2 / max(self.peak_size - process_size(), _UNCHECKED_BYTES // 100)
            if factor < 1.5:
                raise out_of_memory()
            seconds *= factor

    def schedule(self) -> None:
        self._is_suspended = False
        SCHEDULER.join(self)
        self._sleep(lambda: SCHEDULER.is_first(self))

    def _sleep(self, ready: Callable[[], bool], seconds: float | None = None) -> bool:
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            self.waker.clear()
            self._check_cancelled()
            if (is_ready := ready()) or not self.waker.wait(deadline and deadline - time.monotonic()):
                return is_ready

    def _check_cancelled(self) -> None:
        if self._cancel.cancelled:
            raise LimitFault("the script was cancelled")


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)


def stopped_clock() -> float:
    return 0.0


def too_deep() -> LimitFault:
    return LimitFault(f"calls are nested over {MAX_CALL_DEPTH} deep; end the recursion, or use a loop")


def out_of_memory() -> LimitFault:
    return LimitFault(
        f"the script needs more memory than it may hold ({MEMORY_LIMIT // 10**6} MB for a whole run); "
        "rather than holding everything, loop over `ctx_lines()`, or let `sql` or `ctx_count` add it up"
    )


def reserve(size: int) -> None:
    """Call before allocating about `size` bytes in one step; it raises if they do not fit."""
    if meter := _current.get():
        meter.credit -= size
        if meter.credit < 0:
            meter.check(size)


def tick() -> None:
    """Call in each iteration of a loop that may be long, so that the limits can end it."""
    meter = _current.get()
    if meter and meter.names["alarm"]:
        meter.poll()


def paced(items: Iterable[T]) -> Iterator[T]:
    """`items`, with a `tick` every so often: for loops in which each item takes little time."""
    if type(items) is list and len(items) <= _BATCH:
        tick()
        return iter(items)
    return chain.from_iterable(batches(items))


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        tick()
        yield batch


@contextmanager
def waiting(*, counted: bool) -> Iterator[None]:
    """Let other scripts compute while a built-in blocks. If `counted`, the wait is computing time."""
    if meter := _current.get():
        with meter.suspended(), meter.timed_by(time.monotonic if counted else stopped_clock):
            yield
    else:
        yield


def script_state() -> dict[str, Any]:
    """Where built-ins may keep what lasts for one script. What the scout puts there is thrown away."""
    meter = _current.get()
    return meter.state if meter and not meter.on_poll else {}


def tell_author(message: str) -> None:
    """Add a line to the outcome's note, unless it is there or there are many."""
    told = script_state().setdefault("notes", [])
    if message not in told and len(told) < _MAX_NOTES:
        told.append(message)


def when_used(action: Callable[[], None]) -> None:
    """For a READ built-in: run `action` now or, if the scout is reading, when the real run gets there."""
    meter = _current.get()
    if meter and meter.deferred is not None:
        meter.deferred.append(action)
    else:
        action()


def seconds_left() -> float:
    """What remains of the calling script's computing time; outside a script, a day."""
    meter = _current.get()
    return meter.seconds_left if meter else 86_400.0


def allowances() -> Iterable[float]:
    meter = _current.get()
    return meter.allowances() if meter else [seconds_left()]


def bytes_left() -> int:
    """The size of the largest text that the calling script may still be given."""
    meter = _current.get()
    return max(0, meter.free_bytes() if meter else MEMORY_LIMIT) // _HOST_COPIES


def _collect() -> None:
    gc.collect()
    _trim_heap()


def _trim_heap() -> None:
    """glibc keeps freed pages, which would go on counting against the limit."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
