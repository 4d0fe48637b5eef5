"""Both protocols against a real llama.cpp server with a small window, named by RLM_LIVE_URL."""

import os
from dataclasses import replace

import pytest

from rlm_providers import PromptTooLong, most_tokens
from tests.providers.calls import CONVERSATION, ask, both_protocols, prompt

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


def test_a_prompt_beyond_the_window(provider):
    with pytest.raises(PromptTooLong):
        ask(provider, prompt("word " * 200_000))
