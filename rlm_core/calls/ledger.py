"""Tokens and dollars, reserved before each call and settled after it, so no fan-out can overshoot."""

import asyncio
from bisect import bisect_left
from dataclasses import dataclass

from rlm_core.errors import BudgetExceeded
from rlm_core.limits import DEFAULT_MAX_COST, Limits
from rlm_providers import Price, Tokens

# With less room than this for the reply, a call is not worth making.
SHORTEST_REPLY = 256


@dataclass(frozen=True)
class Amount:
    """Tokens, and the dollars of those whose price is known."""

    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.cost + other.cost)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, self.cost - other.cost)

    def covers(self, other: "Amount") -> bool:
        return self.tokens >= other.tokens and self.cost >= other.cost


@dataclass(frozen=True)
class Quote:
    """The most that a call can take, given the length allowed to its reply."""

    input_tokens: int
    price: Price | None
    cached: bool

    def tokens(self, reply_tokens: int) -> Tokens:
        return Tokens(self.input_tokens, reply_tokens, cache_write=self.input_tokens if self.cached else 0)

    def amount(self, reply_tokens: int) -> Amount:
        tokens = self.tokens(reply_tokens)
        return Amount(tokens.total, self.price.cost(tokens) if self.price else 0.0)


class Ledger:
    """The run's budget: its limit, what is spent, and what the calls in flight have reserved."""

    def __init__(self, limits: Limits) -> None:
        self.limit = Amount(limits.max_tokens, limits.max_cost or DEFAULT_MAX_COST)
        self.spent = Amount()
        self._reserved = Amount()
        self._set_aside = Amount()
        self._settled = asyncio.Event()

    @property
    def left(self) -> Amount:
        """What calls may still spend, counting those in flight as not yet made."""
        return self.limit - self.spent - self._set_aside

    def is_out_of_proportion(self, quote: Quote) -> bool:
        """Whether a call does not fit because it is so large, rather than because so little is left."""
        least = quote.amount(SHORTEST_REPLY)
        return not self.left.covers(least) and not self.limit.covers(quote.amount(0) + quote.amount(0))

    def set_aside(self, amount: Amount) -> None:
        """Keep this much back for the root's last call, in place of what was kept before."""
        self._set_aside = amount

    async def reserve(self, quote: Quote, reply_tokens: int, shortest: int = SHORTEST_REPLY) -> int:
        """Reserve a call, waiting for those in flight if need be; give the length allowed to its reply."""
        while self._reserved.tokens and not (self.left - self._reserved).covers(quote.amount(reply_tokens)):
            await self._settled.wait()
        if not self.left.covers(quote.amount(reply_tokens)):
            shortest = min(reply_tokens, shortest)
            if not self.left.covers(quote.amount(shortest)):
                raise self.exceeded(quote.amount(shortest))
            lengths = range(reply_tokens)
            reply_tokens = bisect_left(lengths, True, key=lambda n: not self.left.covers(quote.amount(n))) - 1
        self._reserved += quote.amount(reply_tokens)
        return reply_tokens

    def settle(self, reserved: Amount, spent: Amount) -> None:
        self._reserved -= reserved
        if not self._reserved.tokens:
            self._reserved = Amount()  # Drops the rounding left in the dollars.
        self.spent += spent
        self._settled.set()
        self._settled.clear()

    def exceeded(self, wanted: Amount) -> BudgetExceeded:
        if wanted.cost > max(0.0, self.left.cost):
            return BudgetExceeded(f"the limit of ${self.limit.cost:g} was reached (--max-cost)", "max_cost")
        return BudgetExceeded(f"the limit of {self.limit.tokens:,} tokens was reached (--max-tokens)")
