"""The one way to a model: masking, the journal and then, for each attempt, gate, ledger and trace."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from rlm_common.masking import Masker
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import SHORTEST_REPLY, Amount, Ledger
from rlm_core.calls.orders import Order
from rlm_core.errors import BudgetExceeded
from rlm_core.threads import outcome_of
from rlm_core.trace import Attempt, AttemptFailed, Call, CallKind, Event, Retry
from rlm_providers import (
    CallFailed,
    PromptTooLong,
    ProviderError,
    RecordedStop,
    Reply,
    Tokens,
    TransientError,
    with_retries,
)

# The tokens allowed to a reply after reasoning has used up fewer.
_LARGER_ROOMS = (4096, 16_384, 65_536)


class _NeedsRoom(Exception):
    """Reasoning used up the `used` tokens that a reply was allowed."""

    def __init__(self, used: int) -> None:
        self.used = used


class Caller:
    """Makes a run's model calls, each at most once, within its budget and its cap."""

    def __init__(
        self,
        ledger: Ledger,
        gate: Gate,
        emit: Callable[[Event], None],
        clock: Callable[[], float],
        masker: Masker | None = None,
    ) -> None:
        self.present_turn: dict[str, str] = {}  # by agent, the key of the call that wrote its script
        self._masker = masker
        self._ledger = ledger
        self._gate = gate
        self._emit = emit
        self._clock = clock
        self._journal: dict[str, Reply] = {}
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        # The tokens that replies have proved to need, for the root's turns and for each kind of other call.
        self._room: dict[tuple[bool, CallKind], int] = {}

    def restore(self, calls: Iterable[Call]) -> None:
        """Take over the replies from before a resume."""
        self._journal |= {call.key: Reply(call.reply, call.tokens, call.finish) for call in calls}

    async def call(self, order: Order) -> Reply:
        """Cancelling this drops a call that is still queued; one already sent lands in the journal."""
        # Masking comes first, so that a resumed run knows the masks that its recorded replies quote.
        order = order.masked(self._masker) if self._masker else order
        if order.is_turn:
            self.present_turn[order.origin.agent] = order.request.key
        if order.request.key in self._journal:
            return self._journal[order.request.key]
        start, shortest = self._clock(), SHORTEST_REPLY
        if not order.is_turn and self._ledger.is_out_of_proportion(order.quote):
            error = PromptTooLong("this prompt alone could take more than is left of the run's budget")
            self._emit(replace(order.call(start, self._clock()), bytes_sent=0, error=str(error)))
            raise error
        while True:
            try:
                return await with_retries(partial(self._attempt, order, shortest), on_retry=self._announce)
            except _NeedsRoom as needs:
                shortest = needs.used + SHORTEST_REPLY
            except RecordedStop as stop:
                raise BudgetExceeded(str(stop), stop.reason) from stop
            except CallFailed as failure:
                self._emit(replace(order.call(start, self._clock()), error=str(failure)))
                raise

    async def close(self, grace: float) -> None:
        """Give calls that nobody waits for a moment to land, so that their real cost is known."""
        try:
            await asyncio.sleep(0)  # A task that is cancelled before it begins would never settle.
            if grace and self._in_flight:
                await asyncio.wait(self._in_flight.values(), timeout=grace)
        finally:
            for task in self._in_flight.values():
                task.cancel()
            await asyncio.gather(*self._in_flight.values(), return_exceptions=True)

    def _announce(self, error: TransientError, delay: float) -> None:
        self._emit(Retry(message=str(error), delay=delay))

    async def _attempt(self, order: Order, shortest: int) -> Reply:
        key = order.request.key
        if not self.is_sent(key):
            await self._gate.enter()
            try:
                wanted = max(order.request.max_output_tokens, self._room.get(_purpose(order), 0))
                allowed = await self._ledger.reserve(order.quote, wanted, shortest)
            except BaseException:
                self._gate.leave()
                raise
            if self.is_sent(key):  # Another agent has sent it meanwhile.
                self._release(order, allowed, Tokens())
            else:
                self._in_flight[key] = asyncio.create_task(self._send(order, wanted, allowed))
        return self._journal.get(key) or await outcome_of(self._in_flight[key])

    def is_sent(self, key: str) -> bool:
        return key in self._journal or key in self._in_flight

    async def _send(self, order: Order, wanted: int, allowed: int) -> Reply:
        """Make one attempt, whose reply may take `allowed` tokens; that is below `wanted` near the limit."""
        spent, attempt = Tokens(), None

        def record() -> None:
            """It is on the disk before the request leaves, so that a kill cannot hide what it may cost."""
            nonlocal spent, attempt
            spent = order.quote.tokens(allowed)
            self._emit(attempt := order.attempt(spent, self._clock()))

        try:
            reply = await order.model.complete(replace(order.request, max_output_tokens=allowed), record)
            spent = reply.tokens
            self._gate.widen()
        except BaseException as error:
            if isinstance(error, TransientError) and error.rate_limited:
                self._gate.narrow()
            billed = _billed_for(error)
            spent = spent if billed is None else billed
            if attempt:
                self._fail(order, attempt, str(error) or "it was abandoned in flight", billed)
            raise
        finally:
            del self._in_flight[order.request.key]
            self._release(order, allowed, spent)
        assert attempt
        return self._accept(order, attempt, reply, wanted, allowed)

    def _accept(self, order: Order, attempt: Attempt, reply: Reply, wanted: int, allowed: int) -> Reply:
        cost = order.model.cost(reply.tokens)
        event = replace(
            order.call(attempt.start, self._clock()), reply=reply.text, tokens=reply.tokens, cost=cost
        )
        if reply.finish == "length" and allowed < wanted and order.kind != "last":
            # The budget cut this reply, so a run resumed with a larger one must ask again.
            exceeded = self._ledger.exceeded(order.quote.amount(wanted))
            self._emit(replace(event, error=str(exceeded)))
            raise exceeded
        larger = next((room for room in _LARGER_ROOMS if room > wanted * 3 // 2), None)
        # More room would not help where the budget, or a limit of the server's own, set the length.
        filled_its_room = allowed == wanted and 2 * reply.tokens.output >= allowed
        if reply.used_up_by_reasoning and filled_its_room and larger:
            self._room[_purpose(order)] = max(larger, self._room.get(_purpose(order), 0))
            self._fail(order, attempt, f"reasoning used up the reply's {allowed:,} tokens", reply.tokens)
            raise _NeedsRoom(allowed)
        self._journal[order.request.key] = reply
        self._emit(replace(event, finish=reply.finish))
        return reply

    def _release(self, order: Order, allowed: int, spent: Tokens) -> None:
        self._ledger.settle(order.quote.amount(allowed), Amount(spent.total, order.model.cost(spent) or 0.0))
        self._gate.leave()

    def _fail(self, order: Order, attempt: Attempt, error: str, billed: Tokens | None) -> None:
        if billed is not None:
            attempt = replace(attempt, tokens=billed, cost=order.model.cost(billed))
        self._emit(AttemptFailed(**vars(attempt), error=error, uncertain=billed is None, end=self._clock()))


def _purpose(order: Order) -> tuple[bool, CallKind]:
    return order.request.is_root_turn, order.kind


def _billed_for(error: BaseException) -> Tokens | None:
    """What a failed attempt was billed for, or None if it may have been anything up to its reservation."""
    if not isinstance(error, ProviderError):
        return None  # A provider may bill a call that we hang up on.
    return error.tokens if error.billed else Tokens()
