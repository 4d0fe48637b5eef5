"""What was not read: files left out by rule, and files that should have been read but could not be."""

import re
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

    def entry(self, name: str) -> Skipped | Unread:
        return Unread(name, self.reason, str(self))


class LeftOut(Unreadable):
    """A file's content shows that a rule leaves it out."""

    reason: Rule

    def __init__(self, message: str, reason: Rule) -> None:
        super().__init__(message, reason)

    def entry(self, name: str) -> Skipped:
        return Skipped(name, self.reason)

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return LeftOut, (str(self), self.reason)


def damaged(name: str, format: str, cause: object) -> Unreadable:
    return Unreadable(
        f"cannot read {name} as {format.upper()}: it is damaged or locked with a password; "
        f"save an unlocked copy and try that ({printable(' '.join(str(cause).split())[:200])})",
        "damaged or locked",
    )


def printable(name: str) -> str:
    """A file's name may hold line breaks, escape sequences and bytes that are not text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
