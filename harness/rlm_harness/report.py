"""The results of an evaluation, and what they add up to."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple, Self

from rlm_core import Caveat, InputError
from rlm_harness.arms import ENGINE
from rlm_harness.formats import read_text
from rlm_providers.redaction import without_keys

SCRIPTED_NOTE = "Scripted turns were played: this tests the engine and not a model."

_VERSION = 1
_Z_95 = 1.959964

# An "error" is a call to the model that failed for good; a run that "failed" did so by itself.
Outcome = Literal["answered", "partial", "failed", "error", "does_not_fit"]


class Slot(NamedTuple):
    """One attempt to make: a case, by one arm, for the nth time."""

    id: str
    arm: str
    repeat: int


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """`fingerprint` changes with the case and its data. `run_id` is None where no trace was kept.

    `stop_reason` and `caveats` are those of the run's result.
    """

    id: str
    arm: str
    repeat: int
    fingerprint: str
    status: Outcome
    stop_reason: str | None = None
    caveats: list[Caveat] = field(default_factory=list)
    passed: bool = False
    score: float = 0.0
    answer: str = ""
    reason: str = ""
    run_id: str | None = None
    turns: int = 0
    scripts: int = 0
    script_errors: int = 0
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "caveats": [Caveat(**each) for each in saved.get("caveats", ())]})

    @property
    def slot(self) -> Slot:
        return Slot(self.id, self.arm, self.repeat)


@dataclass(frozen=True)
class Spread:
    median: float
    p95: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        return cls(median(values), sorted(values)[math.ceil(0.95 * len(values)) - 1]) if values else None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One arm's figures. An attempt that did not fit is a failure, and is left out of the effort."""

    attempts: int
    passed: int
    pass_rate: float
    interval: tuple[float, float]
    mean_score: float
    partial: int
    did_not_fit: int
    errors: int
    script_error_rate: float | None
    mean_turns: float | None
    mean_tokens: float | None
    cost: Spread | None
    seconds: Spread | None

    @classmethod
    def of(cls, attempts: Sequence[Attempt]) -> Self:
        ran = [each for each in attempts if each.status != "does_not_fit"]
        costs = [each.cost for each in ran if each.cost is not None]
        passed, scripts = sum(each.passed for each in attempts), sum(each.scripts for each in attempts)
        return cls(
            attempts=len(attempts),
            passed=passed,
            pass_rate=passed / len(attempts),
            # Repeats of one case are not independent, so they do not narrow the interval.
            interval=wilson_interval(passed / len(attempts), len({each.id for each in attempts})),
            mean_score=fmean(each.score for each in attempts),
            partial=sum(each.status == "partial" for each in attempts),
            did_not_fit=len(attempts) - len(ran),
            errors=sum(each.status == "error" for each in attempts),
            script_error_rate=sum(each.script_errors for each in attempts) / scripts if scripts else None,
            mean_turns=fmean(each.turns for each in ran) if ran else None,
            mean_tokens=fmean(each.tokens for each in ran) if ran else None,
            cost=Spread.of(costs) if len(costs) == len(ran) else None,
            seconds=Spread.of([each.seconds for each in ran]),
        )


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    weight = _Z_95**2 / trials
    centre = (rate + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * (rate * (1 - rate) + weight / 4)) / (1 + weight)
    return round(max(0.0, centre - margin), 6), round(min(1.0, centre + margin), 6)


@dataclass(frozen=True, kw_only=True)
class Report:
    """`unfinished` counts the attempts that the budget left no room for, and `stopped` names the limit.

    `skipped` holds the cases that a scripted evaluation had no turns for. `tokens` and `cost` are totals,
    of which the `uncertain` part is the worst case of calls that gave no reply but may have been billed.
    """

    model: str
    scripted: bool
    attempts: list[Attempt]
    skipped: list[str] = field(default_factory=list)
    unfinished: int = 0
    stopped: str | None = None
    tokens: int = 0
    cost: float | None = None
    uncertain_tokens: int = 0
    uncertain_cost: float | None = None

    @property
    def arms(self) -> dict[str, Summary]:
        names = dict.fromkeys(each.arm for each in self.attempts)
        return {name: Summary.of([each for each in self.attempts if each.arm == name]) for name in names}

    @property
    def pass_rate(self) -> float:
        """The engine's or, if it did not run, the first arm's."""
        arms = self.arms
        return arms.get(ENGINE, next(iter(arms.values()))).pass_rate if arms else 0.0

    def as_object(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "note": SCRIPTED_NOTE if self.scripted else None,
            "pass_rate": self.pass_rate,
            "arms": {name: asdict(summary) for name, summary in self.arms.items()},
            **asdict(self),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(without_keys(json.dumps(self.as_object(), indent=2)) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        text = read_text(Path(path))
        try:
            saved = json.loads(text)
            if saved["version"] != _VERSION:
                raise ValueError
            given = {each.name: saved[each.name] for each in fields(cls) if each.name in saved}
            given["attempts"] = [Attempt.of(each) for each in given["attempts"]]
            report = cls(**given)
            report.as_object()  # Fails on a field of the wrong type.
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{path} is not a report that this `rlm eval --output` wrote") from None
        return report
