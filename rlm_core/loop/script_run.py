"""Runs one script on a thread, tied to the event loop that makes its calls."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rlm_core.calls.run_state import RunState
from rlm_core.host import Host
from rlm_core.lang import Cancellation, Outcome
from rlm_core.loop.task import Task
from rlm_core.results import Caveat, Cell
from rlm_core.threads import in_thread, outcome_of

# How long a cancelled script gets to hand over its output.
_WIND_DOWN_SECONDS = 0.3
CONSTANTS = ("documents",)


@dataclass
class ScriptRun:
    """`outcome` and `cell` are set when the script ends, even if the task that awaits it is cancelled."""

    source: str
    host: Host
    outcome: Outcome | None = None
    cell: Cell = field(default_factory=lambda: Cell([], error="the script was stopped"))
    was_stopped: bool = False
    refusal: str | None = None  # why its answer was not accepted
    new_caveats: Sequence[Caveat] = ()

    @property
    def has_answered(self) -> bool:
        return self.cell.answer is not None and not self.refusal

    async def execute(self, state: RunState, task: Task, memory: dict[str, Any]) -> None:
        cancellation = Cancellation()
        running = in_thread(
            lambda: state.sandbox.run(
                self.source,
                libraries=task.libraries,
                export=task.export,
                host=self.host,
                constants={"documents": self.host.workspace.documents},
                memory=memory,
                # One batch waits behind the one in flight, so that no place stands idle.
                lookahead=2 * state.concurrency if state.concurrency > 1 else 0,
                cancel=cancellation,
            )
        )
        try:
            self._end(await outcome_of(running))
        except asyncio.CancelledError:
            self.was_stopped = True
            cancellation.cancel()
            await asyncio.wait([running], timeout=_WIND_DOWN_SECONDS)
            if running.done() and not running.exception():
                self._end(running.result())
            raise
        finally:
            self.host.calls.close()

    def _end(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.cell = Cell(
            outcome.output, outcome.answer, outcome.error, outcome.value, outcome.omitted_chars, outcome.note
        )
        if "documents" in outcome.names and self.host.workspace.documents:
            self.host.steps.add("PEEK")
