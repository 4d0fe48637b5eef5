"""A run's events, gathered for look-up: as it goes, or read back from its file."""

import os
from collections.abc import Iterable
from pathlib import Path

from rlm_core.results import Usage
from rlm_core.trace.events import Call, CellRan, ChildEnded, ChildStarted, Ended, Event, Started, from_fields
from rlm_providers import BadTrace
from rlm_providers.replay import read_trace_lines


def cost_of(calls: Iterable[Call]) -> float | None:
    costs = [call.cost for call in calls if call.cost is not None]
    return sum(costs) if costs else None


class Trace:
    """A resumed run goes over its earlier turns again; the latest record of each one stands."""

    def __init__(self, started: Started, events: Iterable[Event] = ()) -> None:
        self.started = started
        self.calls: list[Call] = []
        self.cells: dict[tuple[str, int], CellRan] = {}
        self.children: dict[str, ChildStarted] = {}
        self.child_ends: dict[str, ChildEnded] = {}
        self.ended: Ended | None = None
        for event in events:
            self.add(event)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Trace":
        lines = read_trace_lines(Path(path))
        try:
            started, *events = map(from_fields, lines)
        except (KeyError, TypeError, ValueError) as error:
            raise BadTrace(f"{path} is damaged: an event has a missing or wrong field ({error})") from error
        assert isinstance(started, Started)
        return cls(started, events)

    def add(self, event: Event) -> None:
        match event:
            case Started():
                self.started, self.ended = event, None
            case Call():
                self.calls.append(event)
            case CellRan():
                self.cells[event.agent, event.turn] = event
            case ChildStarted():
                self.children[event.agent] = event
            case ChildEnded():
                self.child_ends[event.agent] = event
            case Ended():
                self.ended = event

    @property
    def seconds(self) -> float:
        """How long the run has taken, over all its sittings."""
        if self.ended:
            return self.ended.usage.seconds
        ends = [call.end for call in self.calls] + [cell.end for cell in list(self.cells.values())]
        return max(ends, default=0.0)

    @property
    def usage(self) -> Usage:
        """The totals so far; also right for a run that was killed."""
        calls = [call for call in self.calls if call.tokens.total or not call.error]
        return Usage(
            turns=sum(call.depth == 0 and call.kind == "turn" for call in calls),
            calls=len(calls),
            subcalls=sum(call.kind == "llm" for call in calls) + len(self.children),
            input_tokens=sum(call.tokens.input for call in calls),
            output_tokens=sum(call.tokens.output for call in calls),
            cached_tokens=sum(call.tokens.cache_read for call in calls),
            total_tokens=sum(call.tokens.total for call in calls),
            cost=cost_of(calls),
            seconds=self.seconds,
            context_bytes=self.started.context_bytes,
            bytes_sent=sum(call.bytes_sent for call in calls),
        )
