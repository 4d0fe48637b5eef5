"""Which answers an agent may give, and what stands in for one if it gives none."""

import json
from typing import Any

from rlm_core.lang import Outcome
from rlm_core.loop.schema import Misfit, Schema

_EMPTY = "it is empty. If there is nothing to report, say so"
_UNREAD = "you have not read the context. Search or slice it, and answer from what you find"
_GUESSED = "you wrote it before seeing any output. Check it against the context, or compute it"
_LOST_WRITE = "it may rest on the change in the note. Fix that, or send the script again if it is right"


class Answer:
    """One agent's answer. With `grounded`, the model has seen the context already."""

    def __init__(self, schema: Schema | None, *, grounded: bool, most_findings_chars: int) -> None:
        self.value: Any = None
        self.has_read = self.has_seen_output = grounded
        self._schema = schema
        self._accepted: str | None = None
        self._findings: dict[str, None] = {}
        self._most_findings_chars = most_findings_chars
        self._was_told_of_lost_write = False
        self._questioned_places: set[str] = set()

    @property
    def text(self) -> str:
        """The accepted answer or, without one, the latest of what the scripts found."""
        if self._accepted is not None:
            return self._accepted
        return "\n".join(self._findings)[-self._most_findings_chars :]

    def add_finding(self, text: str) -> None:
        if text.strip():
            self._findings[text] = None

    def objection(self, outcome: Outcome) -> str | None:
        """Why the answer of this script cannot be trusted, if so."""
        if not (outcome.answer or "").strip():
            return _EMPTY
        if not self.has_read:
            return _UNREAD
        if outcome.answer_is_literal and not self.has_seen_output:
            return _GUESSED
        if outcome.has_lost_write and not self._was_told_of_lost_write:
            self._was_told_of_lost_write = True
            return _LOST_WRITE
        return None

    def objection_to_places(self, missing: list[str]) -> str | None:
        """Each place is questioned once, since "app.log:5000" may be a count."""
        if self._questioned_places.issuperset(missing):
            return None
        self._questioned_places.update(missing)
        return f"it names places that do not exist: {', '.join(missing)}. Take each from a hit or from cite"

    def accept(self, text: str, value: Any) -> str | None:
        """Take this as the answer, or say why it does not fit the schema."""
        if self._schema:
            try:
                value = self._schema.fit(value)
            except Misfit as misfit:
                return f"it does not fit the JSON Schema: {misfit}"
            text, value = json.dumps(value, ensure_ascii=False), self._schema.value(value)
        if text.strip():
            self._accepted, self.value = text, value
        return None
