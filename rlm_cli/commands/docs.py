"""`rlm docs`: list, show and remove a store's documents."""

from dataclasses import asdict
from typing import Annotated

import typer

from rlm_cli.options import Filter, Json
from rlm_cli.settings import Settings, with_settings
from rlm_cli.stores import open_store, short_id, viewing
from rlm_cli.terminal import note, say, say_json
from rlm_common.wording import plural

app = typer.Typer()

_REFERENCE = "An id, a title or a path."


@app.callback(invoke_without_command=True)
@with_settings("store")
def docs(context: typer.Context, filter: Filter = None, as_json: Json = False, *, settings: Settings) -> None:
    """List, show and remove a store's documents."""
    if context.invoked_subcommand is None:
        _list(settings, filter, as_json)
    else:
        # Options before the sub-command count as if they came after it.
        given = {name: value for name, value in context.params.items() if value is not None}
        context.default_map = {context.invoked_subcommand: given}


@app.command("list")
@with_settings("store")
def list_documents(filter: Filter = None, as_json: Json = False, *, settings: Settings) -> None:
    """List the documents."""
    _list(settings, filter, as_json)


@app.command()
@with_settings("store")
def show(
    ref: Annotated[str, typer.Argument(metavar="DOCUMENT", help=_REFERENCE)],
    filter: Filter = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Print a document's text."""
    with viewing(settings, filter) as store:
        info = store.get(ref)
        text = store.read(info.id).text
    if as_json:
        say_json({**asdict(info), "text": text})
    else:
        say(text.removesuffix("\n"))


@app.command()
@with_settings("store")
def remove(
    refs: Annotated[list[str], typer.Argument(metavar="DOCUMENT...", help=_REFERENCE)],
    filter: Filter = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Remove documents from the store. Their files stay."""
    with open_store(settings) as store:
        visible = store if filter is None else store.filtered(filter)
        doc_ids = list(dict.fromkeys(visible.get(ref).id for ref in refs))
        for doc_id in doc_ids:
            store.remove(doc_id)
    if as_json:
        say_json({"removed": doc_ids})
    else:
        say(f"Removed {plural(len(doc_ids), 'document')}.")


def _list(settings: Settings, condition: str | None, as_json: bool) -> None:
    with viewing(settings, condition) as store:
        documents = store.documents()
    if as_json:
        say_json([asdict(document) for document in documents])
    elif documents:
        rows = [(f"{d.chunks:,}", f"{d.bytes:,}", d.created_at[:10], short_id(d.id)) for d in documents]
        header = ("chunks", "bytes", "added", "id")
        say("\n".join("{:>7} {:>13}  {:10}  {}".format(*row) for row in [header, *rows]))
    else:
        note("No documents.")
