"""From a document's bytes to its text: out of the cache if it is there, and else from a worker process."""

import json
from typing import Any

from rlm_store.sources.conversion_cache import CacheEntry
from rlm_store.sources.conversion_pool import POOL
from rlm_store.sources.conversion_worker import reply_to
from rlm_store.sources.document import Document
from rlm_store.sources.formats import Format
from rlm_store.sources.omissions import Unreadable

# A page this small, such as the body of a mail, is read sooner than a worker could be asked.
_SMALL_PAGE_BYTES = 16_000


def convert(format: Format, data: bytes, name: str, *, cache: bool = False) -> Document:
    """Raises Unreadable. Safe to call from many threads and processes at once."""
    if format.is_markup and len(data) < _SMALL_PAGE_BYTES:
        return _document(json.loads(reply_to(format, data, name)), name)
    entry = CacheEntry(format, data) if cache else None
    if entry and (kept := entry.load()) and _applies(kept, name):
        return _document(kept, name)
    reply = POOL.ask(format, data, name)
    if entry:
        entry.save(reply)
    return _document(json.loads(reply), name)


def _applies(kept: dict[str, Any], name: str) -> bool:
    """A refusal holds only if it must recur, and names this file."""
    return "document" in kept or ("refusal" in kept and kept["refusal"]["is_final"] and kept["name"] == name)


def _document(reply: dict[str, Any], name: str) -> Document:
    if refusal := reply.get("refusal"):
        raise Unreadable(refusal["message"], refusal["reason"])
    fields = reply["document"]
    is_untitled = fields["title"] == reply["name"].rpartition("/")[2]
    return Document(
        fields["text"],
        name.rpartition("/")[2] if is_untitled else fields["title"],
        tuple(map(tuple, fields["pages"])),
        tuple(map(tuple, fields["headings"])),
        fields["structure"],
        tuple(fields["unread"]),
    )
