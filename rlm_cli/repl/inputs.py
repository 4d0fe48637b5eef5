"""The REPL's context and store: opened once, and again whenever they have changed."""

from pathlib import Path

from rlm_common.wording import byte_size, plural
from rlm_core import InputError, Workspace
from rlm_core.workspace import InputOptions, applicable, read_options
from rlm_store.sources.stamps import Stamp, stamps_of

# A text, or paths and URLs.
Given = str | list[str] | None


class Inputs:
    def __init__(self, given: Given, options: InputOptions) -> None:
        self.given = given
        self.options = options
        self._paths = given if isinstance(given, list) else []
        if "-" in self._paths:
            raise InputError("stdin holds the questions here; name a file, or use --context-file <(COMMAND)")
        self._open()

    @property
    def is_empty(self) -> bool:
        return self.given is None and self.workspace.store is None

    def describe(self) -> str:
        if self.is_empty:
            return "none"
        context, store = self.workspace.context, self.workspace.store
        if len(context.files) == 1:
            what = f"{context.files[0].path}, {plural(context.files[0].lines, 'line')}"
        else:
            what = plural(len(context.files), "document" if store else "file")
        return f"{what}, {byte_size(context.size)}" + (f", in the store {store.path}" if store else "")

    def with_options(self, options: InputOptions) -> "Inputs":
        self._check_can_be_read_again()
        return Inputs(self.given, options)

    def refresh(self) -> bool:
        """Read the inputs again if any was touched. Tell whether their text has changed."""
        if self._stamps == (self._file_stamps(), self._store_stamp()):
            return False
        self._check_can_be_read_again()
        stale = self.workspace
        self._open()
        with stale:
            return stale.context.fingerprints() != self.workspace.context.fingerprints()

    def close(self) -> None:
        self.workspace.close()

    def _open(self) -> None:
        # Files are stamped first, so that an edit during the reading is noticed next time.
        files = self._file_stamps()
        self.workspace = Workspace.open(self.given, **applicable(self.given, self.options))
        self._stamps = files, self._store_stamp()

    def _check_can_be_read_again(self) -> None:
        for path in self._paths:
            if Path(path).is_fifo():
                raise InputError(f"the context must be read again, and {path} is a pipe; /load it afresh")

    def _file_stamps(self) -> list[Stamp]:
        return list(stamps_of(self._paths, read_options(self.options)))

    def _store_stamp(self) -> object:
        return self.workspace.store and self.workspace.store.documents()
