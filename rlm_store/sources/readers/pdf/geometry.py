"""Things on a page. Distances are in points, and y grows downwards."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rlm_store.sources.readers.blocks import Cell
from rlm_store.sources.readers.inline import Run, Script, joined

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Frame(NamedTuple):
    """The direction in which the page's text runs."""

    cos: int
    sin: int

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x, y), (other_x, other_y) = self.point(left, bottom), self.point(right, top)
        return Box(min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y))

    def point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.cos + y * self.sin, x * self.sin - y * self.cos


@dataclass(slots=True, eq=False)
class Word:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    """Its place in the order of drawing."""
    follows_space: bool = False
    is_struck: bool = False
    is_turned: bool = False
    """It runs in another direction than the page."""

    @property
    def middle(self) -> float:
        return self.baseline - 0.3 * self.size


class Span:
    """Words that follow each other on a line."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.left, self.right = words[0].left, max(word.right for word in words)
        main = main_word(words)
        self.baseline, self.size = main.baseline, main.size
        self.text = _text(words, main)


@dataclass(eq=False)
class Passage:
    """A paragraph."""

    lines: list[str]
    top: float
    bottom: float
    size: float


@dataclass(eq=False)
class Grid:
    """A table, or the part of one that is on a page."""

    cells: list[Cell]
    columns: list[tuple[float, float]]
    top: float
    bottom: float
    otherwise: list[Passage] = field(default_factory=list)
    """For rows too few to be sure of: what they are, unless they belong to a table on another page."""
    page_starts: dict[int, int] = field(default_factory=dict)


def main_word(words: Sequence[Word]) -> Word:
    """The word that sets a line's size and baseline: the longest of the largest."""
    return max(words, key=lambda word: (word.size, len(word.text)))


def lines_of(words: Iterable[Word]) -> list[list[Word]]:
    """From the top, each from the left. Raised and lowered words join the line beside them."""
    lines: list[list[Word]] = []
    main = None
    for word in sorted(words, key=lambda word: word.baseline):
        if main is not None and word.baseline - main.baseline <= _reach(main, word):
            lines[-1].append(word)
            main = word if word.size > main.size else main
        else:
            lines.append([word])
            main = word
    return [sorted(line, key=lambda word: word.left) for line in lines]


def _reach(above: Word, below: Word) -> float:
    small, large = sorted((above.size, below.size))
    return min(0.55 * large, 0.9 * small)


def _text(words: list[Word], main: Word) -> str:
    is_reversed = any(not word.text.isascii() and _RIGHT_TO_LEFT.search(word.text) for word in words)
    runs, before = [], None
    for word in sorted(words, key=lambda word: word.order) if is_reversed else words:
        rise = (main.baseline - word.baseline) / main.size if word.size < 0.9 * main.size else 0
        script: Script = "^" if rise > 0.2 else "_" if rise < -0.08 else ""
        if before is not None:
            gap = max(word.left - before.right, before.left - word.right)
            if gap > 0.15 * main.size or word.follows_space or gap < -0.6 * main.size:
                runs.append(Run(" ", word.is_struck and before.is_struck))
        runs.append(Run(word.text, word.is_struck, script))
        before = word
    if any(run.is_struck or run.script for run in runs):
        return joined(runs)
    return "".join([run.text for run in runs])
