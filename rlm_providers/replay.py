"""Plays back the model's side of a recorded run. The scripts still run, on today's data."""

import json
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rlm_common.errors import InputError
from rlm_providers.base import Reply, Request, Tokens, Turn
from rlm_providers.errors import CallFailed, ProviderError

TRACE_VERSION = 1


class BadTrace(InputError):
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

    A call is found by its key. So that a recording outlives a change of data, a turn is also found by
    its question, depth and number, if every agent with that question said the same there.
    """

    model = "replay"
    concurrency = 32

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._replies: dict[str, Reply] = {}
        self._failures: defaultdict[str, list[str]] = defaultdict(list)
        self._asked: Counter[str] = Counter()
        self._turns: defaultdict[Turn, dict[str, Reply]] = defaultdict(dict)
        self._children: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        self._stop_reason: str | None = None
        self.recorded_limits: dict[str, Any] = {}
        events = read_trace_lines(self._path)
        try:
            self._question = events[0]["question"]
            for event in events:
                self._learn(event)
        except (KeyError, TypeError) as error:
            raise BadTrace(f"{self._path} is damaged: an event has a missing or wrong field") from error

    def _learn(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "start":
                self._failures.clear()  # A resumed run tried those again.
                self.recorded_limits = event.get("limits", {})
            case "end":
                self._stop_reason = event["stop_reason"] if event["status"] == "partial" else None
            case "child":
                self._children[event["question"], event["depth"]].add(event["agent"])
            case "call" if not event.get("error"):
                reply = Reply(event["reply"], Tokens(**event["tokens"]), event["finish"])
                self._replies[event["key"]] = reply
                if event["kind"] != "llm":
                    number = event["turn"] if event["kind"] == "turn" else 0
                    self._turns[Turn(event["question"], event["depth"], number)][event["agent"]] = reply
            # A failed call that has a reply was cut by the budget, and the run stopped there.
            case "call" if not event["tokens"]["output"]:
                self._failures[event["key"]].append(event["error"])

    def _said_by_all(self, turn: Turn) -> Reply | None:
        replies = list(self._turns[turn].values())
        is_complete = len(replies) >= len(self._children[turn.question, turn.depth])
        return replies[0] if is_complete and len({reply.text for reply in replies}) == 1 else None

    async def complete(self, request: Request) -> Reply:
        key, turn = request.key, request.turn
        tries: list[str | Reply] = [*self._failures.get(key, ())]
        if tries := tries + ([self._replies[key]] if key in self._replies else []):
            recorded = tries[self._asked[key] % len(tries)]
            self._asked[key] += 1
            if isinstance(recorded, str):
                raise CallFailed(recorded)
            return recorded
        if turn and (reply := self._said_by_all(turn)):
            return reply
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
