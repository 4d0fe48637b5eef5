"""Fast paths: Python source that generated code holds in place of a call, for the commonest types.

Where a path's types or its guard do not hold, the real function is called. So each must give just what that
function would, and must be cheap and small whatever its operands are.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

SHORT = "len({0}) < 16384"  # a copy of such a text needs no reserving
UNSHARED = "references({0}) == {holders}"  # nobody else holds it, so it may be changed in place
SEEKS_A_WORD = "len({0}) * len({1}) < 100000 and '@' < {1} < '~'"  # in a short array; so it spells no number
IN_BOUNDS = "0 <= {1} < len({0})"


class FastPath(NamedTuple):
    """`code` and `guard` name the operands {0}, {1}…, and the real function's result {call}. `r` is free."""

    kinds: tuple[type, ...]  # `object` fits any type
    code: str
    guard: str = ""
    tries: bool = False  # the code may raise, and the real function is then called after all
    untested: bool = False  # it also raises if the first operand is of another type, so that needs no test
    literal: Callable[[Any], bool] | None = None  # the last operand must be a literal that passes this
    function: Callable[..., Any] | None = None  # what {function} stands for; {all} is all the operands


FAST_PATHS: dict[Callable[..., Any], list[FastPath]] = {}


def inline(kinds: tuple[type, ...], code: str, guard: str = "", **more: Any) -> Callable[[F], F]:
    """Declare a fast path of the decorated function. The paths are tried from the top down."""

    def declare(function: F) -> F:
        FAST_PATHS.setdefault(function, []).insert(0, FastPath(kinds, code, guard, **more))
        return function

    return declare
