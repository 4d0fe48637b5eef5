"""Each service, imitated on loopback where it departs from the protocol that it speaks."""

import asyncio
import json
import os
import socket
import threading
import time

import psutil
import pytest

from rlm_providers import (
    SERVICES,
    AnthropicProvider,
    CallFailed,
    Message,
    OpenAIProvider,
    PromptTooLong,
    ProviderError,
    Request,
    Tokens,
    TransientError,
    Unreachable,
    choose_provider,
    price_of,
    window_of,
)
from tests.model_server import Completion, Drop, ModelServer, Raw
from tests.providers.calls import CONVERSATION, ask, ask_together, both_protocols, failure_of, prompt, refusal

HOSTED = [name for name, service in SERVICES.items() if service.key_variables]


def on_account(monkeypatch, name, url, model=None):
    monkeypatch.setenv(SERVICES[name].url_variable, url)
    monkeypatch.setenv(SERVICES[name].key_variables[0], f"key-of-{name}")
    return choose_provider(provider=name, model=model)


def chat(message, finish, **usage):
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("openai", "/chat/completions"),
        ("anthropic", "/v1/messages"),
        ("gemini", "/v1beta/openai/chat/completions"),
        ("openrouter", "/api/v1/chat/completions"),
        ("groq", "/openai/v1/chat/completions"),
        ("deepseek", "/chat/completions"),
        ("azure", "/openai/v1/chat/completions"),
        ("bedrock", "/anthropic/v1/messages"),
    ],
)
def test_a_service_gets_its_own_key_and_nothing_of_another(monkeypatch, name, path):
    for other in HOSTED:
        monkeypatch.setenv(SERVICES[other].key_variables[0], f"key-of-{other}")
    for maker in ("openai", "anthropic"):
        monkeypatch.setenv(f"{maker.upper()}_CUSTOM_HEADERS", f"X-Team: key-of-{maker}")
    monkeypatch.setenv("OPENAI_ORG_ID", "key-of-openai")
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "key-of-anthropic")
    with ModelServer(lambda _: "ok") as server:
        ask(on_account(monkeypatch, name, server.origin, "m"))
        if name != "azure":  # Which has no address but the one that it is given.
            ask(choose_provider(model=f"{name}:m", base_url=server.url))
    own, *custom = server.requests
    assert (own.path, own.headers["authorization"]) == (path, f"Bearer key-of-{name}")
    assert [other for other in HOSTED if f"key-of-{other}" in str(own)] == [name]
    assert "key-of" not in str(custom)


@pytest.mark.parametrize("name", [name for name in HOSTED if SERVICES[name].model])
def test_each_default_model_has_a_price_and_a_window(monkeypatch, name):
    large = on_account(monkeypatch, name, "http://localhost:1")
    small, call = large.with_small_model(), Tokens(1000, 100)
    assert 0 < price_of(small).cost(call) < price_of(large).cost(call)
    assert min(window_of(large), window_of(small)) > 100_000


def test_openrouter_is_priced_as_the_maker_where_it_is_not_listed(monkeypatch):
    provider = on_account(monkeypatch, "openrouter", "http://localhost:1", "openai/gpt-6.2-sol")
    assert price_of(provider).cost(Tokens(1000)) == pytest.approx(0.002)


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        (OpenAIProvider, chat({"content": None}, "length", completion_tokens=4096)),
        (OpenAIProvider, chat({"content": "The ans", "reasoning": "Hm."}, "length", completion_tokens=4096)),
        (OpenAIProvider, Completion("<think>Let me see", "length", {"completion_tokens": 4096})),
        (
            OpenAIProvider,
            refusal(
                400, "Could not finish the message because max_tokens or model output limit was reached."
            ),
        ),
        (
            AnthropicProvider,
            Raw(
                200,
                {
                    "content": [{"type": "thinking"}, {"type": "text", "text": "The"}],
                    "stop_reason": "max_tokens",
                    "usage": {"output_tokens": 4096},
                },
            ),
        ),
    ],
)
def test_a_reply_that_reasoning_used_up(kind, response):
    with ModelServer(lambda _: response) as server:
        reply = ask(kind("m", base_url=server.url), prompt(max_output_tokens=4096))
    assert reply.used_up_by_reasoning and reply.tokens.output == 4096 and len(server.requests) == 1


