"""Makes one attempt at a case, and judges it."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rlm_common.wording import byte_size, clip
from rlm_core import BudgetExceeded, InputError, ProviderError, Result, Rlm, RlmError, Workspace
from rlm_core.trace import CellRan, Event, Started
from rlm_harness import playback
from rlm_harness.arms import ALONE, ENGINE, rival_script
from rlm_harness.cases import Case
from rlm_harness.contexts import Contexts
from rlm_harness.journal import Journal
from rlm_harness.metering import Meter, Metered
from rlm_harness.report import Attempt, Outcome, Slot
from rlm_providers import BadTrace, CallFailed, PromptTooLong, Turn
from rlm_providers.base import ROOT_REPLY_TOKENS
from rlm_providers.tokens import BYTES_PER_TOKEN

_KEPT_ANSWER_CHARS = 4000


@dataclass
class Trial:
    """With no `meter`, the case's scripted turns stand in for the model."""

    case: Case
    slot: Slot
    rlm: Rlm
    contexts: Contexts
    journal: Journal
    meter: Meter | None
    window: int
    _cells: list[CellRan] = field(default_factory=list)

    async def run(self) -> Attempt:
        """Raises only what must stop the evaluation: a spent budget, an unusable model or input."""
        async with self.contexts.opened(self.case) as workspace:
            size = workspace.context.size
            if self.slot.arm == ALONE and size > self.window * BYTES_PER_TOKEN:
                reason = f"{byte_size(size)} do not fit a window of {self.window:,} tokens (--window)"
                return self._attempt("does_not_fit", reason)
            rlm = self._own_rlm()
            try:
                result = await self._answer(rlm, workspace)
            except RlmError as error:
                if isinstance(error, ValueError) or (
                    self.meter and (_is_spent(error) or is_unusable_model(error))
                ):
                    raise
                return self._failed(error, rlm)
        verdict = self.case.judge(result.answer)
        attempt = self._attempt("answered", "" if verdict.passed else self._cause(verdict.reason), result)
        return replace(attempt, passed=verdict.passed, score=verdict.score)

    def _own_rlm(self) -> Rlm:
        rlm, meter = replace(self.rlm, on_event=self._on_event), self.meter
        if not meter:
            # One call at a time, so that children take their turns in order.
            limits = replace(rlm.limits, concurrency=1, max_tokens=sys.maxsize, max_cost=None)
            player = playback.player(self.case)
            return Rlm(player, limits=limits, tools=rlm.tools, trace=rlm.trace, on_event=rlm.on_event)
        rlm = meter.attached(rlm)
        if self.slot.arm == ENGINE:
            return rlm
        # A rival gets the root's model, effort and room to reply. The meter alone limits its spending,
        # since a run would take a prompt beyond its budget for one beyond the window.
        limits = replace(
            rlm.limits,
            max_subcalls=1,
            max_reply_tokens=max(rlm.limits.max_reply_tokens, ROOT_REPLY_TOKENS),
            max_tokens=sys.maxsize,
            max_cost=sys.maxsize if rlm.price else rlm.limits.max_cost,
        )
        root = Metered(meter, meter.model, Turn(self.case.query, depth=0, number=1))
        return replace(rlm, provider=root, sub_provider=None, sub_price=None, limits=limits)

    async def _answer(self, rlm: Rlm, workspace: Workspace) -> Result:
        if run_id := self.journal.begun.get(self.slot):
            # Where the trace has been pruned, the case starts again.
            with suppress(BadTrace, InputError):
                return await rlm.aresume(run_id, workspace)
        if self.slot.arm == ENGINE:
            return await rlm.arun(self.case.query, workspace)
        return await rlm.arun_script(rival_script(self.slot.arm, self.case.query), workspace)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Started) and self.rlm.trace:
            self.journal.begin(self.slot, event.run_id)
        elif isinstance(event, CellRan):
            self._cells.append(event)
        if self.rlm.on_event:
            self.rlm.on_event(event)

    def _failed(self, error: RlmError, rlm: Rlm) -> Attempt:
        result, status = error.partial, error.partial.status
        # A rival's call fails inside our script, so the run reports only a script's error.
        failure = rlm.provider.failure if isinstance(rlm.provider, Metered) else None
        if status != "failed":
            failure = None
        elif isinstance(failure, PromptTooLong):
            status = "failed" if self.slot.arm == ENGINE else "does_not_fit"
        elif failure:
            status = "error"
        return self._attempt(status, self._cause(str(failure or error)), result)

    def _cause(self, reason: str) -> str:
        return reason if self.meter else playback.derailment(self._cells) or reason

    def _attempt(self, status: Outcome, reason: str, result: Result | None = None) -> Attempt:
        id, arm, repeat = self.slot
        fingerprint = self.contexts.fingerprint(self.case)
        attempt = Attempt(
            id=id, arm=arm, repeat=repeat, fingerprint=fingerprint, status=status, reason=reason
        )
        if not result:
            return attempt
        # A rival's one script is ours, and says nothing of the model.
        cells = self._cells if arm == ENGINE else []
        return replace(
            attempt,
            stop_reason=result.stop_reason,
            caveats=result.caveats,
            answer=clip(result.answer, _KEPT_ANSWER_CHARS),
            run_id=result.run_id if self.rlm.trace else None,
            turns=result.usage.turns if arm == ENGINE else result.usage.calls,
            scripts=len(cells),
            script_errors=sum(bool(event.cell.error) for event in cells),
            tokens=result.usage.total_tokens,
            cost=result.usage.cost,
            seconds=result.usage.seconds,
        )


def _is_spent(error: RlmError) -> bool:
    return isinstance(error, BudgetExceeded) and error.limit != "timeout"


def is_unusable_model(error: RlmError) -> bool:
    return isinstance(error, ProviderError) and not isinstance(error, CallFailed)
