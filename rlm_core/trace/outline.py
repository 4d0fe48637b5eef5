"""A trace arranged for reading: agents, their turns, and the calls and children of each turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rlm_core.replies import find_script
from rlm_core.trace.events import ROOT, CellRan, ChildEnded, ChildStarted, Event, Retry, Started
from rlm_core.trace.record import Trace
from rlm_core.trace.summary import State, state_of
from rlm_providers.recording import Call


@dataclass
class TurnNode:
    """`calls` asked the model for this turn's script; `ran` is None if the script never finished."""

    number: int
    calls: list[Call] = field(default_factory=list)
    ran: CellRan | None = None
    llm_calls: list[Call] = field(default_factory=list)
    children: list["AgentNode"] = field(default_factory=list)

    @property
    def script(self) -> str:
        if self.ran:
            return self.ran.script
        return find_script(self.calls[-1].reply).source if self.calls else ""

    @property
    def is_last_call(self) -> bool:
        return bool(self.calls) and self.calls[-1].kind == "last"

    def calls_of_children(self) -> list[Call]:
        return [call for child in self.children for call in child.all_calls()]

    def all_calls(self) -> list[Call]:
        return self.calls + self.llm_calls + self.calls_of_children()


@dataclass
class AgentNode:
    """The root or a child. One that was cut off has neither an answer nor an error."""

    name: str
    question: str
    context_bytes: int
    start: float
    end: float
    answer: str | None
    error: str | None
    turns: list[TurnNode]

    def all_calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.all_calls()]

    def descendants(self) -> Iterator["AgentNode"]:
        for turn in self.turns:
            for child in turn.children:
                yield child
                yield from child.descendants()


class Outline(Trace):
    """A trace with what only a reader wants: retries, resumptions, and when work was first done."""

    def __init__(self, started: Started, events: Iterable[Event] = ()) -> None:
        self.retries: list[Retry] = []
        self.resumed_at: list[float] = []
        super().__init__(started, events)

    def add(self, event: Event) -> None:
        if isinstance(event, Retry):
            self.retries.append(event)
        elif isinstance(event, Started):
            self.resumed_at.append(self.seconds)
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
        turns: dict[str, dict[int, TurnNode]] = defaultdict(dict)

        def turn(agent: str, number: int) -> TurnNode:
            return turns[agent].setdefault(number, TurnNode(number))

        def in_order(agent: str) -> list[TurnNode]:
            return [node for _, node in sorted(turns[agent].items())]

        for call in sorted(self.calls, key=lambda call: call.start):
            # The last call at a limit carries the number of the turn before it.
            node = turn(call.agent, call.turn + (call.kind == "last"))
            (node.calls if call.is_turn else node.llm_calls).append(call)
        for ran in self.cells.values():
            turn(ran.agent, ran.turn).ran = ran

        seconds = self.seconds
        children = []
        for child in self.children.values():
            end = self.child_ends.get(child.agent) or ChildEnded(agent=child.agent, end=seconds)
            span = child.start, max(child.start, end.end)
            children.append(
                AgentNode(child.agent, child.question, child.context_bytes, *span, end.answer, end.error, [])
            )
            turn(child.parent, child.turn).children.append(children[-1])
        for each in children:
            each.turns = in_order(each.name)

        started = self.started
        answer, error = (self.ended.answer, self.ended.error) if self.ended else (None, None)
        return AgentNode(
            ROOT, started.question, started.context_bytes, 0.0, seconds, answer, error, in_order(ROOT)
        )
