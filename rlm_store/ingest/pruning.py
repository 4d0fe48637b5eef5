"""Which stored documents the ingested folders, archives and mailboxes no longer have."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterator

from rlm_store.sources import Found
from rlm_store.sources.omissions import printable

_UNDER = "SELECT id, digest FROM documents WHERE id = uri AND id > ?1 AND id < ?1 || char(0x10FFFF)"
_MESSAGE = re.compile(r"(.+/)message-\d+\.eml")


def missing_documents(db: sqlite3.Connection, found: Found, seen: Collection[str]) -> list[str]:
    """Those whose file is gone, or is now left out by a rule. `seen` has the URIs of the others.

    Nothing is known of a file that could not be read or that --include passed over, nor of what is
    inside it, so their documents are not missing.
    """
    unknown = {entry.name.rstrip("/") for entry in found.unread}
    unknown |= {entry.name for entry in found.skipped if entry.reason == "not included"}
    missing, spared = set(), set()
    for given, label in found.labels.items():
        if given == "-" or not os.path.exists(given):  # an address
            continue
        root = os.path.join(printable(os.path.realpath(given)), "")
        prefix = f"{label}/" if len(found.labels) > 1 else ""
        is_unknown = label in unknown and not os.path.isdir(given)
        for doc_id, _ in db.execute(_UNDER, (root,)):
            if doc_id not in seen:
                missing.add(doc_id)
                if is_unknown or not unknown.isdisjoint(_with_parents(prefix + doc_id.removeprefix(root))):
                    spared.add(doc_id)
    return sorted(missing - spared)


def moved_messages(db: sqlite3.Connection, missing: Collection[str], seen: Collection[str]) -> set[str]:
    """Of the missing documents, the messages that are now stored at another position in their mailbox."""
    moved = set()
    for mailbox in {match[1] for doc_id in missing if (match := _MESSAGE.fullmatch(doc_id))}:
        messages = db.execute(_UNDER, (mailbox,)).fetchall()
        current = {digest for doc_id, digest in messages if doc_id in seen}
        moved |= {doc_id for doc_id, digest in messages if digest in current and _MESSAGE.fullmatch(doc_id)}
    return moved.intersection(missing)


def _with_parents(name: str) -> Iterator[str]:
    yield name
    while name:
        yield (name := name.rpartition("/")[0])
