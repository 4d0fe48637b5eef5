"""What the provider tests share."""

import asyncio

import pytest

from rlm_providers import AnthropicProvider, Message, OpenAIProvider, Request, Turn
from tests.model_server import Raw

both_protocols = pytest.mark.parametrize("kind", [OpenAIProvider, AnthropicProvider])

CONVERSATION = Request(
    (
        Message("system", "Be brief."),
        Message("user", "Name a colour."),
        Message("assistant", "Red."),
        Message("user", "Another."),
    ),
    max_output_tokens=40,
    turn=Turn("Name a colour.", 0, 2),
)


def prompt(text="hello", **options):
    return Request((Message("user", text),), **options)


def ask(provider, request=None):
    async def call():
        try:
            return await provider.complete(request or prompt())
        finally:
            await provider.aclose()

    return asyncio.run(call())


def refusal(status, message, headers=None, **labels):
    return Raw(status, {"error": {"message": message, **labels}}, headers or {})
