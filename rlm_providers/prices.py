"""What calls cost, from genai-prices' bundled table or from the user."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from rlm_providers.base import Provider, Tokens
from rlm_providers.endpoint import Endpoint

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


@dataclass(frozen=True, slots=True)
class Price:
    """`cost(tokens)` is the dollars for one call. Rates rise with a call's size, so add costs, not tokens."""

    cost: Callable[[Tokens], float]

    @classmethod
    def per_million(cls, input: float, output: float) -> Self:
        """Flat rates in dollars per million tokens, with no discount for cached input."""
        if not (0 <= input < math.inf and 0 <= output < math.inf):
            raise ValueError("a price is a number of dollars per million tokens, zero or more")
        return cls(lambda tokens: (tokens.input * input + tokens.output * output) / 1e6)


def price_of(provider: Provider) -> Price | None:
    """The list price of a hosted model. Other servers, commands and unlisted models have none."""
    endpoint = getattr(provider, "endpoint", None)
    if not isinstance(endpoint, Endpoint) or not (listed := _listing(endpoint, provider.model)):
        return None
    from genai_prices import Usage

    def cost(tokens: Tokens) -> float:
        usage = Usage(
            input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        # Looked up at each call, as DeepSeek's rates follow the time of day.
        return float(listed.model.calc_price(usage, listed.provider).total_price)

    return Price(cost)


def listed_window(endpoint: Endpoint, model: str) -> int | None:
    listed = _listing(endpoint, model)
    return listed.model.context_window if listed else None


def _listing(endpoint: Endpoint, model: str) -> "PriceCalculation | None":
    if not endpoint.on_account:
        return None
    from genai_prices import Usage, calc_price

    # OpenRouter passes on the maker's price, which is often listed before OpenRouter's own.
    maker, _, name = model.rpartition("/")
    places = [(endpoint.service.price_list, model.removeprefix("models/"))]
    if endpoint.service.name == "openrouter":
        places.append((maker, name))
    for price_list, listed_name in places:
        try:
            return calc_price(Usage(input_tokens=0), listed_name, provider_id=price_list)
        except LookupError:
            continue
    return None
