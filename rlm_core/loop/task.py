"""A question, the form that its answer must take, and what its scripts may call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rlm_common.errors import InputError
from rlm_core.host import LIBRARIES
from rlm_core.lang import Library, Value
from rlm_core.loop.schema import Schema
from rlm_core.results import Earlier
from rlm_core.trace import Started

# Takes the value of `final_answer`, an array as a stream of any length, and gives the answer's text.
Export = Callable[[Value], str]


@dataclass(frozen=True, kw_only=True)
class Task:
    """With a `script`, that is run by hand and there is no question."""

    question: str = ""
    script: str | None = None
    schema: Schema | None = None
    wants_confidence: bool = False
    export: Export | None = None
    instructions: str = ""
    earlier: Earlier = field(default_factory=Earlier)
    libraries: Sequence[Library] = LIBRARIES

    @classmethod
    def resumed(cls, started: Started) -> "Task":
        if started.memory is None:
            raise InputError("what earlier questions remembered was too large for the trace; ask again")
        exchanges = tuple((asked, answered) for asked, answered in started.exchanges)
        return cls(
            question=started.question,
            script=started.script,
            schema=None if started.schema is None else Schema(started.schema),
            wants_confidence=started.wants_confidence,
            earlier=Earlier(exchanges, started.memory, started.fingerprints),
        )
