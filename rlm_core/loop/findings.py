"""What one agent's scripts have found so far: its answer, citations, caveats and remembered values."""

from dataclasses import replace

from rlm_common.masking import Masker
from rlm_core.calls.orders import Origin
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.host.citing import Evidence
from rlm_core.host.places import missing_places
from rlm_core.loop import prompt
from rlm_core.loop.answers import Answer
from rlm_core.loop.coverage import Coverage
from rlm_core.loop.script_run import ScriptRun
from rlm_core.loop.task import Task
from rlm_core.results import Cell, Citation
from rlm_core.threads import in_thread
from rlm_core.trace import CellRan
from rlm_core.workspace import Workspace


class Findings:
    """It holds the best that the agent has, however the run ends.

    `is_familiar` says that an earlier question was answered from this very context.
    """

    def __init__(self, state: RunState, workspace: Workspace, task: Task) -> None:
        earlier, limits = task.earlier, state.limits
        self.is_familiar = (
            bool(earlier.exchanges) and earlier.fingerprints == state.trace.started.fingerprints
        )
        grounded = workspace.context.shown_whole or self.is_familiar
        self.answer = Answer(task.schema, grounded=grounded, most_findings_chars=2 * limits.max_output_chars)
        self.coverage = Coverage(workspace, limits.max_subcalls)
        self.evidence = Evidence(workspace, state.masker)
        self.citations: list[Citation] = []
        self.memory = dict(earlier.memory)
        self.last_cell: Cell | None = None
        self.salvage = ""  # what the sub-calls had said, if a limit cut the latest script short
        self._state = state
        self._workspace = workspace
        # The trace shows what a model saw. A script run by hand is shown to no model.
        self._masker = state.masker if task.script is None else None

    async def weigh_answer(self, run: ScriptRun, *, judged: bool) -> None:
        """Accept the script's answer, if it gave one, or set its `refusal`."""
        answer, outcome = self.answer, run.outcome
        answer.has_read |= bool(run.host.steps - {"ANALYZE"})
        if not outcome or outcome.answer is None:
            return
        run.refusal = answer.objection(outcome) if judged else None
        # A child's context is one nameless text, so the places in its answer are its parent's.
        if judged and not run.refusal and not self._workspace.root:
            text, seconds = outcome.answer, self._state.limits.code_timeout
            missing = await in_thread(lambda: missing_places(text, self._workspace, seconds))
            run.refusal = answer.objection_to_places(missing)
            if missing and not run.refusal:
                run.host.caveat("unknown_place", f"the answer names {', '.join(missing)}")
        run.refusal = run.refusal or answer.accept(outcome.answer, outcome.answer_value)

    def add(self, run: ScriptRun, origin: Origin, start: float) -> None:
        """Take in a script that has ended or was stopped, and trace it."""
        host, calls = run.host, run.host.calls
        self.last_cell, run.new_caveats = (
            run.cell,
            self.coverage.add_script(host, has_failed=bool(run.cell.error)),
        )
        was_cut_short = calls.stop or calls.ran_out or run.was_stopped
        self.salvage = prompt.tally(calls.replies) if calls.replies and was_cut_short else ""
        self.answer.add_finding(run.cell.text)
        self.answer.add_finding(self.salvage)
        self._state.emit(
            CellRan(
                agent=origin.agent,
                depth=origin.depth,
                turn=origin.turn,
                script=run.source,
                cell=_masked(run.cell, self._masker) if self._masker else run.cell,
                refusal=run.refusal,
                steps=sorted(host.steps),
                failed_subcalls=calls.failed,
                confidence=host.confidence,
                start=start,
                end=self._state.clock(),
            )
        )

    async def add_citations(self, run: ScriptRun) -> None:
        """The script's own, and those of its children that have a place in this context."""
        of_children, seconds = run.host.calls.citations, self._state.limits.code_timeout
        adopted = await in_thread(lambda: self.evidence.adopt(of_children, seconds)) if of_children else []
        self.citations = list(dict.fromkeys([*self.citations, *run.host.citations, *adopted]))

    async def for_parent(self) -> SubAnswer:
        citations, coverage = await in_thread(lambda: self.evidence.for_parent(self.citations)), self.coverage
        return SubAnswer(
            self.answer.text, citations, coverage.of_scripts(), coverage.failures, coverage.ran_out
        )


def _masked(cell: Cell, masker: Masker) -> Cell:
    output = masker.mask(printed := "\n".join(cell.output))
    error, value = (text and masker.mask(text) for text in (cell.error, cell.value))
    return replace(cell, output=cell.output if output == printed else [output], error=error, value=value)
