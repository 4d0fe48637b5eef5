"""The loop: the model writes a script, the script runs, and its output goes back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from rlm_common.masking import Masker
from rlm_common.wording import clip, plural
from rlm_core.calls.ledger import SHORTEST_REPLY, Amount
from rlm_core.calls.orders import Order, Origin
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.calls.subcalls import ScriptCalls
from rlm_core.digest import digest
from rlm_core.errors import (
    LIMIT_ERRORS,
    BudgetExceeded,
    MaxDepthExceeded,
    MaxIterationsExceeded,
    ScriptError,
    out_of_time,
)
from rlm_core.host import Host
from rlm_core.host.citing import Evidence
from rlm_core.host.places import missing_places
from rlm_core.lang import names_used
from rlm_core.loop import prompt
from rlm_core.loop.answers import Answer
from rlm_core.loop.coverage import Coverage
from rlm_core.loop.script_run import CONSTANTS, ScriptRun
from rlm_core.loop.stalls import MOST_IN_A_ROW, Stalls
from rlm_core.loop.system_prompt import system_prompt
from rlm_core.loop.task import Task
from rlm_core.loop.transcript import Transcript
from rlm_core.replies import Script, find_script, is_script
from rlm_core.results import Cell, Citation
from rlm_core.threads import in_thread
from rlm_core.trace import CellRan
from rlm_core.trace.events import ROOT, CallKind
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, PromptTooLong, ProviderError, Reply, Request, RlmError, Turn, window_of
from rlm_providers.base import ROOT_REPLY_TOKENS

_AT_THE_ROOT = Origin(ROOT, depth=0, turn=0)
# In a small window, this share is left for the reply.
_REPLY_SHARE_OF_WINDOW = 0.25
# How much of a prompt that was too long is tried next, where the window is not known.
_SHARE_AFTER_OVERFLOW = 0.7
# Kept back for the last call: tokens for the newest output and the reply, and a share of the time.
_LAST_CALL_TOKENS = 1024
_LAST_CALL_TIME_SHARE, _LAST_CALL_SECONDS = 0.2, 30.0


class Agent:
    """The root or one child. `answer` holds the best that it has, however the run ends."""

    def __init__(
        self, state: RunState, workspace: Workspace, task: Task, origin: Origin = _AT_THE_ROOT
    ) -> None:
        self._is_familiar = bool(task.earlier.exchanges) and (
            task.earlier.fingerprints == state.trace.started.fingerprints
        )
        grounded = workspace.context.shown_whole or self._is_familiar
        self.answer = Answer(
            task.schema, grounded=grounded, most_findings_chars=2 * state.limits.max_output_chars
        )
        self.coverage = Coverage(workspace, state.limits.max_subcalls)
        self.citations: list[Citation] = []
        self.last_cell: Cell | None = None
        self.memory = dict(task.earlier.memory)
        self._state = state
        self._workspace = workspace
        self._evidence = Evidence(workspace, state.masker)
        self._task = task
        self._origin = origin
        self._depth = origin.depth
        self._model = state.sub_model if origin.depth else state.model
        self._room: int | None = None  # tokens for the prompt, as learnt from a refusal
        # What the sub-calls of a script that a limit cut short had said.
        self._salvage = ""

    async def solve(self) -> None:
        transcript = await in_thread(self._open_transcript)
        try:
            async with self._working_time():
                await self._take_turns(transcript)
        except LIMIT_ERRORS as limit:
            # What is left of a spent budget belongs to the root.
            if transcript.has_replies and not (self._depth and isinstance(limit, BudgetExceeded)):
                with suppress(BudgetExceeded, ProviderError, TimeoutError):
                    async with asyncio.timeout_at(self._state.deadline):
                        await self._last_call(transcript, limit)
            raise

    async def run_by_hand(self, source: str) -> None:
        """Run one script, with no turns and no grounding rule."""
        self._begin_turn()
        async with self._working_time(keep_for_last_call=False):
            run = await self._run_script(source, judged=False)
        if error := run.cell.error:
            raise self._cause_of(error)

    def _open_transcript(self) -> Transcript:
        task, workspace, state = self._task, self._workspace, self._state
        notes = [prompt.CHANGED] if task.earlier.exchanges and not self._is_familiar else []
        notes += [] if state.levels_below(self._depth) else [prompt.NO_CHILDREN]
        system = system_prompt(task, workspace, state.limits, window_of(state.sub_model.provider))
        return Transcript(system, prompt.opening(task, workspace, notes), task.instructions)

    @asynccontextmanager
    async def _working_time(self, *, keep_for_last_call: bool = True) -> AsyncIterator[None]:
        deadline, timeout = self._state.deadline, self._state.limits.timeout
        if self._depth or not deadline or not timeout:
            yield
            return
        kept = min(timeout * _LAST_CALL_TIME_SHARE, _LAST_CALL_SECONDS) if keep_for_last_call else 0
        try:
            async with asyncio.timeout_at(deadline - kept):
                yield
        except TimeoutError:
            raise out_of_time(timeout) from None

    async def _take_turns(self, transcript: Transcript) -> None:
        limits, stalls = self._state.limits, Stalls()
        while self._origin.turn < limits.max_iterations:
            self._begin_turn()
            reply = await self._ask(transcript)
            if reply.finish == "refusal":
                raise CallFailed(f"the model refused: {clip(reply.text, 500) or 'it gave no reason'}")
            script = find_script(reply.text)
            transcript.add_reply(reply, script.kept)
            self._keep_room_for_last_call(transcript)
            try:
                run = await self._run_script(script.source, problem=prompt.unusable(reply, script))
            except BaseException:
                transcript.add_feedback(prompt.findings(self.last_cell, self._salvage), None)
                raise
            if run.cell.answer is not None and not run.refusal:
                return
            self._feed_back(transcript, run, script)
            calls = run.host.calls
            stalls.add(script.source, run.outcome, was_denied=calls.met_depth_limit or calls.ran_out)
            if stalls.in_a_row == MOST_IN_A_ROW:
                raise self._stalled(run)
        raise MaxIterationsExceeded(
            f"the limit of {plural(limits.max_iterations, 'turn')} was reached (--max-iterations)"
        )

    def _feed_back(self, transcript: Transcript, run: ScriptRun, script: Script) -> None:
        cell, turns_left = run.cell, self._state.limits.max_iterations - self._origin.turn
        feedback = prompt.feedback(cell, script, self._salvage, run.new_caveats, run.refusal, turns_left)
        # What is left of a budget, and how far a failed script got, differ when the run is resumed.
        varies = run.outcome and run.outcome.varies
        transcript.add_feedback(feedback, None if cell.error else "" if varies else cell.text)
        self.answer.has_seen_output |= bool(cell.output) or cell.value is not None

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
        if self.coverage.ran_out:
            return BudgetExceeded(error, "max_subcalls")
        needed = [name for name in ("max_cost", "max_tokens") if name in self._state.needed_limits]
        return BudgetExceeded(error, needed[0]) if needed and not self._depth else ScriptError(error)

    def _begin_turn(self) -> None:
        self._origin = replace(self._origin, turn=self._origin.turn + 1)
        self._salvage = ""
        if not self._depth:
            self._state.root_turn = self._origin.turn

    async def _ask(self, transcript: Transcript) -> Reply:
        """Call the model, with older turns shortened as far as its window demands."""
        self._fit(transcript)
        while True:
            order = self._order(transcript)
            try:
                return await self._state.caller.call(order)
            except PromptTooLong:
                # The refusal may have told the provider its window, and so have lowered the reply's share.
                if self._reply_tokens < order.request.max_output_tokens:
                    self._fit(transcript)
                    continue
                self._room = int(transcript.likely_tokens * _SHARE_AFTER_OVERFLOW)
                if not self._fit(transcript):
                    raise

    def _fit(self, transcript: Transcript) -> bool:
        window = window_of(self._model.provider)
        rooms = [room for room in (window and window - self._reply_tokens, self._room) if room]
        return bool(rooms) and transcript.shorten_to(min(rooms))

    @property
    def _reply_tokens(self) -> int:
        wanted = max(self._state.limits.max_reply_tokens, 0 if self._depth else ROOT_REPLY_TOKENS)
        window = window_of(self._model.provider)
        return min(wanted, int(window * _REPLY_SHARE_OF_WINDOW)) if window else wanted

    def _order(self, transcript: Transcript, closing: str | None = None) -> Order:
        messages, input_tokens = transcript.next_request(closing)
        question = self._task.question
        kind: CallKind = "last" if closing else "turn"
        turn = Turn(question, self._depth, 0 if closing else self._origin.turn)
        key = digest(self._origin.agent, question, transcript.history_key, closing)
        return Order(
            Request(messages, self._reply_tokens, turn, key), kind, self._origin, self._model, input_tokens
        )

    def _keep_room_for_last_call(self, transcript: Transcript) -> None:
        if not self._depth:
            closing = "." * _LAST_CALL_TOKENS
            self._state.ledger.set_aside(self._order(transcript, closing).quote.amount(_LAST_CALL_TOKENS))

    async def _last_call(self, transcript: Transcript, limit: RlmError) -> None:
        ledger = self._state.ledger
        if isinstance(limit, BudgetExceeded) and limit.limit == "timeout":
            # Calls that nobody waits for any more may hold every place in the gate.
            await self._state.close(grace=0)
        if not self._depth:
            ledger.set_aside(Amount())
        self._fit(transcript)
        length = len(transcript.unsent)
        while True:
            order = self._order(transcript, prompt.last_call(clip(transcript.unsent, length), limit))
            if not length or ledger.left.covers(order.quote.amount(SHORTEST_REPLY)):
                break
            length = length * 3 // 4
        self._begin_turn()
        reply = await self._state.caller.call(order)
        script = find_script(reply.text)
        if reply.finish == "refusal" or prompt.unusable(reply, script):
            return
        if not is_script(script.source):
            if not script.fenced and not script.source.endswith(";"):
                self.answer.accept(script.source, script.source)
        elif "final_answer" in names_used(script.source, self._task.libraries, CONSTANTS):
            await self._run_script(script.source, judged=False, subcalls=False)

    async def _run_script(
        self, source: str, *, problem: str | None = None, judged: bool = True, subcalls: bool = True
    ) -> ScriptRun:
        """Run a script, unless its reply had a `problem`, and take in what it found."""
        state, start = self._state, self._state.clock()
        calls = ScriptCalls(state, self._origin, self._workspace, self._run_child)
        if not subcalls:
            calls.close()
        run = ScriptRun(source, Host(self._workspace, calls, self._evidence))
        try:
            if problem:
                run.cell = Cell([], error=problem)
            else:
                await run.execute(state, self._task, self.memory)
                await self._weigh_answer(run, judged=judged)
        finally:
            self._take_in(run, start)
        seconds = state.limits.code_timeout
        inherited = (
            await in_thread(lambda: self._evidence.adopt(calls.citations, seconds)) if calls.citations else []
        )
        self.citations = list(dict.fromkeys([*self.citations, *run.host.citations, *inherited]))
        if calls.stop and (run.cell.answer is None or run.refusal):
            raise calls.stop
        return run

    async def _weigh_answer(self, run: ScriptRun, *, judged: bool) -> None:
        answer, outcome = self.answer, run.outcome
        answer.has_read |= bool(run.host.steps - {"ANALYZE"})
        if not outcome or outcome.answer is None:
            return
        run.refusal = answer.objection(outcome) if judged else None
        # A child's context is one nameless text, so the places in its answer are its parent's.
        if judged and not run.refusal and not self._depth:
            text, seconds = outcome.answer, self._state.limits.code_timeout
            missing = await in_thread(lambda: missing_places(text, self._workspace, seconds))
            run.refusal = answer.objection_to_places(missing)
            if missing and not run.refusal:
                run.host.caveat("unknown_place", f"the answer names {', '.join(missing)}")
        run.refusal = run.refusal or answer.accept(outcome.answer, outcome.answer_value)

    def _take_in(self, run: ScriptRun, start: float) -> None:
        host, calls, origin = run.host, run.host.calls, self._origin
        run.new_caveats = self.coverage.add_script(host)
        # The trace shows what the model saw. The answer is the user's, and stays as it is.
        shown = (
            _masked(run.cell, masker)
            if (masker := self._state.masker) and self._task.script is None
            else run.cell
        )
        self.last_cell = run.cell
        if calls.replies and (calls.stop or calls.ran_out or run.was_stopped):
            self._salvage = prompt.tally(calls.replies)
        self.answer.add_finding(run.cell.text)
        self.answer.add_finding(self._salvage)
        self._state.emit(
            CellRan(
                agent=origin.agent,
                depth=origin.depth,
                turn=origin.turn,
                script=run.source,
                cell=shown,
                refusal=run.refusal,
                steps=sorted(host.steps),
                failed_subcalls=calls.failed,
                confidence=host.confidence,
                start=start,
                end=self._state.clock(),
            )
        )

    async def _run_child(self, origin: Origin, question: str, workspace: Workspace) -> SubAnswer:
        child = Agent(self._state, workspace, Task(question=question, libraries=self._task.libraries), origin)
        try:
            await child.solve()
        except RlmError as error:
            return SubAnswer(child.answer.text, ran_out=child.coverage.ran_out, error=error)
        met, citations = child.coverage, await in_thread(lambda: child._evidence.for_parent(child.citations))
        return SubAnswer(child.answer.text, citations, met.of_scripts(), met.failures, met.ran_out)


def _masked(cell: Cell, masker: Masker) -> Cell:
    output = masker.mask(printed := "\n".join(cell.output))
    error, value = (text and masker.mask(text) for text in (cell.error, cell.value))
    return replace(cell, output=cell.output if output == printed else [output], error=error, value=value)
