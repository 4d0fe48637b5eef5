"""`rlm docs`: list, show and remove a store's documents."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from rlm_cli.options import Json
from rlm_cli.terminal import note, say, say_json
from rlm_store import Embedder, Store

app = typer.Typer()

DEFAULT_STORE = Path("rlm.db")
StorePath = Annotated[Path, typer.Option("--store", metavar="DB", help="The store's file.")]
Condition = Annotated[
    str | None,
    typer.Option("--filter", metavar="SQL", help="A condition on id, title, uri, created_at and metadata."),
]
_REFERENCE = "An id, a title or a path."


@contextlib.contextmanager
def viewing(path: Path, condition: str | None, embedder: Embedder | None = None) -> Iterator[Store]:
    with Store.open(path, create=False, embedder=embedder) as store:
        yield store if condition is None else store.filtered(condition)


def short_id(doc_id: str) -> str:
    """A path under the current folder, without that folder. It still finds the document."""
    return doc_id.removeprefix(os.getcwd() + os.sep)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@app.callback(invoke_without_command=True)
def docs(
    context: typer.Context,
    path: StorePath = DEFAULT_STORE,
    condition: Condition = None,
    as_json: Json = False,
) -> None:
    """List, show and remove a store's documents."""
    if context.invoked_subcommand is None:
        list_documents(path, condition, as_json)
    else:
        # Options before the sub-command count as if they came after it.
        given: dict[str, Any] = {"path": path, "condition": condition, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: given}


@app.command("list")
def list_documents(
    path: StorePath = DEFAULT_STORE, condition: Condition = None, as_json: Json = False
) -> None:
    """List the documents."""
    with viewing(path, condition) as store:
        documents = store.documents()
    if as_json:
        say_json([asdict(document) for document in documents])
    elif documents:
        rows = [
            (f"{each.chunks:,}", f"{each.bytes:,}", each.created_at[:10], short_id(each.id))
            for each in documents
        ]
        say(
            "\n".join(
                "{:>7} {:>13}  {:10}  {}".format(*row) for row in [("chunks", "bytes", "added", "id"), *rows]
            )
        )
    else:
        note("No documents.")


@app.command()
def show(
    ref: Annotated[str, typer.Argument(metavar="DOCUMENT", help=_REFERENCE)],
    path: StorePath = DEFAULT_STORE,
    condition: Condition = None,
    as_json: Json = False,
) -> None:
    """Print a document's text."""
    with viewing(path, condition) as store:
        info = store.get(ref)
        text = store.read(info.id).text
    if as_json:
        say_json({**asdict(info), "text": text})
    else:
        say(text.removesuffix("\n"))


@app.command()
def remove(
    refs: Annotated[list[str], typer.Argument(metavar="DOCUMENT...", help=_REFERENCE)],
    path: StorePath = DEFAULT_STORE,
    condition: Condition = None,
    as_json: Json = False,
) -> None:
    """Remove documents from the store. Their files stay."""
    with viewing(path, condition) as store:
        doc_ids = list(dict.fromkeys(store.get(ref).id for ref in refs))
        for doc_id in doc_ids:
            store.remove(doc_id)
    if as_json:
        say_json({"removed": doc_ids})
    else:
        say(f"Removed {counted(len(doc_ids), 'document')}.")
