"""An agent's messages. They only grow, so that providers can cache them, until they outgrow the window."""

from collections.abc import Iterator
from dataclasses import replace

from rlm_common.masking import Masker
from rlm_core.digest import digest
from rlm_providers import Message, Reply, most_tokens

# What is kept of an older message: first its gist, then next to nothing.
_KEPT_CHARS = (300, 60)
# Assumed until a server has counted these messages. Logs and tables take far more tokens than prose.
_CHARS_PER_TOKEN = 2.5
_SHARE_OF_ROOM = 0.9
_OPENING = 2  # the system prompt and the first message, which holds the question
_ABOUT_MASKS = (
    "A [secret:…] tag hides a credential from you. Scripts see the real text, so a tag matches only in "
    "cite and in the pattern of a ctx_ search."
)


class Transcript:
    """`history_key` names the turns so far. A resumed run reuses a turn only after the same history."""

    def __init__(
        self, system: str, opening: str, instructions: str = "", masker: Masker | None = None
    ) -> None:
        self._masker = masker
        self._has_masks = False
        self._messages = [Message("system", system), self._message(opening)]
        # An upper bound on the tokens of all but the last message. Our own prose takes under one for two
        # characters, which the user's instructions may not.
        self._tokens = len(system) // 2 + len(instructions.encode())
        self._chars_per_token = _CHARS_PER_TOKEN
        self.history_key = digest(instructions) if instructions else ""

    @property
    def has_replies(self) -> bool:
        return len(self._messages) > _OPENING

    @property
    def unsent(self) -> str:
        return self._messages[-1].content

    @property
    def likely_tokens(self) -> int:
        return int(self._chars / self._chars_per_token)

    def next_request(self, closing: str | None = None) -> tuple[tuple[Message, ...], int]:
        """The messages to send and the most tokens they can take; `closing` replaces the unsent one."""
        newest = Message("user", closing or self.unsent)
        return (*self._messages[:-1], newest), self._tokens + most_tokens([newest])

    def add_reply(self, reply: Reply, kept: str) -> None:
        _, bound = self.next_request()
        if reply.tokens.input:
            self._chars_per_token = min(_CHARS_PER_TOKEN, self._chars / reply.tokens.input)
        spoken = Message("assistant", kept or "(empty reply)")
        self._messages += [spoken, Message("user", "")]
        self._tokens = min(bound, reply.tokens.input or bound) + most_tokens([spoken])

    def add_feedback(self, feedback: str, gist: str | None) -> None:
        """`gist` is the part of it that the same script gives every time; None if the script failed."""
        self._messages[-1] = self._message(feedback)
        self.history_key = digest(self.history_key, self._messages[-2].content, gist is None, gist)

    def shorten_to(self, tokens: int) -> bool:
        """Give up the least useful text until the rest is likely to fit. Say whether any was given up."""
        before, room = self._chars, int(tokens * self._chars_per_token * _SHARE_OF_ROOM)
        steps = self._shortenings(room)
        while self._chars > room and next(steps, False):
            pass
        if self._chars == before:
            return False
        self._tokens = most_tokens(self._messages[:-1])
        return True

    def _message(self, text: str) -> Message:
        """Masked at once, since shortening it later could cut a credential in two."""
        masked = self._masker.mask(text) if self._masker else text
        if masked != text and not self._has_masks:
            self._has_masks = True
            masked = f"{_ABOUT_MASKS}\n\n{masked}"
        return Message("user", masked)

    def _shortenings(self, room: int) -> Iterator[bool]:
        """Older outputs go first, and together, so that the cached prefix seldom changes."""
        messages = self._messages
        if not self.has_replies:
            return
        spare = room - sum(len(message.content) for message in messages[:_OPENING])
        older_outputs = range(_OPENING + 1, len(messages) - 1, 2)
        older_scripts = range(_OPENING, len(messages) - 2, 2)
        self._shorten(older_outputs[:-1], _KEPT_CHARS[0])
        yield True
        self._shorten(older_outputs[-1:], _KEPT_CHARS[0])
        yield True
        self._shorten(range(-1, 0), max(spare // 2, room - self._chars + len(self.unsent)))
        yield True
        for kept in _KEPT_CHARS:
            self._shorten(older_outputs, kept)
            self._shorten(older_scripts, kept)
            yield True
        while len(messages) > _OPENING + 2:
            del messages[_OPENING : _OPENING + 2]
            yield True
        self._shorten(range(-2, 0), spare // 2)
        yield True

    def _shorten(self, indexes: range, length: int) -> None:
        for index in indexes:
            message = self._messages[index]
            self._messages[index] = replace(message, content=_without_middle(message.content, length))

    @property
    def _chars(self) -> int:
        return sum(len(message.content) for message in self._messages)


def _without_middle(text: str, length: int) -> str:
    """The end is kept too, since that is where an output's fence closes and its error stands."""
    mark = "\n[… cut to fit your window …]\n"
    half = max(length - len(mark), len(mark)) // 2
    return text if len(text) <= 2 * half + len(mark) else f"{text[:half]}{mark}{text[-half:]}"
