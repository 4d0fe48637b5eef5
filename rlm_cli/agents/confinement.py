"""What the calling agent may name. It reads untrusted text, so it is trusted less than a user is."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlm_common.wording import clip
from rlm_store import InputError
from rlm_store.sources.databases import is_store
from rlm_store.sources.secrets import is_secret

_LONGEST_PATH = 4096
_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal", "-index")


class Confinement:
    """The served folders. No reply depends on what is, or is not, outside them."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._cwd = Path.cwd()
        if not folders and self._cwd == self._cwd.parent:
            raise InputError("the current folder is /, which holds everything; name one: rlm mcp FOLDER")
        given = [_absolute(self._cwd, folder) for folder in folders or ["."]]
        for folder in given:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder; give rlm mcp the folders that it may read")
        self.folders = list(dict.fromkeys(folder.resolve() for folder in given))
        self._spellings = {*given, *self.folders}

    def text(self, name: str, allow_secrets: bool) -> Path:
        """The real path of a file or folder that may be read as text."""
        path = self._find(name)
        if any(map(_belongs_to_store, (path, *path.parents))):
            raise InputError(f"{name} is a store or part of one; name a store's file as `store`")
        if not allow_secrets and path.is_file() and is_secret(path):
            raise InputError(f"{name} looks like a file of credentials, and those are never served")
        return path

    def has(self, name: str) -> bool:
        return any(
            (base / name).exists() and self._inside(base / name) for base in (self._cwd, *self.folders)
        )

    def store(self, name: str) -> Path:
        """The real path of a store that may be searched."""
        path = self._find(name)
        # Searching writes indexes beside the store, and a link there would take that elsewhere.
        beside = [Path(f"{path}{ending}") for ending in _BESIDE_A_DATABASE]
        if any(map(os.path.islink, beside)) or any(map(os.path.islink, beside[-1].rglob("*"))):
            raise InputError(f"the files that {name} keeps beside it include a link; the user must remove it")
        return path

    def _find(self, name: str) -> Path:
        if name == "-" or _URL.match(name):
            raise InputError(f"URLs and standard input are not served; name a path in {self}")
        if not name or "\0" in name or len(name) > _LONGEST_PATH:
            raise InputError(f"{clip(name, 100)!r} is not a path; name one in {self}")
        readings = [self._inside(_absolute(base, name)) for base in (self._cwd, *self.folders)]
        inside = [path for path in dict.fromkeys(readings) if path]
        if not inside:
            raise InputError(f"{name} is outside the served folders; name a path in {self}")
        visible = [path for path in inside if not self._is_hidden(path)]
        if not visible:
            raise InputError(
                f"{name} is hidden, and hidden files are not served, as they often hold credentials. "
                "The user can serve a hidden folder by naming it: rlm mcp . .github"
            )
        found = [path for path in visible if os.path.isfile(path) or os.path.isdir(path)]
        if not found:
            raise InputError(f"there is no file or folder {name} in {self}")
        if len(found) > 1 and found[0] != readings[0]:
            raise InputError(f"{name} could mean {' or '.join(map(str, found))}; give the whole path")
        return found[0]

    def _inside(self, path: Path) -> Path | None:
        """The real path, if every step towards it stays inside."""
        above = [folder for folder in self._spellings if path.is_relative_to(folder)]
        if not above:
            return None
        for step in _steps(max(above, key=lambda folder: len(folder.parts)), path):
            real = Path(os.path.realpath(step))
            if not any(map(real.is_relative_to, self.folders)):
                return None
            # A loop of links is given back unresolved, and nothing after it is checked.
            if os.path.islink(real):
                return None
        return real

    def _is_hidden(self, path: Path) -> bool:
        return all(
            any(part.startswith(".") for part in path.relative_to(folder).parts)
            for folder in self.folders
            if path.is_relative_to(folder)
        )

    def __str__(self) -> str:
        return ", ".join(map(str, self.folders))


def _absolute(base: Path, name: str) -> Path:
    """`..` is settled in the text, and only the user's own `~` is known, so nothing outside is looked at."""
    is_at_home = name == "~" or name.startswith("~/")
    return Path(os.path.normpath(base / (os.path.expanduser(name) if is_at_home else name)))


def _steps(folder: Path, path: Path) -> Iterator[Path]:
    yield folder
    for part in path.relative_to(folder).parts:
        folder /= part
        yield folder


def _belongs_to_store(path: Path) -> bool:
    """Read as text, a store's files would show the documents that its filter hides."""
    return any(map(is_store, {str(path).removesuffix(ending) for ending in ("", *_BESIDE_A_DATABASE)}))
