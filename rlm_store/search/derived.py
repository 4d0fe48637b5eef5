"""The one mechanism that keeps an index, in a folder beside the database, in step with it.

A stamp in the folder gives the revision that the index holds and a checksum of each file. An index that
is behind is caught up from the log of changes. One whose stamp is missing or wrong is built anew.
"""

import abc
import contextlib
import fcntl
import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from rlm_store.database import Revision, Subject, latest_revision

_STAMP = "stamp.json"
_ALWAYS_CHECKED_BYTES = 1 << 20

log = logging.getLogger("rlm.store")


class DerivedIndex(abc.ABC):
    """For one thread at a time."""

    subject: ClassVar[Subject]
    version: ClassVar[int]
    """Raised when the same data would be indexed differently, so that old folders are rebuilt."""
    save_after: ClassVar[int] = 1
    """With fewer changes than this, catching up at each start is cheaper than saving."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._revision: Revision | None = None  # of the index in memory
        self._saved: Revision | None = None  # of the folder that it was read from or written to
        self._in_memory_only = False

    @abc.abstractmethod
    def start(self, db: sqlite3.Connection, folder: Path | None) -> None:
        """Become an empty index, in that folder or in memory."""

    @abc.abstractmethod
    def load(self, db: sqlite3.Connection, folder: Path) -> bool:
        """Become the index that is saved there, unless it is better built anew."""

    @abc.abstractmethod
    def apply(self, db: sqlite3.Connection, added: Sequence[int], removed: Sequence[int]) -> None: ...

    @abc.abstractmethod
    def save(self, folder: Path) -> None: ...

    def is_current(self, db: sqlite3.Connection) -> bool:
        return self._revision == latest_revision(db, self.subject)

    def is_saved(self, db: sqlite3.Connection) -> bool:
        """Whether the folder is sound, and as recent as it needs to be."""
        saved = self._sound_revision(db)
        return (
            saved is not None
            and latest_revision(db, self.subject).sequence - saved.sequence < self.save_after
        )

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other processes out of the folder. Begin the transaction for `catch_up` inside this."""
        with contextlib.ExitStack() as stack:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            except OSError as error:
                self._give_up_folder(error)
            yield

    def catch_up(self, db: sqlite3.Connection) -> None:
        """Afterwards the index holds exactly what this transaction sees."""
        if not self._in_memory_only:
            try:
                self._catch_up_folder(db)
                return
            except (OSError, ValueError, RuntimeError) as error:  # as tantivy and faiss report a full disk
                self._give_up_folder(error)
        if self._revision is None:
            self.start(db, None)
        self._apply_since(db, self._revision or Revision())

    def _give_up_folder(self, error: Exception) -> None:
        if not self._in_memory_only:
            log.warning("Cannot keep an index in %s, so it is built in memory: %s", self._folder, error)
            self._in_memory_only, self._revision = True, None

    def _catch_up_folder(self, db: sqlite3.Connection) -> None:
        saved = self._sound_revision(db)
        held, self._revision = self._revision, None
        if held is None or saved is None or saved != self._saved:
            if saved is None or not self.load(db, self._folder):
                log.info("Building the index in %s", self._folder)
                saved = None
                for file in self._folder.iterdir():
                    file.unlink()
                (self._folder / ".gitignore").write_text("*\n", encoding="utf-8")
                self.start(db, self._folder)
            held = saved or Revision()
        revision = self._apply_since(db, held)
        if saved is None or revision.sequence - saved.sequence >= self.save_after:
            self.save(self._folder)
            self._write_stamp(revision)
            saved = revision
        self._saved = saved

    def _apply_since(self, db: sqlite3.Connection, held: Revision) -> Revision:
        self._revision = None  # in case this is interrupted
        added: set[int] = set()
        removed = []
        query = "SELECT item, removed FROM changes WHERE subject = ? AND sequence > ? ORDER BY sequence"
        for item, is_removal in db.execute(query, (self.subject, held.sequence)):
            if not is_removal:
                added.add(item)
            elif item in added:
                added.remove(item)
            else:
                removed.append(item)
        if added or removed:
            self.apply(db, sorted(added), removed)
        self._revision = latest_revision(db, self.subject)
        return self._revision

    def _files(self) -> list[Path]:
        return [file for file in self._folder.iterdir() if file.name != _STAMP and file.suffix != ".lock"]

    def _write_stamp(self, revision: Revision) -> None:
        known = {}
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            known = dict(json.loads((self._folder / _STAMP).read_bytes())["files"])
        files = {file.name: _fingerprint(file, known.get(file.name)) for file in self._files()}
        stamp = {"version": self.version, "revision": revision, "files": files}
        (self._folder / _STAMP).write_text(json.dumps(stamp), encoding="utf-8")

    def _sound_revision(self, db: sqlite3.Connection) -> Revision | None:
        """The folder's revision, if its files are undamaged and come from this database's history."""
        try:
            stamp = json.loads((self._folder / _STAMP).read_bytes())
            revision, files = Revision(*map(int, stamp["revision"])), stamp["files"]
            query = "SELECT 1 FROM changes WHERE (subject, sequence, token) = (?, ?, ?)"
            is_sound = (
                stamp["version"] == self.version
                and (revision == Revision() or db.execute(query, (self.subject, *revision)).fetchone())
                and set(files) == {file.name for file in self._files()}
                and all(
                    _fingerprint(self._folder / name, files[name])[:2] == files[name][:2] for name in files
                )
            )
        except (OSError, ValueError, LookupError, TypeError, OverflowError):
            return None
        return revision if is_sound else None


def _fingerprint(file: Path, known: list[int] | None) -> list[int]:
    """Size, checksum and time of last change. A large file is read only if it has been touched."""
    status = file.stat()
    if (
        known
        and status.st_size > _ALWAYS_CHECKED_BYTES
        and known[::2] == [status.st_size, status.st_ctime_ns]
    ):
        return known
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return [status.st_size, checksum, status.st_ctime_ns]
