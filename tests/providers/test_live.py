"""Both protocols against a real llama.cpp server with a small window, named by RLM_LIVE_URL."""

import json
import os
from dataclasses import replace

import pytest

from rlm_providers import AnthropicProvider, PromptTooLong, most_tokens, window_of
from tests.providers.calls import CONVERSATION, VERDICT, ask, ask_together, both_protocols, prompt

URL = os.environ.get("RLM_LIVE_URL", "").rstrip("/").removesuffix("/v1")
pytestmark = [both_protocols, pytest.mark.skipif(not URL, reason="set RLM_LIVE_URL to a llama.cpp server")]


@pytest.fixture
def provider(kind):
    return kind("smol", base_url=f"{URL}/v1")


def test_a_conversation_is_answered_counted_and_cached(provider):
    first, second = ask(provider, CONVERSATION), ask(provider, CONVERSATION)
    assert first.text and 0 < first.tokens.output <= CONVERSATION.max_output_tokens
    assert first.tokens.input == second.tokens.input > second.tokens.cache_read > 0


def test_the_output_limit_is_obeyed(provider):
    reply = ask(provider, replace(prompt("Write a long story about a ship."), max_output_tokens=2))
    assert (reply.finish, reply.tokens.output) == ("length", 2)


@pytest.mark.parametrize("text", ["x", "🦀緑\u0e01 9" * 30], ids=["short", "dense"])
def test_the_upper_bound_holds(provider, text):
    request = prompt(text, max_output_tokens=1)
    assert ask(provider, request).tokens.input <= most_tokens(request.messages)


def test_the_window_is_known_beforehand_and_from_a_refusal(kind, provider):
    with pytest.raises(PromptTooLong) as caught:
        ask(provider, prompt("word " * 200_000))
    assert window_of(kind("smol", base_url=f"{URL}/v1")) == caught.value.window > 0


def test_a_schema_is_obeyed(kind, provider):
    if kind is AnthropicProvider:
        pytest.skip("llama.cpp ignores a schema on this protocol")
    reply = ask(provider, prompt("Is the sea wet?", max_output_tokens=200, schema=VERDICT))
    assert json.loads(reply.text)["verdict"] in ("yes", "no")


def test_calls_that_overflow_the_shared_cache_all_finish_soon(provider):
    """Each prompt takes over half of the window, so this needs several slots: `-np 4 --kv-unified`."""
    words, retried = window_of(provider) * 6 // 10, []
    requests = [prompt(f"{n} {'word ' * words}", max_output_tokens=30) for n in range(6)]
    replies = ask_together(provider, requests, on_retry=lambda error, _: retried.append(error))
    assert all(reply.tokens.input > words for reply in replies)
    assert len(retried) <= len(requests)
    if not retried:
        pytest.skip("the server's slots share no cache")
