"""What the provider tests share."""

import asyncio
from functools import partial

import pytest

from rlm_providers import (
    AnthropicProvider,
    Message,
    OpenAIProvider,
    ProviderError,
    Request,
    Turn,
    with_retries,
)
from tests.model_server import ModelServer, Raw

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
VERDICT = {
    "type": "object",
    "properties": {"verdict": {"enum": ["yes", "no"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}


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


def ask_together(provider, requests, on_retry=lambda *_: None):
    async def calls():
        attempts = (partial(provider.complete, request) for request in requests)
        try:
            return await asyncio.gather(*(with_retries(each, on_retry=on_retry) for each in attempts))
        finally:
            await provider.aclose()

    return asyncio.run(calls())


def failure_of(kind, response, request=None, **settings):
    with ModelServer(lambda _: response) as server, pytest.raises(ProviderError) as caught:
        ask(kind("m", base_url=server.url, **settings), request)
    assert len(server.requests) == 1
    return caught.value
