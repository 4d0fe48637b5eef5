"""Finds the script in a model's reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rlm_core.lang import check_syntax

# After the fence comes a label and perhaps a title, or else the script starts on the same line.
_FENCE = r"(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?:(?P<label>[\w+#.-]*+)[^\n`(;]*+\n|(?:rhai|rust)\s)?"
_OPENING_A_LINE, _OPENING_ANYWHERE = re.compile(rf"^[ \t]*+{_FENCE}", re.MULTILINE), re.compile(_FENCE)
_INVENTED_OUTPUT = re.compile(
    r"^[*#<\[ ]*+(?:cell |script )?(?:output|result|observation)\**[:>\]]", re.IGNORECASE | re.MULTILINE
)
_NOT_SCRIPTS = {"text", "txt", "plaintext", "output", "console", "log", "json", "csv", "yaml", "markdown"}
# Each block, and each guess at its closing fence, costs a parse.
_MOST_TRIED = 6


@dataclass(frozen=True)
class Script:
    """`kept` is the reply up to the script's end: what follows it is often invented output."""

    source: str
    kept: str
    fenced: bool = False
    closed: bool = False
    label: str = ""


def is_script(text: str) -> bool:
    """A lone word parses too, but a script calls something."""
    return "(" in text and check_syntax(text)


def find_script(reply: str) -> Script:
    """The first script of a reply; the whole reply if it shows no sign of holding anything else."""
    reply = reply.strip()
    opening = _opening(reply)
    marks = [found.start() for found in (opening, _INVENTED_OUTPUT.search(reply)) if found]
    if not marks:
        return Script(reply, reply)
    head = reply[: min(marks)].rstrip()
    # The mark may be inside one of a bare script's strings or comments.
    is_inside = ("(" in head or "=" in head) and not head.endswith((";", "}", ")"))
    if is_inside and check_syntax(reply):
        return Script(reply, reply)
    if not is_inside and is_script(head):
        return Script(head, head)
    blocks = []
    for block in islice(_blocks(opening, reply), _MOST_TRIED):
        if block.label == "rhai" or (block.label not in _NOT_SCRIPTS and is_script(block.source)):
            return block
        blocks.append(block)
    return min(blocks, key=lambda block: block.label in _NOT_SCRIPTS, default=Script(reply, reply))


def _opening(reply: str) -> re.Match[str] | None:
    """Prose may mention a fence, so one that starts a line is preferred, unless it closes an earlier one."""
    anywhere, starting = _OPENING_ANYWHERE.search(reply), _OPENING_A_LINE.search(reply)
    if anywhere and starting and not starting["label"] and anywhere["label"] in ("rhai", "rust"):
        return anywhere if reply.count(anywhere["fence"]) % 2 == 0 else starting
    return starting or anywhere


def _blocks(opening: re.Match[str] | None, reply: str) -> Iterator[Script]:
    while opening:
        block = _block_after(opening, reply)
        yield block
        opening = _OPENING_A_LINE.search(reply, len(block.kept))
        if opening and _INVENTED_OUTPUT.search(reply, len(block.kept), opening.start()):
            return


def _block_after(opening: re.Match[str], reply: str) -> Script:
    """A fence inside one of the script's strings does not close it: what it would leave does not parse."""
    label, start, fence = (opening["label"] or "").lower(), opening.end(), opening["fence"]
    ending_a_line = re.compile(rf"(?<![`~]){fence}[`~]*+(?=[ \t\r]*+$)", re.MULTILINE)
    closings = list(islice(ending_a_line.finditer(reply, start), _MOST_TRIED))
    closings = closings or list(islice(re.compile(fence).finditer(reply, start), 1))
    blocks = [
        Script(reply[start : at.start()].strip(), reply[: at.end()], True, True, label) for at in closings
    ]
    if not blocks:
        return Script(reply[start:], reply, fenced=True, label=label)
    if len(blocks) == 1 or label in _NOT_SCRIPTS:
        return blocks[0]
    return next((block for block in blocks if check_syntax(block.source)), blocks[0])
