"""When the scout is sent ahead, and when it is called back."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rlm_core.lang.compile.steps import Function, Step
from rlm_core.lang.errors import LimitFault
from rlm_core.lang.overlap.calls import Invocation
from rlm_core.lang.overlap.doubt import Stop
from rlm_core.lang.overlap.scout import Scout
from rlm_core.lang.overlap.skim import Skimmer
from rlm_core.lang.overlap.snapshot import Cursor, Paused, snapshot
from rlm_core.lang.runtime.meter import MEMORY_LIMIT, stopped_clock
from rlm_core.lang.runtime.values import Value

if TYPE_CHECKING:
    from rlm_core.lang.run import Run

TURNS_BEFORE_SKIMMING = 100
_MAX_ITEMS_AHEAD = 500_000
_PATIENCE_SECONDS = 0.02  # how long the real run is kept waiting for a scout that has just started a call
_MAX_FRUITFUL_REST_SECONDS = 0.03
_BREATH_SECONDS = 0.001
_SPARE_BYTES = MEMORY_LIMIT // 3  # left for the real run


class Lookahead:
    """Waits for the real run's calls, and scouts meanwhile.

    At most `window` early calls are unfinished. The real run may fail at any reply, so to bound what is
    wasted, the scout goes at most two windows of calls past it. Calls far ahead must not crowd out nearer
    ones whose arguments become known later, so in all it may have four windows started.
    """

    def __init__(self, run: Run, window: int) -> None:
        self.run = run
        self._window = window
        # Scouting is not charged to the script, but what is spent in vain has a limit of its own.
        self._allowance = run.meter.timeout if window else 0.0
        self._rested_at = 0.0
        self._places_seen: set[tuple[Step, ...]] = set()
        self._turns: Counter[Step] = Counter()
        self._skimmers: dict[Step, Skimmer] = {}
        # Of the pass in progress:
        self._awaited: Future[Value] = Future()
        self._started = 0
        self._patient_until = 0.0
        self._horizon = 0  # the value of `calls.scouted` at which to stop
        self._met_horizon = False
        self._breathe_at = 0.0
        main = run.facts.program.main.body
        self._main = main[: max((n + 1 for n, step in enumerate(main) if run.facts.waits(step)), default=0)]

    def wait(self, future: Future[Value]) -> None:
        meter, calls = self.run.meter, self.run.calls
        paused = snapshot(sys._getframe(), self.run.site) if self._allowance > 0 else []
        place = tuple(frame.site.path[-1] for frame in paused)
        if place not in self._places_seen:
            self._places_seen.add(place)
            self._rested_at = 0.0
        known = -1  # how many replies the last pass had
        is_idle = False  # whether nothing more can be started until the real run moves on

        def has_news() -> bool:
            return future.done() or calls.finished != known

        while not future.done():
            if self._allowance <= 0 or is_idle:
                meter.wait_until(future.done)
            elif (rest := self._rested_at - time.monotonic()) > 0:
                meter.wait_until(future.done, rest)
            elif not has_news():
                meter.wait_until(has_news)
            else:
                known = calls.finished
                is_idle = self._scout(paused, future)

    def _scout(self, paused: list[Paused], awaited: Future[Value]) -> bool:
        """Make one pass, and tell whether it started every call up to the horizon."""
        meter = self.run.meter
        self._awaited, self._started, self._patient_until = awaited, 0, 0.0
        self._horizon, self._met_horizon = self.run.calls.scouted + 2 * self._window, False
        scout = Scout(self, paused, awaited)
        began = time.thread_time()
        meter.on_poll = self._check
        try:
            with meter.timed_by(stopped_clock):
                nothing_left = scout.go()
        except (LimitFault, RecursionError, MemoryError, OverflowError):
            nothing_left = True  # the real run will meet this too, if it is real
        finally:
            meter.on_poll = None
        cost = time.thread_time() - began
        in_vain = not (self._started or self._met_horizon)
        self._allowance = 0 if nothing_left else self._allowance - (cost if in_vain else 0)
        rest = min(2 * cost, _MAX_FRUITFUL_REST_SECONDS) if self._started else 4 * cost
        self._rested_at = time.monotonic() + rest
        return self._met_horizon and not scout.effects.skipped_calls

    def worth_following(self, function: Function) -> list[Step]:
        """A function's steps, but none of the script's own after its last model call."""
        return self._main if function is self.run.facts.program.main else function.body

    def skimmer(self, loop: Step) -> Skimmer | None:
        """Asked for at each turn of a loop, and compiled once the loop has proved long."""
        self._turns[loop] += 1
        if loop not in self._skimmers and self._turns[loop] > TURNS_BEFORE_SKIMMING:
            self._skimmers[loop] = Skimmer(self.run, loop)
        return self._skimmers.get(loop)

    def ahead_of(self, cursor: Cursor) -> Iterator[Value]:
        """The items that one of the real run's loops has yet to visit. They are kept until it does."""
        fork, meter = cursor.fork(), self.run.meter
        for _ in range(_MAX_ITEMS_AHEAD):
            meter.on_poll = None  # as in `for_the_real_run`, which is too slow to use for every line
            try:
                item = next(fork, fork)
            finally:
                meter.on_poll = self._check
            if item is fork:
                return
            yield item
        raise Stop

    def start(
        self, request: Invocation, occurrence: int, begin: Callable[..., Future[Value]]
    ) -> Future[Value]:
        calls = self.run.calls
        if calls.scouted >= self._horizon or calls.early >= 4 * self._window:
            self._met_horizon = True
            raise Stop
        if not self._has_room():
            self.run.meter.wait_until(lambda: self._has_room() or self._awaited.done())
        # The real run may be about to fail, so the scout must not leave it far behind.
        if not self._has_room() or (self._started >= self._window and self._awaited.done()):
            raise Stop
        self._check_memory()
        self._started += 1
        self._patient_until = time.monotonic() + _PATIENCE_SECONDS
        with self.for_the_real_run():
            return calls.start(request, occurrence, begin)

    def breathe(self) -> None:
        """Let other threads, above all the one that makes the calls, have the GIL."""
        if time.monotonic() > self._breathe_at:
            time.sleep(0)
            self._breathe_at = time.monotonic() + _BREATH_SECONDS
            self.run.meter.answer_alarm()
            self._check_awaited()

    @contextmanager
    def for_the_real_run(self) -> Iterator[None]:
        """Work whose result the real run will use must not be abandoned half done."""
        self.run.meter.on_poll = None
        try:
            yield
        finally:
            self.run.meter.on_poll = self._check

    def _has_room(self) -> bool:
        unfinished = self.run.calls.unfinished
        return len(unfinished) - (self._awaited in unfinished) < self._window

    def _check(self) -> None:
        self._check_awaited()
        self._check_memory()

    def _check_awaited(self) -> None:
        if self._awaited.done() and time.monotonic() > self._patient_until:
            raise Stop

    def _check_memory(self) -> None:
        if self.run.meter.free_bytes() < _SPARE_BYTES:
            raise Stop
