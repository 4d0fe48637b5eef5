"""The loop: the model writes a script, the script runs, and its output goes back."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import replace

from rlm_common.errors import RlmError
from rlm_common.wording import clip, plural
from rlm_core.calls.orders import Origin
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.calls.subcalls import ScriptCalls
from rlm_core.errors import (
    LIMIT_ERRORS,
    BudgetExceeded,
    MaxDepthExceeded,
    MaxIterationsExceeded,
    ScriptError,
    out_of_time,
)
from rlm_core.host import Host
from rlm_core.host.tables import load_ahead
from rlm_core.lang import check_syntax, names_used
from rlm_core.loop import prompt
from rlm_core.loop.dialogue import Dialogue
from rlm_core.loop.findings import Findings
from rlm_core.loop.script_run import CONSTANTS, ScriptRun
from rlm_core.loop.stalls import MOST_IN_A_ROW, Stalls
from rlm_core.loop.system_prompt import system_prompt
from rlm_core.loop.task import Task
from rlm_core.loop.transcript import Transcript
from rlm_core.replies import Script, find_script, is_script
from rlm_core.results import Cell
from rlm_core.threads import in_thread, start_thread
from rlm_core.trace.events import ROOT
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, ProviderError, window_of

_AT_THE_ROOT = Origin(ROOT, depth=0, turn=0)
# Kept back for the last call: a share of the time, up to so many seconds.
_LAST_CALL_TIME_SHARE, _LAST_CALL_SECONDS = 0.2, 30.0
# By then the first request has left, and other work no longer holds it up.
_SENDING_SECONDS = 0.25


class Agent:
    """The root or one child: a model that takes turns at one question over one workspace."""

    def __init__(
        self, state: RunState, workspace: Workspace, task: Task, origin: Origin = _AT_THE_ROOT
    ) -> None:
        self.findings = Findings(state, workspace, task)
        self._state = state
        self._workspace = workspace
        self._task = task
        self._origin = origin

    async def solve(self) -> None:
        dialogue = await in_thread(self._open_dialogue)
        try:
            async with self._working_time():
                await self._take_turns(dialogue)
        except LIMIT_ERRORS as limit:
            # What is left of a spent budget belongs to the root.
            if dialogue.transcript.has_replies and not (
                self._origin.depth and isinstance(limit, BudgetExceeded)
            ):
                with suppress(BudgetExceeded, ProviderError, TimeoutError):
                    async with asyncio.timeout_at(self._state.deadline):
                        await self._take_last_turn(dialogue, limit)
            raise

    async def run_by_hand(self, source: str) -> None:
        """Run one script, with no model's turns and no grounding rule."""
        async with self._working_time(keep_for_last_call=False):
            run = await self._run_script(source, replace(self._origin, turn=1), judged=False)
        if error := run.cell.error:
            raise self._cause_of(error)

    def _open_dialogue(self) -> Dialogue:
        task, workspace, state = self._task, self._workspace, self._state
        notes = [prompt.CHANGED] if task.earlier.exchanges and not self.findings.is_familiar else []
        notes += [] if state.levels_below(self._origin.depth) else [prompt.NO_CHILDREN]
        system = system_prompt(task, workspace, state.limits, window_of(state.sub_model.provider))
        opening = prompt.opening(task, workspace, notes)
        transcript = Transcript(system, opening, task.instructions, state.masker)
        return Dialogue(state, self._origin, task.question, transcript)

    @asynccontextmanager
    async def _working_time(self, *, keep_for_last_call: bool = True) -> AsyncIterator[None]:
        deadline, timeout = self._state.deadline, self._state.limits.timeout
        if self._origin.depth or not deadline or not timeout:
            yield
            return
        kept = min(timeout * _LAST_CALL_TIME_SHARE, _LAST_CALL_SECONDS) if keep_for_last_call else 0
        try:
            async with asyncio.timeout_at(deadline - kept):
                yield
        except TimeoutError:
            raise out_of_time(timeout) from None

    async def _take_turns(self, dialogue: Dialogue) -> None:
        most_turns, stalls, transcript = self._state.limits.max_iterations, Stalls(), dialogue.transcript
        while dialogue.origin.turn < most_turns:
            with nullcontext() if self._origin.depth or dialogue.origin.turn else self._preparing():
                reply = await dialogue.next_reply()
            if reply.finish == "refusal":
                raise CallFailed(f"the model refused: {clip(reply.text, 500) or 'it gave no reason'}")
            script = find_script(reply.text)
            transcript.add_reply(reply, script.kept)
            dialogue.keep_room_for_last_call()
            try:
                run = await self._run_script(
                    script.source, dialogue.origin, problem=prompt.unusable(reply, script)
                )
            except BaseException:
                transcript.add_feedback(prompt.findings(self.findings.last_cell, self.findings.salvage), None)
                raise
            if run.has_answered:
                return
            self._feed_back(transcript, run, script, most_turns - dialogue.origin.turn)
            calls = run.host.calls
            stalls.add(script.source, run.outcome, was_denied=calls.met_depth_limit or calls.ran_out)
            if stalls.in_a_row == MOST_IN_A_ROW:
                raise self._stalled(run)
        raise MaxIterationsExceeded(
            f"the limit of {plural(most_turns, 'turn')} was reached (--max-iterations)"
        )

    @contextmanager
    def _preparing(self) -> Iterator[None]:
        """While a slow model writes the root's first script, load the parser and a large table."""

        def prepare() -> None:
            check_syntax("")
            load_ahead(self._workspace)

        timer = asyncio.get_running_loop().call_later(_SENDING_SECONDS, start_thread, prepare)
        try:
            yield
        finally:
            timer.cancel()

    def _feed_back(self, transcript: Transcript, run: ScriptRun, script: Script, turns_left: int) -> None:
        cell, findings = run.cell, self.findings
        feedback = prompt.feedback(cell, script, findings.salvage, run.new_caveats, run.refusal, turns_left)
        # What is left of a budget, and how far a failed script got, differ when the run is resumed.
        varies = run.outcome and run.outcome.varies
        transcript.add_feedback(feedback, None if cell.error else "" if varies else cell.text)
        findings.answer.has_seen_output |= bool(cell.output) or cell.value is not None

    def _stalled(self, run: ScriptRun) -> RlmError:
        limits, calls = self._state.limits, run.host.calls
        if calls.met_depth_limit:
            return MaxDepthExceeded(f"the maximum depth of {limits.max_depth} was reached (--max-depth)")
        if calls.ran_out:
            limit = plural(limits.max_subcalls, "sub-call")
            return BudgetExceeded(f"the limit of {limit} was reached (--max-subcalls)", "max_subcalls")
        return self._cause_of(f"{MOST_IN_A_ROW} scripts in a row failed. The last error: {run.cell.error}")

    def _cause_of(self, error: str) -> RlmError:
        """Scripts that fail for want of budget have met a limit, and the run can go on with a larger one."""
        if self.findings.coverage.ran_out:
            return BudgetExceeded(error, "max_subcalls")
        needed = [name for name in ("max_cost", "max_tokens") if name in self._state.needed_limits]
        return BudgetExceeded(error, needed[0]) if needed and not self._origin.depth else ScriptError(error)

    async def _take_last_turn(self, dialogue: Dialogue, limit: RlmError) -> None:
        if isinstance(limit, BudgetExceeded) and limit.limit == "timeout":
            # Calls that nobody waits for any more may hold every place in the gate.
            await self._state.close(grace=0)
        reply = await dialogue.last_reply(limit)
        script = find_script(reply.text)
        if reply.finish == "refusal" or prompt.unusable(reply, script):
            return
        if not is_script(script.source):
            if not script.fenced and not script.source.endswith(";"):
                self.findings.answer.accept(script.source, script.source)
        elif "final_answer" in names_used(script.source, self._task.libraries, CONSTANTS):
            await self._run_script(script.source, dialogue.origin, judged=False, subcalls=False)

    async def _run_script(
        self,
        source: str,
        origin: Origin,
        *,
        problem: str | None = None,
        judged: bool = True,
        subcalls: bool = True,
    ) -> ScriptRun:
        """Run a script, unless its reply had a `problem`, and take in what it found."""
        state, findings, start = self._state, self.findings, self._state.clock()
        calls = ScriptCalls(state, origin, self._workspace, self._run_child)
        if not subcalls:
            calls.close()
        run = ScriptRun(source, Host(self._workspace, calls, findings.evidence))
        try:
            if problem:
                run.cell = Cell([], error=problem)
            else:
                await run.execute(state, self._task, findings.memory)
                await findings.weigh_answer(run, judged=judged)
        finally:
            findings.add(run, origin, start)
        await findings.add_citations(run)
        if calls.stop and not run.has_answered:
            raise calls.stop
        return run

    async def _run_child(self, origin: Origin, question: str, workspace: Workspace) -> SubAnswer:
        child = Agent(self._state, workspace, Task(question=question, libraries=self._task.libraries), origin)
        try:
            await child.solve()
        except RlmError as error:
            return SubAnswer(child.findings.answer.text, ran_out=child.findings.coverage.ran_out, error=error)
        return await child.findings.for_parent()
