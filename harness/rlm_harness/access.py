"""Which files a golden file may have sent to a model. It may have come from a stranger."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from rlm_store.sources.secrets import is_secret


class Access:
    """Allows ordinary files and folders below the golden file's own, and whatever the user has allowed."""

    def __init__(self, golden: Path, allowed: Sequence[str | os.PathLike[str]]) -> None:
        self._folder = _real(golden.parent)
        entries = [os.fspath(entry) for entry in allowed]
        self._urls = [entry.rstrip("/") + "/" for entry in entries if "://" in entry]
        self._paths = [_real(Path(entry)) for entry in entries if "://" not in entry]

    def resolve(self, entry: str) -> str | Path:
        if "://" in entry:
            if ".." in unquote(entry) or not f"{entry}/".startswith(tuple(self._urls)):
                raise _refused(entry, "is a URL")
            return entry
        # Not the resolved path: a link keeps its own name, and so its format.
        path = self._folder / os.path.expanduser(entry)
        real = _real(path)
        if not (real.is_file() or real.is_dir()):
            raise ValueError(f"`context_file`: there is no file or folder {path}")
        if real not in self._paths and (objection := self._objection(real)):
            raise _refused(str(real), objection)
        return path

    def _objection(self, path: Path) -> str | None:
        roots = [root for root in self._paths if path.is_relative_to(root)]
        if not roots and self._folder not in path.parents:
            return "is not below the golden file's folder"
        if not roots and _real(Path.home()).is_relative_to(self._folder):
            return "may be any of your files, as the golden file is in or above your home folder"
        below = path.relative_to(max(roots or [self._folder])).parts
        if any(part.startswith(".") for part in below):
            return "is hidden"
        return "is a .env file or holds a private key" if path.is_file() and is_secret(path) else None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _refused(name: str, objection: str) -> ValueError:
    return ValueError(f"`context_file`: {name} {objection}. If a model may see it, pass it to --allow")
