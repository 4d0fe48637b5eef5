"""The rules of .gitignore files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    ignores: bool
    anchored: bool


class IgnoreFile:
    """One file's rules, for paths under the folder `base`."""

    def __init__(self, path: str, base: str) -> None:
        self._skip = len(os.path.join(base, ""))
        self._rules = _read_rules(path)[::-1]
        # Most entries match no rule, and one search for all of them says so quickly.
        self._any_name, self._any_path = (
            re.compile("|".join(r.pattern.pattern for r in self._rules if r.anchored == anchored) or "(?!)")
            for anchored in (False, True)
        )

    def may_fit(self, paths: list[str], names: list[str]) -> bool:
        """Whether any rule fits any of a folder's entries."""
        return any(map(self._any_name.match, names)) or any(
            map(self._any_path.match, [path[self._skip :] for path in paths])
        )

    def verdict(self, path: str, name: str) -> bool | None:
        """Whether the last rule that fits ignores an entry, or None. A folder's path and name end in "/"."""
        path = path[self._skip :]
        if self._any_name.match(name) or self._any_path.match(path):
            for rule in self._rules:
                if rule.pattern.match(path if rule.anchored else name):
                    return rule.ignores
        return None


def is_ignored(files: tuple[IgnoreFile, ...], path: str, name: str) -> bool:
    """Ask `files`, the nearest first."""
    for file in files:
        if (verdict := file.verdict(path, name)) is not None:
            return verdict
    return False


def inherited_files(folder: str) -> tuple[IgnoreFile, ...]:
    """The rules that a repository sets from above `folder`. None hold if the user named an ignored folder."""
    chain = [Path(folder), *Path(folder).parents]
    top = next((index for index, path in enumerate(chain) if os.path.exists(path / ".git")), None)
    if top is None:
        return ()
    rules: tuple[IgnoreFile, ...] = (IgnoreFile(f"{chain[top]}/.git/info/exclude", str(chain[top])),)
    for index in range(top, 0, -1):
        rules = (IgnoreFile(str(chain[index] / ".gitignore"), str(chain[index])), *rules)
        if is_ignored(rules, f"{chain[index - 1]}/", f"{chain[index - 1].name}/"):
            return ()
    return rules


def _read_rules(path: str) -> list[_Rule]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return []
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules = []
    for line in Path(path).read_text("utf-8-sig", "surrogateescape").splitlines():
        # Like git, pass over a malformed line.
        with suppress(ValueError, re.error):
            expression, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
            if isinstance(expression, str) and ignores is not None:
                anchored = "/" in line.rstrip().rstrip("/")
                rules.append(_Rule(re.compile(_entry_only(expression, anchored)), ignores, anchored))
    return rules


def _entry_only(expression: str, anchored: bool) -> str:
    """pathspec's rule for a folder also fits all below it. git's does not, which matters after a "!"."""
    if not anchored:
        expression = expression.removeprefix("^(?:.+/)?")
    if expression.startswith("(?P<"):
        expression = ".*" + expression
    elif expression.endswith("/"):
        expression += "."
    return expression.replace("(?P<ps_d>/)", "/$")
