"""What changed between two reports."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from rlm_harness.report import Attempt, Report, Summary


@dataclass(frozen=True)
class Comparison:
    """One arm, over the cases that both reports hold. `changed` cases differ in question, answer or data."""

    arm: str
    cases: int
    before: Summary
    after: Summary
    better: list[str]
    worse: list[str]
    changed: list[str]


def compare(earlier: Report, later: Report) -> list[Comparison]:
    comparisons = []
    for arm in later.arms:
        before, after = _by_case(earlier, arm), _by_case(later, arm)
        if not (shared := [id for id in after if id in before]):
            continue
        gains = {id: _rate(after[id]) - _rate(before[id]) for id in shared}
        comparisons.append(
            Comparison(
                arm,
                len(shared),
                Summary.of([each for id in shared for each in before[id]]),
                Summary.of([each for id in shared for each in after[id]]),
                better=[id for id in shared if gains[id] > 0],
                worse=[id for id in shared if gains[id] < 0],
                changed=[id for id in shared if before[id][0].fingerprint != after[id][0].fingerprint],
            )
        )
    return comparisons


def _by_case(report: Report, arm: str) -> dict[str, list[Attempt]]:
    grouped = defaultdict(list)
    for attempt in report.attempts:
        if attempt.arm == arm:
            grouped[attempt.id].append(attempt)
    return grouped


def _rate(attempts: list[Attempt]) -> float:
    return fmean(attempt.passed for attempt in attempts)
