"""What calls cost, from genai-prices' bundled table or from the user."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from rlm_providers.base import Provider, Tokens
from rlm_providers.sdk import SdkProvider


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
    if not isinstance(provider, SdkProvider) or provider.endpoint.vendor is None:
        return None
    from genai_prices import Usage, calc_price

    try:
        listed = calc_price(Usage(input_tokens=0), provider.model, provider_id=provider.endpoint.vendor.name)
    except LookupError:
        return None

    def cost(tokens: Tokens) -> float:
        usage = Usage(
            input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        return float(listed.model_price.calc_price(usage)["total_price"])

    return Price(cost)
