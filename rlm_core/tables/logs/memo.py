"""A cache for functions that are applied to every line."""

from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """Unlike lru_cache, a hit costs only a look-up. It is emptied when full, so memory stays level."""

    def __init__(self, compute: Callable[[K], V], capacity: int = 100_000) -> None:
        self._compute, self._capacity = compute, capacity

    def __missing__(self, key: K) -> V:
        if len(self) >= self._capacity:
            self.clear()
        value = self[key] = self._compute(key)
        return value

    def each(self, keys: Iterable[K]) -> list[V]:
        return list(map(self.__getitem__, keys))
