"""Spares the work on shapes that differ from many others in one plain word, such as a user's name.

Such shapes are sure to end in one pattern, so a new member of the family can take the code of any other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from rlm_core.tables.logs.patterns import SURELY_VARIABLE

_WORD = rb"[A-Za-z][a-z]{3,}+(?![^ ,&])"
_PLAIN_WORD = re.compile(rb"[ =]" + _WORD)
_MOST_COUNTED, _MOST_FAMILIES = 50_000, 30


class Families:
    def __init__(self) -> None:
        self._sizes: Counter[tuple[bytes, bytes]] = Counter()
        self._by_spaces: dict[int, list[tuple[Callable[[bytes], object], int]]] = defaultdict(list)

    def code_of(self, shape: bytes) -> int:
        for matches, code in self._by_spaces[shape.count(b" ")]:
            if matches(shape):
                return code
        return 0

    def add(self, shape: bytes, code: int) -> None:
        if len(self._sizes) > _MOST_COUNTED:
            self._sizes.clear()
        families = self._by_spaces[shape.count(b" ")]
        for word in _PLAIN_WORD.finditer(shape) if len(families) < _MOST_FAMILIES else ():
            around = shape[: word.start() + 1], shape[word.end() :]
            self._sizes[around] += 1
            if self._sizes[around] > SURELY_VARIABLE:
                families.append((re.compile(_WORD.join(map(re.escape, around))).fullmatch, code))
