"""Gives a quote its place in the context."""

import re
import sys

from rlm_core.context import Context
from rlm_core.results import Citation
from rlm_core.workspace import Workspace

_GREP_LINE = re.compile(r"(?P<path>.+?):(?P<line>[1-9]\d{0,15}):(?P<text>.+)")


class Evidence:
    """What one agent has read, over all its turns, and where its quotes stand."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def cite(self, quote: str, seconds: float) -> Citation | None:
        """Find a quote in the context or, failing that, in the stored documents that a search suggests."""
        citation, store = _cite(self._workspace.context, quote, seconds), self._workspace.store
        if citation or not store:
            return citation
        ids = dict.fromkeys(hit.doc_id for hit in store.search(quote, 20, "keyword"))
        with Context.from_documents((id, store.read(id)) for id in ids) as candidates:
            return _cite(candidates, quote, seconds)


def _cite(context: Context, quote: str, seconds: float) -> Citation | None:
    if found := context.locate(quote, seconds=seconds):
        return Citation(" ".join(quote.split()), found.file, found.line, found.page)
    # Models quote ctx_grep's lines as they get them, with the place in front.
    grepped = _GREP_LINE.fullmatch(quote.strip())
    if not grepped or not any(file.path == grepped["path"] for file in context.files):
        return None
    path, line, text = grepped["path"], int(grepped["line"]), grepped["text"].strip()
    citation = _cite(context, text, seconds)
    if citation is None or (citation.file, citation.line) == (path, line):
        return citation
    is_there = text in context.read(path, line, line, max_bytes=sys.maxsize)
    return Citation(citation.quote, path, line) if is_there else None
