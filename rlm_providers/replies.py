"""Reading a server's reply, and what every back end does to it before the engine sees it."""

from dataclasses import dataclass, replace
from typing import Any

from rlm_providers.base import Reply, Request, Tokens
from rlm_providers.reasoning import has_tags, without_opening_reasoning, without_reasoning
from rlm_providers.tokens import estimate_input, estimate_tokens

_INTERRUPTIONS = ("error", "abort", "aborted", "insufficient_system_resource", "schema_enforcement_failed")


@dataclass
class Interrupted(Exception):
    """A reply is not whole."""

    reason: str
    tokens: Tokens | None


def finished(reply: Reply, request: Request) -> Reply:
    """The reply without its reasoning, and with estimates for the counts that the back end left out."""
    tokens = replace(
        reply.tokens,
        input=reply.tokens.input or estimate_input(request.messages),
        output=reply.tokens.output or estimate_tokens(reply.text),
    )
    written = _encodable(reply.text)
    prompts = (message.content for message in request.messages)
    may_copy_tags = not request.turn and has_tags(written) and any(map(has_tags, prompts))
    text = (without_opening_reasoning if may_copy_tags else without_reasoning)(written)
    return Reply(text, tokens, reply.finish, reply.reasoned or text != written)


def count(usage: Any, name: str) -> int:
    """A token count from a response, or 0 where the server gave none."""
    value = usage.get(name) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and value > 0 else 0


def whole(reason: Any, tokens: Tokens) -> Any:
    """A reply's finish reason, unless it says that the server gave up partway."""
    if reason in _INTERRUPTIONS:
        raise Interrupted(reason, tokens if tokens.input and tokens.output else None)
    return reason


def text_of(content: Any) -> str:
    """A message's text, from a string or from blocks among which may be the model's thinking."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block["type"] == "text")


def _encodable(text: str) -> str:
    """Replace lone surrogates, which JSON and file names can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")
