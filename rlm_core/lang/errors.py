"""What can go wrong in a script, and how it is told to the script's author."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rlm_common.masking import slice_outside_secrets

_EXCERPT_WIDTH = 160


class ScriptFailure(Exception):
    """An error of the script's making. `at` is its offset in the source, once that is known."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.at = at

    def renewed(self) -> "ScriptFailure":
        """A copy to raise afresh, for one that is kept or that other scripts may be raising too."""
        return (Fault if isinstance(self, Fault) else LimitFault)(str(self))


class Fault(ScriptFailure):
    """A script error that `try` can catch."""


class LimitFault(ScriptFailure):
    """A script error that `try` cannot catch."""


class Thrown(Fault):
    """A value given to `throw`."""

    def __init__(self, value: Any) -> None:
        super().__init__("thrown")
        self.value = value


class Position(NamedTuple):
    line: int
    column: int

    @classmethod
    def of(cls, source: str, at: int) -> "Position":
        return cls(source.count("\n", 0, at) + 1, at - source.rfind("\n", 0, at))


def report(message: str, source: str, at: int | None) -> str:
    """The message with its line and column, above the source line and a caret."""
    if at is None:
        return message
    line, column = Position.of(source, at)
    start = max(0, column - _EXCERPT_WIDTH // 2)
    excerpt = source.split("\n")[line - 1][start : start + _EXCERPT_WIDTH].replace("\t", " ")
    return f"line {line}, column {column}: {message}\n  {excerpt}\n  {'^':>{column - start}}"


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else slice_outside_secrets(text, 0, limit) + "…"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause that names the nearest of `known`, or nothing if none is near."""
    from difflib import get_close_matches

    spellings = {each.lower().replace("_", ""): each for each in sorted(known, reverse=True)}
    typed = shorten(name).lower().replace("_", "")
    # Short words are often alike by chance, but a slip seldom changes the first letter.
    alike = [each for each in spellings if each[:1] == typed[:1]]
    nearest = get_close_matches(typed, alike, n=1, cutoff=0.72)
    return f"; did you mean `{spellings[nearest[0]]}`?" if nearest else ""
