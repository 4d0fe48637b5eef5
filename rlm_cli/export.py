"""Writes an answer to a file, whole or not at all: rows as a table, and anything else as text."""

import glob
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rlm_cli.table_files import WRITERS, Row, as_json, text_file, without_formulas, write_jsonl
from rlm_common.errors import InputError

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".sqlite", ".db", ".gz", ".zip", ".pdf", ".docx")


class Output:
    """The file that `--output` names. Make it before the run, so that a bad name costs nothing."""

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.path = Path(path).expanduser()
        self._format = self.path.suffix.lower()
        self._target = Path(os.path.realpath(self.path))
        if self._format in _NOT_TEXT:
            raise self._refusal(f"rlm does not write {self._format}; end it in {', '.join(WRITERS)} or .txt")
        if str(path) == "-":
            raise self._refusal("it takes a file's name; without it, the answer goes to stdout")
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            raise self._refusal("it is not a regular file")
        if os.path.exists(self.path) and not os.access(self.path, os.W_OK):
            raise self._refusal("the file is read-only")
        self.protect(inputs)
        with self._scratch() as folder:
            (folder / self._target.name).touch()

    @property
    def wants_table(self) -> bool:
        return self._format in WRITERS

    def protect(self, inputs: Iterable[str | os.PathLike[str]]) -> None:
        """Refuse to replace what is read: a file under any of its names, or a file in a folder.

        Inputs are given as on the command line, so they may be globs, or "-" for stdin.
        """
        if not os.path.exists(self._target):
            return
        places = {_identity(place): place for place in (self._target, *self._target.parents)}
        for given in map(os.path.expanduser, inputs):
            for name in (
                [given] if given == "-" or os.path.exists(given) else glob.iglob(given, recursive=True)
            ):
                place = places.get(_identity(0 if name == "-" else name) or (0, 0))
                if place == self._target:
                    raise self._refusal("it is one of the inputs; name another file")
                if place:
                    raise self._refusal(f"it is in the input folder {name}; name a file outside it")

    def write_rows(self, rows: Iterable[Row], columns: Sequence[str] = ()) -> int:
        """Write rows, which may be streamed, and say how many. `columns` come first, even with no rows."""
        with self._replacing() as written:
            return WRITERS.get(self._format, write_jsonl)(rows, columns, written)

    def write_other(self, value: Any, text: str) -> None:
        """Write an answer that is not rows as its `text`, or as JSON if it is data and the name says so."""
        if self._format in (".json", ".jsonl") and isinstance(value, dict | list):
            text = as_json(value)
        elif self._format in (".csv", ".tsv"):
            text = without_formulas(text)
        with self._replacing() as written, text_file(written) as file:
            file.write(text if text.endswith("\n") else text + "\n")

    @contextmanager
    def _replacing(self) -> Iterator[Path]:
        with self._scratch() as folder:
            yield (written := folder / "output")
            with written.open("rb") as file:
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                written.chmod(stat.S_IMODE(self._target.stat().st_mode))
            written.replace(self._target)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A private folder beside the target, as a rename is atomic only within one file system."""
        try:
            with tempfile.TemporaryDirectory(prefix=".rlm-", dir=self._target.parent) as folder:
                yield Path(folder)
        except OSError as error:
            has_folder = os.path.isdir(self._target.parent)
            reason = (error.strerror or str(error)) if has_folder else "its folder does not exist"
            raise self._refusal(reason) from error

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot write --output {self.path}: {reason}")


def _identity(file: int | str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
