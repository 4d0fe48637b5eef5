"""Learns a server's context window, and notices when it has read less than it was sent."""

import re
from collections.abc import Sequence
from typing import Any

from rlm_providers.base import Message
from rlm_providers.transport import Transport

# llama.cpp, Ollama, vLLM and LM Studio each tell the window that a model was loaded with on one of these.
PAGES = ("/props", "/api/ps", "/v1/models", "/api/v0/models")
_WINDOW_FIELDS = ("n_ctx", "context_length", "max_model_len", "loaded_context_length")

_SMALLEST_WINDOW = 2000
_REMEMBERED_PROMPTS = 4096
_LEAST_LOSS = 50  # Tokens. A chat template's own share of the count can vary by less.
# Tokenisers split text into about these pieces first, and seldom join two of them.
_PIECE = re.compile(r"[^\w\s]?[^\W\d_]{1,16}|\d{1,3}|[^\w\s]+")
# Many split it further: each digit, each mark and each character outside ASCII.
_SMALL_PIECE = re.compile(r"[A-Za-z]{1,8}|\S|\n")


def ask_for_window(transport: Transport, model: str, pages: Sequence[str] = PAGES) -> int | None:
    """The window that a server of the user's own reports for `model`. This blocks."""
    return next(filter(None, (_window_on(page, model) for page in transport.look_up(pages))), None)


def _window_on(page: Any, model: str) -> int | None:
    try:
        listed = page.get("data") or page.get("models") or ()
        entries = [
            entry for entry in listed if (entry.get("id") or entry["name"]) in (model, f"{model}:latest")
        ]
        entry = page.get("default_generation_settings") or entries[0]
        return next(
            (entry[name] for name in _WINDOW_FIELDS if type(entry.get(name)) is int and entry[name] > 0), None
        )
    except (AttributeError, LookupError, TypeError):
        return None


def was_cut(messages: Sequence[Message], counted: int) -> bool:
    """Whether a server's count of the input is too low for it to have read all of `messages`."""
    # Some gateways only estimate, at four characters a token, so a count like that proves nothing.
    if not counted or counted * 4.5 >= _characters(messages):
        return False
    # Padding and ruled lines are long yet cheap, so length alone does not settle it.
    pieces = _count(_PIECE, messages)
    return pieces > _SMALLEST_WINDOW and counted < 0.7 * pieces


class PromptCounts:
    """Finds a loss too small for `was_cut`, as when Ollama drops one old message to fit its window.

    A turn's prompt extends an earlier one, whose count is known, so only what was added must be estimated.
    """

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def lost_a_message(self, messages: tuple[Message, ...], counted: int, window: int | None) -> bool:
        for end in range(len(messages) - 1, 0, -1):
            if known := self._counts.get(hash(messages[:end])):
                old, new = messages[:end], messages[end:]
                if counted != known and counted + _LEAST_LOSS < known + _added(old, known, new, window):
                    return True
                break
        if len(self._counts) > _REMEMBERED_PROMPTS:
            self._counts = {}
        self._counts[hash(messages)] = counted
        return False


def _added(old: Sequence[Message], known: int, new: Sequence[Message], window: int | None) -> float:
    """The tokens of `new`: a generous estimate if they may have passed the window, else a low one."""
    if known * 6 < _characters(old):
        return -known  # That count was not of the whole prompt, so nothing follows from it.
    likely = _count(_SMALL_PIECE, new) * known / max(1, _count(_SMALL_PIECE, old))
    if window and known + likely > window:
        return likely
    return min(0.8 * _count(_PIECE, new), _characters(new) / 4.2)


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)


def _count(piece: re.Pattern[str], messages: Sequence[Message]) -> int:
    return sum(len(piece.findall(message.content)) for message in messages)
