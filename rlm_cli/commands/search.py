"""`rlm search`: the best chunks of a store for a query."""

import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from rlm_cli.options import DocId, Filter, Json
from rlm_cli.settings import Settings, with_settings
from rlm_cli.stores import short_id, viewing
from rlm_cli.terminal import note, say, say_json
from rlm_store import Hit, InputError, Mode

app = typer.Typer()


@app.command()
@with_settings("store", "embed_model", "embed_base_url")
def search(
    words: Annotated[list[str], typer.Argument(metavar="QUERY", help="Plain text; nothing in it is syntax.")],
    mode: Annotated[
        Mode, typer.Option(case_sensitive=False, help="By meaning, by words, or both.")
    ] = "hybrid",
    k: Annotated[int, typer.Option("-k", "--limit", min=1, help="The number of hits.")] = 10,
    doc_id: DocId = None,
    filter: Filter = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Search a store."""
    if not (query := " ".join(words).strip()):
        raise InputError("The query is empty. Give some words to search for.")
    with viewing(settings, filter) as store:
        hits = store.search(query, k, mode, doc_id=None if doc_id is None else store.get(doc_id).id)
        if mode != "keyword" and (warning := store.vector_warning()):
            note(warning)
    if as_json:
        say_json([asdict(hit) for hit in hits])
    elif hits:
        say("\n\n".join(_describe(rank, hit) for rank, hit in enumerate(hits, 1)))
    else:
        note("No hits.")


def _describe(rank: int, hit: Hit) -> str:
    place = (
        f", page {_span(hit.pages[0], hit.pages[-1])}"
        if hit.pages
        else f":{_span(hit.first_line, hit.last_line)}"
    )
    heading = [f"{rank}. {short_id(hit.doc_id)}{place}", " > ".join(hit.headings), f"({hit.score:.3f})"]
    return "  ".join(filter(None, heading)) + "\n" + textwrap.indent(hit.text, "   ")


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"
