"""A run's events, gathered for look-up: as it goes, or read back from its file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from rlm_core.results import Usage
from rlm_core.trace.events import (
    EVENT_TYPES,
    Attempt,
    AttemptFailed,
    CellRan,
    ChildEnded,
    ChildStarted,
    Ended,
    Event,
    JobStarted,
    Judged,
    Started,
    ToolCalled,
)
from rlm_core.trace.spending import Spending
from rlm_providers.recording import Call, read_events


class Trace:
    """What a run has done and spent. A resumed run goes over its turns again; the latest record stands."""

    def __init__(self, started: Started, events: Iterable[Event] = ()) -> None:
        self.path: Path | None = None
        self.started = started
        self.calls: list[Call] = []
        self.cells: dict[tuple[str, int], CellRan] = {}
        self.children: dict[str, ChildStarted] = {}
        self.child_ends: dict[str, ChildEnded] = {}
        self.jobs: dict[str, JobStarted] = {}
        self.judged: dict[str, Any] = {}  # by item key
        self.tool_values: dict[str, Any] = {}  # by call key
        # Only the failures that a result followed: if one succeeded on a resume, later effects could repeat.
        self.tool_errors: dict[str, str] = {}
        self._latest_tool_errors: dict[str, str] = {}
        self.ended: Ended | None = None
        self.spent = Spending()
        self._uncertain = Spending()
        self._in_flight: dict[str, Attempt] = {}
        self._keys_sent: set[str] = set()
        self._keeps_calls = True
        self._replies = self._turns = self._llm_replies = self._uncertain_calls = self._bytes_sent = 0
        self._latest_time = 0.0
        for event in events:
            self.add(event)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        events = read_events(Path(path), EVENT_TYPES)
        started = next(events)
        assert isinstance(started, Started)
        trace = cls(started, events)
        trace.path = Path(path)
        trace._give_up_attempts()
        return trace

    def hand_over_calls(self) -> list[Call]:
        """Give the calls so far, and keep only the totals from now on, as a live run needs no more."""
        calls, self.calls, self._keeps_calls = self.calls, [], False
        return calls

    def add(self, event: Event) -> None:
        match event:
            case Started():
                self._give_up_attempts()
                self.started, self.ended = event, None
            case Attempt():
                self._in_flight[event.key] = event
                self._count_sent(event)
            case AttemptFailed():
                self._settle(event)
                if event.uncertain:
                    self._uncertain.add(event)
                    self._uncertain_calls += 1
            case Call():
                self._add_call(event)
            case ToolCalled(error=str(error)):
                self._latest_tool_errors[event.key] = error
            case ToolCalled():
                self.tool_values[event.key] = event.value
                self.tool_errors |= self._latest_tool_errors
                self._latest_tool_errors.clear()
            case JobStarted():
                self.jobs[event.job] = event
            case Judged():
                self.judged |= event.values
            case CellRan():
                self.cells[event.agent, event.turn] = event
            case ChildStarted():
                self.children[event.agent] = event
            case ChildEnded():
                self.child_ends[event.agent] = event
            case Ended():
                self.ended = event
        self._latest_time = max(self._latest_time, getattr(event, "end", 0.0), getattr(event, "start", 0.0))

    def _add_call(self, call: Call) -> None:
        if self._keeps_calls:
            self.calls.append(call)
        self._count_sent(call)  # Format 1 has no attempts.
        self._settle(call)
        if call.tokens.total or not call.error:
            self._replies += 1
            self._turns += call.depth == 0 and call.kind == "turn"
            self._llm_replies += call.kind == "llm"

    def _count_sent(self, event: Attempt | Call) -> None:
        """A call's text counts once, however often it is tried and whatever comes of it."""
        if event.bytes_sent and event.key not in self._keys_sent:
            self._keys_sent.add(event.key)
            self._bytes_sent += event.bytes_sent

    def _settle(self, event: Call | AttemptFailed) -> None:
        self._in_flight.pop(event.key, None)
        self.spent.add(event)

    def _give_up_attempts(self) -> None:
        """Those that were in flight when the process died may have been billed in full."""
        for attempt in list(self._in_flight.values()):
            error = "it was in flight where the trace ends"
            self.add(AttemptFailed(**vars(attempt), error=error, uncertain=True, end=self._latest_time))

    @property
    def seconds(self) -> float:
        """How long the run has taken, with its resumptions."""
        return self.ended.usage.seconds if self.ended else self._latest_time

    @property
    def usage(self) -> Usage:
        """The totals so far; also right for a run that was killed."""
        spent = self.spent
        return Usage(
            turns=self._turns,
            calls=self._replies,
            subcalls=self._llm_replies + len(self.children) + len(self.jobs),
            input_tokens=spent.input_tokens,
            output_tokens=spent.output_tokens,
            cached_tokens=spent.cached_tokens,
            total_tokens=spent.tokens,
            cost=spent.cost,
            seconds=self.seconds,
            context_bytes=self.started.context_bytes,
            bytes_sent=self._bytes_sent,
            uncertain_calls=self._uncertain_calls,
            uncertain_tokens=self._uncertain.tokens,
            uncertain_cost=None if spent.cost is None else self._uncertain.dollars,
        )
