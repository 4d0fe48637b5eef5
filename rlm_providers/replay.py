"""Plays back the model's side of a recorded run. The scripts still run, on today's data."""

import json
import os
from pathlib import Path
from typing import Any

from rlm_providers.base import Reply, Request, Tokens, Turn
from rlm_providers.errors import CallFailed, ProviderError

TRACE_VERSION = 1


class BadTrace(ValueError):
    """A file is not a trace that this version can read."""


class RecordedStop(ProviderError):
    """The recorded run met a limit here, so its replay stops too."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the recorded run stopped here ({reason})")
        self.reason = reason


def read_trace_lines(path: Path) -> list[dict[str, Any]]:
    """Every event of a trace, less a last line that a crash cut short."""
    try:
        lines = path.read_bytes().splitlines(keepends=True)
    except OSError as error:
        raise BadTrace(f"cannot read the trace {path}: {error.strerror}") from error
    events = []
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line)
        except ValueError:
            if not line.strip() or not line.endswith(b"\n"):
                continue
            event = None
        if not isinstance(event, dict) or "event" not in event:
            raise BadTrace(f"{path} is not an rlm trace, or is damaged: line {number} is not an event")
        events.append(event)
    if not events or events[0]["event"] != "start":
        raise BadTrace(f"{path} is not an rlm trace: it does not begin with a start event")
    if (version := events[0].get("version")) != TRACE_VERSION:
        raise BadTrace(f"{path} has trace format {version}, and this rlm reads {TRACE_VERSION}; upgrade rlm")
    return events


class ReplayProvider:
    """Answers each call with the reply that a trace holds for it.

    A turn is found by its key or else by its question, depth and number, so that a recording
    outlives a change of data. An `llm` call is found by its key alone: a reply to another
    prompt would be a wrong answer.
    """

    model = "replay"
    concurrency = 32

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._replies: dict[str | Turn, Reply] = {}
        self._failures: dict[str, str] = {}
        self._stop_reason: str | None = None
        events = read_trace_lines(self._path)
        try:
            self._question = events[0]["question"]
            for event in events:
                self._learn(event)
        except (KeyError, TypeError) as error:
            raise BadTrace(f"{self._path} is damaged: an event has a missing or wrong field") from error

    def _learn(self, event: dict[str, Any]) -> None:
        if event["event"] == "end":
            self._stop_reason = event["stop_reason"] if event["status"] == "partial" else None
        elif event["event"] == "call" and event.get("error"):
            self._failures[event["key"]] = event["error"]
        elif event["event"] == "call":
            reply = Reply(event["reply"], Tokens(**event["tokens"]), event["finish"])
            self._replies[event["key"]] = reply
            if event["kind"] == "turn":
                self._replies.setdefault(Turn(event["question"], event["depth"], event["turn"]), reply)
            elif event["kind"] == "last":
                self._replies[Turn(event["question"], event["depth"], 0)] = reply

    async def complete(self, request: Request) -> Reply:
        if request.key in self._replies:
            return self._replies[request.key]
        if request.key in self._failures:
            raise CallFailed(self._failures[request.key])
        turn = request.turn
        if turn in self._replies:
            return self._replies[turn]
        if turn and turn.depth == 0 and turn.question != self._question:
            raise ProviderError(
                f"{self._path} recorded the question {self._question!r}; ask that, or use a live model"
            )
        if self._stop_reason:
            raise RecordedStop(self._stop_reason)
        missing = f"turn {turn.number} at depth {turn.depth}" if turn else "this llm() prompt"
        raise ProviderError(
            f"{self._path} holds no reply for {missing}: the run has left the recording; use a live model"
        )

    async def aclose(self) -> None:
        pass
