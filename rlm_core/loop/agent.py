"""The loop: the model writes a script, the script runs, and its output goes back."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from rlm_common.wording import clip, plural
from rlm_core.calls.caller import Order, Origin
from rlm_core.calls.ledger import SHORTEST_REPLY, Amount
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
from rlm_core.loop import prompt
from rlm_core.loop.answers import Answer
from rlm_core.loop.overview import overview
from rlm_core.loop.script_run import ScriptRun
from rlm_core.loop.task import Task
from rlm_core.loop.transcript import Transcript
from rlm_core.replies import find_script, is_script
from rlm_core.results import Cell, Citation
from rlm_core.threads import in_thread
from rlm_core.trace import CellRan
from rlm_core.trace.events import ROOT, CallKind
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, PromptTooLong, ProviderError, Reply, Request, RlmError, Turn
from rlm_providers.base import ROOT_REPLY_TOKENS

_AT_THE_ROOT = Origin(ROOT, depth=0, turn=0)
_ERRORS_IN_A_ROW = 3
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
        self.citations: list[Citation] = []
        self.last_cell: Cell | None = None
        self.memory = dict(task.earlier.memory)
        self._state = state
        self._workspace = workspace
        self._evidence = Evidence(workspace)
        self._task = task
        self._origin = origin
        self._depth = origin.depth
        self._model = state.sub_model if origin.depth else state.model
        self._met_depth_limit = self._ran_out_of_subcalls = False
        # What the sub-calls of a script that a limit cut short had said.
        self._salvage = ""

    async def solve(self) -> None:
        task, workspace = self._task, self._workspace
        manifest = await in_thread(lambda: overview(workspace))
        notes = [prompt.CHANGED] if task.earlier.exchanges and not self._is_familiar else []
        notes += [] if self._state.levels_below(self._depth) else [prompt.NO_CHILDREN]
        opening = prompt.opening(task, manifest, workspace, notes)
        transcript = Transcript(prompt.system(with_store=workspace.store is not None), opening)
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
            cell, _ = await self._run_script(source, judged=False)
        if cell.error:
            raise ScriptError(cell.error)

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
        limits, errors = self._state.limits, 0
        while self._origin.turn < limits.max_iterations:
            self._begin_turn()
            reply = await self._ask(transcript)
            script = find_script(reply.text)
            transcript.add_reply(reply, script.kept)
            self._keep_room_for_last_call(transcript)
            if problem := prompt.unusable(reply, script):
                cell, refusal = Cell([], error=problem), None
                self._record(script.source, cell, self._state.clock())
            else:
                try:
                    cell, refusal = await self._run_script(script.source)
                except BaseException:
                    transcript.add_feedback(prompt.findings(self.last_cell, self._salvage), None)
                    raise
            if cell.answer is not None and not refusal:
                return
            turns_left = limits.max_iterations - self._origin.turn
            feedback = prompt.feedback(cell, script, self._salvage, refusal, turns_left)
            # What is left of a budget, and how far a failed script got, differ from one sitting to the next.
            transcript.add_feedback(
                feedback, None if cell.error else "" if "budget" in script.source else cell.text
            )
            self.answer.has_seen_output |= bool(cell.output) or cell.value is not None
            errors = errors + 1 if cell.error else 0
            if errors == _ERRORS_IN_A_ROW and self._met_depth_limit:
                raise MaxDepthExceeded(f"the maximum depth of {limits.max_depth} was reached (--max-depth)")
            if errors == _ERRORS_IN_A_ROW:
                raise ScriptError(f"{errors} scripts in a row failed. The last error: {cell.error}")
        raise MaxIterationsExceeded(
            f"the limit of {plural(limits.max_iterations, 'turn')} was reached (--max-iterations)"
        )

    def _begin_turn(self) -> None:
        self._origin = replace(self._origin, turn=self._origin.turn + 1)
        self._salvage = ""
        if not self._depth:
            self._state.root_turn = self._origin.turn

    async def _ask(self, transcript: Transcript) -> Reply:
        try:
            return await self._state.caller.call(self._order(transcript))
        except PromptTooLong as error:
            if not transcript.has_replies:
                raise
            raise PromptTooLong(f"{error} A lower --max-output-chars keeps the turns shorter.") from error

    def _order(self, transcript: Transcript, closing: str | None = None) -> Order:
        messages, input_tokens = transcript.next_request(closing)
        question = self._task.question
        kind: CallKind = "last" if closing else "turn"
        reply_tokens = max(self._state.limits.max_reply_tokens, 0 if self._depth else ROOT_REPLY_TOKENS)
        turn = Turn(question, self._depth, 0 if closing else self._origin.turn)
        key = digest(self._origin.agent, question, transcript.course, closing)
        return Order(
            Request(messages, reply_tokens, turn, key), kind, self._origin, self._model, input_tokens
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
        length = len(transcript.unsent)
        while True:
            order = self._order(transcript, prompt.last_call(clip(transcript.unsent, length), limit))
            if not length or ledger.left.covers(order.quote.amount(SHORTEST_REPLY)):
                break
            length = length * 3 // 4
        self._begin_turn()
        reply = await self._state.caller.call(order)
        script = find_script(reply.text)
        if prompt.unusable(reply, script):
            return
        if not is_script(script.source):
            if not script.fenced and not script.source.endswith(";"):
                self.answer.accept(script.source, script.source)
        elif "final_answer(" in script.source:
            await self._run_script(script.source, judged=False, subcalls=False)

    async def _run_script(
        self, source: str, *, judged: bool = True, subcalls: bool = True
    ) -> tuple[Cell, str | None]:
        """Run a script and take in what it found. Give its cell, and why its answer is refused if it is."""
        state, answer, refusal = self._state, self.answer, None
        calls = ScriptCalls(state, self._origin, self._workspace, self._run_child)
        if not subcalls:
            calls.close()
        host, start = Host(self._workspace, calls, self._evidence), state.clock()
        if self._workspace.documents and re.search(r"\bdocuments\b", source):
            host.steps.add("PEEK")
        run = ScriptRun(source, host)
        try:
            outcome = await run.execute(state, self.memory)
            answer.has_read |= bool(host.steps - {"ANALYZE"})
            if outcome.answer is not None:
                refusal = answer.objection(outcome) if judged else None
                refusal = refusal or answer.accept(outcome.answer, outcome.answer_value)
        finally:
            self.last_cell = cell = run.cell
            if calls.replies and (calls.stop or calls.ran_out or run.was_stopped):
                self._salvage = prompt.tally(calls.replies)
            answer.add_finding(cell.text)
            answer.add_finding(self._salvage)
            self._record(
                source,
                cell,
                start,
                refusal=refusal,
                steps=sorted(host.steps),
                failed_subcalls=calls.failed,
                confidence=host.confidence,
            )
        self._met_depth_limit = calls.met_depth_limit
        self._ran_out_of_subcalls |= calls.ran_out
        inherited = await in_thread(lambda: self._place(calls.citations)) if calls.citations else []
        self.citations = list(dict.fromkeys([*self.citations, *host.citations, *inherited]))
        if calls.stop and (cell.answer is None or refusal):
            raise calls.stop
        return cell, refusal

    def _record(self, source: str, cell: Cell, start: float, **more: Any) -> None:
        agent, depth, turn, end = self._origin.agent, self._depth, self._origin.turn, self._state.clock()
        self._state.emit(
            CellRan(
                agent=agent, depth=depth, turn=turn, script=source, cell=cell, start=start, end=end, **more
            )
        )

    def _place(self, citations: list[Citation]) -> list[Citation]:
        """Find children's quotes in this context. One from text that a script made up has no place here."""
        placed = []
        for quote in {citation.quote for citation in citations}:
            with suppress(TimeoutError):
                placed.append(self._evidence.cite(quote, self._state.limits.code_timeout))
        return sorted(filter(None, placed), key=lambda found: (found.file, found.line, found.quote))

    async def _run_child(self, origin: Origin, question: str, workspace: Workspace) -> SubAnswer:
        child = Agent(self._state, workspace, Task(question), origin)
        try:
            await child.solve()
            if child._ran_out_of_subcalls:
                raise CallFailed("the run's sub-calls were used up, so its answer is partial")
        except RlmError as error:
            error.partial = child.answer.text
            raise
        return SubAnswer(child.answer.text, child.citations)
