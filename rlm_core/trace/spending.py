"""Running totals of what calls have taken."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from rlm_core.trace.events import AttemptFailed
from rlm_providers.recording import Call


@dataclass
class Spending:
    """The sum of calls and failed attempts. `dollars` is that of the ones whose price is known."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    dollars: float = 0.0
    priced: int = 0
    unpriced: int = 0

    @classmethod
    def of(cls, items: Iterable[Call | AttemptFailed]) -> Self:
        spending = cls()
        for item in items:
            spending.add(item)
        return spending

    def add(self, item: Call | AttemptFailed) -> None:
        self.input_tokens += item.tokens.input
        self.output_tokens += item.tokens.output
        self.cached_tokens += item.tokens.cache_read
        if item.cost is not None:
            self.dollars += item.cost
            self.priced += 1
        elif item.tokens.total:
            self.unpriced += 1

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """None unless every price is known, since a part of the cost would pass for the whole."""
        return self.dollars if self.priced and not self.unpriced else None
