"""Decides when the scout makes a pass."""

import sys
import time
from concurrent.futures import Future

from rlm_core.lang.compile.steps import Step
from rlm_core.lang.errors import LimitFault
from rlm_core.lang.overlap.pace import Pace
from rlm_core.lang.overlap.scout import Scout
from rlm_core.lang.overlap.skim import Skimmers
from rlm_core.lang.overlap.snapshot import Paused, RealRun, snapshot
from rlm_core.lang.runtime.meter import stopped_clock
from rlm_core.lang.runtime.values import Value

_MAX_BACKOFF_SECONDS = 0.03  # after a pass that has started a call


class Lookahead:
    """Waits for the real run's calls, and scouts meanwhile: once for each new reply, with a backoff."""

    def __init__(self, run: RealRun, window: int) -> None:
        self.run = run
        self._window = window
        # Scouting is not charged to the script, but wasted passes have a limit of its own.
        self._allowance = run.meter.timeout if window else 0.0
        self._next_pass_at = 0.0
        self._places_seen: set[tuple[Step, ...]] = set()
        self._skimmers = Skimmers(run)

    def wait(self, future: Future[Value]) -> None:
        meter, calls = self.run.meter, self.run.calls
        paused = snapshot(sys._getframe(), self.run.site) if self._allowance > 0 else []
        place = tuple(frame.site.path[-1] for frame in paused)
        if place not in self._places_seen:
            self._places_seen.add(place)
            self._next_pass_at = 0.0
        known = -1  # how many replies the last pass had
        is_idle = False  # whether nothing more can be started until the real run moves on

        def has_new_reply() -> bool:
            return future.done() or calls.finished != known

        while not future.done():
            if self._allowance <= 0 or is_idle:
                meter.wait_until(future.done)
            elif (backoff := self._next_pass_at - time.monotonic()) > 0:
                meter.wait_until(future.done, backoff)
            elif not has_new_reply():
                meter.wait_until(has_new_reply)
            else:
                known = calls.finished
                is_idle = self._scout(paused, future)

    def _scout(self, paused: list[Paused], awaited: Future[Value]) -> bool:
        """Make one pass, and tell whether it started every call up to the horizon."""
        meter, pace = self.run.meter, Pace(self.run, self._window, awaited)
        scout = Scout(pace, self._skimmers, paused)
        began = time.thread_time()
        meter.on_poll = pace.check
        try:
            with meter.timed_by(stopped_clock):
                nothing_left = scout.go()
        except (LimitFault, RecursionError, MemoryError, OverflowError):
            nothing_left = True  # the real run will meet this too, if it is real
        finally:
            meter.on_poll = None
        cost = time.thread_time() - began
        is_wasted = not (pace.started or pace.met_horizon)
        self._allowance = 0 if nothing_left else self._allowance - (cost if is_wasted else 0)
        backoff = min(2 * cost, _MAX_BACKOFF_SECONDS) if pace.started else 4 * cost
        self._next_pass_at = time.monotonic() + backoff
        return pace.met_horizon and not scout.effects.skipped_calls
