import asyncio
import random
import time
from email.utils import formatdate

import pytest

from rlm_providers import (
    CallFailed,
    OllamaProvider,
    OpenAIProvider,
    PromptTooLong,
    ProviderError,
    TransientError,
    Unreachable,
)
from tests.model_server import Completion, Drop, ModelServer, Raw
from tests.providers.calls import ask, both_protocols, failure_of, prompt, refusal

FAILURES = [
    (refusal(401, "Incorrect key"), ProviderError, "check RLM_API_KEY"),
    (refusal(403, "Forbidden"), ProviderError, "may use m"),
    (refusal(404, "model 'm' not found"), ProviderError, "`model`"),
    (refusal(400, "Invalid model name passed in"), ProviderError, "`model`"),
    (Raw(404, "404 page not found"), ProviderError, "base URL"),
    (Raw(307, "", {"Location": "/elsewhere"}), ProviderError, "base URL"),
    (Raw(200, "<html>Welcome</html>", {"Content-Type": "text/html"}), ProviderError, "base URL"),
    (Raw(200, {}), ProviderError, "not a model's reply"),
    (Raw(200, '{"choices": ['), TransientError, "cut short"),
    (refusal(429, "Check your plan", type="insufficient_quota"), ProviderError, "add credit"),
    (refusal(429, "Stop", details={"error_code": "enforced_spend_limit_reached"}), ProviderError, "quota"),
    (refusal(400, "Your credit balance is too low"), ProviderError, "quota"),
    (refusal(402, "Pay"), ProviderError, "quota"),
    (refusal(400, "The prompt was filtered"), CallFailed, "filtered"),
    (refusal(400, "Too much", code="context_length_exceeded"), PromptTooLong, "smaller pieces"),
    (refusal(400, "prompt is too long: 210000 tokens > 200000 maximum"), PromptTooLong, "210000"),
    (refusal(400, "Too much", type="exceed_context_size_error"), PromptTooLong, "smaller pieces"),
    (refusal(429, "Request too large for m", code="rate_limit_exceeded"), PromptTooLong, "smaller pieces"),
    (Raw(413, "<html>nginx</html>"), PromptTooLong, "smaller pieces"),
    (refusal(429, "Slow down"), TransientError, "429: Slow down"),
    (refusal(529, "Overloaded"), TransientError, "529"),
    (Raw(502, "<html>\x1b[2J" + "bad gateway " * 9000), TransientError, "502"),
    (refusal(200, "Upstream fell over", code=502), TransientError, "Upstream"),
    (Raw(200, {"type": "error", "error": {"type": "overloaded_error"}}), TransientError, "overloaded"),
    (Completion("half an ans", "error"), TransientError, "broke off"),
    (Drop(), TransientError, "lost"),
    (Raw(200, "{", {"Content-Length": 99, "Connection": "close"}), TransientError, "lost"),
    (Raw(500, "{", {"Content-Length": 99, "Connection": "close"}), TransientError, "127.0.0.1"),
    (Raw(200, "not gzip", {"Content-Encoding": "gzip"}), TransientError, "lost"),
]


@both_protocols
@pytest.mark.parametrize(("response", "error_type", "words"), FAILURES)
def test_each_failure_has_its_kind_and_remedy(kind, response, error_type, words):
    error = failure_of(kind, response)
    assert type(error) is error_type
    assert words in str(error)
    assert str(error).isprintable() and len(str(error)) < 1300


@both_protocols
def test_retry_after_in_each_form(kind):
    def wait(headers):
        error = failure_of(kind, refusal(429, "Slow down", headers))
        assert error.rate_limited
        return error.retry_after

    assert wait({"Retry-After": "7"}) == 7
    assert wait({"Retry-After": "7", "retry-after-ms": "250"}) == 0.25
    assert 50 < wait({"Retry-After": formatdate(time.time() + 90, usegmt=True)}) <= 90
    assert wait({"Retry-After": "soon"}) is None


@both_protocols
def test_an_absent_server_a_slow_one_and_one_without_tls(kind):
    with ModelServer(lambda _: "late", latency=60) as server:
        with pytest.raises(TransientError, match="timed out"):
            ask(kind("m", base_url=server.url, timeout=0.05))
        with pytest.raises(ProviderError, match="speaks HTTPS"):
            ask(kind("m", base_url=server.url.replace("http:", "https:")))
    with pytest.raises(Unreachable, match="server is running"):
        ask(kind("m", base_url=server.url))


