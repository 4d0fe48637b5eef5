"""Token counts without a tokeniser."""

import re
from collections.abc import Iterable, Sequence

from rlm_providers.base import Message

BYTES_PER_TOKEN = 4
# A chat template adds role markers to each message, and sometimes a system prompt of its own.
_TEMPLATE_PER_MESSAGE = 16
_TEMPLATE_PER_REQUEST = 128
_SMALLEST_WINDOW = 2000
# Tokenisers split text into about these pieces first, and seldom join two of them.
_PIECE = re.compile(r"[^\w\s]?[^\W\d_]{1,16}|\d{1,3}|[^\w\s]+")


def estimate_tokens(text: str) -> int:
    """The typical count for `text`."""
    return -(-_size(text) // BYTES_PER_TOKEN)


def estimate_input(messages: Iterable[Message]) -> int:
    return sum(estimate_tokens(message.content) for message in messages)


def most_tokens(messages: Iterable[Message]) -> int:
    """An upper bound on the input count: no token is shorter than a byte."""
    return _TEMPLATE_PER_REQUEST + sum(_size(m.content) + _TEMPLATE_PER_MESSAGE for m in messages)


def was_cut(messages: Sequence[Message], counted: int) -> bool:
    """Whether a server's count of the input is too low for it to have read all of `messages`."""
    # Some gateways only estimate, at four characters a token, so a count like that proves nothing.
    if not counted or counted * 4.5 >= sum(len(message.content) for message in messages):
        return False
    # Padding and ruled lines are long yet cheap, so length alone does not settle it.
    pieces = sum(len(_PIECE.findall(message.content)) for message in messages)
    return pieces > _SMALLEST_WINDOW and counted < 0.7 * pieces


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
