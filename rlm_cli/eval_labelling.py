"""`rlm eval --label-column`: a model's labels beside those of a table."""

import re
from dataclasses import asdict, replace

import typer

from rlm_cli.eval_progress import EvalWatcher
from rlm_cli.eval_report import show_labelling
from rlm_cli.main import PARTIAL
from rlm_cli.settings import Settings
from rlm_cli.terminal import note, say_json
from rlm_cli.wiring import build_rlm
from rlm_core import InputError
from rlm_harness.labelling import BATCH_SIZES, QUESTION, SAMPLE, measure_labelling, read_labelled


def evaluate_labelling(
    path: str,
    label_column: str,
    text_column: str | None,
    question: str | None,
    batch_sizes: str | None,
    rows: int | None,
    as_json: bool,
    settings: Settings,
) -> None:
    sizes = [settings.batch_size] if settings.batch_size else list(BATCH_SIZES)
    if batch_sizes is not None:
        if not re.fullmatch(r"\s*([1-9]\d{0,8}\b[\s,]*)+", batch_sizes):
            raise InputError(f"--batch-sizes is a list such as 1,10,100; not {batch_sizes!r}")
        sizes = list(map(int, re.findall(r"\d+", batch_sizes)))
    watcher = EvalWatcher(verbose=bool(settings.verbose), resumable=False)
    rlm = replace(build_rlm(settings), on_event=watcher.on_event)
    sample = read_labelled(path, label_column, text_column, sample=rows or SAMPLE, encoding=settings.encoding)
    for caveat in sample.caveats:
        note(f"rlm: {caveat.message}")
    scores = measure_labelling(
        sample,
        rlm,
        batch_sizes=sizes,
        question=question or QUESTION,
        allow_secrets=bool(settings.allow_secrets),
    )
    model = (rlm.sub_provider or rlm.provider).model
    if as_json:
        about = {"model": model, "rows": sample.rows, "sample": len(sample.texts), "labels": sample.labels}
        caveats = list(map(asdict, sample.caveats))
        say_json(about | {"caveats": caveats, "batch_sizes": list(map(asdict, scores))})
    else:
        show_labelling(model, sample, scores)
    if any(score.error for score in scores):
        raise typer.Exit(PARTIAL)
