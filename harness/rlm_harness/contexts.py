"""The contexts of an evaluation, each opened once before anything is paid for."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from rlm_core import Caveat, InputError, Workspace
from rlm_core.digest import digest
from rlm_core.threads import in_thread
from rlm_core.workspace import ContextLike, InputOptions, applicable
from rlm_harness.cases import Case, CaseContext

# An open context holds file descriptors, so any further one is opened again for each attempt.
_KEPT_OPEN = 32
_READING = ("encoding", "include", "exclude", "allow_secrets", "cache")


class Contexts:
    """`shared` serves the cases that name no context. A store in `options` goes with it alone."""

    def __init__(self, shared: ContextLike, options: InputOptions) -> None:
        self.caveats: list[Caveat] = []
        self._shared = shared
        self._options = options
        self._kept: dict[CaseContext, Workspace] = {}
        self._fingerprints: dict[CaseContext, str] = {}

    def survey(self, cases: Iterable[Case]) -> None:
        for case in cases:
            if case.context in self._fingerprints:
                continue
            workspace = self._open(case)
            stored = workspace.store.documents() if workspace.store else []
            self._fingerprints[case.context] = digest(workspace.context.fingerprints(), stored)
            self.caveats += [each for each in workspace.caveats() if each not in self.caveats]
            if case.context is None or len(self._kept) < _KEPT_OPEN:
                self._kept[case.context] = workspace
            else:
                workspace.close()

    def fingerprint(self, case: Case) -> str:
        """Changes with the case's question, its expected answer and its data."""
        return digest(case.query, case.checks, self._fingerprints[case.context])

    @asynccontextmanager
    async def opened(self, case: Case) -> AsyncIterator[Workspace]:
        if case.context in self._kept:
            yield self._kept[case.context]
            return
        with await in_thread(lambda: self._open(case)) as workspace:
            yield workspace

    def close(self) -> None:
        for workspace in self._kept.values():
            workspace.close()

    def _open(self, case: Case) -> Workspace:
        if case.context is None:
            if self._shared is None and not self._options.get("store"):
                raise InputError(f"case {case.id!r} has no context; give --context-file PATH")
            return Workspace.open(self._shared, **applicable(self._shared, self._options))
        reading: Any = {name: value for name, value in self._options.items() if name in _READING}
        try:
            return Workspace.open(case.context, **applicable(case.context, reading))
        except InputError as error:
            raise InputError(f"case {case.id!r}: `context_file`: {error}") from error
