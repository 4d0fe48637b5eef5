"""How well, and at what cost, a model labels the rows of a labelled table at several batch sizes."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from rlm_core import Caveat, InputError, NoModel, Result, Rlm, RlmError, Workspace
from rlm_core.tables.quoting import quoted
from rlm_core.threads import run_blocking
from rlm_harness.journal import Journal
from rlm_harness.metering import Meter
from rlm_harness.report import wilson_interval
from rlm_harness.trial import is_unusable_model

BATCH_SIZES = (1, 10, 100)
SAMPLE = 200
QUESTION = "Which label fits it best?"

_MOST_LABELS = 1000
_LISTED_MISTAKES = 5
_LABEL = """let job = parse_json(ctx_slice(0, ctx_len()));
final_answer(llm_label(job.texts, job.question, job.labels));"""


@dataclass(frozen=True)
class LabelledSample:
    """`truths` has the right label of each of `texts`. `labels` are all those of the table's `rows`."""

    texts: list[str]
    truths: list[str]
    labels: list[str]
    rows: int
    caveats: Sequence[Caveat] = ()


@dataclass(frozen=True, kw_only=True)
class LabellingScore:
    """One batch size. If the job did not finish, `error` says why, and there is no accuracy."""

    batch_size: int
    calls: int
    tokens: int
    cost: float | None
    seconds: float
    run_id: str | None
    caveats: Sequence[Caveat]
    error: str | None = None
    accuracy: float | None = None
    interval: tuple[float, float] | None = None
    mistakes: Sequence[tuple[str, str, int]] = ()  # The right label, the model's, and how often.


def read_labelled(
    path: str | os.PathLike[str],
    label_column: str,
    text_column: str | None = None,
    *,
    sample: int = SAMPLE,
    encoding: str | None = None,
) -> LabelledSample:
    """A random sample, the same each time, of the rows that have both a text and a label."""
    caveats: dict[Caveat, None] = {}
    with Workspace.open(Path(path), encoding=encoding) as workspace:

        def compute(expression: str) -> Any:
            try:
                result = Rlm(NoModel()).run_script(f"final_answer({expression});", workspace)
            except RlmError as error:
                raise InputError(f"{path}: {error}") from None
            caveats.update(dict.fromkeys(result.caveats))
            return result.value

        if len(tables := [each for each in compute("tables()") if each["name"] != "log"]) != 1:
            raise InputError(f"{path} holds {len(tables)} tables; name a file with one, such as a CSV")
        columns = list(tables[0]["columns"])
        label = _column(label_column, columns, "--label-column")
        others = [name for name in columns if name != label]
        text = _column(text_column or (others[0] if len(others) == 1 else ""), others, "--text-column")
        rows = (
            f"FROM (SELECT trim({quoted(text)}::TEXT) AS text, trim({quoted(label)}::TEXT) AS label "
            f"FROM {quoted(tables[0]['name'])}) WHERE text <> '' AND label <> ''"
        )
        counted = f"SELECT label, count(*) AS n {rows} GROUP BY 1 ORDER BY n DESC, 1 LIMIT {_MOST_LABELS + 1}"
        counts = compute(f"sql({json.dumps(counted, ensure_ascii=False)})")
        # Fees and fees are one label, spelt as most rows spell it.
        spelling = {each["label"].casefold(): each["label"] for each in reversed(counts)}
        if len(spelling) < 2 or len(counts) > _MOST_LABELS:
            raise InputError(f"the column {label!r} must hold from 2 to {_MOST_LABELS:,} different labels")
        drawn = compute(f"sample(sql({json.dumps(rows, ensure_ascii=False)}), {sample})")
    # Files are often sorted by label, and a batch of one label is an easier task.
    Random(0).shuffle(drawn)
    return LabelledSample(
        [row["text"] for row in drawn],
        [spelling[row["label"].casefold()] for row in drawn],
        sorted(spelling.values()),
        sum(each["n"] for each in counts),
        list(caveats),
    )


def _column(name: str, columns: list[str], flag: str) -> str:
    if not (found := [each for each in columns if each.casefold() == name.strip().casefold()]):
        problem = f"there is no column {name!r}; give" if name else "give"
        raise InputError(f"{problem} {flag} one of: {', '.join(columns)}")
    return found[0]


def measure_labelling(
    sample: LabelledSample,
    rlm: Rlm,
    *,
    batch_sizes: Sequence[int] = BATCH_SIZES,
    question: str = QUESTION,
    allow_secrets: bool = False,
) -> list[LabellingScore]:
    """Run `llm_label` once for each size, the cheapest first. The budget in `rlm.limits` covers them all."""
    job = json.dumps({"texts": sample.texts, "question": question, "labels": sample.labels})
    limits = [replace(rlm.limits, batch_size=size) for size in sorted(set(batch_sizes), reverse=True)]

    async def measure() -> list[LabellingScore]:
        meter, scores = Meter(rlm, Journal(None)), []
        try:
            await meter.warm_up()
            for each in limits:
                try:
                    run = meter.attached(rlm).arun_script(
                        _LABEL, job, limits=each, allow_secrets=allow_secrets
                    )
                    result, problem = await run, None
                except RlmError as error:
                    if isinstance(error, InputError) or is_unusable_model(error):
                        raise
                    result, problem = error.partial, _reason(error)
                scores.append(_score(each.batch_size or 0, sample, result, problem, traced=bool(rlm.trace)))
        finally:
            await meter.close()
        return scores[::-1]

    return run_blocking(measure())


def _reason(error: RlmError) -> str:
    """Without our script's text and the advice to its writer, which the user cannot act on."""
    reason = re.sub(r"^line \d+, column \d+: |\n +final_answer\(.*", "", str(error), flags=re.DOTALL)
    return re.sub(r"(?<=nothing was sent)\. .*", "; raise the budget, or draw fewer rows", reason)


def _score(
    size: int, sample: LabelledSample, result: Result, error: str | None, *, traced: bool
) -> LabellingScore:
    usage = result.usage
    score = LabellingScore(
        batch_size=size,
        calls=usage.calls,
        tokens=usage.total_tokens,
        cost=usage.cost,
        seconds=usage.seconds,
        run_id=result.run_id if traced else None,
        caveats=result.caveats,
        error=error,
    )
    if error:
        return score
    wrong = Counter(pair for pair in zip(sample.truths, result.value, strict=True) if pair[0] != pair[1])
    accuracy = 1 - wrong.total() / len(sample.truths)
    return replace(
        score,
        accuracy=accuracy,
        interval=wilson_interval(accuracy, len(sample.truths)),
        mistakes=[(right, given, n) for (right, given), n in wrong.most_common(_LISTED_MISTAKES)],
    )
