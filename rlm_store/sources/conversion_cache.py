"""Converted documents, kept from run to run: a file each, named by a digest of the input and its reader."""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlm_common.home import home_folder
from rlm_store.sources.formats import Format

MAX_BYTES = 1 << 30
_PRUNE_SECONDS = 5

_pruned_at: dict[Path, float] = {}


class CacheEntry:
    """A cache that cannot be used costs time but changes no result, so its errors are ignored."""

    def __init__(self, format: Format, data: bytes) -> None:
        digest = hashlib.sha256(data).hexdigest()
        self._path = home_folder() / "cache" / "documents" / f"{digest}-{format.reader_id}.json"

    def load(self) -> dict[str, Any]:
        """Empty if there is no entry, or a damaged one."""
        content = {}
        with suppress(OSError, ValueError):
            content = json.loads(self._path.read_bytes())
            os.utime(self._path)
        return content

    def save(self, content: bytes) -> None:
        folder = self._path.parent
        with suppress(OSError):
            for each in (folder.parent.parent, folder.parent, folder):
                each.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with open(descriptor, "wb") as file:
                file.write(content)
            os.replace(draft, self._path)
            if time.monotonic() >= _pruned_at.get(folder, -_PRUNE_SECONDS) + _PRUNE_SECONDS:
                _pruned_at[folder] = time.monotonic()
                _prune(folder)


def _prune(folder: Path) -> None:
    """Delete the entries that were used longest ago."""
    entries = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # another process may be pruning too
            entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    room = MAX_BYTES
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            Path(path).unlink(missing_ok=True)