def test_a_reply_that_is_merely_long_was_not_used_up_by_reasoning():
    with ModelServer(lambda _: Completion("1, 2, 3", "length")) as server:
        assert not ask(OpenAIProvider("m", base_url=server.url)).used_up_by_reasoning


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai", {"openai-organization": "org-1", "openai-project": "proj-1", "x-maker": "openai"}),
        ("anthropic", {"anthropic-version": "2026-10-21", "x-maker": "anthropic"}),
    ],
)
def test_a_maker_gets_the_headers_that_its_own_sdk_would_send(monkeypatch, name, expected):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", f"X-Maker: {name}\nno header\nx-team: theirs")
    with ModelServer(lambda _: "ok") as server:
        on_account(monkeypatch, name, server.origin)
        ask(choose_provider(provider=name, headers={"X-Team": "ours"}))
    assert server.requests[0].headers.items() >= (expected | {"x-team": "ours"}).items()


def test_a_connection_is_kept_alive_while_the_model_thinks():
    def reply(_):
        [ours] = [each for each in psutil.Process().net_connections() if each.raddr[1:] == (port,)]
        with socket.socket(fileno=os.dup(ours.fd)) as connection:
            return f"keep-alive: {bool(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))}"

    with ModelServer(reply) as server:
        port = int(server.origin.rpartition(":")[2])
        assert ask(OpenAIProvider("m", base_url=server.url)).text == "keep-alive: True"


def test_anthropic_is_told_the_workspace(monkeypatch):
    def reply(_):
        is_named = server.requests[-1].headers.get("anthropic-workspace-id") == "wrkspc_1"
        return "ok" if is_named else refusal(400, "anthropic-workspace-id is required for this key")

    with ModelServer(reply) as server:
        with pytest.raises(ProviderError, match="in ANTHROPIC_WORKSPACE_ID") as caught:
            ask(on_account(monkeypatch, "anthropic", server.origin))
        assert not isinstance(caught.value, CallFailed)
        monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
        assert ask(AnthropicProvider()).text == "ok"


def test_anthropic_gives_the_reason_for_a_refusal():
    details = {"type": "refusal", "category": "cyber", "explanation": "It may aid an intrusion."}
    body = {"content": [{"type": "text", "text": "let x"}], "stop_reason": "refusal", "stop_details": details}
    with ModelServer(lambda _: Raw(200, body)) as server:
        reply = ask(AnthropicProvider(base_url=server.url))
    assert (reply.finish, reply.text) == ("refusal", "cyber: It may aid an intrusion.")


def test_bedrock_signs_with_aws_credentials_where_there_is_no_key(monkeypatch, tmp_path):
    pytest.importorskip("boto3")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
    assert "bedrock-mantle.eu-west-1.api.aws" in repr(choose_provider(provider="bedrock"))
    with ModelServer(lambda _: "ok") as server:
        monkeypatch.setenv("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", server.origin)
        with pytest.raises(ProviderError, match="set AWS_BEARER_TOKEN_BEDROCK"):
            ask(choose_provider(provider="bedrock"))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        monkeypatch.setenv("AWS_REGION", "eu-west-2")  # The SDK keeps a session for each region.
        assert ask(choose_provider(provider="bedrock")).text == "ok"
    [sent] = server.requests
    assert sent.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=id/")
    assert "key-of" not in str(sent)


def test_llama_cpp_is_sent_no_more_than_its_shared_cache_holds():
    in_progress, overflows, lock = {}, [], threading.Lock()

    def reply(messages):
        text = messages[0]["content"]
        with lock:
            in_progress[text] = True
            if sum(map(len, in_progress)) // 4 > 8192:  # Every call in progress then fails.
                in_progress.update(dict.fromkeys(in_progress, False))
        time.sleep(0.1)
        with lock:
            return "ok" if in_progress.pop(text) else refusal(500, "Context size has been exceeded.")

    with ModelServer(reply, pages={"/props": {"default_generation_settings": {"n_ctx": 8192}}}) as server:
        provider = OpenAIProvider("m", base_url=server.url)
        assert window_of(provider) == 8192
        long = [prompt(f"{n} " + "word" * 5000) for n in range(6)]
        ask_together(provider, long, on_retry=lambda error, _: overflows.append(error))
        assert 2 <= len(overflows) <= 6 and all(
            error.rate_limited and not error.billed for error in overflows
        )
        server.peak = 0
        ask_together(provider, [prompt(f"{n} " + "word" * 1000) for n in range(12)])
        assert 2 < server.peak <= 8


