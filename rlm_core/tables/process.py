"""One process in which SQL runs, and the limits that it is held to."""

import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rlm_core.lang.runtime.meter import MEMORY_LIMIT
from rlm_core.tables.errors import QueryError, QueryLimitExceeded

# DuckDB spills to disk at this size. It does not count all that it holds, so the process is watched too.
BUFFER_BYTES = 500_000_000
WATCH_SECONDS = 0.02
_SPILL_PREFIX = "rlm-sql-"
_CONFIG = {
    "memory_limit": f"{BUFFER_BYTES}B",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "allow_community_extensions": "false",
    "allow_persistent_secrets": "false",
    "enable_external_file_cache": "false",
    "python_enable_replacements": "false",
    "lambda_syntax": "ENABLE_SINGLE_ARROW",  # `x -> x + 1`, which is what models write
}
_SETUP = """
SET TimeZone = 'UTC'; SET enable_progress_bar = false;
SET allowed_paths = [{staging}];
SET allowed_configs = ['threads', 'max_temp_directory_size'];
SET enable_external_access = false;
SET lock_configuration = true;
"""
_TOO_LARGE = "filter or aggregate earlier, and look for a join without a condition"


class Process:
    """One life of the worker. Its tables are lost when it ends."""

    def __init__(self) -> None:
        _remove_stale_spills()
        spill = os.path.join(tempfile.gettempdir(), f"{_SPILL_PREFIX}{os.getpid()}-{os.urandom(12).hex()}")
        with ExitStack() as owned:
            self._staging = owned.enter_context(tempfile.TemporaryFile())
            self._staging_path = f"'/dev/fd/{self._staging.fileno()}'"
            settings = {
                "parent": os.getpid(),
                "spill": spill,
                "import_path": [os.path.abspath(entry) for entry in sys.path if entry],
                "config": {**_CONFIG, "temp_directory": spill},
                "setup": _SETUP.format(staging=self._staging_path),
            }
            owned.callback(shutil.rmtree, spill, ignore_errors=True)
            self._child = owned.enter_context(
                subprocess.Popen(
                    [
                        sys.executable,
                        "-I",
                        "-S",
                        Path(__file__).with_name("worker_process.py"),
                        json.dumps(settings),
                    ],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env={},
                    cwd="/",
                    pass_fds=[self._staging.fileno()],
                    # So that it lives to remove its files when our whole process group is killed.
                    start_new_session=True,
                )
            )
            owned.callback(self._child.kill)
            self.end = weakref.finalize(self, owned.pop_all().close)
        self.has_time: Callable[[], bool] = lambda: True
        self.unused_schemas: list[str] = []
        """Those of past queries and closed contexts, for the next user to drop."""
        self._disk_bytes = 0
        self._received = bytearray()

    @property
    def is_alive(self) -> bool:
        return self.end.alive and self._child.poll() is None

    def resident_bytes(self) -> int:
        import psutil

        with suppress(psutil.Error):
            return int(psutil.Process(self._child.pid).memory_info().rss) if self.is_alive else 0
        return 0

    def kill(self) -> None:
        """From any thread: whoever is waiting for the process sees it end."""
        self._child.kill()

    def allow(self, threads: int, disk_bytes: int) -> None:
        """The allowance of disk never shrinks, as it also holds the tables of other contexts."""
        self._disk_bytes = max(self._disk_bytes, disk_bytes)
        self.run(f"SET threads = {threads}; SET max_temp_directory_size = '{self._disk_bytes}B'")

    def drop_unused_schemas(self) -> None:
        while self.unused_schemas:
            self.run(f"USE main; DROP SCHEMA IF EXISTS {self.unused_schemas.pop()} CASCADE")

    def run(self, statement: str) -> list[list[Any]]:
        batches: list[bytes] = []
        self.ask({"run": statement}, batches.append)
        rows: list[list[Any]] = json.loads(batches[0])
        return rows

    def stage(self, chunks: Iterable[bytes]) -> str:
        try:
            self._staging.seek(0)
            self._staging.truncate()
            for chunk in chunks:
                self._staging.write(chunk)
                check_time(self.has_time)
            self._staging.seek(0)
        except OSError as error:
            raise QueryLimitExceeded(
                f"cannot load the table: {error}; set TMPDIR to a folder with room"
            ) from None
        return self._staging_path

    def ask(self, request: dict[str, Any], take: Callable[[bytes], object]) -> dict[str, Any]:
        """Send a request, hand each batch of rows to `take`, and give the rest of the reply."""
        try:
            self._write(json.dumps(request).encode() + b"\n")
            while (line := self._read_line()).startswith(b"+"):
                take(line[1:])
        except BaseException:
            self.end()
            raise
        reply: dict[str, Any] = json.loads(line)
        if "error" not in reply:
            return reply
        if reply["kind"] in ("FatalException", "InternalException"):
            self.end()
        if reply["kind"] in ("OutOfMemoryException", "MemoryError"):
            self.end()
            raise _out_of_memory()
        raise QueryError(reply["error"])

    def _write(self, data: bytes) -> None:
        assert self._child.stdin
        rest = memoryview(data)
        with suppress(BrokenPipeError):  # reading will show that it has ended
            while rest:
                rest = rest[self._child.stdin.write(rest) :]

    def _read_line(self) -> bytes:
        assert self._child.stdout
        poll = select.poll()
        poll.register(self._child.stdout, select.POLLIN)
        searched, watched = 0, time.monotonic()
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            check_time(self.has_time)
            if time.monotonic() - watched >= WATCH_SECONDS:
                watched = time.monotonic()
                if self.resident_bytes() + searched > MEMORY_LIMIT:
                    raise _out_of_memory()
            if poll.poll(1000 * WATCH_SECONDS):
                if not (data := self._child.stdout.read(1 << 20)):
                    raise QueryLimitExceeded(f"the SQL engine stopped during this query; {_TOO_LARGE}")
                self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line


def check_time(has_time: Callable[[], bool]) -> None:
    if not has_time():
        raise QueryLimitExceeded(f"the query ran out of time (--code-timeout); {_TOO_LARGE}")


def _out_of_memory() -> QueryLimitExceeded:
    return QueryLimitExceeded(
        f"the query needs more memory ({MEMORY_LIMIT // 10**6} MB) or disk than it may have; {_TOO_LARGE}"
    )


def _remove_stale_spills() -> None:
    """What is left if a run and its worker were both killed at once."""
    import psutil

    for folder in Path(tempfile.gettempdir()).glob(f"{_SPILL_PREFIX}[0-9]*-*"):
        owner = folder.name.removeprefix(_SPILL_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
