"""One budget and one concurrency cap over all the runs of an evaluation."""

from collections.abc import Callable
from dataclasses import replace

from rlm_core import BudgetExceeded, Rlm
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Amount, Ledger, Quote
from rlm_core.calls.orders import Model
from rlm_core.threads import in_thread
from rlm_harness.journal import Journal
from rlm_providers import (
    ProviderError,
    RecordedStop,
    Reply,
    Request,
    Tokens,
    TransientError,
    Turn,
    identity_of,
    most_tokens,
    window_of,
)


class Meter:
    """The engine's own ledger and gate, one level up. What is spent goes into `journal`."""

    def __init__(self, rlm: Rlm, journal: Journal) -> None:
        self.model = self.sub_model = Model.priced(rlm.provider, rlm.price)
        if rlm.sub_provider:
            self.sub_model = Model.priced(rlm.sub_provider, rlm.sub_price)
        self.is_priced = bool(self.model.price or self.sub_model.price)
        self.concurrency = rlm.limits.concurrency or self.sub_model.provider.concurrency
        self.gate = Gate(self.concurrency)
        self.ledger = Ledger(rlm.limits)
        self.ledger.spent = journal.spent
        self.journal = journal

    def attached(self, rlm: Rlm) -> Rlm:
        """`rlm` for one run, with every call metered. A cached reply would measure nothing."""
        return replace(
            rlm,
            provider=Metered(self, self.model),
            price=self.model.price,
            sub_provider=Metered(self, self.sub_model),
            sub_price=self.sub_model.price,
            cache=False,
            confirm=None,
        )

    async def warm_up(self) -> None:
        """Load the HTTP client now, or the first cases' times would hold it."""
        await in_thread(self.model.warm_up)

    async def close(self) -> None:
        await self.model.provider.aclose()
        await self.sub_model.provider.aclose()


class _OutOfBudget(RecordedStop):
    """A run takes this as its own limit, and unlike a `BudgetExceeded` it says what the attempt cost."""

    def __init__(self, limit: BudgetExceeded, tokens: Tokens | None = None) -> None:
        ProviderError.__init__(self, str(limit), tokens=tokens)
        self.reason = limit.limit


class Metered:
    """The provider that one run sees. It makes single attempts, as the run does its own masking and retries.

    With a `turn`, every call is sent as that turn. `failure` is the error of the latest attempt, if any.
    """

    def __init__(self, meter: Meter, behind: Model, turn: Turn | None = None) -> None:
        self.model = behind.provider.model
        self.concurrency = meter.concurrency
        self.failure: ProviderError | None = None
        self._meter = meter
        self._behind = behind
        self._turn = turn

    @property
    def window(self) -> int | None:
        return window_of(self._behind.provider)

    @property
    def identity(self) -> str:
        return identity_of(self._behind.provider)

    async def complete(self, request: Request) -> Reply:
        return await self.complete_queued(request, lambda: None)

    async def complete_queued(self, request: Request, before_sending: Callable[[], None]) -> Reply:
        ledger, gate, wanted = self._meter.ledger, self._meter.gate, request.max_output_tokens
        request = replace(request, turn=self._turn or request.turn)
        cached = bool(request.turn) or request.cache_system
        quote = Quote(most_tokens(request.messages), self._behind.price, cached)
        try:
            allowed = await self._wait_for_room(quote, wanted)
        except BudgetExceeded as limit:
            raise _OutOfBudget(limit) from None
        try:
            reply = await self._send(replace(request, max_output_tokens=allowed), quote, before_sending)
        finally:
            gate.leave()
        if reply.finish == "length" and allowed < wanted:
            raise _OutOfBudget(ledger.exceeded(quote.amount(wanted)), reply.tokens)
        return reply

    async def aclose(self) -> None:
        """Other runs still use the connections."""

    async def _wait_for_room(self, quote: Quote, reply_tokens: int) -> int:
        await self._meter.gate.enter()
        try:
            return await self._meter.ledger.reserve(quote, reply_tokens)
        except BaseException:
            self._meter.gate.leave()
            raise

    async def _send(self, request: Request, quote: Quote, before_sending: Callable[[], None]) -> Reply:
        meter, worst = self._meter, quote.amount(request.max_output_tokens)
        billed: Tokens | None = None  # It stays unknown if no reply comes.
        self.failure = None
        try:
            meter.journal.reserve(worst, is_priced=bool(quote.price))
            before_sending()
            reply = await self._behind.provider.complete(request)
            billed = reply.tokens
            meter.gate.widen()
            return reply
        except ProviderError as error:
            self.failure, billed = error, error.tokens if error.billed else Tokens()
            if isinstance(error, TransientError) and error.rate_limited:
                meter.gate.narrow()
            raise
        finally:
            spent = worst if billed is None else Amount(billed.total, self._behind.cost(billed) or 0.0)
            meter.ledger.settle(worst, spent)
            if billed is not None:
                meter.journal.settle(worst, spent)
