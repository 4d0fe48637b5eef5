"""What every back end does to a reply before the engine sees it."""

from dataclasses import replace

from rlm_providers.base import Reply, Request
from rlm_providers.reasoning import without_reasoning
from rlm_providers.tokens import estimate_input, estimate_tokens


def finished(reply: Reply, request: Request) -> Reply:
    """The reply without its reasoning, and with estimates for the counts that the back end left out."""
    tokens = replace(
        reply.tokens,
        input=reply.tokens.input or estimate_input(request.messages),
        output=reply.tokens.output or estimate_tokens(reply.text),
    )
    return Reply(without_reasoning(encodable(reply.text)), tokens, reply.finish)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON and file names can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")
