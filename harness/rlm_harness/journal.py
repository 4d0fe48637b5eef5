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

_VERSION = 2


class Journal:
    """`key` names all that the results depend on. With no key, nothing is read or written.

    `uncertain` is the part of `spent` that is a worst case: calls in flight, and those that gave no reply.
    """

    def __init__(self, key: str | None, *, fresh: bool = False) -> None:
        self._certain = self.uncertain = Amount()
        self.is_priced = True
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

    @property
    def spent(self) -> Amount:
        return self._certain + self.uncertain

    def reserve(self, worst: Amount, *, is_priced: bool) -> None:
        """Written before a call is sent, so that a kill cannot hide what it may cost."""
        self._record({"reserved": asdict(worst), "is_priced": is_priced})

    def settle(self, worst: Amount, spent: Amount) -> None:
        self._record({"released": asdict(worst), "spent": asdict(spent)})

    def begin(self, slot: Slot, run_id: str) -> None:
        self._record({"begun": slot, "run_id": run_id})

    def finish(self, attempt: Attempt) -> None:
        self._record({"done": asdict(attempt)})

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
            for line in whole.splitlines():
                self._apply(json.loads(line))
        except (ValueError, KeyError, TypeError):
            raise InputError(f"the progress in {self._path} is damaged; start again with --fresh") from None

    def _apply(self, line: dict[str, Any]) -> None:
        if "reserved" in line:
            self.uncertain += Amount(**line["reserved"])
            self.is_priced &= line["is_priced"]
        elif "spent" in line:
            self._certain += Amount(**line["spent"])
            self.uncertain -= Amount(**line["released"])
            if not self.uncertain.tokens:
                self.uncertain = Amount()  # Drops the rounding left in the dollars.
        elif "begun" in line:
            self.begun[Slot(*line["begun"])] = line["run_id"]
        else:
            attempt = Attempt.of(line["done"])
            self.done[attempt.slot] = attempt

    def _record(self, line: dict[str, Any]) -> None:
        self._apply(line)
        if self._file:
            self._file.write(without_keys(json.dumps(line)).encode("ascii") + b"\n")
            self._file.flush()
