"""A run's one record: the journal for resume, the input of replay, and the source of every display."""

from rlm_core.trace.events import Call, CellRan, ChildEnded, ChildStarted, Ended, Event, Retry, Started
from rlm_core.trace.history import History
from rlm_core.trace.record import Trace

__all__ = [
    "Call",
    "CellRan",
    "ChildEnded",
    "ChildStarted",
    "Ended",
    "Event",
    "History",
    "Retry",
    "Started",
    "Trace",
]
