"""The lines of a trace. Times are seconds of the run's own clock; `agent` is "root" or a child's key."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from rlm_core.results import Caveat, Cell, Citation, Status, Usage
from rlm_providers import Tokens
from rlm_providers.recording import TRACE_VERSION, Call, CallKind

ROOT = "root"


@dataclass(frozen=True, kw_only=True)
class Started:
    """Opens a trace, and each resumption of it. A script run by hand has `script` and no question."""

    version: int = TRACE_VERSION
    run_id: str
    time: str
    question: str
    script: str | None = None
    schema: dict[str, Any] | None = None
    wants_confidence: bool = False
    exchanges: list[list[str]] = field(default_factory=list)
    memory: dict[str, Any] | None = field(default_factory=dict)  # None if it was too large to keep
    inputs: dict[str, Any]
    notice: str = ""
    context_bytes: int
    context_files: int
    fingerprints: dict[str, str]
    model: str
    sub_model: str
    limits: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.time)


@dataclass(frozen=True, kw_only=True)
class _OneAttempt:
    key: str
    kind: CallKind
    agent: str
    turn: int
    bytes_sent: int
    tokens: Tokens
    cost: float | None
    start: float


@dataclass(frozen=True, kw_only=True)
class Attempt(_OneAttempt):
    """A request is about to be sent. `tokens` and `cost` are the most that it can take.

    A `Call` or an `AttemptFailed` with its key follows, unless the process dies first.
    """


@dataclass(frozen=True, kw_only=True)
class AttemptFailed(_OneAttempt):
    """An attempt gave no reply that could be used. If `uncertain`, its spending is the worst case."""

    error: str
    uncertain: bool
    end: float


@dataclass(frozen=True, kw_only=True)
class Retry:
    """A call will be tried again after `delay` seconds."""

    message: str
    delay: float


@dataclass(frozen=True, kw_only=True)
class ToolCalled:
    """One of the user's functions has returned `value`, or failed. `arguments` is the start of their JSON."""

    key: str
    agent: str
    turn: int
    name: str
    arguments: str
    value: Any = None
    error: str | None = None
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class JobStarted:
    """A built-in begins to judge many items. `tokens` and `cost` are its estimate for the `new_items`."""

    job: str
    agent: str
    turn: int
    function: str
    items: int
    new_items: int
    tokens: int
    cost: float | None
    start: float


@dataclass(frozen=True, kw_only=True)
class Judged:
    """Checked values by their items' keys, from one batch or from the cache."""

    job: str
    values: dict[str, Any]
    cached: bool = False


@dataclass(frozen=True, kw_only=True)
class JobEnded:
    """A job has judged all its items, or failed."""

    job: str
    error: str | None = None
    end: float


@dataclass(frozen=True, kw_only=True)
class CellRan:
    """A script and what came of it. `refusal` says why its answer was not accepted."""

    agent: str
    depth: int
    turn: int
    script: str
    cell: Cell
    refusal: str | None = None
    steps: list[str] = field(default_factory=list)
    failed_subcalls: int = 0
    confidence: str | None = None
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class ChildStarted:
    """A script of the agent `parent` has started a child run."""

    agent: str
    parent: str
    turn: int
    depth: int
    question: str
    context_bytes: int
    start: float

    def __post_init__(self) -> None:
        if self.agent == ROOT:
            raise ValueError("the root cannot be a child")


@dataclass(frozen=True, kw_only=True)
class ChildEnded:
    """A child has answered, or failed. One that is cancelled has no such event."""

    agent: str
    answer: str | None = None
    error: str | None = None
    stalled: bool = False  # its scripts kept failing
    end: float


@dataclass(frozen=True, kw_only=True)
class Ended:
    """Closes a trace. `needed_limits` has the fields of `Limits` that a job or a child needs raised."""

    answer: str
    status: Status
    stop_reason: str
    error: str | None = None
    citations: list[Citation]
    usage: Usage
    bytes_read: int = 0
    caveats: list[Caveat] = field(default_factory=list)
    needed_limits: dict[str, float] = field(default_factory=dict)


Event = (
    Started
    | Attempt
    | AttemptFailed
    | Call
    | Retry
    | ToolCalled
    | JobStarted
    | Judged
    | JobEnded
    | CellRan
    | ChildStarted
    | ChildEnded
    | Ended
)

EVENT_TYPES: dict[str, type[Event]] = {
    "start": Started,
    "attempt": Attempt,
    "attempt_failed": AttemptFailed,
    "call": Call,
    "retry": Retry,
    "tool": ToolCalled,
    "job": JobStarted,
    "judged": Judged,
    "job_end": JobEnded,
    "cell": CellRan,
    "child": ChildStarted,
    "child_end": ChildEnded,
    "end": Ended,
}
_NAMES = {kind: name for name, kind in EVENT_TYPES.items()}


def to_line(event: Event) -> str:
    fields = {"event": _NAMES[type(event)], **vars(event)}
    return json.dumps(fields, ensure_ascii=False, default=asdict) + "\n"
