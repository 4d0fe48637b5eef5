"""Whether a job fits what is left of the run's limits, and which limits would let it finish."""

import math
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass

from rlm_common.wording import plural
from rlm_core.calls.ledger import SHORTEST_REPLY, Amount, Quote
from rlm_core.calls.run_state import RunState
from rlm_core.calls.subcalls import JobRefused
from rlm_core.threads import in_thread
from rlm_providers import Tokens
from rlm_providers.tokens import BYTES_PER_TOKEN

# A raised limit has room for retries, and for text such as logs that takes more tokens than prose.
_HEADROOM = 2.5
# A slow model, for the time limit.
_SECONDS_A_CALL, _TOKENS_A_SECOND = 2, 20


@dataclass(frozen=True)
class Estimate:
    """`reservation` is what the ledger holds for the largest call while it is in flight."""

    calls: int = 0
    likely: Amount = Amount()  # noqa: RUF009
    reservation: Amount = Amount()  # noqa: RUF009
    output_tokens: int = 0

    @classmethod
    def of(cls, calls: Sequence[Tokens], state: RunState) -> "Estimate":
        if not calls:
            return cls()
        price = state.sub_model.price
        # A price list takes a while to consult, so calls of about the same size are priced once.
        groups: dict[int, list[Tokens]] = {}
        for call in calls:
            groups.setdefault(call.input.bit_length(), []).append(call)
        cost = sum(len(group) * price.cost(_mean(group)) for group in groups.values()) if price else 0.0
        largest = max(calls, key=lambda call: call.total)
        quote = Quote(BYTES_PER_TOKEN * largest.input + SHORTEST_REPLY, price, cached=False)
        return cls(
            len(calls),
            Amount(sum(call.total for call in calls), cost),
            quote.amount(largest.output + SHORTEST_REPLY) - Amount(largest.total),
            sum(call.output for call in calls),
        )


def _mean(calls: list[Tokens]) -> Tokens:
    return Tokens(sum(c.input for c in calls) // len(calls), sum(c.output for c in calls) // len(calls))


async def admit(state: RunState, estimate: Estimate, what: str, advice: str, *, may_ask: bool) -> None:
    """Return if the job fits or the person agrees to it, and raise `JobRefused` otherwise."""
    ledger, priced = state.ledger, state.sub_model.price is not None
    if not estimate.calls or ledger.left.covers(estimate.likely + estimate.reservation):
        return
    needed = needed_limits(state, estimate)
    figures = f"about {_figures(estimate.likely, priced)}"
    flags = " ".join(f"--{name.replace('_', '-')} {value:.12g}" for name, value in needed.items())
    left = _figures(Amount(max(0, ledger.left.tokens), max(0.0, ledger.left.cost)), priced)
    if may_ask and (confirm := state.options.confirm):
        raised = Amount(
            int(needed.get("max_tokens", ledger.limit.tokens)), needed.get("max_cost", ledger.limit.cost)
        )
        question = (
            f"{what} needs more than the run has left ({left}). A yes raises the limits to "
            f"{_figures(raised, priced)}. It takes {figures}: go on?"
        )
        answer = await in_thread(lambda: confirm(question))
        if await answer if isinstance(answer, Awaitable) else answer:
            ledger.limit = Amount(
                max(ledger.limit.tokens, raised.tokens), max(ledger.limit.cost, raised.cost)
            )
            return
    note_needed(state, needed)
    raise JobRefused(
        f"{what} would take {figures} in {plural(estimate.calls, 'call')}, and the run has {left} left, "
        f"so nothing was sent. {advice}. The whole job needs {flags}"
    )


def needed_limits(state: RunState, estimate: Estimate) -> dict[str, float]:
    """Each limit that the job might meet, raised by what the job might take."""
    ledger, at_once = state.ledger, min(estimate.calls, state.concurrency) or 1
    tokens = _HEADROOM * estimate.likely.tokens + estimate.reservation.tokens
    cost = _HEADROOM * estimate.likely.cost + estimate.reservation.cost
    seconds = (estimate.calls * _SECONDS_A_CALL + estimate.output_tokens / _TOKENS_A_SECOND) / at_once
    needed: dict[str, float] = {}
    if tokens > ledger.left.tokens:
        needed["max_tokens"] = int(_rounded_up(max(ledger.limit.tokens, ledger.spent.tokens) + tokens))
    if cost and cost > ledger.left.cost:
        needed["max_cost"] = _rounded_up(max(ledger.limit.cost, ledger.spent.cost) + cost)
    if state.deadline and _HEADROOM * seconds > state.deadline - state.loop.time():
        needed["timeout"] = _rounded_up((state.limits.timeout or 0) + _HEADROOM * seconds)
    return needed


def note_needed(state: RunState, needed: dict[str, float]) -> None:
    for name, value in needed.items():
        state.needed_limits[name] = max(value, state.needed_limits.get(name, 0))


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    places = 1 - math.floor(math.log10(number))
    return round(math.ceil(number * 10.0**places) / 10.0**places, places)


def _figures(amount: Amount, priced: bool) -> str:
    tokens = f"{amount.tokens / 1e6:.1f}M tokens" if amount.tokens >= 1e6 else plural(amount.tokens, "token")
    return f"{tokens} and ${amount.cost:.{2 if amount.cost >= 0.1 else 4}f}" if priced else tokens
