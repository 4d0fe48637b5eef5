"""What the generators share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

# A case as a golden file holds it.
Record = dict[str, Any]

CASES = 8
NUMBER_ONLY = "Answer with the number only."
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_STRIDE = 104_729  # A prime, so that neighbouring numbers get unlike names.


@dataclass(frozen=True)
class Site:
    """Where a set is written, about how many bytes its context has, and its source of chance."""

    folder: Path
    size: int
    random: Random

    def count(self, bytes_each: int, *, least: int) -> int:
        """How many items fill the context. The questions need `least`, however small the size."""
        return max(least, self.size // bytes_each)

    def write(self, name: str, lines: Iterable[str]) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)


def case(context_file: str, query: str, scorer: str, expected: object, *turns: str) -> Record:
    return {
        "query": query,
        "context_file": context_file,
        "scorer": scorer,
        "expected": expected,
        "harness_responses": list(turns),
    }


def word(number: int) -> str:
    """A made-up word of eight letters, different for each number below 24 million."""
    base, scrambled = len(_SYLLABLES), number * _STRIDE
    return "".join(_SYLLABLES[scrambled // base**place % base] for place in range(4))


def day(number: int) -> str:
    return (date(2024, 1, 1) + timedelta(number)).isoformat()


def commonest(counts: Mapping[str, int]) -> list[str]:
    """Every key with the highest count: any of them is a right answer."""
    most = max(counts.values())
    return sorted(key for key, count in counts.items() if count == most)
