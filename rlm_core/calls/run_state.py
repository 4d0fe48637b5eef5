"""What the root and all its children share for the length of one run."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rlm_common.masking import Masker
from rlm_core.calls.caller import Caller, Model
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Ledger
from rlm_core.calls.memo import Memo
from rlm_core.lang import Sandbox
from rlm_core.limits import Limits
from rlm_core.results import Citation
from rlm_core.trace import Event, Retry, Trace

_log = logging.getLogger("rlm")


@dataclass(frozen=True)
class SubAnswer:
    text: str
    citations: Sequence[Citation] = ()


@dataclass(frozen=True)
class RunOptions:
    """`confirm` asks the person a question of yes or no, and blocks; it is None where nobody can be asked."""

    cache: bool = False
    confirm: Callable[[str], bool] | None = None
    masker: Masker | None = None  # None where secrets are allowed


class RunState:
    def __init__(
        self,
        trace: Trace,
        limits: Limits,
        model: Model,
        sub_model: Model,
        deadline: float | None,
        listeners: Sequence[Callable[[Event], None]],
        options: RunOptions,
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
        before = trace.started
        same_terms = (before.model, before.sub_model, before.limits.get("max_reply_tokens")) == (
            model.provider.model,
            sub_model.provider.model,
            limits.max_reply_tokens,
        )
        self.caller.restore(trace.calls, ask_again=not same_terms)
        self.memo: Memo[SubAnswer] = Memo()
        self.root_turn = 1
        self.subcalls_left = limits.max_subcalls
        # Sub-calls that were dropped after they began; taking one up again is not counted twice.
        self.counted: set[str] = set()
        # How often a sub-call has given a useless reply. It is part of the key, so the next try is fresh.
        self.failures: Counter[str] = Counter()
        self.deadline = deadline
        self._listeners = listeners
        self._epoch = time.monotonic() - trace.seconds

    def clock(self) -> float:
        return round(time.monotonic() - self._epoch, 4)

    def levels_below(self, depth: int) -> int:
        return max(0, self.limits.max_depth - 1 - depth)

    def emit(self, event: Event) -> None:
        self.trace.add(event)
        if isinstance(event, Retry):
            _log.info("%s; trying again in %.1f s", event.message, event.delay)
        _log.debug("%s at %.3f s", type(event).__name__, self.clock())
        for listener in self._listeners:
            listener(event)

    async def close(self, grace: float) -> None:
        try:
            await self.memo.close()
        finally:
            await self.caller.close(grace)