def test_a_prompt_that_overflows_the_shared_cache_by_itself_is_too_long():
    full = Raw(400, {"error": "Context size has been exceeded."})
    with ModelServer(lambda _: full) as server, pytest.raises(PromptTooLong):
        ask_together(OpenAIProvider("m", base_url=server.url), [prompt()])
    assert len(server.requests) == 2


def test_a_call_cancelled_while_it_waits_for_the_cache_frees_its_place():
    async def scenario(provider):
        await asyncio.gather(*(provider.complete(prompt("full")) for _ in range(2)), return_exceptions=True)
        first, second, third = (asyncio.create_task(provider.complete(prompt())) for _ in range(3))
        await asyncio.sleep(0)
        server.peak = 0
        second.cancel()
        await asyncio.wait_for(asyncio.gather(first, third), 30)
        await provider.aclose()

    full = refusal(500, "Context size has been exceeded.")
    with ModelServer(lambda m: full if m[0]["content"] == "full" else "ok", latency=0.02) as server:
        asyncio.run(scenario(OpenAIProvider("m", base_url=server.url)))
    assert (len(server.requests), server.peak) == (4, 1)


def test_gemini_counts_its_thinking_only_in_the_total():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 3015}
    with ModelServer(lambda _: Completion("ok", usage=usage)) as server:
        assert ask(OpenAIProvider("m", base_url=server.url)).tokens == Tokens(10, 3005)


def test_gemini_gives_its_wait_in_the_body():
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "53s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = failure_of(
        OpenAIProvider, Raw(429, [{"error": {"code": 429, "message": message, "details": details}}])
    )
    assert (type(error), error.retry_after) == (TransientError, 53)
    assert str(error).endswith(message)


def test_groq_counts_the_output_limit_against_the_minute():
    def reply(messages):
        total = len(messages[0]["content"]) // 4 + server.requests[-1].body["max_tokens"]
        words = f"Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested {total}"
        return "ok" if total <= 8000 else refusal(413, words, code="rate_limit_exceeded")

    with ModelServer(reply) as server:
        provider = OpenAIProvider("m", base_url=server.url)
        assert [ask(provider, prompt("word" * n)).text for n in (3000, 4000)] == ["ok", "ok"]
        assert len(server.requests) == 3
        assert ask(provider, prompt("word" * 7500)).text == "ok"
        with pytest.raises(PromptTooLong) as caught:
            ask(provider, prompt("word" * 9000))
    assert caught.value.window == window_of(provider) == 8000


def test_openrouter_has_a_402_that_passes_and_a_403_for_one_input():
    busy = refusal(
        402, "Add credits", {"Retry-After": "9"}, metadata={"reason": "in_flight_budget_exhausted"}
    )
    error = failure_of(OpenAIProvider, busy)
    assert (type(error), error.rate_limited, error.retry_after) == (TransientError, True, 9)
    flagged = refusal(403, "Not allowed", metadata={"reasons": ["x"], "flagged_input": "my credit balance"})
    assert type(failure_of(OpenAIProvider, flagged)) is CallFailed


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted"])
def test_deepseek_breaks_off_a_reply(reason):
    error = failure_of(
        OpenAIProvider, chat({"content": "half"}, reason, prompt_tokens=9, completion_tokens=2)
    )
    assert (type(error), error.billed, error.tokens) == (TransientError, True, Tokens(9, 2))


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/?api-version=preview", "/openai/v1/chat/completions?api-version=preview"),
        ("?api-version=2024-10-21", "/openai/deployments/prod/chat/completions?api-version=2024-10-21"),
        ("/openai/deployments/d/chat/completions?api-version=2025-01-01-preview", None),
    ],
)
def test_azure_urls_as_its_portal_shows_them(monkeypatch, typed, path):
    with ModelServer(lambda _: "ok") as server:
        ask(on_account(monkeypatch, "azure", server.origin + typed, "prod"))
    [sent] = server.requests
    assert (sent.path, sent.headers["api-key"]) == (path or typed, "key-of-azure")


