"""Runs in brief, and their totals. A finished run is summed up from the two ends of its trace."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from rlm_core.results import Status, Usage
from rlm_core.trace.events import Ended, from_fields
from rlm_core.trace.history import is_running
from rlm_core.trace.record import Trace
from rlm_providers.replay import TRACE_VERSION

State = Status | Literal["interrupted", "running", "killed", "damaged"]

_SIGNS_OF_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)
_END_BYTES = 16 * 1024
# What follows the question and the script in a start event can run to megabytes.
_AFTER_SCRIPT = b', "schema": '


def state_of(ended: Ended | None, path: Path | None) -> State:
    if ended:
        return "interrupted" if ended.stop_reason == "interrupted" else ended.status
    return "running" if path and is_running(path) else "killed"


@dataclass(frozen=True)
class Summary:
    run_id: str
    status: State
    time: str | None = None
    question: str = ""
    script: str | None = None
    usage: Usage = field(default_factory=Usage)


def summarise(path: Path) -> Summary:
    """A trace that cannot be read has the status "damaged"."""
    with suppress(*_SIGNS_OF_DAMAGE):
        summary = _from_ends(path) or _from_whole(path)
        if _is_sound(summary):
            return summary
    return Summary(path.stem, "damaged")


def _from_ends(path: Path) -> Summary | None:
    with path.open("rb", buffering=0) as file:
        opening, found, _ = file.read(_END_BYTES).partition(_AFTER_SCRIPT)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
        tail = file.read()
    last_line = tail[tail.rfind(b"\n", 0, -1) + 1 :]
    if not (found and last_line.startswith(b'{"event": "end"') and last_line.endswith(b"\n")):
        return None
    start, ended = json.loads(opening + b"}"), from_fields(json.loads(last_line))
    if start["version"] != TRACE_VERSION or not isinstance(ended, Ended):
        return None
    state = state_of(ended, path)
    return Summary(path.stem, state, start["time"], start["question"], start["script"], ended.usage)


def _from_whole(path: Path) -> Summary:
    trace = Trace.read(path)
    started, state = trace.started, state_of(trace.ended, path)
    return Summary(path.stem, state, started.time, started.question, started.script, trace.usage)


def _is_sound(summary: Summary) -> bool:
    """Whether it can be listed; a field of the wrong type may also raise."""
    datetime.fromisoformat(summary.time or "")
    texts = (summary.question, summary.script or "")
    return all(isinstance(text, str) for text in texts)


@dataclass(frozen=True)
class Totals:
    """Sums over runs. `cost` leaves out the `unpriced_runs`, and the bytes those that called no model."""

    runs: int
    calls: int
    subcalls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    total_tokens: int
    cost: float | None
    unpriced_runs: int
    seconds: float
    context_bytes: int
    bytes_sent: int
    bytes_kept_out: int

    @classmethod
    def of(cls, usages: Sequence[Usage]) -> "Totals":
        called = [usage for usage in usages if usage.calls]
        costs = [usage.cost for usage in called if usage.cost is not None]
        return cls(
            runs=len(usages),
            calls=sum(usage.calls for usage in called),
            subcalls=sum(usage.subcalls for usage in called),
            input_tokens=sum(usage.input_tokens for usage in called),
            output_tokens=sum(usage.output_tokens for usage in called),
            cached_tokens=sum(usage.cached_tokens for usage in called),
            total_tokens=sum(usage.total_tokens for usage in called),
            cost=math.fsum(costs) if costs else None,
            unpriced_runs=len(called) - len(costs),
            seconds=math.fsum(usage.seconds for usage in usages),
            context_bytes=sum(usage.context_bytes for usage in called),
            bytes_sent=sum(usage.bytes_sent for usage in called),
            bytes_kept_out=sum(max(0, usage.context_bytes - usage.bytes_sent) for usage in called),
        )
