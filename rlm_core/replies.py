"""Finds the script in a model's reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rlm_core.lang import check_syntax

_OPENING = re.compile(
    r"(?P<fence>`{3,}|~{3,})(?:[ \t]*(?P<label>[\w+#.-]*)[^\n`]*\n|(?:rhai|rust)?[ \t]*(?=\S))"
)
_INVENTED_OUTPUT = re.compile(
    r"^[*#<\[ ]*(?:cell |script )?(?:output|result|observation)\**[:>\]]", re.I | re.M
)
_NOT_SCRIPTS = {"text", "txt", "plaintext", "output", "console", "log", "json", "csv", "yaml", "markdown"}
# Each guess at a closing fence costs a parse.
_MOST_CLOSINGS = 8


@dataclass(frozen=True)
class Script:
    """`kept` is the reply up to the script's end: what follows it is often invented output."""

    source: str
    kept: str
    fenced: bool = False
    closed: bool = False
    label: str = ""


def find_script(reply: str) -> Script:
    """The first script of a reply; the whole reply if it shows no sign of holding anything else."""
    reply = reply.strip()
    marks = [found.start() for pattern in (_OPENING, _INVENTED_OUTPUT) if (found := pattern.search(reply))]
    if not marks:
        return Script(reply, reply)
    head = reply[: min(marks)].rstrip()
    if head.endswith((";", "}", ")")) and _is_script(head):
        return Script(head, head)
    # The mark may be inside one of a bare script's strings.
    if ("(" in head or "=" in head) and check_syntax(reply):
        return Script(reply, reply)
    blocks = []
    for block in _fenced_blocks(reply):
        if block.label == "rhai" or (block.label not in _NOT_SCRIPTS and _is_script(block.source)):
            return block
        blocks.append(block)
    return min(blocks, key=lambda block: block.label in _NOT_SCRIPTS, default=Script(reply, reply))


def _is_script(text: str) -> bool:
    """A lone word parses too, but a script calls something."""
    return "(" in text and check_syntax(text)


def _fenced_blocks(reply: str) -> Iterator[Script]:
    position = 0
    while opening := _OPENING.search(reply, position):
        block = _block_after(opening, reply)
        yield block
        position = len(block.kept)


def _block_after(opening: re.Match[str], reply: str) -> Script:
    """A fence inside one of the script's strings does not close it: what it would leave does not parse."""
    label = (opening["label"] or "").lower()
    closings = re.compile(rf"{opening['fence']}[`~]*").finditer(reply, opening.end())
    blocks = [
        Script(reply[opening.end() : closing.start()].strip(), reply[: closing.end()], True, True, label)
        for closing, _ in zip(closings, range(_MOST_CLOSINGS), strict=False)
    ]
    if not blocks:
        return Script(reply[opening.end() :], reply, fenced=True, label=label)
    if len(blocks) == 1 or label in _NOT_SCRIPTS:
        return blocks[0]
    return next((block for block in blocks if check_syntax(block.source)), blocks[0])
