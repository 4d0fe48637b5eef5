"""`rlm eval`: measure a model, or the engine, on a golden set."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from rlm_cli.eval_labelling import evaluate_labelling
from rlm_cli.eval_progress import EvalWatcher
from rlm_cli.eval_report import show_comparisons, show_report
from rlm_cli.main import FAILED, PARTIAL
from rlm_cli.options import LIMITS, MODEL, ContextFiles, ContextText, DocId, Filter, Json
from rlm_cli.settings import Settings, with_settings
from rlm_cli.terminal import note, say, say_json
from rlm_cli.wiring import build_rlm, choose_context, input_options
from rlm_common.wording import plural
from rlm_core import InputError, Limits, NoModel, Rlm
from rlm_harness import ARMS, SETS, Evaluation, Report, compare, generate, load_golden
from rlm_harness.labelling import QUESTION, SAMPLE
from rlm_harness.oolong import oolong_files
from rlm_harness.runner import DEFAULT_WINDOW

app = typer.Typer()

_EVALUATION, _BUNDLED, _LABELS = "Evaluation", "Bundled sets", "A labelled table"
_FOR_A_CONTEXT = ("context_files", "context_text", "doc_id", "filter")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def _option(name: str, metavar: str | None, help: str, panel: str = _EVALUATION, **checks: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **checks)


@app.command()
@with_settings()
def evaluate(
    invocation: typer.Context,
    golden: Annotated[
        str,
        typer.Argument(
            help=f"A golden file, OOLONG's files, a labelled table, or a bundled set: {', '.join(SETS)}."
        ),
    ],
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    scripted: Annotated[bool, _option("--scripted", None, "Play harness_responses; needs no model.")] = False,
    ids: Annotated[list[str] | None, _option("--case", "ID", "Only this case; * is a wildcard.")] = None,
    arms: Annotated[str, _option("--arms", "LIST", f"Some of {','.join(ARMS)}, or all (engine).")] = "engine",
    repeat: Annotated[int, _option("--repeat", "N", "Run each case this often (1).", min=1)] = 1,
    window: Annotated[
        int, _option("--window", "TOKENS", f"The most to send the model alone ({DEFAULT_WINDOW}).", min=1)
    ] = DEFAULT_WINDOW,
    min_pass_rate: Annotated[
        float, _option("--min-pass-rate", "0..1", "Exit with status 1 below this.", min=0, max=1)
    ] = 0,
    output: Annotated[Path | None, _option("--output", "FILE", "Save the report as JSON.")] = None,
    earlier: Annotated[Path | None, _option("--compare", "FILE", "Compare with a saved report.")] = None,
    fresh: Annotated[bool, _option("--fresh", None, "Drop an interrupted evaluation's progress.")] = False,
    allow: Annotated[
        list[str] | None, _option("--allow", "PATH|URL", "Let the cases read this too; repeatable.")
    ] = None,
    size: Annotated[str | None, _option("--size", "BYTES", "Each context's size (100KB).", _BUNDLED)] = None,
    seed: Annotated[
        int | None, _option("--seed", "N", "Another seed gives other data (0).", _BUNDLED)
    ] = None,
    trec: Annotated[Path | None, _option("--trec", "PATH", "Your copy of TREC.", _BUNDLED)] = None,
    write: Annotated[
        Path | None, _option("--write", "DIR", "Write the set here, and stop.", _BUNDLED)
    ] = None,
    label_column: Annotated[
        str | None, _option("--label-column", "NAME", "Measure labelling against this column.", _LABELS)
    ] = None,
    text_column: Annotated[
        str | None, _option("--text-column", "NAME", "The column to label.", _LABELS)
    ] = None,
    question: Annotated[
        str | None, _option("--question", "TEXT", f"What is asked of each row ({QUESTION})", _LABELS)
    ] = None,
    batch_sizes: Annotated[
        str | None, _option("--batch-sizes", "LIST", "The sizes to compare (1,10,100).", _LABELS)
    ] = None,
    sample: Annotated[
        int | None, _option("--sample", "N", f"Rows to draw at random ({SAMPLE}).", _LABELS, min=1)
    ] = None,
    doc_id: DocId = None,
    filter: Filter = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Score a golden set. --max-cost, --max-tokens and --concurrency cover the whole evaluation."""
    _check_mode(invocation, is_labelling=label_column is not None)
    if label_column is not None:
        evaluate_labelling(
            golden, label_column, text_column, question, batch_sizes, sample, as_json, settings
        )
        return
    given = {"size": None if size is None else _bytes(size), "seed": seed, "trec": trec}
    recipe: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    is_bundled = _is_bundled(golden, [*recipe, *["write"] * bool(write)])
    if is_bundled and (context_files or context_text is not None):
        raise InputError(f"the set {golden} brings its own context; leave out --context and --context-file")
    if write:
        say(str(generate(golden, write, **recipe)))
        return
    baseline = Report.load(earlier) if earlier else None
    if output:
        _check_output(output)
    rlm = _without_model(settings) if scripted else build_rlm(settings)
    watcher = EvalWatcher(verbose=bool(settings.verbose), resumable=bool(rlm.trace) and not scripted)

    with _golden_file(golden, recipe if is_bundled else None) as path:
        cases = load_golden(path, allow=[path.parent] if is_bundled else allow or (), ids=ids or ())
        needs_context = any(case.context is None for case in cases)
        context = choose_context(context_files, context_text, settings) if needs_context else None
        evaluation = Evaluation(
            cases,
            replace(rlm, on_event=watcher.on_event),
            context=context,
            inputs={} if is_bundled else input_options(settings, context, doc_id, filter, for_many=True),
            scripted=scripted,
            arms=ARMS if arms == "all" else arms.lower().replace(",", " ").split(),
            repeat=repeat,
            window=window,
            checkpoint=_model_identity(settings) if rlm.trace else None,
            fresh=fresh,
            on_start=watcher.on_start,
            on_attempt=watcher.on_attempt,
        )
        report = watcher.run(evaluation, name_files=not is_bundled)

    if output:
        report.save(output)
    _show(report, baseline, as_json=as_json)
    if report.stopped:
        advice = "; run the same command with a higher limit to go on" if rlm.trace else ""
        note(f"rlm: {report.stopped}, with {plural(report.unfinished, 'attempt')} left{advice}")
        raise typer.Exit(PARTIAL)
    if report.pass_rate < min_pass_rate:
        note(f"rlm: the pass rate of {report.pass_rate:.1%} is below --min-pass-rate {min_pass_rate:g}")
        raise typer.Exit(FAILED)


