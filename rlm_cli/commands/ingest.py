"""`rlm ingest`: fill a store."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from rlm_cli.main import PARTIAL
from rlm_cli.options import EMBEDDER, INPUT, STORE, ContextFiles, Json
from rlm_cli.settings import Settings, with_settings
from rlm_cli.stores import DEFAULT_STORE, open_store
from rlm_cli.terminal import note, say, say_json
from rlm_common.wording import plural
from rlm_store import Ingested, InputError, Progress, ReadOptions, Strategy
from rlm_store.chunking import DEFAULT_SIZE
from rlm_store.sources import Found

app = typer.Typer()

CHUNKS = "Chunks"
MOST_NAMED = 20


@app.command()
@with_settings(INPUT, STORE, EMBEDDER, "cache", "history")
def ingest(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="The same as --context-file.")
    ] = None,
    context_files: ContextFiles = None,
    strategy: Annotated[
        Strategy | None,
        typer.Option(
            case_sensitive=False,
            metavar="NAME",
            help="paragraph, fixed or line.",
            rich_help_panel=CHUNKS,
            show_default="paragraph, or as the document was cut before",
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            "--chunk-size",
            "--size",
            help="The most bytes in a chunk.",
            rich_help_panel=CHUNKS,
            show_default=str(DEFAULT_SIZE),
        ),
    ] = None,
    overlap: Annotated[
        int | None,
        typer.Option(
            "--overlap",
            help="Bytes repeated where the size forces a cut.",
            rich_help_panel=CHUNKS,
            show_default="a tenth of the size for fixed, else 0",
        ),
    ] = None,
    doc_id: Annotated[
        str | None, typer.Option(help="The id of the one document.", show_default="its path")
    ] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label for --filter. Repeat for several.")
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove documents whose files have gone, or are now left out.")
    ] = False,
    embed_missing: Annotated[
        bool,
        typer.Option(
            "--embed-missing",
            help="Make every vector that the store lacks. Needs no input.",
            rich_help_panel=EMBEDDER,
        ),
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Convert and embed on this Ray cluster; `local` starts one."),
    ] = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Add files, folders, URLs or an rslm database to a store, or refresh them."""
    inputs = [*(paths or ()), *(context_files or ())]
    if not inputs and not embed_missing:
        raise InputError("Name a file or a folder to ingest: rlm ingest --context-file PATH")
    labels = dict(map(_label, metadata)) if metadata else None
    with (
        open_store(settings, create=bool(inputs)) as store,
        contextlib.redirect_stdout(sys.stderr),  # where Ray reports a lost node
        _progress_bar() as progress,
    ):
        result = Ingested()
        if inputs:
            result = store.ingest(
                inputs,
                ReadOptions(**settings.given(INPUT), cache=settings.uses_cache),
                doc_id=doc_id,
                strategy=strategy,
                size=size,
                overlap=overlap,
                metadata=labels,
                embed=settings.embed is not False,
                prune=prune,
                ray=ray,
                progress=progress,
            )
        if embed_missing:
            result.embedded += store.embed(ray=ray, progress=progress)
    _note_omissions(result)
    if as_json:
        say_json(asdict(result))
    else:
        say(_summary(result, settings.store or DEFAULT_STORE))
    raise typer.Exit(PARTIAL if result.unread else 0)


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    """On a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = *progress.Progress.get_default_columns(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if bar.tasks and bar.tasks[0].description != stage:
                bar.remove_task(bar.task_ids[0])
            task = bar.task_ids[0] if bar.tasks else bar.add_task(stage, total=total or None)
            bar.update(task, completed=done)

        yield show


def _note_omissions(result: Ingested) -> None:
    if result.skipped:
        note(Found(skipped=result.skipped).summary())
    for title, entries in (("repaired", result.repaired), ("not read", result.unread)):
        for entry in entries[:MOST_NAMED]:
            note(f"{title}: {entry.message}")
        if len(entries) > MOST_NAMED:
            note(f"{title}: {len(entries) - MOST_NAMED:,} more, which --json lists")
    if result.missing:
        kept = plural(len(result.missing), "document")
        note(f"Kept {kept} whose file has gone or is now left out; --prune removes such.")
    if result.warning:
        note(result.warning)


def _label(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"--metadata takes KEY=VALUE, not {text!r}.")
    # In SQL any text is greater than any number, so a year kept as text would pass `> 2030`.
    is_number = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?", value := value.strip())
    if not is_number and re.fullmatch(r"-?[0-9]+\.[0-9]*0", value):
        note(f"{text} may be a version, so it stays text; for a number, drop its last zeros.")
    return key.strip(), json.loads(value) if is_number else value


def _summary(result: Ingested, path: str) -> str:
    changes = [
        f"{count:,} {what}"
        for what in ("added", "updated", "unchanged", "removed")
        if (count := getattr(result, what))
    ]
    parts = [f"{plural(result.embedded, 'chunk')} embedded"] if result.embedded or not changes else []
    if changes:
        documents = plural(len(result.doc_ids), "document")
        parts.insert(0, f"{documents} ({', '.join(changes)}) in {plural(result.chunks, 'chunk')}")
    return f"{path}: {'; '.join(parts)}"
