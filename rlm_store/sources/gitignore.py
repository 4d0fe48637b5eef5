"""The patterns of one .gitignore file, as regular expressions over the bytes of a path, as in git."""

import os
import re
import string
from contextlib import suppress
from typing import NamedTuple

_TOKEN = re.compile(r"\*+|\[[!^]?+\]?+(?:\[:[^\]]*:\]|\\.|[^\]\\])*+\]|\\.|.", re.DOTALL)
_IN_SET = re.compile(r"\[:([^\]]*):\]|(\\?.)(?:-(\\?.))?", re.DOTALL)
_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": _GRAPHIC,
    "lower": string.ascii_lowercase,
    "print": _GRAPHIC + " ",
    "punct": string.punctuation,
    "space": " \t\n\r",
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}


class _Rule(NamedTuple):
    expression: str
    ignores: bool
    anchored: bool
    literal: str
    """Text that stands in the name of every entry that the rule fits."""


class IgnoreFile:
    """One file's rules, for paths under the folder `base`. A folder's path and name end in "/"."""

    def __init__(self, path: str, base: str, ignore_case: bool = False) -> None:
        self._skip = len(os.path.join(base, ""))
        rules = _read_rules(path)[::-1]
        flags = re.DOTALL | re.ASCII | (re.IGNORECASE if ignore_case else 0)
        self._ignores = [rule.ignores for rule in rules]
        # An empty group, named by its rank, ends each rule and tells which one matched.
        self._by_name, self._by_path = (
            re.compile(
                "|".join(f"{r.expression}(?P<_{at}>)" for at, r in enumerate(rules) if r.anchored == anchored)
                or "(?!)",
                flags,
            ).match
            for anchored in (False, True)
        )
        literals = dict.fromkeys(re.escape(rule.literal) for rule in rules)
        self._has_literal = re.compile("|".join(literals), flags).search

    def may_fit(self, paths: list[str], names: list[str]) -> bool:
        """Whether any rule may fit any of a folder's entries."""
        if not "".join(paths).isascii():
            return True
        return bool(self._has_literal("/".join(names))) and (
            any(map(self._by_name, names)) or any(map(self._by_path, [path[self._skip :] for path in paths]))
        )

    def verdict(self, path: str, name: str) -> bool | None:
        """Whether the last rule that fits ignores an entry, or None if none fits."""
        matches = self._by_name(_as_bytes(name)), self._by_path(_as_bytes(path[self._skip :]))
        ranks = [int(found.lastgroup[1:]) for found in matches if found and found.lastgroup]
        return self._ignores[min(ranks)] if ranks else None


def _as_bytes(text: str) -> str:
    return text if text.isascii() else os.fsencode(text).decode("latin-1")


def _read_rules(path: str) -> list[_Rule]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return []
    with open(path, "rb") as file:
        lines = file.read().removeprefix(b"\xef\xbb\xbf").decode("latin-1").split("\n")
    rules = []
    for line in lines:
        # Like git, pass over a malformed line.
        with suppress(ValueError, KeyError):
            if line.strip(" \r") and not line.startswith("#"):
                rules.append(_rule(line.removesuffix("\r")))
    return rules


def _rule(line: str) -> _Rule:
    tokens = _TOKEN.findall(line.removeprefix("!"))
    while tokens[-1:] == [" "]:
        tokens.pop()
    is_for_folders = tokens[-1:] == ["/"]
    segments: list[list[str]] = [[]]
    for token in tokens[: -1 if is_for_folders else None]:
        if token in ("/", "\\/"):
            segments.append([])
        else:
            segments[-1].append(token)
    anchored = "/" in "".join(tokens).removesuffix("/")
    if anchored and tokens[0] == "/":
        del segments[0]
    parts: list[str] = []
    for last, segment in ((at == len(segments) - 1, segment) for at, segment in enumerate(segments)):
        if not (anchored and len(segment) == 1 and segment[0].startswith("**")):
            parts.append(_segment(segment) + ("" if last else "/"))
        elif last:
            parts.append(".*[^/]")
        elif parts[-1:] != ["(?:[^/]+/)*"]:
            parts.append("(?:[^/]+/)*")
    plain = "".join(token if len(token) == 1 and token not in "*?" else "/" for token in segments[-1])
    literal = max(plain.split("/"), key=len)
    return _Rule("".join(parts) + (r"/\Z" if is_for_folders else r"/?\Z"), line[0] != "!", anchored, literal)


def _segment(tokens: list[str]) -> str:
    runs = [""]
    for token in tokens:
        if token[0] == "*":
            runs.append("")
        else:
            runs[-1] += _character(token)
    # As in fnmatch, every star but the last takes the earliest match, so that none backtracks.
    middle = "".join(f"(?>[^/]*?{run})" for run in runs[1:-1])
    expression = runs[0] + middle + (f"[^/]*{runs[-1]}" if len(runs) > 1 else "")
    return expression if any(runs) else "[^/]+" if tokens else "(?!)"


def _character(token: str) -> str:
    if token in ("[", "\\"):
        raise ValueError("an unclosed set or a trailing backslash")
    if token[0] != "[":
        return "[^/]" if token == "?" else re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for name, first, last in _IN_SET.findall(token[1 + negated : -1]):
        if not first:
            members += _CLASSES[name]
        else:
            members += first[-1] + "".join(map(chr, range(ord(first[-1]), ord((last or first)[-1]) + 1)))
    return f"(?!/)[{'^' * negated}{re.escape(members)}]"
