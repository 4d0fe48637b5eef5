"""What the engine asks of a model, whoever serves it."""

from dataclasses import dataclass
from typing import Literal, Protocol

ROOT_REPLY_TOKENS = 16_000


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Tokens:
    """Token counts. `input` includes what was read from or written to the provider's cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output


@dataclass(frozen=True, slots=True)
class Turn:
    """Where a request stands in a run: the root has depth 0, and turns count from 1.

    The last call, made at a limit, has the number 0.
    """

    question: str
    depth: int
    number: int


@dataclass(frozen=True, slots=True)
class Request:
    """One call. `turn` is None for a script's `llm(prompt)`, whose prefix is not worth caching."""

    messages: tuple[Message, ...]
    max_output_tokens: int = ROOT_REPLY_TOKENS
    turn: Turn | None = None
    key: str = ""  # Names the call in a trace, the same from run to run.


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    tokens: Tokens = Tokens()
    finish: Literal["stop", "length", "refusal"] = "stop"


class Provider(Protocol):
    """A model. `complete` makes one attempt; the engine owns retries, budgets and concurrency."""

    @property
    def model(self) -> str: ...

    @property
    def concurrency(self) -> int:
        """How many calls at once suit this back end, unless the user says otherwise."""

    async def complete(self, request: Request) -> Reply:
        """Return the model's reply without its reasoning, or raise `ProviderError`."""

    async def aclose(self) -> None:
        """Release what is bound to the running event loop. The provider stays usable."""
