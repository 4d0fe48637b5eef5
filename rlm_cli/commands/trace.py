"""`rlm trace`: one run, in the terminal, as a page or as JSON."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rlm_cli.options import Json
from rlm_cli.terminal import note, say_json
from rlm_cli.views.phrases import next_step
from rlm_core.trace import History
from rlm_core.trace.outline import Outline

app = typer.Typer()


@app.command()
def trace(
    run: Annotated[str | None, typer.Argument(help="A run's id or trace; the latest by default.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run as one self-contained page.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show every call and all output.")] = False,
    as_json: Json = False,
) -> None:
    """Show a run: its scripts, their output, its sub-calls and their cost."""
    outline = Outline.read(History().find(run))
    if html:
        from rlm_cli.views.page import write_page

        write_page(outline, html)
        note(f"Wrote {html}")
    if as_json:
        say_json(_as_object(outline))
    elif not html:
        from rlm_cli.views.text import show_run

        show_run(outline, full=full)


def _as_object(run: Outline) -> dict[str, object]:
    started, ended, root = run.started, run.ended, run.root()
    return {
        "run_id": started.run_id,
        "path": str(run.path),
        "time": started.time,
        "question": started.question,
        "script": started.script,
        "model": started.model,
        "sub_model": started.sub_model,
        "status": run.state,
        "stop_reason": ended.stop_reason if ended else None,
        "answer": root.answer,
        "error": root.error,
        "citations": [asdict(citation) for citation in ended.citations] if ended else [],
        "caveats": [asdict(caveat) for caveat in ended.caveats] if ended else [],
        "resume_command": next_step(run),
        "usage": asdict(run.usage),
        "resumed_at": run.resumed_at,
        "retries": [asdict(retry) for retry in run.retries],
        "turns": [asdict(turn) for turn in root.turns],
    }
