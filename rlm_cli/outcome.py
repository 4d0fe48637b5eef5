"""Prints how a run ended, and picks the exit status."""

import sys
from collections.abc import Callable
from dataclasses import asdict

import typer

from rlm_cli.export import Output
from rlm_cli.main import FAILED, PARTIAL
from rlm_cli.progress import Watcher, totals
from rlm_cli.terminal import note, say, say_json
from rlm_common.wording import clip
from rlm_core import InputError, Result, Rlm, RlmError
from rlm_core.trace import Event

EXIT_STATUS = {"answered": 0, "partial": PARTIAL, "failed": FAILED}


def has_begun(error: RlmError) -> bool:
    """Whether the error ends a run that has a result to show, rather than refusing its input."""
    return error.partial is not None and not isinstance(error, InputError)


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
    rlm.confirm = watcher.confirm
    try:
        with watcher.watching(rlm):
            return work(), None
    except RlmError as error:
        if not has_begun(error):
            raise
        return error.partial, error
    except KeyboardInterrupt:
        resumable = rlm.trace and watcher.run_id
        note("rlm: interrupted" + (f"; go on with `rlm resume {watcher.run_id}`" if resumable else ""))
        raise


def show_answer(
    result: Result,
    error: RlmError | None,
    *,
    as_json: bool = False,
    report: bool = False,
    output: Output | None = None,
) -> None:
    is_saved = output and _save(result, output)
    if as_json:
        say_json(as_object(result, error) | ({"report": result.report} if report else {}))
    elif report:
        say(result.report)
    else:
        if result.answer and result.status == "failed":
            note(f"The output so far:\n{clip(result.answer, 2000)}")
        elif result.answer and not is_saved:
            say(result.answer)
        show_citations(result)
    _show_ending(result, error)


def show_script_result(
    result: Result, error: RlmError | None, *, as_json: bool = False, output: Output | None = None
) -> None:
    is_saved = output and _save(result, output)
    cell = result.last_cell
    assert cell
    problem = str(error) if error else None
    if as_json:
        cited = [asdict(citation) for citation in result.citations]
        say_json(asdict(cell) | {"error": problem, "citations": cited} | _coverage(result))
    else:
        for text in filter(None, (cell.text, None if is_saved else cell.answer)):
            say(text)
        show_citations(result)
        if cell.note:
            note(f"rlm: {cell.note}")
    _show_ending(result, None if as_json else error)
    if output and not is_saved and result.status == "answered":
        raise typer.Exit(FAILED)  # Or the next command would read a file that is stale or missing.


def _save(result: Result, output: Output) -> bool:
    """Only a full answer may replace the file."""
    if result.status != "answered" or (output.is_staged and not result.answer):
        note(f"rlm: {output.path} was not written, as there is no full answer")
        return False
    if result.value is None and not output.is_staged:
        note(f"rlm: {output.path} was not written, as the script did not call final_answer")
        return False
    written = result.answer if result.value is None else output.stage(result.value, result.answer)
    output.commit()
    note(f"rlm: wrote {clip(written, 60)} to {output.path}")
    return True


def _show_ending(result: Result, error: RlmError | None) -> None:
    for caveat in result.caveats:
        if caveat.message != str(error):
            note(f"rlm: {caveat.message}")
    if error:
        note(f"rlm: {'partial answer: ' if result.status == 'partial' else ''}{error}")


def show_citations(result: Result) -> None:
    for number, citation in enumerate(result.citations, 1):
        note(f"[{number}] {citation.place}: {clip(citation.quote, 200)}")


def as_object(result: Result, error: RlmError | None) -> dict[str, object]:
    return {
        "answer": result.answer,
        "error": str(error) if error else None,
        "citations": [asdict(citation) for citation in result.citations],
    } | _coverage(result)


def _coverage(result: Result) -> dict[str, object]:
    return {
        "status": result.status,
        "stop_reason": result.stop_reason,
        "caveats": [asdict(caveat) for caveat in result.caveats],
        "usage": asdict(result.usage),
        "run_id": result.run_id,
        "resume_command": result.resume_command,
    }


def finish(result: Result, *, verbose: bool) -> None:
    """Print the closing lines and leave with the run's exit status."""
    if result.resume_command:
        note(f"rlm: go on with `{result.resume_command}`")
    if (verbose or sys.stderr.isatty()) and result.usage.calls:
        note(totals(result.usage))
    raise typer.Exit(EXIT_STATUS[result.status])
