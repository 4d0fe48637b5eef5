"""Spares the work on shapes that differ from many others in one plain word, such as a user's name.

Such shapes are sure to end in one pattern, so a new member of the family can take the code of any other.
"""

import re
from collections import Counter

from rlm_core.tables.logs.patterns import SURELY_VARIABLE

_WORD = rb"[A-Za-z][a-z]{3,}+(?![^ ,&])"
_PLAIN_WORD = re.compile(rb"[ =]" + _WORD)
_BATCH, _MOST_FAMILIES = 1500, 100


class Families:
    def __init__(self) -> None:
        self._recent: dict[bytes, int] = {}
        self._codes: list[int] = []
        self._spellings: list[bytes] = []
        self._expression = re.compile(b"(?!)")

    def code_of(self, shape: bytes) -> int | None:
        found = self._expression.fullmatch(shape)
        return found and self._codes[(found.lastindex or 0) - 1]

    def add(self, shape: bytes, code: int) -> None:
        if len(self._codes) < _MOST_FAMILIES:
            self._recent[shape] = code
            if len(self._recent) == _BATCH:
                self._learn()

    def _learn(self) -> None:
        members = [
            ((shape[: word.start() + 1], shape[word.end() :]), code)
            for shape, code in self._recent.items()
            for word in _PLAIN_WORD.finditer(shape)
        ]
        self._recent.clear()
        codes = dict(members)
        for around, size in Counter(around for around, _ in members).items():
            if size > SURELY_VARIABLE:
                self._spellings.append(_WORD.join(map(re.escape, around)) + b"()")
                self._codes.append(codes[around])
        self._expression = re.compile(b"|".join(self._spellings) or b"(?!)")
