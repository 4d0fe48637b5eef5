"""Sets of offsets, as lists of ranges that are in order and apart."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

START, STOP = attrgetter("start"), attrgetter("stop")


def merged(spans: Iterable[range]) -> list[range]:
    """The offsets that are in any of `spans`."""
    result: list[range] = []
    for span in sorted(filter(None, spans), key=START):
        if not result or span.start > result[-1].stop:
            result.append(span)
        elif span.stop > result[-1].stop:
            result[-1] = range(result[-1].start, span.stop)
    return result


def overlap(some: Sequence[range], others: Sequence[range]) -> list[range]:
    """The offsets that are in both."""
    return [
        range(max(span.start, other.start), min(span.stop, other.stop))
        for span in some
        for other in others[
            bisect_right(others, span.start, key=STOP) : bisect_left(others, span.stop, key=START)
        ]
    ]
