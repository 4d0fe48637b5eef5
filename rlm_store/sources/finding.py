"""From what the user typed to the sources to read."""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rlm_common.errors import InputError
from rlm_store.sources.encoding import check_encoding
from rlm_store.sources.errors import Unreadable
from rlm_store.sources.folders import suffix_of, walk
from rlm_store.sources.source import Source
from rlm_store.sources.streams import copy_pipe, download

# Reasons for leaving a file out that are no surprise, so that the summary need not name the files.
_ROUTINE = (
    "hidden",
    "ignored",
    "binary",
    "private",
    ".env",
    "links",
    "pipes",
    "store",
    "matching",
    "not matching",
)


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Skipped:
    name: str
    reason: str


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def summary(self) -> str:
        """One line that counts what was left out, by reason, or "" if nothing was."""
        names = defaultdict(list)
        for entry in self.skipped:
            names[entry.reason].append(entry.name)
        counts = []
        for reason, group in names.items():
            examples = ", ".join(group[:3] + ["…"] * (len(group) > 3))
            counts.append(
                f"{len(group):,} {reason}" + ("" if reason.startswith(_ROUTINE) else f" ({examples})")
            )
        return f"left out {len(self.skipped):,}: {', '.join(counts)}" if counts else ""

    def sift(self, use: Callable[[Source], object]) -> None:
        """Call `use` on each source. One from a folder that proves unreadable moves to `skipped`."""
        kept = []
        for source in self.sources:
            try:
                use(source)
            except Unreadable as error:
                if source.named:
                    raise
                self.skipped.append(Skipped(source.name, error.reason))
            else:
                kept.append(source)
        self.sources = kept
        if not kept:
            raise _nothing_in("the inputs", self.skipped)


def find_sources(inputs: Sequence[str | Path], options: ReadOptions = ReadOptions()) -> Found:
    """The files to read, each once. A Path is a file or folder; a str may also be "-" or a URL."""
    found = list_sources(inputs, options)
    found.sift(lambda source: None if source.named else source.check())
    return found


def list_sources(inputs: Sequence[str | Path], options: ReadOptions) -> Found:
    """`find_sources` without a look inside each file, for a caller that reads them at once through `sift`."""
    if options.encoding is not None:
        check_encoding(options.encoding)
    inputs = list(dict.fromkeys(inputs))
    if not inputs:
        raise InputError("there is no input; name a file, a folder, a URL, or - for standard input")
    labels = _labels([os.path.abspath(entry) for entry in inputs])
    by_uri: dict[str, Source] = {}
    skipped: dict[str, Skipped] = {}
    for entry, label in zip(inputs, labels, strict=True):
        if _is_url(entry) or not os.path.isdir(entry) or entry == "-":
            source = _named(entry, label, options.encoding)
            by_uri[source.uri] = source
            continue
        sources, left_out = _in_folder(entry, f"{label}/" if len(inputs) > 1 else "", options)
        skipped |= left_out
        for source in sources:
            by_uri.setdefault(source.uri, source)
    _name_apart(list(by_uri.values()))
    return Found(list(by_uri.values()), [entry for uri, entry in skipped.items() if uri not in by_uri])


def _is_url(entry: str | Path) -> bool:
    return isinstance(entry, str) and entry.lower().startswith(("http://", "https://"))


def _named(entry: str | Path, label: str, encoding: str | None) -> Source:
    if entry == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed; pipe text in, or name a file")
        return Source("stdin", "stdin", True, copy_pipe(sys.stdin.buffer, "stdin"), "", encoding)
    if _is_url(entry):
        return download(str(entry), encoding)
    path = os.path.realpath(entry)
    source = Source(label, _printable(path), True, path, suffix_of(os.path.basename(entry)), encoding)
    try:
        status = os.stat(entry)
        # Files under /proc have text but no size.
        if stat.S_ISFIFO(status.st_mode) or (stat.S_ISREG(status.st_mode) and not status.st_size):
            with open(entry, "rb") as pipe:
                source.file = copy_pipe(pipe, label)
        elif not stat.S_ISREG(status.st_mode):
            raise InputError(f"{entry} is a device or socket; name a file, or pipe text to -")
    except OSError as error:
        raise InputError(
            f"cannot read {_printable(str(entry))[:300]}: {error.strerror}; check the path"
        ) from None
    if stat.S_ISFIFO(status.st_mode):
        source.uri = os.path.abspath(entry)
    return source


def _in_folder(
    folder: str | Path, prefix: str, options: ReadOptions
) -> tuple[list[Source], dict[str, Skipped]]:
    root = os.path.realpath(folder)
    base = os.path.join(root, "")
    sources, skipped = [], {}
    for relative, suffix, reason in walk(root, options.include, options.exclude):
        uri, name = base + relative, prefix + relative
        if not uri.isprintable():
            uri, name = _printable(uri), _printable(name)
        if reason:
            skipped[uri] = Skipped(name, reason)
        else:
            sources.append(Source(name, uri, False, base + relative, suffix, options.encoding))
    if not sources:
        raise _nothing_in(str(folder), list(skipped.values()))
    return sources, skipped


def _nothing_in(place: str, skipped: list[Skipped]) -> InputError:
    if not skipped:
        return InputError(f"there are no files in {place}; check the path")
    return InputError(
        f"nothing to read in {place}: {Found([], skipped).summary()}; "
        "check --include and --exclude, or name a file outright"
    )


def _labels(paths: list[str]) -> list[str]:
    """For each path, the shortest tail that no other shares."""
    parts = {path: path.strip("/").split("/") for path in paths}
    labels: dict[str, str] = {}
    length = 0
    while len(labels) < len(parts):
        length += 1
        sharing = defaultdict(list)
        for path in parts:
            sharing["/".join(parts[path][-length:])].append(path)
        for tail, group in sharing.items():
            for path in group:
                if len(group) == 1 or length >= len(parts[path]):
                    labels.setdefault(path, _printable(tail))
    return [labels[path] for path in paths]


def _name_apart(sources: list[Source]) -> None:
    taken = set()
    for source in sources:
        if source.name in taken or not source.name.isprintable():
            name, copy = _printable(source.name), 1
            source.name = name
            while source.name in taken:
                copy += 1
                source.name = f"{name} ({copy})"
        taken.add(source.name)


def _printable(name: str) -> str:
    """A file's name may hold line breaks, escape sequences and bytes that are not text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
