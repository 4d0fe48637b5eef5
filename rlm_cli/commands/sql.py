"""`rlm sql`: one query over a context, with no model."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from rlm_cli.export import Output
from rlm_cli.main import PARTIAL
from rlm_cli.options import EMBEDDER, INPUT, STORE, ContextFiles, ContextText, DocId, Filter, Json
from rlm_cli.settings import Settings, with_settings
from rlm_cli.terminal import note, say
from rlm_cli.views.rows import as_table, say_csv, say_json_rows
from rlm_cli.wiring import choose_context, input_options
from rlm_common.wording import plural
from rlm_core import Limits
from rlm_core.host.tables import database_of
from rlm_core.tables.database import Terms
from rlm_core.tables.results import Rows
from rlm_core.workspace import Workspace

app = typer.Typer()


@app.command()
@with_settings(INPUT, STORE, EMBEDDER, "code_timeout", "history", "cache")
def sql(
    query: Annotated[str, typer.Argument(help="One SELECT, in DuckDB's dialect.")],
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    doc_id: DocId = None,
    filter: Filter = None,
    as_json: Json = False,
    output_file: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .tsv, .json, .jsonl or .parquet."),
    ] = None,
    *,
    settings: Settings,
) -> None:
    """Run SQL over a context's tables and logs. It needs no model."""
    context = choose_context(context_files, context_text, settings)
    options = input_options(settings, context, doc_id, filter)
    inputs = [*(context if isinstance(context, list) else ()), *([settings.store] if settings.store else ())]
    output = None if output_file is None else Output(output_file, inputs)
    with Workspace.open(context, **options) as workspace:
        rows = run_query(workspace, query, Limits(**settings.given("code_timeout")).code_timeout)
        unread = workspace.found.unread
    for message in [*(each.message for each in unread[:10]), *(each.message for each in rows.notes)]:
        note(f"rlm: {message}")
    is_partial = unread or any(each.loses_rows for each in rows.notes)
    if output and is_partial:
        note(f"rlm: {output_file} was not written, as the result is partial; without --output it is printed")
    elif output:
        note(f"rlm: wrote {plural(output.write_rows(rows.records(), rows.columns), 'row')} to {output_file}")
    elif as_json:
        say_json_rows(rows)
    else:
        say_rows(rows)
    if is_partial:
        raise typer.Exit(PARTIAL)


def say_rows(rows: Rows) -> None:
    if sys.stdout.isatty():
        say(as_table(rows))
    else:
        say_csv(rows)


def run_query(workspace: Workspace, query: str, seconds: float) -> Rows:
    """A query of the user's own. Only the query itself counts towards `seconds`, and not the loading."""
    deadline = math.inf

    @contextmanager
    def timed() -> Iterator[None]:
        nonlocal deadline
        deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            deadline = math.inf

    terms = Terms(lambda: time.monotonic() < deadline, timed)
    return workspace.derived(database_of).query(query, {}, terms)
