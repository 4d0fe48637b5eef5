"""`rlm stats`: totals over past runs, the latest of them, and pruning."""

import shutil
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from rlm_cli.options import Json
from rlm_cli.terminal import say, say_json
from rlm_cli.views.stats import run_lines, totals_lines
from rlm_common.wording import plural
from rlm_core.trace import History
from rlm_core.trace.summary import Totals, summarise

app = typer.Typer()


@app.command()
def stats(
    last: Annotated[
        int, typer.Option("--last", "-n", min=0, metavar="N", help="How many runs to list.")
    ] = 10,
    prune: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="DAYS", help="Delete the runs older than this; 0 deletes all that are over."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Total past runs, their cost and the text kept out of the model's window, and list the latest."""
    history = History()
    if prune is None:
        _show(history, last, as_json)
        return
    pruned, kept = history.prune(prune), len(history.paths())
    if as_json:
        say_json({"pruned": pruned, "kept": kept})
    else:
        say(f"Deleted {plural(len(pruned), 'run')}; kept {kept:,}.")


def _show(history: History, last: int, as_json: bool) -> None:
    summaries = [summarise(path) for path in reversed(history.paths())]
    totals, recent = Totals.of([each.usage for each in summaries]), summaries[:last]
    by_status: dict[str, int] = dict(Counter(each.status for each in summaries).most_common())
    if as_json:
        listed = [asdict(each) for each in recent]
        say_json(asdict(totals) | {"by_status": by_status, "recent": listed, "folder": str(history.folder)})
    elif not summaries:
        say(f"No runs yet in {history.folder}.")
    else:
        say("\n".join(totals_lines(totals, by_status)))
        if recent:
            say("\n" + "\n".join(run_lines(recent, shutil.get_terminal_size((140, 0)).columns)))
