"""One budget and one concurrency cap over all the runs of an evaluation."""

import time
from collections.abc import Callable

from rlm_core import Rlm
from rlm_core.calls.caller import Caller
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Amount, Ledger
from rlm_core.calls.orders import Model, Order, Origin
from rlm_core.threads import in_thread
from rlm_core.trace import Event
from rlm_providers import CallFailed, Reply, Request, most_tokens


class Spending:
    """The engine's own ledger and gate, one level up. `emit` is told of each call and retry."""

    def __init__(self, rlm: Rlm, spent: Amount, emit: Callable[[Event], None]) -> None:
        self.model = self.sub_model = Model.priced(rlm.provider, rlm.price)
        if rlm.sub_provider:
            self.sub_model = Model.priced(rlm.sub_provider, rlm.sub_price)
        self.is_priced = bool(self.model.price or self.sub_model.price)
        self.concurrency = rlm.limits.concurrency or self.sub_model.provider.concurrency
        self.gate = Gate(self.concurrency)
        self.ledger = Ledger(rlm.limits)
        self.ledger.spent = spent
        self.emit = emit

    async def warm_up(self) -> None:
        """Load the SDK now, or the first cases' times would hold it."""
        await in_thread(self.model.warm_up)

    async def close(self) -> None:
        await self.model.provider.aclose()
        await self.sub_model.provider.aclose()


class Metered:
    """The provider that one run sees. `failure` is set if its latest call failed for good."""

    def __init__(self, meter: Spending, behind: Model) -> None:
        self.model = behind.provider.model
        self.concurrency = meter.concurrency
        self.failure: CallFailed | None = None
        self._behind = behind
        self._caller = Caller(meter.ledger, meter.gate, meter.emit, time.monotonic)

    async def complete(self, request: Request) -> Reply:
        self.failure = None
        order = Order(request, "turn", Origin("", 0, 0), self._behind, most_tokens(request.messages))
        try:
            return await self._caller.call(order)
        except CallFailed as error:
            self.failure = error
            raise

    async def aclose(self) -> None:
        """Hang up on this run's calls. Other runs still use the connections."""
        await self._caller.close(grace=0)
