"""What the caller is given: a request, the model for it, and where it comes from."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from rlm_common.masking import Masker
from rlm_core.calls.ledger import Quote
from rlm_core.trace import Attempt, Call, CallKind
from rlm_providers import Price, Provider, Reply, Request, Tokens, most_tokens, price_of

_TRACED_PROMPT_CHARS, _TRACED_BATCH_CHARS = 4000, 500


@dataclass(frozen=True)
class Model:
    """A provider, and its price where that is known."""

    provider: Provider
    price: Price | None

    @classmethod
    def priced(cls, provider: Provider, price: Price | None) -> "Model":
        """At the price given, or else at its list price."""
        return cls(provider, price or price_of(provider))

    def cost(self, tokens: Tokens) -> float | None:
        return self.price.cost(tokens) if self.price else None

    async def complete(self, request: Request, before_sending: Callable[[], None]) -> Reply:
        """Make one attempt. A provider with a queue of its own says when the request leaves, if it does."""
        if complete_queued := getattr(self.provider, "complete_queued", None):
            reply: Reply = await complete_queued(request, before_sending)
            return reply
        before_sending()
        return await self.provider.complete(request)

    def warm_up(self) -> None:
        """Load the provider's HTTP client, if it has one. This blocks."""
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
        return Quote(self.input_tokens, self.model.price, cached=self.is_turn or self.request.cache_system)

    @property
    def is_turn(self) -> bool:
        return self.kind in ("turn", "last")

    @property
    def newest_bytes(self) -> int:
        return len(self.request.messages[-1].content.encode("utf-8", "replace"))

    def masked(self, masker: Masker) -> "Order":
        before = self.request.messages
        after = tuple(replace(message, content=masker.mask(message.content)) for message in before)
        if after == before and not masker.count:
            return self
        growth = max(0, most_tokens(after) - most_tokens(before))
        turn, schema = self.request.turn, self.request.schema
        request = replace(
            self.request,
            messages=after,
            turn=turn and replace(turn, masked_question=masker.mask(turn.question)),
            schema=schema and json.loads(masker.mask(json.dumps(schema))),
        )
        return replace(self, request=request, input_tokens=self.input_tokens + growth)

    def attempt(self, worst_case: Tokens, start: float) -> Attempt:
        """The trace's event for sending it."""
        return Attempt(
            key=self.request.key,
            kind=self.kind,
            agent=self.origin.agent,
            turn=self.origin.turn,
            bytes_sent=self.newest_bytes,
            tokens=worst_case,
            cost=self.model.cost(worst_case),
            start=start,
        )

    def call(self, start: float, end: float) -> Call:
        """The trace's event for its end, as yet with no reply or error."""
        request = self.request
        length = _TRACED_BATCH_CHARS if self.kind == "batch" else _TRACED_PROMPT_CHARS
        return Call(
            key=request.key,
            kind=self.kind,
            agent=self.origin.agent,
            depth=self.origin.depth,
            turn=self.origin.turn,
            question=request.turn.question if request.turn else "",
            model=self.model.provider.model,
            prompt=_both_ends(request.messages[-1].content, length),
            bytes_sent=self.newest_bytes,
            start=start,
            end=end,
        )


def _both_ends(text: str, length: int) -> str:
    """The prompts of a loop often share a long opening, so the end is kept too."""
    if len(text) <= length:
        return text
    return f"{text[: length * 3 // 4]}… [{len(text) - length:,} more characters] …{text[-length // 4 :]}"
