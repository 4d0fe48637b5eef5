"""The lines of a trace. Times are seconds of the run's own clock; `agent` is "root" or a child's key."""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from rlm_core.results import Caveat, Cell, Citation, Status, Usage
from rlm_providers import Tokens
from rlm_providers.replay import TRACE_VERSION

ROOT = "root"
CallKind = Literal["turn", "last", "llm"]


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
    memory: dict[str, Any] = field(default_factory=dict)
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
class Call:
    """A finished model call: an agent's turn, its last call at a limit, or a script's `llm`.

    `prompt` is the start of the newest message, and `bytes_sent` the size of all of it.
    """

    key: str
    kind: CallKind
    agent: str
    depth: int
    turn: int
    question: str = ""
    model: str
    prompt: str
    bytes_sent: int
    reply: str = ""
    finish: Literal["stop", "length", "refusal"] = "stop"
    error: str | None = None
    tokens: Tokens = field(default_factory=Tokens)
    cost: float | None = None
    start: float = 0.0
    end: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Retry:
    message: str
    delay: float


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
    agent: str
    answer: str | None = None
    error: str | None = None
    end: float


@dataclass(frozen=True, kw_only=True)
class Ended:
    answer: str
    status: Status
    stop_reason: str
    error: str | None = None
    citations: list[Citation]
    usage: Usage
    bytes_read: int = 0
    caveats: list[Caveat] = field(default_factory=list)


Event = Started | Call | Retry | CellRan | ChildStarted | ChildEnded | Ended

_TYPES: dict[str, type[Event]] = {
    "start": Started,
    "call": Call,
    "retry": Retry,
    "cell": CellRan,
    "child": ChildStarted,
    "child_end": ChildEnded,
    "end": Ended,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_LARGEST_NUMBER = 1 << 63
_types_of_fields = cache(get_type_hints)


def to_line(event: Event) -> str:
    return (
        json.dumps({"event": _NAMES[type(event)], **vars(event)}, ensure_ascii=False, default=asdict) + "\n"
    )


def from_fields(fields: dict[str, Any]) -> Event:
    """Raises KeyError, TypeError or ValueError if a field is unknown, missing or wrong."""
    fields = dict(fields)
    return cast(Event, _as(_TYPES[fields.pop("event")], fields, "event"))


def _as(kind: Any, value: Any, name: str) -> Any:
    """A JSON value as the type that the field `name` declares."""
    if kind is Any or (kind in (str, bool) and type(value) is kind):
        return value
    if kind in (int, float) and type(value) in (int, kind) and abs(value) < _LARGEST_NUMBER:
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal and value in arguments:
        return value
    if origin is UnionType:
        return None if value is None else _as(arguments[0], value, name)
    if origin is list and isinstance(value, list):
        return [_as(arguments[0], item, name) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _as(arguments[1], item, name) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        types = _types_of_fields(kind)
        return kind(**{key: _as(types[key], item, key) for key, item in value.items()})
    raise TypeError(f"`{name}` cannot be {value!r:.40}")
