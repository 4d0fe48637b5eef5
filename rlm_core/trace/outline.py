"""A trace arranged for reading: its events as a call tree."""

from collections import defaultdict
from collections.abc import Iterable

from rlm_core.trace.events import (
    ROOT,
    Attempt,
    AttemptFailed,
    CellRan,
    ChildEnded,
    ChildStarted,
    Event,
    JobEnded,
    JobStarted,
    Judged,
    Retry,
    Started,
    ToolCalled,
)
from rlm_core.trace.nodes import AgentNode, JobNode, TurnNode
from rlm_core.trace.record import Trace
from rlm_core.trace.summary import State, state_of
from rlm_providers.recording import Call


class Outline(Trace):
    """A trace with what only a reader wants: retries, resumptions, and when work was first done.

    A call that a resume made again stands in place of the earlier one, of which only the cost is kept.
    """

    def __init__(self, started: Started, events: Iterable[Event] = ()) -> None:
        self.retries: list[Retry] = []
        self.resumed_at: list[float] = []
        self._failed_attempts: list[AttemptFailed] = []
        # The calls and tool calls since the start and since each resume.
        self._made: list[list[Call | ToolCalled]] = [[]]
        self._jobs: dict[tuple[str, str, int], JobNode] = {}
        self._job_named: dict[str, JobNode] = {}
        self._job_of_agent: dict[str, JobNode] = {}  # An agent's jobs do not overlap.
        self._job_of_batch: dict[str, JobNode] = {}
        self._latest_root_turn = 0
        super().__init__(started, events)

    def add(self, event: Event) -> None:
        match event:
            case Retry():
                self.retries.append(event)
            case Started():
                self.resumed_at.append(self.seconds)
                self._made.append([])
                self._latest_root_turn = 0
            case Call() | ToolCalled():
                self._made[-1].append(event)
            case AttemptFailed() if event.tokens.total:
                self._failed_attempts.append(event)
            case JobStarted():
                job = self._jobs.setdefault((event.job, event.agent, event.turn), JobNode(event))
                self._job_named[event.job] = self._job_of_agent[event.agent] = job
            case Attempt(kind="batch") if event.agent in self._job_of_agent:
                self._job_of_batch[event.key] = self._job_of_agent[event.agent]
            case Judged() if event.job in self._job_named:
                self._job_named[event.job].add(event)
            case JobEnded() if event.job in self._job_named:
                job = self._job_named[event.job]
                job.ended = job.ended if job.ended and not job.ended.error else event
        if isinstance(event, Call | CellRan) and not event.depth:
            self._latest_root_turn = max(self._latest_root_turn, _turn_of(event))
        if not self._is_repeat(event):
            super().add(event)

    def _is_repeat(self, event: Event) -> bool:
        """A resumed run goes over finished work in an instant, which is not when that work was done."""
        match event:
            case CellRan() if ran := self.cells.get((event.agent, event.turn)):
                return (ran.script, ran.cell) == (event.script, event.cell)
            case ChildStarted():
                return event.agent in self.children
            case ChildEnded() if ended := self.child_ends.get(event.agent):
                return (ended.answer, ended.error) == (event.answer, event.error)
        return False

    @property
    def state(self) -> State:
        return state_of(self.ended, self.path)

    def root(self) -> AgentNode:
        turns = self._arranged()
        children = []
        for child in self.children.values():
            end = self.child_ends.get(child.agent) or ChildEnded(agent=child.agent, end=self.seconds)
            span = child.start, max(child.start, end.end)
            children.append(
                AgentNode(child.agent, child.question, child.context_bytes, *span, end.answer, end.error, [])
            )
            turns.at(child.parent, child.turn).children.append(children[-1])
        for each in children:
            each.turns = turns.of(each.name)
        if self.resumed_at and self.ended and self._latest_root_turn:
            for turn in turns.of(ROOT):
                turn.superseded = turn.number > self._latest_root_turn
        started = self.started
        answer, error = (self.ended.answer, self.ended.error) if self.ended else (None, None)
        return AgentNode(
            ROOT, started.question, started.context_bytes, 0.0, self.seconds, answer, error, turns.of(ROOT)
        )

    def _arranged(self) -> "_Turns":
        turns = _Turns()
        standing, replaced = self._standing_and_replaced()
        for job in self._jobs.values():
            job.batches = []
            turns.at(job.started.agent, job.started.turn).jobs.append(job)
        for event in sorted(standing, key=lambda event: event.start):
            turn = turns.at(event.agent, _turn_of(event))
            if isinstance(event, ToolCalled):
                turn.tool_calls.append(event)
            elif event.key in self._job_of_batch:
                self._job_of_batch[event.key].batches.append(event)
            else:
                (turn.calls if event.is_turn else turn.llm_calls).append(event)
        for attempt in self._failed_attempts + replaced:
            turns.at(attempt.agent, _turn_of(attempt)).failed_attempts.append(attempt)
        for ran in self.cells.values():
            turns.at(ran.agent, ran.turn).ran = ran
        return turns

    def _standing_and_replaced(self) -> tuple[list[Call | ToolCalled], list[AttemptFailed]]:
        standing: list[Call | ToolCalled] = []
        replaced = []
        made_later: set[str] = set()
        for events in reversed(self._made):
            for event in events:
                if event.key not in made_later:
                    standing.append(event)
                elif isinstance(event, Call) and event.tokens.total:
                    replaced.append(_as_attempt(event))
            made_later |= {event.key for event in events}
        return standing, replaced


class _Turns:
    """Each agent's turns, made as they are first named."""

    def __init__(self) -> None:
        self._by_agent: defaultdict[str, dict[int, TurnNode]] = defaultdict(dict)

    def at(self, agent: str, number: int) -> TurnNode:
        return self._by_agent[agent].setdefault(number, TurnNode(number))

    def of(self, agent: str) -> list[TurnNode]:
        return [turn for _, turn in sorted(self._by_agent[agent].items())]


def _turn_of(event: Call | AttemptFailed | CellRan | ToolCalled) -> int:
    """The last call at a limit carries the number of the turn before it."""
    return event.turn + (isinstance(event, Call | AttemptFailed) and event.kind == "last")


def _as_attempt(call: Call) -> AttemptFailed:
    shared = ("key", "kind", "agent", "turn", "bytes_sent", "tokens", "cost", "start", "end")
    error = "its reply was cut short or empty, and a resume asked again"
    return AttemptFailed(**{name: getattr(call, name) for name in shared}, error=error, uncertain=False)
