"""How strings and arrays read a start and a length, or a range. Both are clamped, never out of bounds."""

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.values import MIN_INT


def start_of(size: int, start: int) -> int:
    """A negative start counts from the end."""
    return max(size + start, 0) if start < 0 else min(start, size)


def span_of(size: int, start: int | range, length: int | None = None) -> slice:
    if isinstance(start, range):
        if length is not None:
            raise Fault("give a range, or a start and a length, but not both")
        if start.stop == MIN_INT or start.start < start.stop == 0:
            raise Fault("this range does not count from the end; write a slice, as in `x[1..=-1]`")
        first = min(max(start.start, 0), size)
        return slice(first, min(max(start.stop, first), size))
    first = start_of(size, start)
    return slice(first, size if length is None else min(first + max(length, 0), size))
