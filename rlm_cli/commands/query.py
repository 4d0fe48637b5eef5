"""`rlm query`: the main job."""

import json
from functools import partial
from typing import Annotated, Any

import typer

from rlm_cli.options import ContextFiles, ContextText, DocId, Documents, Filter, Json, OutputFile
from rlm_cli.outcome import finish, show_answer, watch
from rlm_cli.settings import Settings, with_settings
from rlm_cli.wiring import build_rlm, choose_context, exporter, input_options, output_file, read_text
from rlm_core import InputError
from rlm_core.loop.prompt import split_prompt
from rlm_core.workspace import ContextLike

app = typer.Typer()


@app.command()
@with_settings()
def query(
    question: Annotated[
        str | None, typer.Argument(help="The question, or - to read a whole prompt from stdin.")
    ] = None,
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    query: Annotated[str | None, typer.Option("--query", "-q", help="The question, as an option.")] = None,
    doc_id: DocId = None,
    filter: Filter = None,
    documents: Documents = None,
    schema: Annotated[
        str | None, typer.Option(metavar="FILE", help="Answer with JSON that fits this JSON Schema.")
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Frame the answer with how it was reached.")
    ] = False,
    output: OutputFile = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Answer a question about files, folders, URLs, piped text or a store."""
    if (question is None) == (query is None):
        raise InputError('give one question: rlm query "What failed?" --context-file app.log')
    rlm, verbose = build_rlm(settings), bool(settings.verbose)
    asked, context = _question_and_context(question or query or "", context_files, context_text, settings)
    shape = _read_schema(schema) if schema else None
    options = input_options(settings, context, doc_id, filter, documents)
    read = [*(context if isinstance(context, list) else []), schema]
    with output_file(output, rlm, settings, read) as file:
        export = exporter(file, has_schema=bool(schema))
        work = partial(rlm.run, asked, context, schema=shape, report=report, export=export, **options)
        result, error = watch(rlm, work, verbose=verbose)
        show_answer(result, error, as_json=as_json, report=report, output=file)
    finish(result, verbose=verbose)


def _question_and_context(
    question: str, files: list[str] | None, text: str | None, settings: Settings
) -> tuple[str, ContextLike]:
    if question == "-":
        if files and "-" in files:
            raise InputError("stdin cannot hold both the question and the context")
        question = read_text("-")
        if not files and text is None and "store" not in settings.flags:
            return split_prompt(question)
    context = choose_context(files, text, settings)
    if context is None and not settings.store:
        raise InputError(
            "there is no context: give --context-file PATH, --context TEXT or --store DB, or pipe it in"
        )
    return question, context


def _read_schema(path: str) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the schema {path} is not valid JSON: {error}") from error
