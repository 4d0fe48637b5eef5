import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rlm_providers import (
    SERVICES,
    AnthropicProvider,
    Message,
    OllamaProvider,
    OpenAIProvider,
    Request,
    Tokens,
)
from tests.model_server import Completion, ModelServer, Raw
from tests.providers.calls import CONVERSATION, ask, both_protocols, prompt, refusal


def echo(messages):
    return messages[-1]["content"]


def test_constructing_a_provider_imports_no_sdk():
    code = """
import sys, rlm_providers as p
p.OpenAIProvider(), p.AnthropicProvider()
for unpriced in p.OllamaProvider("m"), p.CommandProvider("cat"), p.OpenAIProvider(base_url="http://localhost:1"):
    assert p.price_of(unpriced) is None
assert not {"anthropic", "httpx2", "genai_prices", "pydantic"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@both_protocols
def test_a_conversation_arrives_whole(kind):
    with ModelServer(lambda _: "Grün 緑") as server:
        assert ask(kind("m", base_url=server.url), CONVERSATION).text == "Grün 緑"
    [sent] = server.requests
    assert [Message(**message) for message in sent.messages] == list(CONVERSATION.messages)
    assert (sent.body["model"], sent.body["max_tokens"]) == ("m", 40)
    assert set(sent.body) <= {"model", "messages", "system", "max_tokens"}


@pytest.mark.parametrize(
    ("kind", "typed", "path"),
    [
        (OpenAIProvider, "/v1/", "/v1/chat/completions"),
        (OpenAIProvider, "/v1/chat/completions", "/v1/chat/completions"),
        (OllamaProvider, "", "/v1/chat/completions"),
        (OllamaProvider, "/v1", "/v1/chat/completions"),
        (AnthropicProvider, "", "/v1/messages"),
        (AnthropicProvider, "/v1", "/v1/messages"),
        (AnthropicProvider, "/proxy/v1/messages", "/proxy/v1/messages"),
    ],
)
def test_base_urls_as_people_type_them(kind, typed, path):
    with ModelServer(echo) as server:
        ask(kind("m", base_url=server.origin + typed))
    assert server.requests[0].path == path


@both_protocols
@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
def test_null_content_keeps_its_finish_reason(kind, finish):
    with ModelServer(lambda _: Completion(None, finish)) as server:
        reply = ask(kind("m", base_url=server.url))
    assert (reply.text, reply.finish) == ("", finish)


def test_a_refusal_in_its_own_field():
    body = {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]}
    with ModelServer(lambda _: Raw(200, body)) as server:
        reply = ask(OpenAIProvider("m", base_url=server.url))
    assert (reply.text, reply.finish) == ("No.", "refusal")


def test_thinking_blocks_are_left_out():
    blocks = [{"type": "thinking", "thinking": "hm"}, *({"type": "text", "text": text} for text in "ab")]
    with ModelServer(lambda _: Raw(200, {"content": blocks})) as server:
        assert ask(AnthropicProvider(base_url=server.url)).text == "ab"


@both_protocols
@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 0, "input_tokens": None, "output_tokens": "?"}])
def test_missing_counts_are_estimated_with_the_reasoning(kind, usage):
    with ModelServer(lambda _: Completion(f"<think>{'x' * 382}</think>yes", usage=usage)) as server:
        reply = ask(kind("m", base_url=server.url), prompt("four" * 50))
    assert (reply.text, reply.tokens) == ("yes", Tokens(50, 100))


@both_protocols
def test_input_includes_the_cache_under_both_conventions(kind):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
    }
    with ModelServer(lambda _: Completion("ok", usage=usage)) as server:
        assert ask(kind("m", base_url=server.url)).tokens == Tokens(100, 5, 60, 30)


def test_anthropic_caches_turns_only():
    with ModelServer(echo) as server:
        provider = AnthropicProvider(base_url=server.url)
        ask(provider, CONVERSATION)
        ask(provider, prompt())
    turn, one_off = (request.body for request in server.requests)
    blocks = turn["system"] + [message["content"][0] for message in turn["messages"]]
    assert ["cache_control" in block for block in blocks] == [True, False, False, True]
    assert "cache_control" not in str(one_off)


@pytest.mark.parametrize(
    ("model", "opts_out"), [("gpt-6.2-sol", True), ("gpt-5.4-mini", False), ("gpt-4o", False)]
)
def test_openai_itself_gets_the_newer_limit_and_caches_turns_only(monkeypatch, model, opts_out):
    with ModelServer(echo) as server:
        monkeypatch.setitem(SERVICES, "openai", replace(SERVICES["openai"], origin=server.url))
        provider = OpenAIProvider(model, api_key="test-key")
        ask(provider, CONVERSATION)
        ask(provider, prompt())
    turn, one_off = (request.body for request in server.requests)
    assert set(turn) == {"model", "messages", "max_completion_tokens"}
    assert one_off.get("prompt_cache_options") == ({"mode": "explicit"} if opts_out else None)


def test_a_reasoning_model_behind_an_alias_that_rejects_max_tokens():
    def reply(_):
        if "max_tokens" not in server.requests[-1].body:
            return "ok"
        return refusal(
            400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )

    with ModelServer(reply) as server:
        provider = OpenAIProvider("team-model", base_url=server.url)
        assert [ask(provider).text, ask(provider).text] == ["ok", "ok"]
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 16000, 16000]


def test_text_that_the_apis_refuse_is_mended():
    request = Request((Message("user", "caf\udce9"), Message("assistant", " \n"), Message("user", "")))
    with ModelServer(lambda _: "\ud83d") as server:
        assert ask(AnthropicProvider(base_url=server.url), request).text == "?"
        ask(OpenAIProvider(base_url=server.url), request)
    assert [message["content"] for message in server.requests[0].messages] == ["caf?", "(empty)", "(empty)"]
    assert server.requests[1].messages[0]["content"] == "caf?"


@both_protocols
def test_128_calls_overlap_and_reuse_their_connections(kind):
    together = threading.Barrier(128, timeout=60)

    def reply(messages):
        together.wait()
        return echo(messages)

    async def two_rounds(provider):
        for _ in range(2):
            replies = await asyncio.gather(*(provider.complete(prompt(str(n))) for n in range(128)))
            assert [reply.text for reply in replies] == [str(n) for n in range(128)]
        await provider.aclose()

    with ModelServer(reply) as server:
        asyncio.run(two_rounds(kind("m", base_url=server.url)))
    assert server.peak == 128
    assert len(server.connections) < 256


@both_protocols
def test_one_provider_serves_many_threads_and_loops(kind):
    with ModelServer(echo, latency=0.01) as server, ThreadPoolExecutor(4) as threads:
        provider = kind("m", base_url=server.url)
        texts = list(threads.map(lambda n: ask(provider, prompt(str(n))).text, range(16)))
    assert texts == [str(n) for n in range(16)]


@both_protocols
def test_closing_and_cancelling_leave_other_calls_alone(kind):
    release = threading.Event()

    async def scenario(provider):
        kept, dropped = (asyncio.create_task(provider.complete(prompt(text))) for text in ("kept", "dropped"))
        while len(server.requests) < 2:
            await asyncio.sleep(0.01)
        dropped.cancel()
        await asyncio.wait([dropped])
        after = asyncio.create_task(provider.complete(prompt("after")))
        await asyncio.sleep(0)
        await provider.aclose()
        release.set()
        assert [(await kept).text, (await after).text] == ["kept", "after"]
        await provider.aclose()

    with ModelServer(lambda messages: release.wait(60) and echo(messages)) as server:
        asyncio.run(scenario(kind("m", base_url=server.url)))
