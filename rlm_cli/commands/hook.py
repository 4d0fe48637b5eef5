"""`rlm hook`: keeps Claude Code from reading a large file whole."""

import json
import sys

import typer

from rlm_cli.agents.hook import decide
from rlm_cli.terminal import note, say_json

app = typer.Typer()


# Status 2 would block the Read, so not even a stray argument may be a usage error.
@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook() -> None:
    """Turn away Claude Code's unbounded Read of a large text file.

    A PreToolUse hook: it reads the call as JSON on stdin. RLM_HOOK_BYTES sets what is large (50000).
    """
    try:
        if sys.stdin.isatty():
            note("rlm hook reads a Claude Code PreToolUse event on stdin; add it to .claude/settings.json")
        elif denial := decide(json.loads(sys.stdin.buffer.read())):
            say_json(denial)
    except Exception as error:  # whatever goes wrong here, the agent's work goes on
        note(f"rlm hook: let the call through: {error!r}")
