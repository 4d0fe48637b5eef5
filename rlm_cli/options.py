"""Options that several commands share, apart from those that a settings file can also hold."""

from typing import Annotated

import typer

# The panels of --help.
INPUT, MODEL, LIMITS, STORE, EMBEDDER, RUN = "Input", "Model", "Limits", "Store", "Embeddings", "Run"

ContextFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--context-file",
        "--input",
        "--file",
        "--repo",
        "-f",
        metavar="PATH",
        help="A file, a folder, a URL, or - for stdin. Repeat for several. Also --input, --file and --repo.",
        rich_help_panel=INPUT,
    ),
]
ContextText = Annotated[
    str | None,
    typer.Option("--context", metavar="TEXT", help="The context itself, as text.", rich_help_panel=INPUT),
]
DocId = Annotated[
    str | None,
    typer.Option("--doc-id", metavar="ID", help="One document, by id, title or path.", rich_help_panel=STORE),
]
Filter = Annotated[
    str | None,
    typer.Option(
        "--filter",
        metavar="SQL",
        help="Only documents that pass this condition on id, title, uri, created_at and metadata.",
        rich_help_panel=STORE,
    ),
]
Documents = Annotated[
    list[str] | None,
    typer.Option(
        "--document", metavar="REF", help="Preload into `documents`; repeatable.", rich_help_panel=STORE
    ),
]
OutputFile = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the answer to a file; rows to .csv, .tsv, .jsonl, .json or .parquet.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
