"""The folder of past runs, one trace each."""

import os
import time
from pathlib import Path

from rlm_providers import BadTrace


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


class History:
    """The runs under `RLM_HOME`, or else under the user's data folder."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        if not (home := home or os.environ.get("RLM_HOME")):
            from platformdirs import user_data_path

            home = user_data_path("rlm")
        self.home = Path(home).expanduser()
        self.folder = self.home / "runs"

    def path_for(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.jsonl"

    def paths(self) -> list[Path]:
        """Every trace, the one written to last at the end."""
        found = [(path.stat(), path) for path in self.folder.glob("*.jsonl")]
        # A run killed before its first line has left nothing to read.
        return [path for _, path in sorted((stat.st_mtime_ns, path) for stat, path in found if stat.st_size)]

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
