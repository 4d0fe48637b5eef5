"""What a run hands back."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["answered", "partial", "failed"]


@dataclass(frozen=True)
class Citation:
    """A quote that was found in the context. `file` is a path, or the id of a stored document."""

    quote: str
    file: str
    line: int
    page: int | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, page {self.page}" if self.page else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Caveat:
    """Something that an answer does not cover. docs/results.md lists the kinds."""

    kind: str
    message: str


@dataclass(frozen=True)
class Usage:
    """Totals for a whole call tree. `cost` is in dollars, or None where no price is known."""

    turns: int = 0
    calls: int = 0
    subcalls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    total_tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    context_bytes: int = 0
    # All that scripts and manifests put before a model, so at least the context that it saw.
    bytes_sent: int = 0
    # The part of the totals that is a worst case, for attempts that gave no reply but may have been billed.
    uncertain_calls: int = 0
    uncertain_tokens: int = 0
    uncertain_cost: float | None = None

    @property
    def share_sent(self) -> float:
        return min(1.0, self.bytes_sent / self.context_bytes) if self.context_bytes else 0.0


@dataclass(frozen=True)
class Cell:
    """One script's run. `value` is its last value, and `omitted_chars` the output past the limit.

    `note` points out a change that had no effect.
    """

    output: list[str]
    answer: str | None = None
    error: str | None = None
    value: str | None = None
    omitted_chars: int = 0
    note: str | None = None

    @property
    def text(self) -> str:
        """The output and the last value, as the model is shown them."""
        cut = [f"[{self.omitted_chars:,} more characters were cut]"] if self.omitted_chars else []
        return "\n".join([*self.output, *cut, *([] if self.value is None else [self.value])])


@dataclass(frozen=True)
class Earlier:
    """What a follow-up question inherits: questions with their answers, and remembered values.

    `fingerprints` are those of the context that was last read for an answer.
    """

    exchanges: tuple[tuple[str, str], ...] = ()
    memory: dict[str, Any] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """`value` is the answer as data: what `final_answer` was given, or the JSON that fits the schema.

    `resume_command` would take a traced run that was cut short to its end.
    """

    answer: str
    status: Status
    stop_reason: str
    citations: list[Citation]
    usage: Usage
    run_id: str
    value: Any = None
    caveats: list[Caveat] = field(default_factory=list)
    resume_command: str | None = None
    report: str = field(default="", repr=False)
    last_cell: Cell | None = field(default=None, repr=False)
    earlier: Earlier = field(default_factory=Earlier, repr=False)

    @classmethod
    def of_nothing(cls, status: Status, stop_reason: str, error: str | None = None) -> "Result":
        """For a run that ended before it began."""
        return cls("", status, stop_reason, [], Usage(), "", last_cell=Cell([], error=error))

    def __str__(self) -> str:
        return self.answer
