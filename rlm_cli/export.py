"""Writes an answer to a file, whole or not at all: rows as a table, and anything else as text."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rlm_cli.table_files import WRITERS, Row, as_json, text_file, without_formulas, write_jsonl
from rlm_common.errors import InputError
from rlm_common.wording import clip, plural
from rlm_core.lang import Stream, Value, display

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".sqlite", ".db", ".gz", ".zip", ".pdf", ".docx")
_SHOWN_CHARS = 10_000


class Output:
    """The file that `--output` names. Make it before the run, so that a bad name costs nothing."""

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.path = Path(path).expanduser()
        self._folder: tempfile.TemporaryDirectory[str] | None = None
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
        with self._staging() as draft:
            draft.with_name(self._target.name).touch()
        self.discard()

    @property
    def wants_table(self) -> bool:
        return self._format in WRITERS

    @property
    def is_staged(self) -> bool:
        return self._folder is not None

    def protect(self, inputs: Iterable[str | os.PathLike[str]]) -> None:
        """Refuse to replace what is read: a file under any of its names, or a file in a folder.

        Inputs are given as on the command line, so "-" is stdin.
        """
        if not os.path.exists(self._target):
            return
        places = {_identity(place): place for place in (self._target, *self._target.parents)}
        for name in map(os.path.expanduser, inputs):
            place = places.get(_identity(0 if name == "-" else name) or (0, 0))
            if place == self._target:
                raise self._refusal("it is one of the inputs; name another file")
            if place:
                raise self._refusal(f"it is in the input folder {name}; name a file outside it")

    def write_rows(self, rows: Iterable[Row], columns: Sequence[str] = ()) -> int:
        """Write rows, which may be streamed, and say how many. `columns` come first, even with no rows."""
        with self._staging() as draft:
            count = WRITERS.get(self._format, write_jsonl)(rows, columns, draft)
        self.commit()
        return count

    def stage(self, answer: Value, text: str | None = None) -> str:
        """Write a script's answer beside the file, in place of any earlier one, and say what it holds.

        It takes the file's place at `commit`, as an answer may yet be refused. `text` is the answer as it
        would be printed, which under a schema is JSON.
        """
        if self.wants_table and isinstance(answer, Stream | list):
            with suppress(_NotARow), self._staging() as draft:
                return plural(WRITERS[self._format](map(_row, answer), (), draft), "row")
        answer = list(answer) if isinstance(answer, Stream) else answer
        if self._format in (".json", ".jsonl") and isinstance(answer, dict | list):
            text = as_json(answer)
        elif text is None:
            text = display(answer)
        with self._staging() as draft, text_file(draft) as file:
            file.write(without_formulas(text) if self._format in (".csv", ".tsv") else text)
            file.write("" if text.endswith("\n") else "\n")
        return clip(text, _SHOWN_CHARS)

    def commit(self) -> None:
        """Put what was staged in the file's place."""
        assert self._folder
        draft = Path(self._folder.name, "draft")
        try:
            with self._explained(), draft.open("rb") as file:
                os.fsync(file.fileno())
                with suppress(FileNotFoundError):
                    draft.chmod(stat.S_IMODE(self._target.stat().st_mode))
                draft.replace(self._target)
        finally:
            self.discard()

    def discard(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder = None

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        self.discard()
        try:
            with self._explained():
                # Beside the target, as a rename is atomic only within one file system.
                self._folder = tempfile.TemporaryDirectory(prefix=".rlm-", dir=self._target.parent)
                yield Path(self._folder.name, "draft")
        except BaseException:
            self.discard()
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            has_folder = os.path.isdir(self._target.parent)
            reason = (error.strerror or str(error)) if has_folder else "its folder does not exist"
            raise self._refusal(reason) from error

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot write --output {self.path}: {reason}")


class _NotARow(Exception):
    pass


def _row(item: Value) -> Row:
    if not isinstance(item, dict):
        raise _NotARow
    return item


def _identity(file: int | str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
