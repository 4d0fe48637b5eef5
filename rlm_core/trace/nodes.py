"""The parts of a run's call tree: agents, their turns, and what each turn's script started."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from rlm_core.replies import find_script
from rlm_core.trace.events import AttemptFailed, CellRan, JobEnded, JobStarted, Judged, ToolCalled
from rlm_providers.recording import Call

_MOST_LABELS = 200


@dataclass
class JobNode:
    """A job and its batches. `labels` counts its values, if they are a few texts."""

    started: JobStarted
    ended: JobEnded | None = None
    judged: int = 0
    cached: int = 0
    labels: dict[str, int] | None = field(default_factory=dict)
    batches: list[Call] = field(default_factory=list)

    def add(self, event: Judged) -> None:
        self.judged += len(event.values)
        self.cached += len(event.values) * event.cached
        if self.labels is not None and all(isinstance(value, str) for value in event.values.values()):
            for label, count in Counter(event.values.values()).items():
                self.labels[label] = self.labels.get(label, 0) + count
            if len(self.labels) <= _MOST_LABELS:
                return
        self.labels = None


@dataclass
class TurnNode:
    """`calls` asked the model for this turn's script; `ran` is None if the script never finished.

    `failed_attempts` are those that cost something. A turn is `superseded` if the run was resumed and
    ended before it.
    """

    number: int
    calls: list[Call] = field(default_factory=list)
    ran: CellRan | None = None
    llm_calls: list[Call] = field(default_factory=list)
    jobs: list[JobNode] = field(default_factory=list)
    tool_calls: list[ToolCalled] = field(default_factory=list)
    children: list["AgentNode"] = field(default_factory=list)
    failed_attempts: list[AttemptFailed] = field(default_factory=list)
    superseded: bool = False

    @property
    def script(self) -> str:
        if self.ran:
            return self.ran.script
        return find_script(self.calls[-1].reply).source if self.calls else ""

    @property
    def is_last_call(self) -> bool:
        return bool(self.calls) and self.calls[-1].kind == "last"

    def charges(self) -> list[Call | AttemptFailed]:
        """All that this turn has spent on, with all that it started."""
        batches = [call for job in self.jobs for call in job.batches]
        below = [charge for child in self.children for charge in child.charges()]
        return [*self.calls, *self.llm_calls, *batches, *self.failed_attempts, *below]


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

    def charges(self) -> list[Call | AttemptFailed]:
        return [charge for turn in self.turns for charge in turn.charges()]

    def descendants(self) -> Iterator["AgentNode"]:
        for turn in self.turns:
            for child in turn.children:
                yield child
                yield from child.descendants()
