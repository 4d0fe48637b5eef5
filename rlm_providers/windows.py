"""A model's context window, and the signs that a server has cut a prompt to fit it."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from rlm_providers.base import Message, Request, Tokens
from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import PromptTooLong
from rlm_providers.prices import listed_window
from rlm_providers.transport import Transport

# llama.cpp, Ollama, vLLM and LM Studio each tell the window that a model was loaded with on one of these.
_PAGES = ("/props", "/api/ps", "/v1/models", "/api/v0/models")
_WINDOW_FIELDS = ("n_ctx", "context_length", "max_model_len", "loaded_context_length")

_SMALLEST_WINDOW = 2000
_REMEMBERED_PROMPTS = 4096
_LEAST_LOSS = 50  # Tokens. A chat template's own share of the count can vary by less.
# Tokenisers split text into about these pieces first, and seldom join two of them.
_PIECE = re.compile(r"[^\w\s]?[^\W\d_]{1,16}|\d{1,3}|[^\w\s]+")
# Many split it further: each digit, each mark and each character outside ASCII.
_SMALL_PIECE = re.compile(r"[A-Za-z]{1,8}|\S|\n")


class Window:
    """`known` is its size in tokens, from the price list, the server's pages or the server's refusals."""

    def __init__(self, endpoint: Endpoint, transport: Transport, model: str) -> None:
        self.known: int | None = None
        self._endpoint = endpoint
        self._transport = transport
        self._model = model
        self._has_sought = False
        self._is_ollama = self._awaits_loading = endpoint.service.name == "ollama"
        self._counts: dict[int, int] = {}  # The server's count of each recent turn's prompt, by its hash.

    def find(self) -> int | None:
        """The first call may block."""
        if not (self.known or self._has_sought):
            found = (
                listed_window(self._endpoint, self._model) if self._endpoint.on_account else self._ask(_PAGES)
            )
            self.known, self._has_sought = self.known or found, True
        return self.known

    async def check_all_was_read(self, request: Request, tokens: Tokens) -> None:
        if self._endpoint.is_direct or not tokens.input:
            return
        if self._awaits_loading and not self.known:
            # Ollama tells the window only of a model that is loaded, as this one now is.
            self.known = await asyncio.to_thread(self._ask, ["/api/ps"])
            self._awaits_loading = False
        messages, counted = request.messages, tokens.input
        if (
            _is_far_too_low(counted, messages)
            or self._was_trimmed(messages, counted)
            or (request.turn and self._lost_a_message(messages, counted))
        ):
            raise PromptTooLong(
                f"{self._endpoint} cut the prompt: it read only {counted:,} tokens; raise the server's "
                "context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or send smaller pieces",
                window=self.known,
                tokens=tokens,
            )

    def _ask(self, pages: Sequence[str]) -> int | None:
        windows = (_window_on(page, self._model) for page in self._transport.look_up(pages))
        return next(filter(None, windows), None)

    def _was_trimmed(self, messages: Sequence[Message], counted: int) -> bool:
        """Ollama trims a message that is too long by itself to the window, or to half of it."""
        if not (self._is_ollama and self.known):
            return False
        is_at_a_mark = min(self.known - counted, abs(self.known // 2 - counted)) <= 8
        return is_at_a_mark and _count(_SMALL_PIECE, messages) > 0.8 * self.known

    def _lost_a_message(self, messages: tuple[Message, ...], counted: int) -> bool:
        """Ollama drops old messages to fit its window, which is too small a loss for an estimate to show.

        But a turn's prompt extends an earlier one, whose count is known, so only the rest is estimated.
        """
        if self._endpoint.on_account or not (self._is_ollama or self._endpoint.is_local):
            return False  # It may be a gateway to several tokenisers, whose counts cannot be compared.
        ends = range(len(messages) - 1, 0, -1)
        if end := next((end for end in ends if hash(messages[:end]) in self._counts), None):
            old, new = messages[:end], messages[end:]
            earlier = self._counts.get(hash(old), counted)
            is_real_count = earlier != counted and earlier * 6 >= _characters(old)
            if is_real_count and counted + _LEAST_LOSS < earlier + self._added(old, earlier, new):
                return True
        if len(self._counts) > _REMEMBERED_PROMPTS:
            self._counts = {}
        self._counts[hash(messages)] = counted
        return False

    def _added(self, old: Sequence[Message], earlier: int, new: Sequence[Message]) -> float:
        """The tokens of `new`: the likely figure if that passes the window, and otherwise a low one."""
        likely = _count(_SMALL_PIECE, new) * earlier / max(1, _count(_SMALL_PIECE, old))
        if self.known and earlier + likely > self.known:
            return likely
        return min(0.8 * _count(_PIECE, new), _characters(new) / 4.2)


def _window_on(page: Any, model: str) -> int | None:
    try:
        listed = page.get("data") or page.get("models") or ()
        ours = [each for each in listed if (each.get("id") or each["name"]) in (model, f"{model}:latest")]
        entry = page.get("default_generation_settings") or ours[0]
        return next((n for n in map(entry.get, _WINDOW_FIELDS) if type(n) is int and n > 0), None)
    except (AttributeError, LookupError, TypeError):
        return None


def _is_far_too_low(counted: int, messages: Sequence[Message]) -> bool:
    # Some gateways only estimate, at four characters a token, so a count like that proves nothing.
    if counted * 4.5 >= _characters(messages):
        return False
    # Padding and ruled lines are long yet cheap, so length alone does not settle it.
    pieces = _count(_PIECE, messages)
    return pieces > _SMALLEST_WINDOW and counted < 0.7 * pieces


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)


def _count(piece: re.Pattern[str], messages: Sequence[Message]) -> int:
    return sum(len(piece.findall(message.content)) for message in messages)
