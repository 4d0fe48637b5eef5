"""Plays back the model's side of a recorded run. The scripts still run, on today's data."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlm_providers.base import Reply, Request, Turn
from rlm_providers.errors import CallFailed, ProviderError
from rlm_providers.recording import Call, read_events


class RecordedStop(ProviderError):
    """The recorded run met a limit here, so its replay stops too."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the recorded run stopped here ({reason})")
        self.reason = reason


# What replay needs of the events that are not calls.
@dataclass(frozen=True)
class _Start:
    question: str
    limits: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Child:
    agent: str
    question: str
    depth: int


@dataclass(frozen=True)
class _Judged:
    values: dict[str, Any]


@dataclass(frozen=True)
class _End:
    status: str
    stop_reason: str


_EVENTS: dict[str, type[object]] = {
    "start": _Start,
    "call": Call,
    "child": _Child,
    "judged": _Judged,
    "end": _End,
}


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
        # The values of a job's items, whose batches may have been others than a replay would make.
        self.judged: dict[str, Any] = {}
        self._question = ""
        for event in read_events(self._path, _EVENTS, skim=True):
            self._learn(event)

    def _learn(self, event: object) -> None:
        match event:
            case _Start():
                self._failures.clear()  # A resumed run tried those again.
                self._question, self.recorded_limits = event.question, event.limits
            case _End():
                self._stop_reason = event.stop_reason if event.status == "partial" else None
            case _Judged():
                self.judged |= event.values
            case _Child():
                self._children[event.question, event.depth].add(event.agent)
            case Call() if not event.error:
                reply = self._replies[event.key] = Reply(event.reply, event.tokens, event.finish)
                if event.is_turn:
                    number = event.turn if event.kind == "turn" else 0
                    self._turns[Turn(event.question, event.depth, number)][event.agent] = reply
            # A failed call that has a reply was cut by the budget, and the run stopped there.
            case Call(error=str(error)) if not event.tokens.output:
                self._failures[event.key].append(error)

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
