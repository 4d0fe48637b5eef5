"""A question, and the form that its answer must take."""

from dataclasses import dataclass, field

from rlm_core.loop.schema import Schema
from rlm_core.results import Earlier


@dataclass(frozen=True)
class Task:
    question: str
    schema: Schema | None = None
    wants_confidence: bool = False
    earlier: Earlier = field(default_factory=Earlier)
