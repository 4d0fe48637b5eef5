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
from rlm_core.trace.events import Ended
from rlm_core.trace.history import is_running
from rlm_core.trace.record import Trace
from rlm_providers.recording import READABLE_VERSIONS, decode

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
    """What a list of runs shows of one."""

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
    start, end = json.loads(opening + b"}"), json.loads(last_line)
    if start["version"] not in READABLE_VERSIONS:
        return None
    del end["event"]
    ended = decode(Ended, end)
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
    uncertain_calls: int
    uncertain_tokens: int
    uncertain_cost: float
    seconds: float
    context_bytes: int
    bytes_sent: int
    bytes_kept_out: int

    @classmethod
    def of(cls, usages: Sequence[Usage]) -> "Totals":
        called = [usage for usage in usages if usage.calls or usage.total_tokens or usage.bytes_sent]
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
            unpriced_runs=sum(usage.cost is None and usage.total_tokens > 0 for usage in called),
            uncertain_calls=sum(usage.uncertain_calls for usage in called),
            uncertain_tokens=sum(usage.uncertain_tokens for usage in called),
            uncertain_cost=math.fsum(usage.uncertain_cost or 0 for usage in called),
            seconds=math.fsum(usage.seconds for usage in usages),
            context_bytes=sum(usage.context_bytes for usage in called),
            bytes_sent=sum(usage.bytes_sent for usage in called),
            bytes_kept_out=sum(max(0, usage.context_bytes - usage.bytes_sent) for usage in called),
        )
