"""A run's one record: the journal for resume, the input of replay, and the source of every display."""

from rlm_core.trace.events import (
    Attempt,
    AttemptFailed,
    CellRan,
    ChildEnded,
    ChildStarted,
    Ended,
    Event,
    JobEnded,
    JobStarted,
    Judged,
    Retry,
    Started,
    ToolCalled,
)
from rlm_core.trace.history import History
from rlm_core.trace.record import Trace
from rlm_providers.recording import Call, CallKind

__all__ = [
    "Attempt",
    "AttemptFailed",
    "Call",
    "CallKind",
    "CellRan",
    "ChildEnded",
    "ChildStarted",
    "Ended",
    "Event",
    "History",
    "JobEnded",
    "JobStarted",
    "Judged",
    "Retry",
    "Started",
    "ToolCalled",
    "Trace",
]
