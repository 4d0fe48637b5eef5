"""Some parts of a context, copied side by side, so that a quote is not looked for in all their blocks."""

from bisect import bisect_right
from collections.abc import Iterable

from stringzilla import find

from rlm_core.context.allowance import Deadline
from rlm_core.context.layout import Layout
from rlm_core.context.quotes import without_space
from rlm_core.context.spans import merged
from rlm_store.sources import clean_bytes

MOST_BYTES = 32 << 20
PIECE_BYTES = 16 << 10
# A quote may run on past the piece in which it starts. So only its opening is looked for, and each copy goes
# on for long enough to hold that.
_OPENING_BYTES, _RUN_ON_BYTES = 64, 160
_LONGEST_CHARACTER = 4


class Excerpts:
    """The copies have no white space, and are made when the next quote needs them."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._waiting: list[range] = []
        self._text = bytearray()
        self._pieces: list[range] = []
        self._ends: list[int] = []
        """Where each piece's copy ends in `_text`."""
        self._not_copied: list[range] = []

    def add(self, spans: Iterable[range]) -> None:
        self._waiting += reversed(merged(spans))

    def may_start(self, quote: str, deadline: Deadline) -> list[range]:
        """Parts of the spans, in order and apart. The quote starts in none of the rest."""
        while self._waiting:
            deadline.left()
            self._copy(self._waiting[-1])
            self._waiting.pop()
        opening, found, start = without_space(clean_bytes(quote))[:_OPENING_BYTES], [], 0
        while opening and start < len(self._text) and (at := find(self._text, opening, start)) >= 0:
            index = bisect_right(self._ends, at)
            found.append(self._pieces[index])
            start = self._ends[index]
        return merged([*found, *self._not_copied])

    def _copy(self, span: range) -> None:
        if len(self._text) + len(span) > MOST_BYTES:
            self._not_copied.append(span)
            return
        for start in span[::PIECE_BYTES]:
            piece = range(start, min(start + PIECE_BYTES, span.stop))
            text = self._layout.read(start, piece.stop + _RUN_ON_BYTES)
            if len(without_space(text[len(piece) :])) < _OPENING_BYTES + _LONGEST_CHARACTER:
                self._not_copied.append(piece)
                continue
            self._text += without_space(text)
            self._pieces.append(piece)
            self._ends.append(len(self._text))
