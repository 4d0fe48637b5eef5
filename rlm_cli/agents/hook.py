"""Which Reads to turn away. This runs before every Read, so it imports nothing of the engine."""

import codecs
import os
import shlex
import shutil
import sys
from typing import Any, BinaryIO

LARGE_BYTES = 50_000

_HEAD_BYTES, _BLOCK_BYTES = 8192, 1 << 20
# Read has its own way to show these.
_NOT_PLAIN_TEXT = (".ipynb", ".pdf", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp")
_FIRST_LOOK = "print(ctx_files()); print(ctx_slice(0, 1500));"

_REASON = """\
This file has {size:,} bytes, too many to read whole. Size it up and peek with:

{command}

Then search and count with other scripts in the same way: ctx_count(regex), ctx_find(regex, limit), \
ctx_extract(regex), ctx_lines(from, to). rlm's MCP tools size_up and run_script do the same, if you have \
them. To see or edit one part, Read again with `offset` and `limit`."""


def decide(event: dict[str, Any]) -> dict[str, object] | None:
    """The reply that denies a PreToolUse event, or None to let the call through."""
    if event["tool_name"] != "Read" or (read := event["tool_input"]).get("limit"):
        return None
    path = os.path.join(event.get("cwd") or os.getcwd(), os.path.expanduser(read["file_path"]))
    if path.lower().endswith(_NOT_PLAIN_TEXT) or not os.path.isfile(path):
        return None
    size, large = os.path.getsize(path), int(os.environ.get("RLM_HOOK_BYTES") or LARGE_BYTES)
    with open(path, "rb") as file:
        if not _is_text(file.read(_HEAD_BYTES)):
            return None
        if size - _start_of_line(file, int(read.get("offset") or 1)) <= large:
            return None
    command = f"echo {shlex.quote(_FIRST_LOOK)} | " + shlex.join([_rlm(), "run", "-", "--context-file", path])
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": _REASON.format(size=size, command=command),
        }
    }


def _is_text(head: bytes) -> bool:
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return is_wide or (b"\0" not in head and not head.startswith(b"%PDF-"))


def _start_of_line(file: BinaryIO, number: int) -> int:
    """Where a line starts, counting from 1. The file's size if there is no such line."""
    file.seek(0)
    to_skip = max(0, number - 1)
    while block := file.read(_BLOCK_BYTES):
        if (newlines := block.count(b"\n")) >= to_skip:
            return file.tell() - len(block.split(b"\n", to_skip)[-1])
        to_skip -= newlines
    return file.tell()


def _rlm() -> str:
    """How the agent's shell reaches this program, which may live in a virtual environment."""
    is_off_path = os.path.basename(sys.argv[0]) == "rlm" and not shutil.which("rlm")
    return os.path.abspath(sys.argv[0]) if is_off_path else "rlm"
