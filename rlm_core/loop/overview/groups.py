"""Gathers files into few enough groups to describe each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from rlm_common.wording import plural
from rlm_core.context import Context, FileInfo

MOST_GROUPS = 14
_LONGEST_NAME, _MOST_NAMED = 80, 6
_SMALL_BYTES = 1000
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_NUMBERED = re.compile(rf"(?i)[-._]?\d+|(?<![a-z])(?:{_MONTH})(?![a-z])|\.(?:gz|bz2|xz|zst)$")


@dataclass
class Group:
    files: Sequence[FileInfo]

    @cached_property
    def largest(self) -> list[FileInfo]:
        return sorted(self.files, key=lambda file: -file.bytes)

    @cached_property
    def size(self) -> int:
        return sum(file.bytes for file in self.files)

    @cached_property
    def title(self) -> str:
        """A path, or a glob of what the paths share, with the size."""
        paths = [file.path for file in self.files]
        if len(paths) == 1:
            return f"{short(paths[0])}: {measures(self.files)}"
        start = shared_start(paths)
        end = shared_start([path[len(start) :][::-1] for path in paths])[::-1]
        end = end[end.find(".") :] if "." in end else ""
        glob = f"{start}*{end}"
        if any("/" in path[len(start) :] for path in paths):
            names = [path.rpartition("/")[2] for path in paths]
            stem = shared_start([name.removesuffix(end) for name in names])
            glob = f"{start[: start.rfind('/') + 1]}**/{stem}*{end}"
        return f"{short(glob)}: {plural(len(paths), 'file')}, {measures(self.files)}"

    @property
    def names(self) -> list[str]:
        """A line that lists the files, or the first and the last of many."""
        files = self.files if len(self.files) <= _MOST_NAMED else (self.files[0], None, self.files[-1])
        return ["Files: " + ", ".join(short(file.path) if file else "…" for file in files)] * (len(files) > 1)

    def in_full(self, context: Context) -> list[str]:
        """All the lines, if they are few."""
        lines = []
        for file in self.files if self.size <= _SMALL_BYTES else ():
            lines += [f"{short(file.path)}:"] * (len(self.files) > 1)
            lines += filter(None, context.peek(file.path, 0, file.bytes).decode().splitlines())
        return lines


def measures(files: Sequence[FileInfo]) -> str:
    pages = sum(file.pages[-1][1] for file in files if file.pages)
    size, lines = sum(file.bytes for file in files), sum(file.lines for file in files)
    return f"{size} bytes, {plural(lines, 'line')}" + (f", {plural(pages, 'page')}" if pages else "")


def short(name: str) -> str:
    return (name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:]).replace("\n", " ")


def grouped(files: Sequence[FileInfo]) -> list[Group]:
    """By the finest likeness that gives few groups or, failing that, by extension. The largest come first."""
    top_folder = top_folder_of(files)
    documents = {file.path for file in files if file.pages}
    likenesses: list[Callable[[str], object]] = [
        # Rotated logs, the same log of several hosts, and the parts of a report are alike.
        lambda path: path if path in documents else _NUMBERED.sub("", path.rpartition("/")[2]),
        lambda path: _NUMBERED.sub("", path),
        lambda path: (path.rpartition("/")[0], extension(path)),
        lambda path: (top_folder(path), extension(path)),
        extension,
    ]
    for likeness in likenesses:
        alike = defaultdict(list)
        for file in files:
            alike[likeness(file.path)].append(file)
            most = MOST_GROUPS // 2 if likeness is likenesses[0] else MOST_GROUPS
            if len(alike) > most and likeness is not extension:
                break
        else:
            break
    groups = list(map(Group, alike.values()))
    return (
        groups if len(groups) == len(files) <= MOST_GROUPS else sorted(groups, key=lambda group: -group.size)
    )


def top_folder_of(files: Sequence[FileInfo]) -> Callable[[str], str]:
    """A path's first folder below the one that all share."""
    shared = shared_start([file.path for file in files]).rfind("/") + 1
    return lambda path: path[: max(shared, path.find("/", shared) + 1)] or "./"


def shared_start(texts: list[str]) -> str:
    pairs = zip(min(texts, default=""), max(texts, default=""), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def extension(path: str) -> str:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    if suffix.isdigit() or suffix in ("gz", "bz2", "xz", "zst"):
        stem, _, suffix = _NUMBERED.sub("", stem).rpartition(".")
    return suffix if stem else ""
