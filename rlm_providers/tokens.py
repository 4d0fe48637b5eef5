"""Token counts without a tokeniser."""

from collections.abc import Iterable

from rlm_providers.base import Message

BYTES_PER_TOKEN = 4
# A chat template adds role markers to each message, and sometimes a system prompt of its own.
_TEMPLATE_PER_MESSAGE = 16
_TEMPLATE_PER_REQUEST = 128


def estimate_tokens(text: str) -> int:
    """The typical count for `text`."""
    return -(-_size(text) // BYTES_PER_TOKEN)


def estimate_input(messages: Iterable[Message]) -> int:
    return sum(estimate_tokens(message.content) for message in messages)


def most_tokens(messages: Iterable[Message]) -> int:
    """An upper bound on the input count: no token is shorter than a byte."""
    return _TEMPLATE_PER_REQUEST + sum(_size(m.content) + _TEMPLATE_PER_MESSAGE for m in messages)


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
