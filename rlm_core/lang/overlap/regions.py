"""The scout's record of what is sure to run.

A region (a function's body, a loop, an iteration, a branch, a `try`) is uncertain once the real run may have
left it, or never entered it. The scout goes on through it, but starts no call there, and whatever it assigns
to a variable from outside that region becomes unknown.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.values import Value


class Stop(Exception):
    """The scout can go no further for now."""


@dataclass(eq=False)
class Region:
    kind: str
    created: int
    uncertain: bool = False
    left: bool = False  # by a jump, with `value`
    value: Value = None
    may_fail: bool = False  # at any iteration, to be caught outside


class Leave(Exception):
    """A jump out of `region`. With None it is an error that nothing catches, which ends just this path."""

    def __init__(self, region: Region | None, value: Value = None) -> None:
        self.region = region
        self.value = value


class Regions:
    """The regions that the scout is in, outermost first."""

    def __init__(self) -> None:
        self.clock = count(1)  # orders the creation of regions and variables
        self._open: list[Region] = []

    @property
    def uncertain(self) -> Region | None:
        """The innermost region that is uncertain."""
        return next((region for region in reversed(self._open) if region.uncertain), None)

    def innermost(self, kind: str) -> Region | None:
        return next((region for region in reversed(self._open) if region.kind == kind), None)

    @contextmanager
    def open(self, kind: str, *, uncertain: bool = False) -> Iterator[Region]:
        region = Region(kind, next(self.clock), uncertain)
        self._open.append(region)
        try:
            yield region
        except Leave as jump:
            if jump.region is region:
                region.left, region.value = True, jump.value
            elif region.may_fail:
                raise Stop from None
            elif not region.uncertain:
                raise
            elif jump.region:
                self._may_have_left(jump.region)
        except Fault:
            if region.uncertain or region.may_fail:
                raise Stop from None
            raise
        finally:
            self._open.pop()
        if region.may_fail:
            raise Stop

    def note_risk(self) -> None:
        """Something just done with an unknown may fail, which matters only if the script would catch it.

        A loop inside the `try` is followed as if nothing failed, so that its calls overlap. The scout then
        stops at the end of that loop.
        """
        if guard := self.innermost("try"):
            inside = self._open[self._open.index(guard) :]
            if loop := next((region for region in inside if region.kind == "loop"), None):
                loop.may_fail = True
            else:
                guard.uncertain = True

    def _may_have_left(self, region: Region) -> None:
        if region is self._open[0]:
            raise Stop
        region.uncertain = True
