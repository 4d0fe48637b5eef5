"""Appends events to a trace file, so that a crash at any moment loses at most one line."""

import fcntl
import os
from pathlib import Path

from rlm_core.trace.events import Event, to_line
from rlm_providers import BadTrace
from rlm_providers.redaction import without_keys


class TraceWriter:
    def __init__(self, path: Path, *, resuming: bool) -> None:
        flags = os.O_RDWR | os.O_APPEND | (0 if resuming else os.O_CREAT | os.O_EXCL)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = os.fdopen(os.open(path, flags, 0o600), "r+b")
        except OSError as error:
            advice = "name another place (RLM_HOME), or keep none (--no-history)"
            raise BadTrace(f"cannot write the trace {path}: {error.strerror}; {advice}") from error
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise BadTrace(f"the run in {path} is still going; wait for it or stop it first") from None
        self._file.truncate(self._file.read().rfind(b"\n") + 1)

    def write(self, event: Event) -> None:
        # A lone surrogate becomes its JSON escape.
        self._file.write(without_keys(to_line(event)).encode("utf-8", "backslashreplace"))
        self._file.flush()

    def close(self) -> None:
        self._file.close()
