"""What the engine asks of a model, whoever serves it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

ROOT_REPLY_TOKENS = 16_000
DEFAULT_TIMEOUT = 600.0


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

    The last call, made at a limit, has the number 0. `question` identifies the agent; only
    `masked_question`, where there is one, may be sent.
    """

    question: str
    depth: int
    number: int
    masked_question: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """One call. `turn` is None for a call that a script makes, such as `llm(prompt)`.

    A server with structured output holds the reply to `schema`, and any other ignores it, so the prompt
    must ask for the JSON too and the caller must check it. Every server takes a schema that is an object
    of required fields, enums and arrays, with `additionalProperties` false and no bounds.
    """

    messages: tuple[Message, ...]
    max_output_tokens: int = ROOT_REPLY_TOKENS
    turn: Turn | None = None
    key: str = ""  # Names the call in a trace, the same from run to run.
    schema: Mapping[str, Any] | None = field(default=None, hash=False)
    cache_system: bool = False  # Other requests have the same system message, so it is worth caching.

    @property
    def is_root_turn(self) -> bool:
        return self.turn is not None and self.turn.depth == 0


@dataclass(frozen=True, slots=True)
class Reply:
    """What the model said. The text of a refusal is the reason, where the server gives one."""

    text: str
    tokens: Tokens = Tokens()
    finish: Literal["stop", "length", "refusal"] = "stop"
    reasoned: bool = field(default=False, compare=False)  # Some of the output tokens were reasoning.

    @property
    def used_up_by_reasoning(self) -> bool:
        """Whether reasoning took the room that the reply needed, so that more room is worth a try."""
        return self.finish == "length" and (self.reasoned or not self.text.strip())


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
