"""How strings and arrays read a start and a length, or a range. Both are clamped, never out of bounds."""

from rlm_core.lang.errors import Fault


def start_of(size: int, start: int) -> int:
    """A negative start counts from the end."""
    return max(size + start, 0) if start < 0 else min(start, size)


def span_of(size: int, start: int | range, length: int | None = None) -> slice:
    if isinstance(start, range):
        if length is not None:
            raise Fault("give a range, or a start and a length, but not both")
        first = min(max(start.start, 0), size)
        return slice(first, min(max(start.stop, first), size))
    first = start_of(size, start)
    return slice(first, size if length is None else min(first + max(length, 0), size))
