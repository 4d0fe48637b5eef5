"""From a path or a glob to the files of a context."""

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache

from rlm_core.context.errors import ContextError
from rlm_core.context.layout import FileInfo

Paths = str | tuple[str, ...] | None
"""A path or a glob, several of them, or None for every file."""


class FileIndex:
    def __init__(self, files: Sequence[FileInfo]) -> None:
        self._by_path = {file.path: file for file in files}
        self._matching = lru_cache(maxsize=64)(self._match)

    def find(self, path: str) -> FileInfo | None:
        return self._by_path.get(path) or self._by_path.get(path.removeprefix("./"))

    def get(self, path: str) -> FileInfo:
        if file := self.find(path):
            return file
        raise ContextError(f"the context has no file `{path[:200]}`; {self._hint(path)}")

    def select(self, paths: str | tuple[str, ...]) -> list[FileInfo]:
        """The files that any of `paths` stands for, in the context's order. Each must stand for some."""
        if not paths:
            raise ContextError("`path` is empty; give a path or a glob, or leave it out")
        chosen = {
            file.path: file
            for path in ([paths] if isinstance(paths, str) else paths)
            for file in ([self.get(path)] if self.find(path) else self._matching(path))
        }
        return sorted(chosen.values(), key=lambda file: file.first_line)

    def _match(self, glob: str) -> list[FileInfo]:
        """As in .gitignore and ripgrep, `*` stops at a slash, and a bare name is at any depth."""
        from pathspec import PathSpec

        if len(glob) > 1000 or glob.count("*") > 8:
            raise ContextError("that glob is too complex; give several simpler ones in an array")
        try:
            spec = PathSpec.from_lines("gitignore", [glob[1:] if glob.startswith("./") else glob])
        except ValueError:
            raise ContextError(f"`{glob}` is not a glob; write one such as `src/**/*.py`") from None
        if files := [file for path, file in self._by_path.items() if spec.match_file(path)]:
            return files
        hint = "for alternatives, give an array of globs" if "{" in glob else self._hint(glob)
        raise ContextError(f"no file of the context matches `{glob}`; {hint}")

    def _hint(self, path: str) -> str:
        nearest = _nearest(path[:200], list(self._by_path))
        return f"did you mean `{nearest}`?" if nearest else "ctx_files() lists them"


def _nearest(path: str, paths: list[str]) -> str | None:
    from difflib import get_close_matches

    # Comparing with each of 50,000 paths is slow, so try those that start or end alike.
    name = "/" + path.rpartition("/")[2].lower()
    if namesakes := [other for other in paths if f"/{other.lower()}".endswith(name)]:
        return get_close_matches(path, namesakes[:1000], 1, cutoff=0)[0]
    paths.sort()
    place = bisect(paths, path)
    return next(iter(get_close_matches(path, paths[max(0, place - 500) : place + 500], 1)), None)
