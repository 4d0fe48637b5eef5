"""What the agent's scripts have kept with `remember`, for as long as the server runs."""

import json
from dataclasses import replace
from typing import Any

from rlm_common.wording import byte_size
from rlm_core import Result
from rlm_core.results import Earlier

_MOST_BYTES = 20_000_000
_UNSET = object()


class Memory:
    """Calls overlap, so each starts from a copy and hands back only the names that it has set."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._sizes: dict[str, int] = {}  # the oldest first

    def as_result(self) -> Result:
        """For a run's `after`."""
        return replace(Result.of_nothing("answered", ""), earlier=Earlier(memory=dict(self._values)))

    def update(self, before: Result, after: Result) -> list[str]:
        """Take in what a run remembered. Give a note for each way in which other values were lost."""
        replaced = []
        for name, value in after.earlier.memory.items():
            if value is not (seen := before.earlier.memory.get(name, _UNSET)):
                if self._values.get(name, seen) is not seen:
                    replaced.append(name)
                self._sizes.pop(name, None)
                self._values[name], self._sizes[name] = value, len(name) + len(json.dumps(value))
        excess, dropped = sum(self._sizes.values()) - _MOST_BYTES, []
        while excess > 0:
            dropped.append(name := next(iter(self._sizes)))
            excess -= self._sizes.pop(name)
            del self._values[name]
        notes = [f"this replaced what another call remembered as {replaced} while it ran"] if replaced else []
        if dropped:
            notes.append(f"only {byte_size(_MOST_BYTES)} can be remembered, so {dropped} had to go")
        return notes
