"""From what the user typed to the sources to read."""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rlm_common.errors import InputError
from rlm_store.sources.folders import walk
from rlm_store.sources.formats import suffix_of
from rlm_store.sources.found import Found
from rlm_store.sources.omissions import Skipped, Unread
from rlm_store.sources.options import DEFAULTS, ReadOptions
from rlm_store.sources.source import Source
from rlm_store.sources.streams import copy_pipe, download


def find_sources(inputs: Sequence[str | Path], options: ReadOptions = DEFAULTS) -> Found:
    """The files to read, each once. A Path is a file or folder; a str may also be "-" or a URL."""
    found = list_sources(inputs, options)
    found.sift(lambda source: None if source.named else source.check())
    return found


def list_sources(inputs: Sequence[str | Path], options: ReadOptions) -> Found:
    """`find_sources` without a look inside each file, for a caller that reads them at once through `sift`."""
    inputs = list(dict.fromkeys(inputs))
    if not inputs:
        raise InputError("there is no input; name a file, a folder, a URL, or - for standard input")
    labels = _labels([os.path.abspath(entry) for entry in inputs])
    by_uri: dict[str, Source] = {}
    skipped: dict[str, Skipped | Unread] = {}
    for entry, label in zip(inputs, labels, strict=True):
        if _is_url(entry) or not os.path.isdir(entry) or entry == "-":
            source = _named(entry, label, options)
            by_uri[source.uri] = source
            continue
        sources, left_out = _in_folder(entry, f"{label}/" if len(inputs) > 1 else "", options)
        skipped |= left_out
        for source in sources:
            by_uri.setdefault(source.uri, source)
    _name_apart(list(by_uri.values()))
    found = Found(list(by_uri.values()))
    for uri, omitted in skipped.items():
        if uri not in by_uri:
            found.omit(omitted)
    return found


def _is_url(entry: str | Path) -> bool:
    return isinstance(entry, str) and entry.lower().startswith(("http://", "https://"))


def _named(entry: str | Path, label: str, options: ReadOptions) -> Source:
    if entry == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed; pipe text in, or name a file")
        return Source("stdin", "stdin", True, copy_pipe(sys.stdin.buffer, "stdin"), "", options)
    if _is_url(entry):
        return download(str(entry), options)
    path = os.path.realpath(entry)
    source = Source(label, _printable(path), True, path, suffix_of(os.path.basename(entry)), options, path)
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
) -> tuple[list[Source], dict[str, Skipped | Unread]]:
    root = os.path.realpath(folder)
    base = os.path.join(root, "")
    sources, skipped = [], {}
    for relative, suffix, reason in walk(root, options):
        uri, name = base + relative, prefix + relative
        if not uri.isprintable():
            uri, name = _printable(uri), _printable(name)
        if reason == "unreadable":
            skipped[uri] = Unread(name, reason, f"cannot list {name or folder}; check its permissions")
        elif reason:
            skipped[uri] = Skipped(name, reason)
        else:
            sources.append(Source(name, uri, False, base + relative, suffix, options, base + relative))
    if not sources:
        found = Found()
        for omitted in skipped.values():
            found.omit(omitted)
        raise found.nothing_in(str(folder))
    return sources, skipped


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
