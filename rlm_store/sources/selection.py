"""The rules that leave a file out by its name, alike in a folder, in an archive and attached to a message."""

import fnmatch
import re
from collections.abc import Callable, Sequence

from rlm_store.sources.credentials import has_secret_name
from rlm_store.sources.formats import by_suffix
from rlm_store.sources.omissions import Rule
from rlm_store.sources.options import ReadOptions

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}|(?:(?<![^/])\*\*/)+")
_MAX_CHOICES = 1000


class Selection:
    """`prefix` is what stands before a path in the name that the user sees."""

    def __init__(self, options: ReadOptions, prefix: str = "") -> None:
        self.options, self.prefix = options, prefix
        self._include, self._exclude = _matcher(options.include), _matcher(options.exclude)

    def includes(self, *paths: str) -> bool:
        return not self.options.include or any(map(self._include, self._spellings(paths)))

    def excludes(self, *paths: str) -> bool:
        return bool(self.options.exclude) and any(map(self._exclude, self._spellings(paths)))

    def rule_against(self, path: str, suffix: str, may_be_secret: bool = True) -> Rule | None:
        """Why a file is left out for what its name says that it is."""
        if may_be_secret and not self.options.allow_secrets and has_secret_name(path):
            return "secret"
        role = by_suffix(suffix).role
        return "picture" if role == "picture" else "binary" if role == "binary" else None

    def _spellings(self, paths: Sequence[str]) -> list[str]:
        return [*paths, paths[0].rpartition("/")[2] or paths[0], self.prefix + paths[0]]


def _matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """fnmatch, with `**/` and `{a,b}`. A plain name such as `vendor` also stands for all in such a folder."""
    patterns = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    globs = [glob for pattern in patterns for glob in _expanded(pattern)]
    plain = [glob for glob in globs if not re.search(r"[*?\[]", glob)]
    globs += [f"{above}{name}/*" for name in plain for above in ("", "*/")]
    # A name that was copied from a message matches itself, whatever it holds.
    literals = [re.escape(pattern) + r"/?\Z" for pattern in patterns]
    return re.compile("|".join([*map(fnmatch.translate, globs), *literals])).match


def _expanded(pattern: str) -> list[str]:
    waiting, globs = [pattern], list[str]()
    while waiting:
        glob = waiting.pop()
        if (found := _CHOICE.search(glob)) and len(globs) < _MAX_CHOICES:
            choices = found[1].split(",") if found[1] else ["", "*/"]
            waiting += [glob[: found.start()] + choice + glob[found.end() :] for choice in choices]
        else:
            globs.append(glob)
    return globs