def test_an_azure_url_as_a_plain_base_url(monkeypatch):
    monkeypatch.setenv("RLM_API_KEY", "mine")
    with ModelServer(lambda _: "ok") as server:
        ask(choose_provider(base_url=f"{server.origin}/openai/deployments/d?api-version=2024-10-21"))
    [sent] = server.requests
    assert sent.path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == "mine"


def test_only_a_shared_prefix_is_written_to_the_cache_through_a_gateway_too(monkeypatch):
    batch = Request((Message("system", "Label these."), Message("user", "1: a")), cache_system=True)
    with ModelServer(lambda _: "ok") as server:
        for name in ("openai", "anthropic"):
            for request in (prompt(), batch):
                ask(on_account(monkeypatch, name, server.url), request)
    one_off, shared, claude_one_off, claude_shared = (request.body for request in server.requests)
    assert one_off["prompt_cache_options"] == shared["prompt_cache_options"] == {"mode": "explicit"}
    assert ["breakpoint" in str(message) for message in one_off["messages"] + shared["messages"]] == [
        False,
        True,
        False,
    ]
    assert "cache_control" in claude_shared["system"][0]
    assert "cache_control" not in json.dumps([claude_one_off, claude_shared["messages"]])


@pytest.mark.parametrize(
    ("words", "window"),
    [
        (
            "Trying to keep the first 9066 tokens when context the overflows. However, the model "
            "is loaded with context length of only 4096 tokens",
            4096,
        ),
        (
            "The number of tokens to keep from the initial prompt is greater than the context length "
            "(n_keep: 5228 >= n_ctx: 4096).",
            4096,
        ),
        ("The input token count (34000) exceeds the maximum number of tokens allowed (32768).", 32768),
        ("prompt too long; exceeded max context length by 541 tokens", None),
        ("The prompt is too long: 267657, model maximum context length: 262143", 262143),
        ("the input length exceeds the context length", None),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200000),
    ],
)
def test_each_wording_of_a_prompt_that_is_too_long(words, window):
    error = failure_of(OpenAIProvider, Raw(400, {"error": words}))
    assert (type(error), error.window, error.billed) == (PromptTooLong, window, False)


@both_protocols
@pytest.mark.parametrize(
    ("response", "billed"),
    [
        (Drop(), True),
        (Raw(200, "{", {"Content-Length": 99, "Connection": "close"}), True),
        (Raw(200, '{"choices": ['), True),
        (Completion("half", "error"), True),
        (Raw(504, "The upstream timed out"), True),
        (refusal(200, "Slow down", code=429), False),
        (refusal(429, "Slow down"), False),
        (refusal(500, "Oops"), False),
        (refusal(400, "No"), False),
    ],
)
def test_whether_a_failure_may_have_been_billed(kind, response, billed):
    assert failure_of(kind, response).billed is billed


def test_a_timeout_may_have_been_billed_but_not_a_refused_connection():
    with ModelServer(lambda _: "late", latency=60) as server, pytest.raises(TransientError) as late:
        ask(OpenAIProvider("m", base_url=server.url, timeout=0.05))
    with pytest.raises(Unreachable) as absent:
        ask(OpenAIProvider("m", base_url=server.url))
    assert (late.value.billed, absent.value.billed) == (True, False)


def test_a_damaged_reply_from_a_server_that_has_answered_is_worth_another_attempt():
    replies = iter(["one", Raw(200, '{"choices": ['), "two"])
    with ModelServer(lambda _: next(replies)) as server:
        provider = OpenAIProvider("m", base_url=server.url)
        assert [ask_together(provider, [CONVERSATION])[0].text for _ in range(2)] == ["one", "two"]
