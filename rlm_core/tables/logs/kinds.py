"""The kinds of record, each a level and a pattern. A record holds only the id of its kind."""

from collections.abc import Iterator, Sequence
from itertools import count

from rlm_core.tables.logs.headers import AFTER_STAMP, AFTER_SYSLOG_STAMP, level_and_message
from rlm_core.tables.logs.memo import Memo
from rlm_core.tables.logs.patterns import generalise
from rlm_core.tables.logs.shapes import shapes_of
from rlm_core.tables.logs.templates import Template, template_of

_LONGEST_SHAPE = 1000
# More templates than this are settled and forgotten, so that memory stays level even on prose.
_MOST_TEMPLATES = 50_000
_MOST_REMEMBERED = 5000


class Kinds:
    def __init__(self) -> None:
        self._next_id = count(1)
        self._ids: dict[tuple[str, Template], int] = {}
        self._by_shape = Memo(self._id_of, _MOST_TEMPLATES)
        self._marks = Memo[bytes, bytes](
            lambda day: (AFTER_SYSLOG_STAMP if day[:1].isalpha() else AFTER_STAMP).encode()
        )
        self._general: list[Template] = []

    @property
    def is_full(self) -> bool:
        return len(self._ids) >= _MOST_TEMPLATES

    def identify(self, before: Sequence[bytes], days: Sequence[bytes], after: Sequence[bytes]) -> list[int]:
        """The kind of each record, from what stands before and after its stamp."""
        parts = [b"\n"] * (4 * len(days))
        parts[0::4], parts[1::4], parts[2::4] = before, self._marks.each(days), after
        shapes = shapes_of(b"".join(parts)).split(b"\n")[:-1]
        if max(map(len, shapes)) > _LONGEST_SHAPE:
            shapes = [shape[:_LONGEST_SHAPE] for shape in shapes]
        return self._by_shape.each(shapes)

    def _id_of(self, shape: bytes) -> int:
        level, message = level_and_message(shape.decode(errors="ignore"))
        key = level, template_of(message)
        return self._ids.get(key) or self._ids.setdefault(key, next(self._next_id))

    def settle(self) -> Iterator[tuple[int, str, str]]:
        """The id, level and pattern of each kind since the last call."""
        patterns = generalise([*self._general, *(template for _, template in self._ids)])
        learned = (pattern for template, pattern in patterns.items() if pattern != template)
        self._general = list(dict.fromkeys([*self._general, *learned]))[:_MOST_REMEMBERED]
        ids, self._ids = self._ids, {}
        self._by_shape.clear()
        return ((id, level, " ".join(patterns[template])) for (level, template), id in ids.items())
