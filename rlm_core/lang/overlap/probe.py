"""Lets the scout pass closures to built-ins, which know nothing of unknowns."""

from collections.abc import Callable, Iterable, Iterator

from rlm_core.lang.overlap.regions import Regions
from rlm_core.lang.overlap.unknowns import Unknown
from rlm_core.lang.runtime.values import Callback, Closure, Value


class Undecided(Exception):
    """Abandons a built-in whose closure gave an unknown. If `complete`, it has made all its calls."""

    def __init__(self, *, complete: bool) -> None:
        self.complete = complete


class Probe(Callback):
    """A closure as the scout hands it to a built-in."""

    def __init__(self, closure: Closure, apply: Callable[..., Value], regions: Regions) -> None:
        self.apply = apply
        self.regions = regions
        super().__init__(closure.function, lambda *row: self._decided(self.apply(*row), complete=False))

    def each(self, *columns: Iterable[Value]) -> Iterator[Value]:
        with self.regions.open("loop"):
            results = [self.apply(*row) for row in self.rows_of(columns)]
        return iter([self._decided(result, complete=True) for result in results])

    def fold(self, total: Value, items: Iterable[Value]) -> Value:
        with self.regions.open("loop"):
            for row in self.rows_of((items,), besides=1):
                total = self.apply(total, *row)
        return self._decided(total, complete=True)

    @staticmethod
    def _decided(result: Value, *, complete: bool) -> Value:
        if isinstance(result, Unknown):
            raise Undecided(complete=complete)
        return result
