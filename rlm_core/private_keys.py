"""Finds the private keys of a context, so that a line from the middle of one can be masked."""

import re
import sys
from collections.abc import Iterable
from itertools import chain

from rlm_common.masking import PRIVATE_KEY_HEADER, Masker
from rlm_core.context import Room
from rlm_core.workspace import Workspace
from rlm_store.sources import Document

_MOST_SECONDS = 3600
_MOST_KEYS = 10_000
# A key of 16,384 bits takes under 13 KB.
_LONGEST_KEY_BYTES = 16_000
_BODY = re.compile(rf"{PRIVATE_KEY_HEADER}(.*?)(?=-----(?:END|BEGIN)|\Z)", re.DOTALL)


def masker_for(workspace: Workspace, salt: str, masks: dict[str, str] | None = None) -> Masker:
    return Masker(salt, lambda: workspace.derived(_private_keys_in), masks)


def private_keys_of(documents: Iterable[tuple[str, Document]]) -> str:
    return "\n".join(body for _, document in documents for body in _BODY.findall(document.text))


def _private_keys_in(workspace: Workspace) -> str:
    """The text of each key, between its header and its footer."""
    context, keys = workspace.context, []
    headers = context.search(PRIVATE_KEY_HEADER, seconds=_MOST_SECONDS).find(_MOST_KEYS, Room(sys.maxsize))
    for header in chain.from_iterable(headers):
        end = header.offset + len(header.text.encode()) + _LONGEST_KEY_BYTES
        following = context.slice(header.offset, end, max_bytes=sys.maxsize)
        keys += _BODY.findall(following)
    return "\n".join(keys)