@both_protocols
def test_any_json_gives_a_reply_or_a_provider_error(kind):
    rng = random.Random(1)
    names = ["choices", "message", "content", "usage", "error", "type", "text", "code", "refusal"]

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([None, 5, -1.5, "text", True, [], {}])
        return (
            [value(depth - 1)] if rng.random() < 0.3 else {n: value(depth - 1) for n in rng.sample(names, 5)}
        )

    with ModelServer(lambda _: Raw(rng.choice([200, 200, 400, 500]), value(4))) as server:
        provider = kind("m", base_url=server.url)
        for _ in range(150):
            try:
                assert isinstance(ask(provider).text, str)
            except ProviderError as error:
                assert server.origin in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "It was a dreary night of November. " * 1000,
        "07:02:11 sshd[24200]: 173.234.31.186 closed\n" * 400,
        "数据，" * 9000,
    ],
    ids=["prose", "log", "chinese"],
)
def test_a_server_that_silently_cuts_the_prompt(text):
    cut = Completion("a guess", usage={"prompt_tokens": 2048})
    with ModelServer(lambda _: cut) as server, pytest.raises(PromptTooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask(OllamaProvider("m", base_url=server.origin), prompt(text))


def test_long_but_cheap_text_is_not_taken_for_a_cut():
    table = ("name" + " " * 120 + "-" * 80 + "\n") * 2000
    with ModelServer(lambda _: Completion("ok", usage={"prompt_tokens": 10_000})) as server:
        assert ask(OllamaProvider("m", base_url=server.origin), prompt(table)).text == "ok"


def limited(server, complaint, *, counts_input):
    """The reply of a server that allows 4,096 tokens."""
    request = server.requests[-1]
    asked, sent = request.body["max_tokens"], len(request.messages[0]["content"]) // 4
    if asked + sent * counts_input <= 4096:
        return "ok"
    return refusal(400, complaint.format(asked=asked, sent=sent, total=asked + sent))


CEILINGS = [
    "max_tokens is too large: {asked}. This model supports at most 4096 completion tokens.",
    "max_tokens: {asked} > 4096, which is the maximum allowed number of output tokens for claude-3-20240307",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
]
WINDOWS = [
    "This model's maximum context length is 4096 tokens. However, you requested {total} tokens "
    "({sent} in the messages, {asked} in the completion).",
    "'max_tokens' is too large: {asked}. This model's maximum context length is 4096 tokens "
    "and your request has {sent} input tokens.",
    "max_tokens={asked} cannot be greater than max_model_len=4096",
    "input length and `max_tokens` exceed context limit: {sent} + {asked} > 4096",
]


@both_protocols
@pytest.mark.parametrize("complaint", CEILINGS + WINDOWS)
def test_a_refused_output_limit_is_lowered_once_and_remembered(kind, complaint):
    with ModelServer(lambda _: limited(server, complaint, counts_input=complaint in WINDOWS)) as server:
        provider = kind("m", base_url=server.url)
        assert [ask(provider, prompt("word" * n)).text for n in (1200, 3000, 10)] == ["ok"] * 3
    assert len(server.requests) == 4
    assert server.requests[-1].body["max_tokens"] > 4000


@both_protocols
@pytest.mark.parametrize("complaint", WINDOWS)
def test_no_output_limit_saves_a_prompt_beyond_the_window(kind, complaint):
    with ModelServer(lambda _: limited(server, complaint, counts_input=True)) as server:
        provider = kind("m", base_url=server.url)
        with pytest.raises(PromptTooLong):
            ask(provider, prompt("word" * 5000))
        assert ask(provider).text == "ok"


def test_a_reply_is_utf8_whatever_its_server_declares():
    body = '\ufeff{"choices": [{"message": {"content": "Zoë"}, "finish_reason": "stop"}]}'
    latin = {"Content-Type": "application/json; charset=ISO-8859-1"}
    with ModelServer(lambda _: Raw(200, body, latin)) as server:
        assert ask(OpenAIProvider("m", base_url=server.url)).text == "Zoë"


def test_spaces_that_keep_a_connection_alive_do_not_put_off_the_timeout():
    async def drip(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not reader.at_eof() and not writer.is_closing():
            writer.write(b" ")
            await asyncio.sleep(0.02)

    async def call():
        async with await asyncio.start_server(drip, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            await OpenAIProvider("m", base_url=url, timeout=0.5).complete(prompt())

    with pytest.raises(TransientError, match="timed out"):
        asyncio.run(call())
