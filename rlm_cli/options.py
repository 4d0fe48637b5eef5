"""Options that several commands share, apart from those that a settings file can also hold."""

from typing import Annotated

import typer

INPUT = "Input"

ContextFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--context-file",
        "--input",
        "--file",
        "--repo",
        "-f",
        metavar="PATH",
        help="A file, a folder, a URL, or - for stdin. Repeat for several.",
        rich_help_panel=INPUT,
    ),
]
ContextText = Annotated[
    str | None,
    typer.Option("--context", metavar="TEXT", help="The context itself, as text.", rich_help_panel=INPUT),
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", help="The files' encoding; detected by default.", rich_help_panel=INPUT),
]
Include = Annotated[
    list[str] | None,
    typer.Option(
        "--include", metavar="GLOB", help="In a folder, read only such files.", rich_help_panel=INPUT
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude", metavar="GLOB", help="In a folder, leave out such files.", rich_help_panel=INPUT
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
