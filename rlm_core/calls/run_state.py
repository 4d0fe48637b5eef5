"""What the root and all its children share for the length of one run."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rlm_common.errors import RlmError
from rlm_common.masking import Masker
from rlm_common.wording import dollars, plural
from rlm_core.calls.caller import Caller
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Amount, Ledger
from rlm_core.calls.memo import Memo
from rlm_core.calls.orders import Model
from rlm_core.calls.quota import Quota
from rlm_core.lang import Sandbox
from rlm_core.limits import Limits
from rlm_core.results import Caveat, Citation
from rlm_core.trace import Call, Event, Retry, Trace
from rlm_core.trace.writer import TraceWriter

_log = logging.getLogger("rlm")


@dataclass(frozen=True)
class SubAnswer:
    """What a sub-call gives back. All but `text` come from a child.

    `failures` are the calls that failed in the script that gave its answer, and `error` is what stopped it.
    """

    text: str
    citations: Sequence[Citation] = ()
    caveats: Sequence[Caveat] = ()
    failures: Sequence[str] = ()
    ran_out: bool = False
    error: RlmError | None = None


@dataclass(frozen=True)
class RunOptions:
    """`confirm` asks the person for a yes or a no, and may block. It is None where nobody can be asked."""

    cache: bool = False
    confirm: Callable[[str], bool | Awaitable[bool]] | None = None
    masker: Masker | None = None  # None where secrets are allowed


class RunState:
    """A run's models, limits, journal and trace. It lives on the event loop that made it."""

    def __init__(
        self,
        trace: Trace,
        limits: Limits,
        model: Model,
        sub_model: Model,
        deadline: float | None,
        listeners: Sequence[Callable[[Event], None]],
        options: RunOptions,
        writer: TraceWriter | None = None,
    ) -> None:
        self.options = options
        self.masker = options.masker
        self.trace = trace
        self.limits = limits
        self.model = model
        self.sub_model = sub_model
        self.loop = asyncio.get_running_loop()
        self.concurrency = limits.concurrency or sub_model.provider.concurrency
        self.sandbox = Sandbox(code_timeout=limits.code_timeout, max_output_chars=limits.max_output_chars)
        self.ledger = Ledger(limits)
        self.gate = Gate(self.concurrency)
        self.caller = Caller(self.ledger, self.gate, self.emit, self.clock, self.masker)
        self.caller.restore(self._worth_keeping(trace.hand_over_calls()))
        self.ledger.spent = Amount(trace.spent.tokens, trace.spent.dollars)
        self.memo: Memo[SubAnswer] = Memo()
        self.quota = Quota(limits.max_subcalls, self.concurrency)
        self.root_turn = 1
        # How often a sub-call has given a useless reply. It is part of the key, so the next try is fresh.
        self.useless_replies: Counter[str] = Counter()
        # The fields of `Limits` that a refused job or an unfinished child needs raised, and to what.
        self.needed_limits: dict[str, float] = {}
        self.deadline = deadline
        self._listeners = listeners
        self._writer = writer
        if writer:
            trace.path = writer.path
        self._epoch = time.monotonic() - trace.seconds

    def _worth_keeping(self, calls: Iterable[Call]) -> Iterator[Call]:
        """The replies that a resume reuses. A useless one is asked again where that may change something."""
        before, ended = self.trace.started, self.trace.ended
        terms = (self.model.provider.model, self.sub_model.provider.model, self.limits.max_reply_tokens)
        has_new_terms = terms != (before.model, before.sub_model, before.limits.get("max_reply_tokens"))
        lacked_replies = ended is not None and ended.stop_reason == "failed_calls"
        stalled = {agent for agent, end in self.trace.child_ends.items() if end.stalled and lacked_replies}
        for call in calls:
            if call.is_turn and call.agent in stalled and (call.agent, call.turn + 1) not in self.trace.cells:
                continue  # so that the child has another try at its last script
            is_useless = call.finish != "stop" or not call.reply.strip()
            if not call.error and not (
                is_useless and (has_new_terms or (lacked_replies and not call.is_turn))
            ):
                yield call

    @property
    def subcalls_left(self) -> int:
        return self.quota.left

    def clock(self) -> float:
        return round(time.monotonic() - self._epoch, 4)

    def levels_below(self, depth: int) -> int:
        return max(0, self.limits.max_depth - 1 - depth)

    def emit(self, event: Event) -> None:
        self.trace.add(event)
        if self._writer:
            self._writer.write(event)
        if isinstance(event, Retry):
            _log.info("%s; trying again in %.1f s", event.message, event.delay)
        _log.debug("%s at %.3f s", type(event).__name__, self.clock())
        for listener in self._listeners:
            listener(event)

    def caveats(self) -> list[Caveat]:
        """What is in doubt about the run's totals and its trace."""
        caveats, usage = [], self.trace.usage
        if usage.uncertain_calls:
            cost = f" ({dollars(usage.uncertain_cost)})" if usage.uncertain_cost else ""
            message = (
                f"{plural(usage.uncertain_calls, 'request')} gave no reply but may have been billed; "
                f"the totals include the worst case, {plural(usage.uncertain_tokens, 'token')}{cost}"
            )
            caveats.append(Caveat("uncertain_cost", message))
        if self._writer and self._writer.failure:
            message = (
                f"the trace {self._writer.path} could not be written to its end ({self._writer.failure}), "
                "so a resume would pay again for the calls that it lacks"
            )
            caveats.append(Caveat("trace_not_written", message))
        return caveats

    async def close(self, grace: float) -> None:
        try:
            await self.memo.close()
        finally:
            await self.caller.close(grace)
