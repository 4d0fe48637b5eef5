"""From what the user typed to the sources to read."""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from rlm_common.errors import InputError
from rlm_store.sources.containers import Entry, Unpacker
from rlm_store.sources.copies import Copies
from rlm_store.sources.databases import is_in_use, is_store, store_refused
from rlm_store.sources.folders import IN_USE, walk
from rlm_store.sources.formats import SQLITE, may_hold_members, suffix_of
from rlm_store.sources.found import Found
from rlm_store.sources.omissions import Skipped, Unread, Unreadable, printable
from rlm_store.sources.options import DEFAULTS, ReadOptions
from rlm_store.sources.selection import Selection
from rlm_store.sources.source import Source
from rlm_store.sources.streams import copy_pipe, download

_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_Keyed = tuple[Hashable, Entry]
"""An entry, after what tells it from others: its URI, where it has one."""


def find_sources(inputs: Sequence[str | Path], options: ReadOptions = DEFAULTS) -> Found:
    """The files to read, each once. A Path is a file or folder; a str may also be "-" or an address."""
    found = list_sources(inputs, options)
    found.sift(Source.check)
    return found


def list_sources(inputs: Sequence[str | Path], options: ReadOptions, *, allow_empty: bool = False) -> Found:
    """`find_sources` without a look inside each file, for a caller that reads them at once through `sift`."""
    inputs = list(dict.fromkeys(inputs))
    if not inputs:
        raise InputError("there is no input; name a file, a folder, a URL, or - for standard input")
    labels = _labels([os.path.abspath(given) for given in inputs])
    copies = Copies()
    # A file that several inputs reach is read once: as named outright, or else as it was first met.
    entries: dict[Hashable, Entry] = {}
    for given, label in zip(inputs, labels, strict=True):
        selection = Selection(options, f"{label}/" if len(inputs) > 1 else "")
        more = dict(_entries(given, label, selection, copies))
        if not (allow_empty or any(isinstance(entry, Source) for entry in more.values())):
            raise Found.of(more.values()).nothing_in(_shown(given, label))
        for key in entries.keys() & more.keys():
            more[key] = max(entries[key], more[key], key=_rank)
        entries |= more
    found = Found.of(entries.values())
    found.labels = dict(zip(inputs, labels, strict=True))
    _name_apart(found.sources)
    return found


def _entries(given: str | Path, label: str, selection: Selection, copies: Copies) -> Iterable[_Keyed]:
    address = _ADDRESS.match(given) if isinstance(given, str) else None
    if address and address[1].lower() not in ("http", "https"):
        from rlm_store.sources.remote import fetch

        entries = fetch(str(given), selection, copies)
    elif address:
        entries = [download(str(given), selection.options)]
    elif given != "-" and os.path.isdir(given):
        return _in_folder(os.path.realpath(given), selection, copies)
    else:
        entries = [_named(given, label, selection.options)]
    match entries:
        case [Source(named=True) as source] if source.is_container():
            entries = Unpacker.unpack(source, selection.prefix, selection, copies)
    return map(_keyed, entries)


def _keyed(entry: Entry) -> _Keyed:
    return entry.uri if isinstance(entry, Source) else entry, entry


def _named(given: str | Path, label: str, options: ReadOptions) -> Source:
    if given == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed; pipe text in, or name a file")
        return Source("stdin", "stdin", True, copy_pipe(sys.stdin.buffer, "stdin"), "", options)
    path = os.path.realpath(given)
    source = Source(label, printable(path), True, path, suffix_of(os.path.basename(given)), options, path)
    if is_in_use(path):
        if is_store(path):
            raise store_refused(label)
        source.known_format = SQLITE
    try:
        status = os.stat(given)
        # Files under /proc have text but no size.
        if stat.S_ISFIFO(status.st_mode) or (stat.S_ISREG(status.st_mode) and not status.st_size):
            with open(given, "rb") as pipe:
                source.file = copy_pipe(pipe, label)
        elif not stat.S_ISREG(status.st_mode):
            raise InputError(f"{given} is a device or socket; name a file, or pipe text to -")
    except OSError as error:
        raise InputError(
            f"cannot read {printable(str(given))[:300]}: {error.strerror}; check the path"
        ) from None
    if stat.S_ISFIFO(status.st_mode):
        source.uri, source.real_path = os.path.abspath(given), None
    return source


def _in_folder(root: str, selection: Selection, copies: Copies) -> Iterator[_Keyed]:
    base, prefix, options = os.path.join(root, ""), selection.prefix, selection.options
    for relative, suffix, verdict in walk(root, selection):
        path, name = base + relative, prefix + relative
        uri, name = (path, name) if path.isprintable() else (printable(path), printable(name))
        if verdict == "unreadable":
            yield uri, Unread(name, verdict, f"cannot list {name or uri}; check its permissions")
        elif verdict:
            yield uri, Skipped(name, verdict)
        else:
            source = Source(name, uri, False, path, suffix, options, path)
            if suffix == IN_USE and is_in_use(path):
                source.known_format = SQLITE
            if not (may_hold_members(suffix) and source.is_container()):
                yield uri, source
                continue
            try:
                yield from map(_keyed, Unpacker.unpack(source, f"{name}/", selection, copies))
            except Unreadable as error:
                yield uri, error.entry(name)


def _rank(entry: Entry) -> int:
    return 1 + entry.named if isinstance(entry, Source) else 0


def _shown(given: str | Path, label: str) -> str:
    """An address may hold a password."""
    return label.partition("?")[0].rpartition("@")[2] if "://" in str(given) else printable(str(given))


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
                    labels.setdefault(path, printable(tail))
    return [labels[path] for path in paths]


def _name_apart(sources: list[Source]) -> None:
    if len(taken := {source.name for source in sources}) == len(sources):
        return
    taken.clear()
    for source in sources:
        name, copy = source.name, 1
        while source.name in taken:
            copy += 1
            source.name = f"{name} ({copy})"
        taken.add(source.name)
