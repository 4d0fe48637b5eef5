"""Finds each `file:line` in an answer that does not exist."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rlm_common.wording import plural
from rlm_core.context import Deadline, FileInfo
from rlm_core.workspace import Workspace

_MOST_REPORTED = 10
_URL = re.compile(r"://\S+")
# No time or version follows, as in `app.log:12:00:01` or `lib.py:3.11`, though a column may.
_PLACE = re.compile(
    r"(?<![\w.@+~/\\-])(?P<name>[\w.@+~/\\-]{1,300}+):"
    r"(?P<line>0|[1-9]\d{0,11}+)(?:[-–](?P<last>[1-9]\d{0,11}+))?+"
    r"(?!\w|\.\d|:\d\d:\d\d|-\d)"
)
# With one of these, or with that of a file of the context, a name is taken for a file's and not a host's.
_EXTENSIONS = {"log", "txt", "csv", "json", "jsonl", "md", "pdf", "docx", "xlsx", "yaml", "yml", "conf", "py"}


def missing_places(answer: str, workspace: Workspace, seconds: float) -> list[str]:
    """A phrase for each place in `answer` that does not exist, unless the context itself speaks of it."""
    found: list[str] = []
    with suppress(TimeoutError):
        found += islice(_missing(_URL.sub(" ", answer), workspace, Deadline(seconds)), _MOST_REPORTED)
    return found


def _missing(answer: str, workspace: Workspace, deadline: Deadline) -> Iterator[str]:
    context, store = workspace.context, workspace.store
    names = {(match["name"], match["line"], match["last"]): match for match in _PLACE.finditer(answer)}
    if not names:
        return
    by_ending = defaultdict(list)
    for file in context.files:
        by_ending[_last_word(file.path)].append(file)
    extensions = _EXTENSIONS | {_extension(ending) for ending in by_ending} - {""}

    def is_mentioned(pattern: str) -> bool:
        return bool(context.count(pattern, seconds=deadline.left()))

    for (name, first, last), match in names.items():
        ending, line = _last_word(name), max(int(first), int(last or 0))
        before = answer[max(0, match.start() - 300) : match.end("name")]
        if files := _files_meant(before, name, by_ending.get(ending, [])):
            file = max(files, key=lambda each: each.lines)
            exists = int(first) > 0 and line <= file.lines
            # A stack trace may tell of another version of the file, as `app.py:90` or `"app.py", line 90`.
            if not exists and not is_mentioned(rf"{re.escape(ending)}\W{{1,3}}(?:line )?{first}\b"):
                place = match[0].replace(name, file.path, 1) if before.endswith(file.path) else match[0]
                yield f"{place} ({file.path} has {plural(file.lines, 'line')})"
        elif (
            _extension(ending) in extensions
            and not (store and store.find(name))
            and not is_mentioned(re.escape(name))
        ):
            yield f"{match[0]} (the context has no such file)"


def _files_meant(before: str, name: str, namesakes: list[FileInfo]) -> list[FileInfo]:
    """The files that a name may stand for. It may lack their folders, or have more of them in front."""
    path = "/" + name.replace("\\", "/").removeprefix("./")
    # A path may hold spaces and brackets, so it is compared with all the text before the colon.
    spelt_out = [file for file in namesakes if len(file.path) >= len(name) and before.endswith(file.path)]
    return spelt_out or [
        file for file in namesakes if f"/{file.path}".endswith(path) or path.endswith(f"/{file.path}")
    ]


def _last_word(path: str) -> str:
    return re.split(r"[^\w.@+~-]", path)[-1]


def _extension(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    return extension.lower() if stem and extension[:1].isalpha() else ""
