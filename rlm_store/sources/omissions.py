"""What was not read: files left out by rule, and files that should have been read but could not be."""

from dataclasses import dataclass
from typing import Literal

from rlm_common.errors import InputError

Rule = Literal[
    "hidden", "ignored", "secret", "excluded", "not included", "picture", "binary", "link", "special", "store"
]


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file, or a folder whose name then ends in "/", that a rule leaves out."""

    name: str
    reason: Rule


@dataclass(frozen=True, slots=True)
class Unread:
    """A file that is missing from the text, wholly or in part."""

    name: str
    reason: str
    """A few words, such as "damaged"."""
    message: str
    """A sentence with the name, the cause and a remedy."""


class Unreadable(InputError):
    """One file cannot be read. `reason` is the few words under which a summary counts it."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason


class LeftOut(Unreadable):
    """A file's content shows that a rule leaves it out."""

    reason: Rule

    def __init__(self, message: str, reason: Rule) -> None:
        super().__init__(message, reason)

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return LeftOut, (str(self), self.reason)
