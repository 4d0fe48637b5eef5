"""Gives a quote its place. Where it stands in several, the first is never simply taken."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from rlm_common.masking import Masker
from rlm_common.wording import clip, plural
from rlm_core.context import Context, ContextError, Deadline, Location
from rlm_core.context.spans import merged
from rlm_core.host.child_citations import ChildCitation
from rlm_core.host.reading import ReadLog
from rlm_core.results import Citation
from rlm_core.workspace import Workspace
from rlm_store.sources import clean_bytes

LONGEST_QUOTE = 2000
_LISTED_PLACES = 5
_SUGGESTED_DOCUMENTS = 20
_COMPARED_PLACES = 1000
_LINE_NUMBER = re.compile(r"(?=(?:^|([:-]))([1-9]\d{0,15})[:-])")


class Evidence:
    """What one agent has read, over all its turns, and where its quotes stand.

    A quote that cannot be placed raises ContextError. Quotes may hold masks, and citations are masked.
    """

    def __init__(self, workspace: Workspace, masker: Masker | None = None) -> None:
        self.reads = ReadLog(workspace.context)
        self._context, self._store = workspace.context, workspace.store
        self._masker = masker
        self._scans = 0

    def cite_quote(self, quote: str, path: str | None, seconds: float) -> Citation:
        deadline, text = Deadline(seconds), self._unmasked(quote)
        places = self._places(text, path, _LISTED_PLACES + 1, deadline)
        if len(places) == 1:
            return self._citation(quote, places[0])
        if places:
            raise ContextError(_several(quote, places))
        if grepped := self._grepped(text, path, deadline):
            return self._citation(*grepped)
        where = "the context" if path is None else clip(path, 200)
        raise ContextError(f"cite: {clip(quote, 200)!r} is not in {where}; quote its words exactly")

    def cite_line(self, path: str, line: int, quote: str | None, seconds: float) -> Citation:
        """Cite a quote that starts on this line or, without one, the line itself."""
        if self._context.has(path) or not self._store:
            return self._cite_line(self._context, path, line, quote, seconds)
        with self._stored([id := self._store.get(path).id]) as document:
            return self._cite_line(document, id, line, quote, seconds)

    def for_parent(self, citations: Iterable[Citation]) -> list[Citation]:
        """A child's citations, ready for its parent to `adopt`. The child's context must still be open."""
        context = self._context
        return [ChildCitation.of(each, context) if context.has(each.file) else each for each in citations]

    def adopt(self, citations: Iterable[Citation], seconds: float) -> list[Citation]:
        """Children's citations, placed in this context. One that has no sure place here is dropped."""
        placed = set()
        for citation in set(citations):
            if not isinstance(citation, ChildCitation):
                placed.add(citation)  # of a stored document, which is the same for parent and child
                continue
            with suppress(TimeoutError):
                if found := self._origin_of(citation, Deadline(seconds)):
                    placed.add(self._citation(*found))
        return sorted(placed, key=lambda each: (each.file, each.line, each.quote))

    def _origin_of(self, citation: ChildCitation, deadline: Deadline) -> tuple[str, Location] | None:
        context, quote = self._context, self._unmasked(citation.quote)
        if grepped := self._grepped(citation.whole_line, None, deadline):
            text, place = grepped
            # A date or a time also starts like a line number, so the rest must be the whole line.
            if (
                context.read(place.file, place.line, place.line, max_bytes=sys.maxsize)
                .strip()
                .startswith(text.strip())
            ):
                exact = _on_line(context, place.file, place.line, quote, deadline.left())
                return (citation.quote, exact) if exact else grepped
        places = self._places(quote, None, _COMPARED_PLACES, deadline)
        if 1 < len(places) < _COMPARED_PLACES and all(context.has(place.file) for place in places):
            scores = [citation.agreement(context, place) for place in places if deadline.left()]
            best = max(scores)
            places = [place for place, score in zip(places, scores, strict=True) if score == best]
        return (citation.quote, places[0]) if len(places) == 1 else None

    def _places(self, quote: str, path: str | None, limit: int, deadline: Deadline) -> list[Location]:
        """Where the run read the quote or, if it did not, all the places where it stands."""
        context, store = self._context, self._store

        def find(
            context: Context, path: str | None = None, within: list[range] | None = None
        ) -> list[Location]:
            return context.locate(quote, path, within=within, limit=limit, seconds=deadline.left())

        def find_read(id: str) -> list[Location]:
            with self._stored([id]) as document:
                reads = self.reads.stored.get(id, ())
                return find(
                    document, None, merged(document.span(id, each.first, each.last) for each in reads)
                )

        def find_stored(ids: Iterable[str]) -> list[Location]:
            with self._stored(ids) as documents:
                return find(documents)

        if path is not None and store and not context.has(path) and (info := store.find(path)):
            if not context.has(info.id):
                return find_read(info.id) or find_stored([info.id])
            path = info.id
        # A quote that stands in one place needs no record of reading. One scan shows that, so try it for as
        # long as it costs less than repeating the run's searches.
        if self._scans < self.reads.searches_waiting and not self.reads.stored:
            self._scans += 1
            if len(places := find(context, path)) == 1:
                return places
        places = find(context, path, self.reads.spans_for(quote, path, deadline))
        if path is None:
            places += chain.from_iterable(map(find_read, list(self.reads.stored)))
        places = places or find(context, path)
        if places or path is not None or not store:
            return places
        return find_stored({hit.doc_id: None for hit in store.search(quote, _SUGGESTED_DOCUMENTS, "keyword")})

    def _grepped(self, quote: str, path: str | None, deadline: Deadline) -> tuple[str, Location] | None:
        """The text and place of a line that is quoted as ctx_grep gave it, with its place in front."""
        context, quote = self._context, quote.strip()
        only_file = context.files[0].path if path is None and len(context.files) == 1 else path
        for number in _LINE_NUMBER.finditer(quote):
            file = quote[: number.start()] if number[1] else only_file
            text = quote[number.end(2) + 1 :]
            if not file or not context.has(file) or (path and context.file(file) not in context.select(path)):
                continue
            if place := _on_line(context, file, int(number[2]), text, deadline.left()):
                return text, place
        return None

    def _cite_line(
        self, context: Context, path: str, line: int, quote: str | None, seconds: float
    ) -> Citation:
        file = context.file(path)
        if not 1 <= line <= file.lines:
            raise ContextError(f"cite: {file.path} has {plural(file.lines, 'line')}, and no line {line}")
        if quote is None:
            quote = context.read(path, line, line, max_bytes=sys.maxsize)
        if not quote.strip():
            raise ContextError(f"cite: {file.path}:{line} is blank; cite a line that says something")
        place = _on_line(context, path, line, self._unmasked(quote)[:LONGEST_QUOTE], seconds)
        if place is None:
            raise ContextError(
                f"cite: {clip(quote, 200)!r} is not at {file.path}:{line}; keep a hit's text as it was given"
            )
        return self._citation(quote, place)

    def _stored(self, ids: Iterable[str]) -> Context:
        store = self._store
        assert store
        return Context.from_documents((id, store.read(id)) for id in ids)

    def _unmasked(self, quote: str) -> str:
        return self._masker.unmask(quote) if self._masker else quote

    def _citation(self, quote: str, place: Location) -> Citation:
        quote = self._masker.mask(quote) if self._masker else quote
        lines = "\n".join(line.rstrip() for line in quote.strip().splitlines())
        return Citation(lines[:LONGEST_QUOTE], place.file, place.line, place.page)


def _on_line(context: Context, path: str, line: int, quote: str, seconds: float) -> Location | None:
    file, span = context.file(path), context.span(path, line, line)
    text = clean_bytes(quote)
    if span and quote.strip() and context.peek(path, span.start - file.offset, len(text)) == text:
        return Location(file.path, line, file.page_at(span.start), span.start)  # a hit, just as it was given
    within = merged([span])
    return next(iter(context.locate(quote, within=within, seconds=seconds)), None)


def _several(quote: str, places: list[Location]) -> str:
    listed = ", ".join(f"{place.file}:{place.line}" for place in places[:_LISTED_PLACES])
    more = " and more" if len(places) > _LISTED_PLACES else ""
    by_path = "cite(quote, path), or " if len({place.file for place in places}) > 1 else ""
    return (
        f"cite: {clip(quote, 200)!r} stands at {listed}{more}. Say which you mean with {by_path}"
        "cite(hit) for a hit of ctx_find or #{file, line}"
    )
