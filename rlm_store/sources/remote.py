"""Addresses such as s3://bucket/logs/, through fsspec."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from rlm_common.errors import InputError
from rlm_store.sources.compression import Allowance, Bomb
from rlm_store.sources.containers import Entry, Member, Unpacker
from rlm_store.sources.copies import Copies, Copy
from rlm_store.sources.formats import suffix_of
from rlm_store.sources.omissions import Rule, Unreadable, printable
from rlm_store.sources.selection import Selection
from rlm_store.sources.source import Source
from rlm_store.sources.streams import MAX_PIPE_BYTES, copy_stream

_CHUNK_BYTES = 8 << 20


def fetch(address: str, selection: Selection, copies: Copies) -> list[Entry]:
    """One named source for a file; for a folder or a glob, what the rules for folders leave of it."""
    shown = printable(re.sub(r"(?<=://)[^/]*@", "", address, count=1)).rstrip("/")
    if "::" in address.rpartition("]")[2]:
        raise InputError("an address that chains file systems with :: cannot be read; name the file itself")
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise InputError(f'reading {shown} needs `pip install "pyrslm[remote]"`') from None
    try:
        system, path = url_to_fs(address)
        if system.isfile(path):
            name = shown.rpartition("/")[2]
            file = copy_stream(_chunks(system, path, shown), shown, MAX_PIPE_BYTES)
            return [Source(name, shown, True, file, suffix_of(name), selection.options)]
        if "*" in path:
            files = system.glob(path, detail=True)
            path, shown = (text.partition("*")[0].rpartition("/")[0] for text in (path, shown))
        else:
            files = system.find(path, detail=True)
    except InputError:
        raise
    except Exception as error:  # each service's client has errors of its own
        raise InputError(_problem(shown, error)) from None
    holder, entries = Source(shown, shown, True, Copy(copies, 0, 0), options=selection.options), list[Entry]()
    for file, info in sorted(files.items()):
        if info["type"] == "directory" or file.endswith("/"):
            continue
        relative = file.removeprefix(path).lstrip("/")
        rule: Rule | None = "link" if info.get("islink") else None if info["type"] == "file" else "special"
        member = Member(relative, partial(_chunks, system, file, f"{shown}/{relative}"), rule=rule)
        name = selection.prefix + printable(relative)
        unpacker = Unpacker(selection, copies, Allowance(name, info.get("size") or 0))
        try:
            entries += unpacker.admit([member], holder, selection.prefix, False)
        except Bomb as error:
            entries.append(error.entry(name))
        if copies.size > MAX_PIPE_BYTES:
            raise InputError(f"{shown} holds over {MAX_PIPE_BYTES >> 30} GB; name a part, or use --include")
    return entries


def _chunks(system: Any, path: str, shown: str) -> Iterator[bytes]:
    try:
        with system.open(path, "rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except Exception as error:
        raise Unreadable(_problem(shown, error)) from None


def _problem(shown: str, error: Exception) -> str:
    cause = re.sub(r"(?<=://)[^/\s]*@", "", " ".join(str(error).split()))[:300] or type(error).__name__
    return f"cannot read {printable(shown)}: {printable(cause)}; check the address and your credentials"
