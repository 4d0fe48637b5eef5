"""`rlm run`: one script by hand."""

from functools import partial
from typing import Annotated

import typer

from rlm_cli.options import ContextFiles, ContextText, DocId, Documents, Filter, Json, OutputFile
from rlm_cli.outcome import finish, show_script_result, watch
from rlm_cli.settings import Settings, with_settings
from rlm_cli.wiring import build_rlm, choose_context, exporter, input_options, output_file, read_text
from rlm_core import InputError
from rlm_core.host import LIBRARIES, needs_context
from rlm_core.lang import names_used
from rlm_core.loop.script_run import CONSTANTS

app = typer.Typer()


@app.command()
@with_settings()
def run(
    script_file: Annotated[str, typer.Argument(help="The script's file, or - for stdin.")],
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    doc_id: DocId = None,
    filter: Filter = None,
    documents: Documents = None,
    output: OutputFile = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Run one script over a context. It needs a model only if it makes sub-calls."""
    if script_file == "-" and context_files and "-" in context_files:
        raise InputError("stdin cannot hold both the script and the context")
    rlm, verbose = build_rlm(settings, needs_model=False), bool(settings.verbose)
    script = read_text(script_file)
    # A script may need no context, so an idle pipe is waited on only if it reads one.
    reads = (
        needs_context(names_used(script, LIBRARIES, CONSTANTS)) or context_files or context_text is not None
    )
    context = choose_context(context_files, context_text, settings) if reads else None
    options = input_options(settings, context, doc_id, filter, documents)
    read = [*(context if isinstance(context, list) else []), script_file]
    with output_file(output, rlm, settings, read) as file:
        work = partial(rlm.run_script, script, context, export=exporter(file), **options)
        result, error = watch(rlm, work, verbose=verbose)
        show_script_result(result, error, as_json=as_json, output=file)
    finish(result, verbose=verbose)
