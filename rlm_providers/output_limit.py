"""Finds an output limit that a server accepts, from the ones that it refuses."""

import re

from rlm_providers.base import Request
from rlm_providers.failures import OVERFLOW, Failure
from rlm_providers.tokens import estimate_input

_LEAST_USEFUL = 128
_TOO_LARGE = re.compile(r"max_\w*tokens.*(too large|at most|less than|range|<=|exceed)")
_PER_MINUTE = re.compile(r"Limit (\d+), Requested (\d+)")


class OutputLimit:
    """Some models write fewer tokens than we allow, and some servers count the limit against the window."""

    def __init__(self, ceiling: int | None) -> None:
        self._ceiling = ceiling
        self._window: int | None = None

    def for_request(self, request: Request) -> int:
        limit = min(request.max_output_tokens, self._ceiling or request.max_output_tokens)
        if self._window:
            # The estimate may be high, so the server has the last word on a prompt that seems not to fit.
            room = self._window - estimate_input(request.messages) * 3 // 2
            limit = min(limit, max(room, self._window // 8))
        return limit

    def after(self, failure: Failure, request: Request, refused: int) -> int | None:
        """A lower limit to try, or None if that would not help."""
        numbers = [int(digits) for digits in re.findall(r"(?<![\w.-])\d{1,9}\b", failure.message)]
        most = refused - 1
        if per_minute := _PER_MINUTE.search(failure.message):  # Groq counts the limit as if it were used.
            self._window = int(per_minute[1])
            most = min(most, refused - (int(per_minute[2]) - self._window))
        elif failure.status not in (400, 422) or not (
            refused in numbers or _TOO_LARGE.search(failure.message)
        ):
            return None
        elif failure.window:
            self._window = failure.window
        elif not OVERFLOW.search(failure.message) and "input" not in failure.message:
            self._ceiling = max((n for n in numbers if 1000 <= n < refused), default=self._ceiling)
        limit = self.for_request(request)
        limit = min(most, limit if limit < refused else refused // 2)
        return limit if limit >= _LEAST_USEFUL else None
