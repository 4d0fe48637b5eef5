"""An agent's messages. They only grow, so that providers can cache them."""

from rlm_core.digest import digest
from rlm_providers import Message, Reply, most_tokens


class Transcript:
    def __init__(self, system: str, opening: str) -> None:
        self._messages = [Message("system", system)]
        # Our own prose is known to take under a token for two characters.
        self._tokens = len(system) // 2
        self._pending = opening
        # Names the course that the turns have taken. A resumed run reuses a turn only on the same course.
        self.course = ""

    def next_request(self, closing: str | None = None) -> tuple[tuple[Message, ...], int]:
        """The messages to send and the most tokens they can take; `closing` replaces the unsent one."""
        newest = Message("user", closing or self._pending)
        return (*self._messages, newest), self._tokens + most_tokens([newest])

    def add_reply(self, reply: Reply, kept: str) -> None:
        messages, bound = self.next_request()
        spoken = Message("assistant", kept or "(empty reply)")
        self._messages = [*messages, spoken]
        self._tokens = min(bound, reply.tokens.input or bound) + most_tokens([spoken])
        self._pending = ""

    def add_feedback(self, feedback: str, gist: str | None) -> None:
        """`gist` is the part of it that the same script gives every time; None if the script failed."""
        self._pending = feedback
        self.course = digest(self.course, self._messages[-1].content, gist is None, gist)

    @property
    def unsent(self) -> str:
        return self._pending

    @property
    def has_replies(self) -> bool:
        return len(self._messages) > 1