def _check_mode(invocation: typer.Context, *, is_labelling: bool) -> None:
    """Refuse an option that would have no effect."""
    for option in invocation.command.params:
        panel = getattr(option, "rich_help_panel", None)
        if invocation.params[option.name or ""] in (option.default, (), []):
            continue
        if panel == _LABELS and not is_labelling:
            raise InputError(f"{option.opts[0]} is for a labelled table; add --label-column")
        if is_labelling and (panel in (_EVALUATION, _BUNDLED) or option.name in _FOR_A_CONTEXT):
            raise InputError(f"{option.opts[0]} is for golden sets; leave it out, or --label-column")


def _bytes(size: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([kmg]?)b?", size.strip().lower())):
        raise InputError(f"--size is a number of bytes, such as 50000, 200KB or 1.5MB; not {size!r}")
    return round(float(found[1]) * _UNITS[found[2]])


def _is_bundled(golden: str, set_options: list[str]) -> bool:
    is_file = os.path.exists(golden) and not os.path.isdir(golden)
    if is_file or (golden not in SETS and oolong_files(Path(golden))):
        if set_options:
            raise InputError(f"--{set_options[0]} is for the bundled sets, and {golden} is not one")
        return False
    if golden not in SETS:
        raise InputError(
            f"{golden} is neither a golden file nor a bundled set; the sets are {', '.join(SETS)}"
        )
    return True


@contextmanager
def _golden_file(golden: str, recipe: dict[str, Any] | None) -> Iterator[Path]:
    if recipe is None:
        yield Path(golden)
        return
    with TemporaryDirectory(prefix="rlm-eval-") as folder:
        yield generate(golden, folder, **recipe)


def _check_output(output: Path) -> None:
    """Before anything is paid for: a report must be writable, and may replace only another report."""
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"cannot write {output}; give --output a file in a folder that you can write to")
    if output.is_file() and output.stat().st_size:
        try:
            Report.load(output)
        except InputError:
            raise InputError(
                f"--output would replace {output}, which is no report; name another file"
            ) from None


def _without_model(settings: Settings) -> Rlm:
    return Rlm(NoModel(), limits=Limits(**settings.given(LIMITS)), trace=settings.history is not False)


def _model_identity(settings: Settings) -> str:
    """A command or a recording may be another one in another folder."""
    return repr((settings.given(MODEL), os.getcwd() if settings.llm_cmd or settings.replay else ""))


def _show(report: Report, baseline: Report | None, *, as_json: bool) -> None:
    comparisons = compare(baseline, report) if baseline else []
    if as_json:
        say_json(report.as_object() | ({"comparison": list(map(asdict, comparisons))} if baseline else {}))
        return
    show_report(report)
    if baseline:
        show_comparisons(comparisons, baseline)
