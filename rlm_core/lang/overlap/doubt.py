"""The scout's record of what is sure to run.

A scope (a function's body, a loop, a turn of one, a branch, a `try`) is in doubt once the real run may have
left it, or never entered it. The scout walks on through it, but starts no call there, and whatever it
assigns to a variable from outside that scope becomes unknown.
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
    born: int
    doubted: bool = False
    left: bool = False  # by a jump, with `value`
    value: Value = None
    may_fail: bool = False


class Leave(Exception):
    """A jump out of `scope`. With None it is an error that nothing catches, which ends just this path."""

    def __init__(self, scope: Region | None, value: Value = None) -> None:
        self.scope = scope
        self.value = value


class Regions:
    def __init__(self) -> None:
        self.clock = count(1)  # orders the births of scopes and variables
        self._open: list[Region] = []

    @property
    def doubted(self) -> Region | None:
        """The innermost scope that is in doubt."""
        return next((scope for scope in reversed(self._open) if scope.doubted), None)

    def innermost(self, kind: str) -> Region | None:
        return next((scope for scope in reversed(self._open) if scope.kind == kind), None)

    @contextmanager
    def open(self, kind: str, *, doubted: bool = False) -> Iterator[Region]:
        scope = Region(kind, next(self.clock), doubted)
        self._open.append(scope)
        try:
            yield scope
        except Leave as jump:
            if jump.scope is scope:
                scope.left, scope.value = True, jump.value
            elif scope.may_fail:
                raise Stop from None
            elif not scope.doubted:
                raise
            elif jump.scope:
                self._doubt(jump.scope)
        except Fault:
            if scope.doubted or scope.may_fail:
                raise Stop from None
            raise
        finally:
            self._open.pop()
        if scope.may_fail:
            raise Stop

    def note_risk(self) -> None:
        """Something just done with an unknown may fail, which matters only if the script would catch it.

        A loop inside the `try` is followed as if nothing failed, so that its calls overlap. What comes after
        that loop is then past knowing.
        """
        if guard := self.innermost("try"):
            inside = self._open[self._open.index(guard) :]
            if loop := next((scope for scope in inside if scope.kind == "loop"), None):
                loop.may_fail = True
            else:
                guard.doubted = True

    def _doubt(self, scope: Region) -> None:
        if scope is self._open[0]:
            raise Stop
        scope.doubted = True
