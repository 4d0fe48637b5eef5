"""Appends events to a trace file, so that a crash at any moment loses at most one line."""

import fcntl
import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rlm_common.wording import clip
from rlm_core.trace.events import CellRan, ChildEnded, Ended, Event, to_line
from rlm_providers import BadTrace
from rlm_providers.redaction import without_keys

_LONGEST_ANSWER = 1_000_000
_READ_BACK_BYTES = 1 << 16


class TraceWriter:
    """Holds a trace's file and its lock.

    Writing never raises. Lines that the disk refuses are offered again with each later one, and until
    they are taken `failure` says why.
    """

    def __init__(self, path: Path, *, resuming: bool) -> None:
        self.path = path
        self.failure: str | None = None
        self._unwritten = bytearray()
        flags = os.O_RDWR | os.O_APPEND | (0 if resuming else os.O_CREAT | os.O_EXCL)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = os.open(path, flags, 0o600)
        except OSError as error:
            advice = "name another place (RLM_HOME), or keep none (--no-history)"
            raise BadTrace(f"cannot write the trace {path}: {error.strerror}; {advice}") from error
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise BadTrace(f"the run in {path} is still going; wait for it or stop it first") from None
        if resuming:
            self._mend_last_line()

    def write(self, event: Event) -> None:
        # A lone surrogate becomes its JSON escape.
        self._unwritten += without_keys(to_line(_clipped(event))).encode("utf-8", "backslashreplace")
        try:
            while self._unwritten:
                del self._unwritten[: os.write(self._file, self._unwritten)]
        except OSError as error:
            self.failure = error.strerror
        else:
            self.failure = None
            # Runs are ordered by their last write, which the system itself notes only to a few milliseconds.
            with suppress(OSError):
                os.utime(self._file, ns=(now := time.time_ns(), now))

    def close(self) -> None:
        os.close(self._file)

    def _mend_last_line(self) -> None:
        """Drop a line that a crash cut short, unless it lacks only its line end: readers accept that one."""
        end = self._end_of_last_line()
        try:
            json.loads(os.pread(self._file, os.fstat(self._file).st_size - end, end))
        except (ValueError, RecursionError):
            os.ftruncate(self._file, end)
        else:
            self._unwritten += b"\n"

    def _end_of_last_line(self) -> int:
        for end in range(os.fstat(self._file).st_size, 0, -_READ_BACK_BYTES):
            start = max(0, end - _READ_BACK_BYTES)
            if found := os.pread(self._file, end - start, start).rfind(b"\n") + 1:
                return start + found
        return 0


def _clipped(event: Event) -> Event:
    """An answer may be a table of a million rows, which a resume works out again in any case."""
    match event:
        case CellRan() if event.cell.answer:
            return replace(event, cell=replace(event.cell, answer=clip(event.cell.answer, _LONGEST_ANSWER)))
        case ChildEnded() | Ended() if event.answer:
            return replace(event, answer=clip(event.answer, _LONGEST_ANSWER))
    return event
