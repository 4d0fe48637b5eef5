"""A question of the trial, and how an answer to it is marked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Number(NamedTuple):
    value: float
    tolerance: float = 0.0

    def is_in(self, answer: str) -> bool:
        numbers = re.findall(r"(?<![\w.])\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", answer)
        return any(abs(float(n.replace(",", "")) - self.value) <= self.tolerance for n in numbers)


class Words(NamedTuple):
    pattern: str

    def is_in(self, answer: str) -> bool:
        return bool(re.search(self.pattern, answer, re.IGNORECASE))


class Exactly(NamedTuple):
    """These names, and no other that fits the pattern."""

    names: list[str]
    pattern: str

    def is_in(self, answer: str) -> bool:
        return set(re.findall(self.pattern, answer)) == set(self.names)


class Row(NamedTuple):
    """A name, with these numbers in its line or object, or before the next name that fits the pattern."""

    name: str
    numbers: list[int]
    pattern: str

    def is_in(self, answer: str) -> bool:
        rows = [row for end in ("\n", "}", f"(?={self.pattern})") for row in re.split(end, answer)]
        own = [row for row in rows if re.findall(self.pattern, row) == [self.name]]
        cells = [row.replace(self.name, "").replace(",", " ").replace("p.", "p ") for row in own]
        return any(all(Number(n).is_in(row) for n in self.numbers) for row in cells)


CANNOT_TELL = Words(
    r"can(no|'|’)t|can not|unable|impossible|not possible|unknown"
    r"|\b(no|not|none|nothing|n't)\b.{0,80}(data|record|column|field|contain|cover|includ|log|entr|inform)"
)


class Fact(NamedTuple):
    """What a generated sentence says. A label is a fact with no `topic`."""

    value: str | int
    topic: str = ""  # A pattern that the name of a field for it would match.


@dataclass
class Truth:
    expected: list[Number | Words | Exactly | Row]
    facts: dict[str, Fact] = field(default_factory=dict)

    def accepts(self, answer: str) -> bool:
        return all(part.is_in(answer) for part in self.expected)


class Question(NamedTuple):
    kind: str
    text: str
    generate: Callable[[Path], Truth]


class Questions(list[Question]):
    def ask(self, kind: str, text: str) -> Callable:
        """Decorates a function that writes the question's files into a folder, and gives the truth."""
        return lambda generate: self.append(Question(kind, text, generate))
