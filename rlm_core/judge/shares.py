"""Estimates how many items have each label from a random sample."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from typing import NamedTuple

from rlm_core.digest import digest
from rlm_core.judge.lines import as_line
from rlm_core.lang import Stream, Value

# The chance of an interval missing on one side. It is under 2.5% because the sample's size depends on
# what is found in it, which costs a little coverage.
_TAIL = 0.0175
_FIRST_SAMPLE = 300
_SEED_ITEMS = 100


class Share(NamedTuple):
    estimate: int
    low: int
    high: int

    @property
    def error(self) -> int:
        return max(self.estimate - self.low, self.high - self.estimate)


def largest_sample(margin: float) -> int:
    """Enough for the widest case, a label that half the items have."""
    from statistics import NormalDist

    return math.ceil((NormalDist().inv_cdf(_TAIL) / 2 / margin) ** 2 + 2 / margin)


def draw(items: Stream | list[Value], size: int) -> tuple[int, list[tuple[int, Value]]]:
    """The number of items, and up to `size` of them with their indexes, in random order.

    A stream is never held. The same items give the same sample.
    """
    stream = items if isinstance(items, Stream) else Stream(lambda: [items], len(items))
    total = stream.length()
    seed = digest(total, *map(as_line, islice(stream, _SEED_ITEMS)))
    chosen = random.Random(seed).sample(range(total), min(size, total))
    wanted, drawn, start = sorted(chosen, reverse=True), {}, 0
    for piece in stream.batches():
        while wanted and wanted[-1] < start + len(piece):
            index = wanted.pop()
            drawn[index] = piece[index - start]
        start += len(piece)
    return total, [(index, drawn[index]) for index in chosen]


async def estimate(
    labels_of_first: Callable[[int], Awaitable[list[str]]],
    names: Iterable[str],
    total: int,
    margin: float,
) -> tuple[dict[str, Share], int]:
    """Label more and more of a sample until every interval is within `margin`. Also gives its size."""
    most = min(total, largest_sample(margin))
    size = min(most, _FIRST_SAMPLE)
    while True:
        counts = Counter(await labels_of_first(size))
        by_count = {count: share(count, size, total) for count in {0, *counts.values()}}
        shares = {name: by_count[counts[name]] for name in names}
        error = max(each.error for each in shares.values())
        if size == most or error <= margin * total:
            return shares, size
        # The variance goes with 1 / size - 1 / total. A tenth more spares most runs another round.
        wanted = 1 / (1 / total + (1 / size - 1 / total) * (margin * total / error) ** 2)
        size = min(most, math.ceil(1.1 * wanted))


def share(found: int, size: int, total: int) -> Share:
    """The exact interval for a sample drawn without replacement, which holds for rare labels too."""
    if size == total:
        return Share(found, found, found)
    low, high = _fewest(found, size, total), total - _fewest(size - found, size, total)
    return Share(round(found * total / size), low, high)


def _fewest(found: int, size: int, total: int) -> int:
    """The fewest items that can have a label, if `found` or more in the sample is to be likely enough."""
    candidates = range(found, found * total // size + 1)
    return found + bisect_left(candidates, _TAIL, key=lambda n: _chance_of_at_least(found, size, n, total))


def _chance_of_at_least(found: int, size: int, having: int, total: int) -> float:
    """The upper tail of the hypergeometric distribution, for `found` at or above its mean."""
    others = total - having
    term = math.exp(_log_choose(having, found) + _log_choose(others, size - found) - _log_choose(total, size))
    chance = 0.0
    while term > 1e-12:
        chance += term
        term *= (having - found) * (size - found) / (found + 1) / (others - size + found + 1)
        found += 1
    return chance


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
