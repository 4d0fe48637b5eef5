"""What the user enters: where one entry ends, and whether it is a command."""

import re
from collections.abc import Iterable, Iterator

from rlm_cli.views.highlight import pieces

# A path such as /var/log is no command.
_COMMAND = re.compile(r"/([a-zA-Z]+|\?|)(?:\s+|\Z)(.*)", re.DOTALL)
_BARE_WORDS = ("help", "?", "quit", "exit")


def split_command(entry: str) -> tuple[str, str] | None:
    """A command's name and the text after it, or None for anything else."""
    if entry.strip().lower() in _BARE_WORDS:
        return entry.strip().lower(), ""
    found = _COMMAND.fullmatch(entry.lstrip())
    return (found[1].lower(), found[2].strip()) if found else None


def goes_on(text: str) -> bool:
    """Whether the next line belongs to the same entry."""
    first, *rest = text.split("\n")
    if text.endswith("\\"):
        return True
    command = split_command(text)
    if not command or command[0] != "run" or (rest and not rest[-1].strip()):
        return False
    if split_command(first) == ("run", ""):
        return True
    code = "".join(piece for kind, piece in pieces(command[1]) if kind is None)
    return code.count("{") > code.count("}")


def piped_entries(lines: Iterable[str]) -> Iterator[str]:
    entry = ""
    for line in lines:
        entry += line.removesuffix("\n")
        if goes_on(entry):
            entry = entry.removesuffix("\\") + "\n"
        else:
            yield entry
            entry = ""
    yield entry
