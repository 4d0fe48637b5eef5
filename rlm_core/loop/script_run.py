"""Runs one script on a thread, tied to the event loop that makes its calls."""

import asyncio
from dataclasses import dataclass
from typing import Any

from rlm_core.calls.run_state import RunState
from rlm_core.host import LIBRARIES, Host
from rlm_core.lang import Cancellation, Outcome
from rlm_core.results import Cell
from rlm_core.threads import in_thread, outcome_of

# How long a cancelled script gets to hand over its output.
_WIND_DOWN_SECONDS = 0.3


@dataclass
class ScriptRun:
    """`outcome` is set when the script ends, even if the task that awaits it is cancelled."""

    source: str
    host: Host
    outcome: Outcome | None = None
    was_stopped: bool = False

    async def execute(self, state: RunState, memory: dict[str, Any]) -> Outcome:
        cancellation = Cancellation()
        running = in_thread(
            lambda: state.sandbox.run(
                self.source,
                libraries=LIBRARIES,
                host=self.host,
                constants={"documents": self.host.workspace.documents},
                memory=memory,
                # One batch waits behind the one in flight, so that no place stands idle.
                lookahead=2 * state.concurrency if state.concurrency > 1 else 0,
                cancel=cancellation,
            )
        )
        try:
            self.outcome = await outcome_of(running)
        except asyncio.CancelledError:
            self.was_stopped = True
            cancellation.cancel()
            await asyncio.wait([running], timeout=_WIND_DOWN_SECONDS)
            if running.done() and not running.exception():
                self.outcome = running.result()
            raise
        finally:
            self.host.calls.close()
        return self.outcome

    @property
    def cell(self) -> Cell:
        if not (outcome := self.outcome):
            return Cell([], error="the script was stopped")
        return Cell(
            outcome.output, outcome.answer, outcome.error, outcome.value, outcome.omitted_chars, outcome.note
        )
