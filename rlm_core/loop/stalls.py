"""Tells a model that is stuck from one that is working its way past errors."""

from rlm_core.lang import Outcome

MOST_IN_A_ROW = 3


class Stalls:
    """Counts the failed scripts since the last that made progress."""

    def __init__(self) -> None:
        self.in_a_row = 0
        self._seen: set[tuple[str, str]] = set()

    def add(self, source: str, outcome: Outcome | None, *, was_denied: bool) -> None:
        """`outcome` is None for a reply with nothing to run. `was_denied`: it asked for what the run lacks.

        A failed script makes progress if it is a new one that ran, and it met a limit of size or time,
        failed in a new way, or printed something new.
        """
        if outcome and not outcome.error:
            self.in_a_row = 0
            return
        self.in_a_row += 1
        if not outcome or not outcome.compiled or was_denied or not self._is_new("script", source):
            return
        # The first line is "line L, column C: message".
        message = (outcome.error or "").partition("\n")[0].partition(": ")[2]
        news = [self._is_new("error", message), self._is_new("output", "\n".join(outcome.output))]
        if outcome.met_limit or any(news):
            self.in_a_row = 1

    def _is_new(self, kind: str, text: str) -> bool:
        is_new = (kind, text) not in self._seen
        self._seen.add((kind, text))
        return is_new
