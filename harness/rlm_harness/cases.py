"""A question with a known answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from rlm_core import InputError
from rlm_harness.scorers import Verdict

# A text, the files, folders and URLs to read, or None for the evaluation's own context.
CaseContext = str | tuple[str | Path, ...] | None

_LISTED_IDS = 12


class Judge(Protocol):
    def judge(self, answer: str, question: str = "") -> Verdict: ...


@dataclass(frozen=True)
class Case:
    """`responses` are the scripted turns, and `labels` what the scripted sub-model says of each text."""

    id: str
    query: str
    checks: Sequence[Judge]
    _: KW_ONLY
    context: CaseContext = None
    responses: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)

    def judge(self, answer: str) -> Verdict:
        """The verdict of the check that the answer does worst on."""
        verdicts = (check.judge(answer, self.query) for check in self.checks)
        return min(verdicts, key=lambda verdict: (verdict.passed, verdict.score))


def select(cases: Sequence[Case], patterns: Iterable[str]) -> list[Case]:
    """The cases whose id is one of `patterns`, in which * and ? are wildcards."""
    chosen: set[str] = set()
    for pattern in patterns:
        ids = {case.id for case in cases if case.id == pattern or fnmatchcase(case.id, pattern)}
        if not ids:
            listed = ", ".join([case.id for case in cases[:_LISTED_IDS]] + ["…"] * (len(cases) > _LISTED_IDS))
            raise InputError(f"no case has the id {pattern!r}; the ids are {listed}")
        chosen |= ids
    return [case for case in cases if case.id in chosen]
