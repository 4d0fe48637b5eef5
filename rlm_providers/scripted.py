"""A stand-in model for tests."""

import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence

from rlm_providers.base import Message, Reply, Request
from rlm_providers.errors import ProviderError
from rlm_providers.replies import finished

Responder = Callable[[Request], str | Reply | Awaitable[str | Reply]]


class ScriptedProvider:
    """Gives `replies` in order, or what a function makes of each request, and records what it was sent."""

    concurrency = 32

    def __init__(self, replies: Sequence[str | Reply] | Responder, *, model: str = "scripted") -> None:
        self.model = model
        self.requests: list[Request] = []
        self._replies = [replies] if isinstance(replies, str) else replies
        self._lock = threading.Lock()

    @property
    def messages(self) -> list[list[Message]]:
        """The messages of each call so far."""
        return [list(request.messages) for request in self.requests]

    async def complete(self, request: Request) -> Reply:
        with self._lock:
            index = len(self.requests)
            self.requests.append(request)
        if callable(self._replies):
            made = self._replies(request)
            reply = await made if inspect.isawaitable(made) else made
        elif index < len(self._replies):
            reply = self._replies[index]
        else:
            raise ProviderError(f"the scripted replies ran out: call {index + 1} of {len(self._replies)}")
        return finished(Reply(reply) if isinstance(reply, str) else reply, request)

    async def aclose(self) -> None:
        pass
