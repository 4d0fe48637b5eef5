"""What git ignores: the rules that hold in a folder, less the files that the repository tracks."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rlm_store.sources.gitignore import IgnoreFile

_GIT_SECONDS = 20


class _Repository:
    """What only git itself knows. Without git, no file counts as tracked."""

    def __init__(self, top: str) -> None:
        self._top = top
        settings = self._git("config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$")
        self._settings = dict(entry.partition("\n")[::2] for entry in settings.split("\0"))
        self.ignores_case = self._settings.get("core.ignorecase") == "true"

    def own_rules(self) -> tuple[IgnoreFile, ...]:
        """Those of info/exclude, and the user's own for every repository."""
        exclude = ".git/info/exclude"
        if os.path.isfile(f"{self._top}/.git"):  # a worktree or a submodule
            exclude = self._git("rev-parse", "--git-path", "info/exclude").rstrip("\n")
        default = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
        paths = exclude, os.path.expanduser(self._settings.get("core.excludesfile", default))
        return tuple(
            IgnoreFile(os.path.join(self._top, path), self._top, self.ignores_case) for path in paths
        )

    @cached_property
    def tracked(self) -> set[str]:
        """The paths of tracked files, and of the folders above them with a final "/"."""
        base, paths = os.path.join(self._top, ""), set[str]()
        for path in self._git("ls-files", "-z").split("\0"):
            while path and base + path not in paths:
                paths.add(base + path)
                path = path[: path.rfind("/", 0, -1) + 1]
        return paths

    def _git(self, *arguments: str) -> str:
        import subprocess

        # The repository may be a stranger's, so git must start none of the programs that its settings name.
        command = ["git", "-C", self._top, "-c", "core.fsmonitor=", *arguments]
        own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        environment = {name: value for name, value in os.environ.items() if name not in own}
        environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
        try:
            done = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return os.fsdecode(done.stdout)


@dataclass(frozen=True)
class IgnoreRules:
    files: tuple[IgnoreFile, ...] = ()
    """The nearest first."""
    repository: _Repository | None = None
    is_ignored: bool = False
    """The folder itself is ignored, and is entered only for the tracked files in it."""

    @classmethod
    def above(cls, folder: str) -> "IgnoreRules":
        """The rules that a repository sets from above. None hold if they ignore `folder` itself."""
        chain = [Path(folder), *Path(folder).parents]
        top = next((index for index, path in enumerate(chain) if os.path.exists(path / ".git")), 0)
        rules = cls()
        for index in range(top, 0, -1):
            rules = rules.within(str(chain[index]), [".gitignore", *[".git"] * (index == top)])
            if rules._fits(rules.files, f"{chain[index - 1]}/", f"{chain[index - 1].name}/"):
                return cls()
        return rules

    def within(self, folder: str, names: list[str]) -> "IgnoreRules":
        """The rules for the entries of `folder`, which are `names`."""
        rules = self
        if ".git/" in names or ".git" in names:
            repository = _Repository(folder)
            rules = IgnoreRules(repository.own_rules(), repository)
        if ".gitignore" in names:
            ignores_case = bool(rules.repository and rules.repository.ignores_case)
            own = IgnoreFile(os.path.join(folder, ".gitignore"), folder, ignores_case)
            rules = replace(rules, files=(own, *rules.files))
        return rules

    def fitting(self, paths: list[str], names: list[str]) -> set[str]:
        """Those of a folder's entries that the rules ignore, tracked or not."""
        if self.is_ignored:
            return set(paths)
        # In most folders no rule fits anything, which is quicker to learn for all entries at once.
        if not (files := tuple(file for file in self.files if file.may_fit(paths, names))):
            return set()
        return {path for path, name in zip(paths, names, strict=True) if self._fits(files, path, name)}

    def is_tracked(self, path: str) -> bool:
        """A submodule is a folder that is tracked as a file is."""
        return self.repository is not None and not self.repository.tracked.isdisjoint(
            (path, path.rstrip("/"))
        )

    @staticmethod
    def _fits(files: tuple[IgnoreFile, ...], path: str, name: str) -> bool:
        verdicts = (file.verdict(path, name) for file in files)
        return next((verdict for verdict in verdicts if verdict is not None), False)
