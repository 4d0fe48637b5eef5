"""The one retry policy for model calls."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from rlm_providers.errors import CallFailed, ProviderError, TransientError, Unreachable

T = TypeVar("T")

# If a fifth of all attempts fail, one call in ten million fails this many times.
_MOST_ATTEMPTS = 10
_MOST_UNREACHABLE = 5
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 15.0
_LONGEST_RETRY_AFTER = 120.0
_PATIENCE = 300.0  # Seconds from the first failure, after which no attempt starts.


async def with_retries(
    attempt: Callable[[], Awaitable[T]],
    *,
    on_retry: Callable[[TransientError, float], None],
    outlast: float = 0.0,
) -> T:
    """Await `attempt()` until it gets past transient errors, telling `on_retry` of each wait in seconds.

    A rate limit is waited on for at least `outlast` seconds, however many attempts that takes.
    """
    failures = unreachable = 0
    waited = 0.0
    deadline = None
    while True:
        try:
            return await attempt()
        except TransientError as error:
            failures += 1
            unreachable = unreachable + 1 if isinstance(error, Unreachable) else 0
            deadline = deadline or time.monotonic() + _PATIENCE
            asked = error.retry_after or 0.0
            if asked > _LONGEST_RETRY_AFTER:
                raise ProviderError(f"{error}; it asks for a wait of {asked:,.0f} s, so try later") from error
            backoff = min(_FIRST_DELAY * 2 ** (failures - 1), _LONGEST_DELAY)
            delay = asked + backoff * random.uniform(0.5, 1)
            if unreachable == _MOST_UNREACHABLE:
                raise ProviderError(str(error)) from error
            is_enough = failures >= _MOST_ATTEMPTS and not (error.rate_limited and waited < outlast)
            if is_enough or time.monotonic() + delay > deadline:
                advice = (
                    "lower --concurrency or try later" if error.rate_limited and not outlast else "try later"
                )
                raise CallFailed(f"{error}; gave up after {failures} attempts, so {advice}") from error
            on_retry(error, delay)
        waited += delay
        await asyncio.sleep(delay)
