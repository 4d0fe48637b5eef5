"""The folder of past runs, one trace each."""

import fcntl
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from rlm_common.home import home_folder
from rlm_providers import BadTrace

_TRACE_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}\.jsonl")
_TRACE_OPENING = b'{"event": "start"'
_DAY_SECONDS = 86_400


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def is_running(path: Path) -> bool:
    """Whether a process is writing this trace. Its lock goes with it, however it dies."""
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class History:
    """The runs under `RLM_HOME`, or else under the user's data folder."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = Path(home).expanduser() if home else home_folder()
        self.folder = self.home / "runs"

    def path_for(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.jsonl"

    def paths(self) -> list[Path]:
        """Every trace, the one written to last at the end."""
        return [self.folder / name for _, name in self._listing()]

    def find(self, run: str | os.PathLike[str] | None = None) -> Path:
        """The trace that `run` names by path, id or a unique part of an id; the latest for None."""
        run = None if run is None else os.fspath(run)
        if run and Path(run).is_file():
            return Path(run)
        paths = [path for path in self.paths() if run is None or run in path.stem]
        if not paths:
            which = f"no run {run!r}" if run else "no run yet"
            raise BadTrace(f"there is {which} in {self.folder}; `rlm stats` lists the runs")
        if run and len(paths) > 1:
            raise BadTrace(f"{run!r} fits {len(paths)} runs, such as {paths[-1].stem}; give the whole id")
        return paths[-1]

    def prune(self, days: float) -> list[str]:
        """Delete the traces last written over `days` ago, unless they are running; give their ids."""
        now = time.time()
        old = [self.folder / name for written, name in self._listing() if now - written > days * _DAY_SECONDS]
        return [path.stem for path in old if _delete(path)]

    def _listing(self) -> list[tuple[float, str]]:
        """Each trace's last write and name. Other files and links in the folder are not ours."""
        if not self.folder.exists():
            return []
        found = []
        for entry in os.scandir(self.folder):
            if _TRACE_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                # Another process may be pruning, and a run killed before its first line has left nothing.
                with suppress(FileNotFoundError):
                    if entry.stat().st_size:
                        found.append((entry.stat().st_mtime, entry.name))
        return sorted(found)


def _delete(path: Path) -> bool:
    with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
        # Held until the file is gone, so that the run cannot be resumed meanwhile.
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _TRACE_OPENING.startswith(file.read(len(_TRACE_OPENING))):
            path.unlink()
            return True
    return False
