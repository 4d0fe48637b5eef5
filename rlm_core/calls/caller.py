"""The one way to a model: journal, gate, ledger, retries and trace, in that order."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from rlm_common.masking import Masker
from rlm_common.wording import clip
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Amount, Ledger, Quote
from rlm_core.errors import BudgetExceeded
from rlm_core.threads import outcome_of
from rlm_core.trace.events import Call, CallKind, Event, Retry
from rlm_providers import (
    CallFailed,
    Price,
    PromptTooLong,
    Provider,
    RecordedStop,
    Reply,
    Request,
    TransientError,
    most_tokens,
    price_of,
    with_retries,
)

_TRACED_PROMPT_CHARS = 4000


@dataclass(frozen=True)
class Model:
    provider: Provider
    price: Price | None

    @classmethod
    def priced(cls, provider: Provider, price: Price | None) -> "Model":
        """At the price given, or else at its list price."""
        return cls(provider, price or price_of(provider))

    def warm_up(self) -> None:
        """Load the provider's SDK, if it has one. This blocks."""
        if warm_up := getattr(self.provider, "warm_up", None):
            warm_up()


@dataclass(frozen=True)
class Origin:
    """The agent and turn that a call comes from.

    `lineage` has, for each child from the root down, how many identical calls came before its own.
    """

    agent: str
    depth: int
    turn: int
    lineage: tuple[int, ...] = ()


@dataclass(frozen=True)
class Order:
    """A request with what the ledger and the trace need. `input_tokens` is an upper bound."""

    request: Request
    kind: CallKind
    origin: Origin
    model: Model
    input_tokens: int

    @property
    def quote(self) -> Quote:
        return Quote(self.input_tokens, self.model.price, cached=self.kind != "llm")

    def masked(self, masker: Masker) -> "Order":
        before = self.request.messages
        after = tuple(replace(message, content=masker.mask(message.content)) for message in before)
        if after == before:
            return self
        growth = max(0, most_tokens(after) - most_tokens(before))
        request = replace(self.request, messages=after)
        return replace(self, request=request, input_tokens=self.input_tokens + growth)


class Caller:
    def __init__(
        self,
        ledger: Ledger,
        gate: Gate,
        emit: Callable[[Event], None],
        clock: Callable[[], float],
        masker: Masker | None,
    ) -> None:
        self._masker = masker
        self._ledger = ledger
        self._gate = gate
        self._emit = emit
        self._clock = clock
        self._paid: dict[str, Reply] = {}
        self._on_the_wire: dict[str, asyncio.Task[Reply]] = {}

    def restore(self, calls: Iterable[Call], *, ask_again: bool) -> None:
        """Take over an earlier sitting's calls; with `ask_again`, not those whose reply was of no use."""
        for call in calls:
            is_useless = call.finish != "stop" or not call.reply.strip()
            if not call.error and not (ask_again and is_useless):
                self._paid[call.key] = Reply(call.reply, call.tokens, call.finish)
            self._ledger.spent += Amount(call.tokens.total, call.cost or 0.0)

    def was_sent(self, key: str) -> bool:
        return key in self._paid or key in self._on_the_wire

    async def call(self, order: Order) -> Reply:
        """Cancelling this drops a call that is still queued; one already sent lands in the journal."""
        order = order.masked(self._masker) if self._masker else order
        if order.request.key in self._paid:
            return self._paid[order.request.key]
        start = self._clock()
        try:
            if order.kind == "llm" and self._ledger.is_out_of_proportion(order.quote):
                raise PromptTooLong("this prompt alone could take more than is left of the run's budget")
            return await with_retries(lambda: self._attempt(order), on_retry=self._announce)
        except RecordedStop as stop:
            raise BudgetExceeded(str(stop), stop.reason) from stop
        except CallFailed as error:
            self._emit(replace(self._event(order, start), error=str(error)))
            raise

    async def close(self, grace: float) -> None:
        """Give calls that nobody waits for a moment to land, so that their cost is counted."""
        try:
            if grace and self._on_the_wire:
                await asyncio.wait(self._on_the_wire.values(), timeout=grace)
        finally:
            for task in self._on_the_wire.values():
                task.cancel()
            await asyncio.gather(*self._on_the_wire.values(), return_exceptions=True)

    def _announce(self, error: TransientError, delay: float) -> None:
        self._emit(Retry(message=str(error), delay=delay))

    async def _attempt(self, order: Order) -> Reply:
        key = order.request.key
        if key in self._paid:
            return self._paid[key]
        if key not in self._on_the_wire:
            await self._gate.enter()
            try:
                reply_tokens = await self._ledger.reserve(order.quote, order.request.max_output_tokens)
            except BaseException:
                self._gate.leave()
                raise
            self._on_the_wire[key] = asyncio.create_task(self._send(order, reply_tokens))
        return await outcome_of(self._on_the_wire[key])

    async def _send(self, order: Order, reply_tokens: int) -> Reply:
        request, price = order.request, order.model.price
        reserved, spent = order.quote.amount(reply_tokens), Amount()
        start = self._clock()
        try:
            reply = await order.model.provider.complete(replace(request, max_output_tokens=reply_tokens))
            cost = price.cost(reply.tokens) if price else None
            spent = Amount(reply.tokens.total, cost or 0.0)
            self._gate.widen()
        except TransientError as error:
            if error.rate_limited:
                self._gate.narrow()
            raise
        except asyncio.CancelledError:
            spent = reserved  # The provider may bill a call that we hang up on.
            raise
        finally:
            del self._on_the_wire[request.key]
            self._ledger.settle(reserved, spent)
            self._gate.leave()
        event = replace(self._event(order, start), reply=reply.text, tokens=reply.tokens, cost=cost)
        if reply.finish == "length" and reply_tokens < request.max_output_tokens and order.kind != "last":
            # The budget cut this reply, so a run resumed with a larger one must ask again.
            exceeded = self._ledger.exceeded(order.quote.amount(request.max_output_tokens))
            self._emit(replace(event, error=str(exceeded)))
            raise exceeded
        self._paid[request.key] = reply
        self._emit(replace(event, finish=reply.finish))
        return reply

    def _event(self, order: Order, start: float) -> Call:
        request = order.request
        prompt = request.messages[-1].content
        return Call(
            key=request.key,
            kind=order.kind,
            agent=order.origin.agent,
            depth=order.origin.depth,
            turn=order.origin.turn,
            question=request.turn.question if request.turn else "",
            model=order.model.provider.model,
            prompt=clip(prompt, _TRACED_PROMPT_CHARS),
            bytes_sent=len(prompt.encode("utf-8", "replace")),
            start=start,
            end=self._clock(),
        )
