"""`rlm interactive`: the REPL."""

import sys

import typer

from rlm_cli.options import ContextFiles, ContextText, DocId, Documents, Filter
from rlm_cli.repl.conversation import Conversation
from rlm_cli.repl.inputs import Inputs
from rlm_cli.repl.loop import converse_from_pipe, converse_on_terminal
from rlm_cli.settings import Settings, with_settings
from rlm_cli.wiring import input_options, named_context

app = typer.Typer()


@app.command()
@with_settings()
def interactive(
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    doc_id: DocId = None,
    filter: Filter = None,
    documents: Documents = None,
    *,
    settings: Settings,
) -> None:
    """Ask question after question; follow-ups know the earlier answers. It also reads them from a pipe."""
    given = named_context(context_files, context_text)
    inputs = Inputs(given, input_options(settings, given, doc_id, filter, documents, for_many=True))
    conversation = Conversation(settings, inputs, on_terminal=sys.stdin.isatty())
    try:
        if sys.stdin.isatty():
            converse_on_terminal(conversation)
        else:
            raise typer.Exit(converse_from_pipe(conversation))
    finally:
        conversation.inputs.close()
