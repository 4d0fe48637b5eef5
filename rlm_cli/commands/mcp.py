"""`rlm mcp`: the engine as tools for a coding agent."""

from pathlib import Path
from typing import Annotated

import typer

from rlm_cli import agents
from rlm_cli.options import Filter
from rlm_cli.settings import Settings, with_settings
from rlm_cli.terminal import say

app = typer.Typer()


@app.command()
@with_settings()
def mcp(
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help="What the agent may read; the current folder by default."),
    ] = None,
    roots: Annotated[
        list[str] | None, typer.Option("--root", metavar="FOLDER", help="A folder, as an option.")
    ] = None,
    filter: Filter = None,
    skill: Annotated[
        bool, typer.Option("--skill", help="Print SKILL.md, which teaches an agent to use rlm, and exit.")
    ] = False,
    *,
    settings: Settings,
) -> None:
    """Serve tools to a coding agent, by MCP over stdin and stdout."""
    if skill:
        say(Path(agents.__file__).with_name("SKILL.md").read_text(encoding="utf-8").rstrip())
        return
    from rlm_cli.agents.confinement import Confinement

    confinement = Confinement([*(folders or ()), *(roots or ())])

    from rlm_cli.agents.server import serve
    from rlm_cli.agents.tools import Toolbox

    serve(Toolbox(confinement, settings, filter))
