"""The kinds of record, each a level and a pattern. A record holds only the id of its kind."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from rlm_core.tables.logs.headers import level_and_message
from rlm_core.tables.logs.heads import Head
from rlm_core.tables.logs.patterns import generalise, spelled
from rlm_core.tables.logs.shapes import shape_of
from rlm_core.tables.logs.templates import Template, template_of

Kind = tuple[str, str]
"""A level, or "", and a pattern."""

NO_KIND = 1
"""The id for a line of prose or code, which has neither level nor pattern."""

_LONGEST_SHAPE, _LONGEST_TEXT = 1000, 20_000
# More templates than this are settled and forgotten, so that memory stays level even on prose.
_MOST_TEMPLATES = 100_000
_MOST_REMEMBERED = 5000


class Kinds:
    def __init__(self) -> None:
        self._next_id = count(NO_KIND + 1)
        self._ids: dict[tuple[str, Template], int] = {}
        self._general: list[Template] = []
        self._classify = lru_cache(10_000)(_classify)

    @property
    def is_full(self) -> bool:
        return len(self._ids) >= _MOST_TEMPLATES

    def of_head(self, head: Head) -> int:
        start, end = head.span("stamp")
        return self.of_text(head.string[end:], head.string[:start], is_syslog=head["day"][:1].isalpha())

    def of_text(self, text: bytes, before: bytes = b"", *, is_syslog: bool = False) -> int:
        shape = shape_of(text[:_LONGEST_TEXT])[:_LONGEST_SHAPE]
        key = self._classify(before and shape_of(before), shape, is_syslog)
        return self._ids.get(key) or self._ids.setdefault(key, next(self._next_id))

    def settle(self) -> Iterator[tuple[int, str, str]]:
        """The id, level and pattern of each kind since the last call."""
        patterns = generalise([*self._general, *(template for _, template in self._ids)])
        learned = (pattern for template, pattern in patterns.items() if pattern != template)
        self._general = list(dict.fromkeys([*self._general, *sorted(learned)]))[:_MOST_REMEMBERED]
        ids, self._ids = self._ids, {}
        return ((id, level, spelled(patterns[template])) for (level, template), id in ids.items())


def _classify(before: bytes, after: bytes, is_syslog: bool) -> tuple[str, Template]:
    level, message = level_and_message(before.decode(), after.decode(errors="ignore"), is_syslog=is_syslog)
    return level, template_of(message)
