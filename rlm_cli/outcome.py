"""Prints how a run ended, and picks the exit status."""

import sys
from collections.abc import Callable
from dataclasses import asdict

import typer

from rlm_cli.main import FAILED, PARTIAL
from rlm_cli.progress import Watcher, totals
from rlm_cli.terminal import note, say, say_json
from rlm_common.wording import clip
from rlm_core import NoModel, Result, Rlm, RlmError
from rlm_core.trace import Event
from rlm_providers import ReplayProvider

EXIT_STATUS = {"answered": 0, "partial": PARTIAL, "failed": FAILED}
_RESUMABLE = ("provider_error", "max_iterations", "max_tokens", "max_cost", "timeout")


def watch(
    rlm: Rlm,
    work: Callable[[], Result],
    *,
    verbose: bool,
    through: Callable[[Event], Event] = lambda event: event,
) -> tuple[Result, RlmError | None]:
    """Do a run under the live display. Give its result, whole or not, and the error that cut it short.

    Each event passes `through` on its way to the display.
    """
    watcher = Watcher(verbose=verbose)
    rlm.on_event = lambda event: watcher.show(through(event))
    try:
        with watcher.watching(rlm):
            return work(), None
    except RlmError as error:
        if error.partial is None:
            raise
        return error.partial, error
    except KeyboardInterrupt:
        resumable = rlm.trace and watcher.run_id
        note("rlm: interrupted" + (f"; go on with `rlm resume {watcher.run_id}`" if resumable else ""))
        raise


def show_answer(
    result: Result, error: RlmError | None, *, as_json: bool = False, report: bool = False
) -> None:
    if as_json:
        say_json(as_object(result, error) | ({"report": result.report} if report else {}))
    elif report:
        say(result.report)
    else:
        if result.answer and result.status != "failed":
            say(result.answer)
        elif result.answer:
            note(f"The output so far:\n{clip(result.answer, 2000)}")
        show_citations(result)
    if error:
        note(f"rlm: {'partial answer: ' if result.status == 'partial' else ''}{error}")


def show_script_result(result: Result, error: RlmError | None, *, as_json: bool = False) -> None:
    cell = result.last_cell
    assert cell
    problem = str(error) if error else None
    if as_json:
        cited = [asdict(citation) for citation in result.citations]
        say_json(asdict(cell) | {"error": problem, "citations": cited, "usage": asdict(result.usage)})
        return
    for text in filter(None, (cell.text, cell.answer)):
        say(text)
    show_citations(result)
    for remark in filter(None, (cell.note, problem)):
        note(f"rlm: {remark}")


def show_citations(result: Result) -> None:
    for number, citation in enumerate(result.citations, 1):
        note(f"[{number}] {citation.place}: {clip(citation.quote, 200)}")


def as_object(result: Result, error: RlmError | None) -> dict[str, object]:
    return {
        "answer": result.answer,
        "status": result.status,
        "stop_reason": result.stop_reason,
        "error": str(error) if error else None,
        "citations": [asdict(citation) for citation in result.citations],
        "usage": asdict(result.usage),
        "run_id": result.run_id,
    }


def finish(rlm: Rlm, result: Result, *, verbose: bool) -> None:
    """Print the closing lines and leave with the run's exit status."""
    if (
        rlm.trace
        and not isinstance(rlm.provider, ReplayProvider | NoModel)
        and result.run_id
        and result.stop_reason in _RESUMABLE
    ):
        raised = "" if result.status == "failed" else f" --{result.stop_reason.replace('_', '-')} N"
        note(f"rlm: go on with `rlm resume {result.run_id}{raised}`")
    if (verbose or sys.stderr.isatty()) and result.usage.calls:
        note(totals(result.usage))
    raise typer.Exit(EXIT_STATUS[result.status])
