"""What an unfinished evaluation has done and spent, kept so that it can go on after any interruption."""

import fcntl
import json
import os
from dataclasses import asdict
from typing import IO, Any

from rlm_core import InputError
from rlm_core.calls.ledger import Amount
from rlm_core.trace import History
from rlm_harness.report import Attempt, Slot
from rlm_providers.redaction import without_keys

_VERSION = 1


class Journal:
    """`key` names all that the results depend on. With no key, nothing is read or written."""

    def __init__(self, key: str | None, *, fresh: bool = False) -> None:
        self.spent = Amount()
        self.begun: dict[Slot, str] = {}
        self.done: dict[Slot, Attempt] = {}
        self._file: IO[bytes] | None = None
        if key is None:
            return
        self._path = History().home / "evaluations" / f"{key}.v{_VERSION}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._file = os.fdopen(os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b")
        try:
            self._load(self._file, fresh)
        except BaseException:
            self._file.close()
            raise

    def spend(self, amount: Amount) -> None:
        self.spent += amount
        self._write({"spent": asdict(amount)})

    def begin(self, slot: Slot, run_id: str) -> None:
        self._write({"begun": slot, "run_id": run_id})

    def finish(self, attempt: Attempt) -> None:
        self._write({"done": asdict(attempt)})

    def discard(self) -> None:
        if self._file:
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _load(self, file: IO[bytes], fresh: bool) -> None:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                "the same evaluation is running elsewhere; wait for it or stop it first"
            ) from None
        content = b"" if fresh else file.read()
        whole = content[: content.rfind(b"\n") + 1]
        file.truncate(len(whole))
        try:
            for line in map(json.loads, whole.splitlines()):
                if "spent" in line:
                    self.spent += Amount(**line["spent"])
                elif "begun" in line:
                    self.begun[Slot(*line["begun"])] = line["run_id"]
                else:
                    attempt = Attempt(**line["done"])
                    self.done[attempt.slot] = attempt
        except (ValueError, KeyError, TypeError):
            raise InputError(f"the progress in {self._path} is damaged; start again with --fresh") from None

    def _write(self, line: dict[str, Any]) -> None:
        if self._file:
            self._file.write(without_keys(json.dumps(line)).encode("ascii") + b"\n")
            self._file.flush()
