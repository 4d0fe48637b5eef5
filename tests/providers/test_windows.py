import random
import re

import pytest

from rlm_providers import (
    CommandProvider,
    Message,
    OllamaProvider,
    OpenAIProvider,
    PromptTooLong,
    Request,
    Turn,
    window_of,
)
from tests.model_server import Completion, ModelServer
from tests.providers.calls import ask, prompt

QUESTION = "Which host fails most?"


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/props": {"default_generation_settings": {"n_ctx": 8192}}}, 8192),
        (
            {
                "/api/ps": {
                    "models": [
                        {"name": "a", "context_length": 9},
                        {"name": "m:latest", "context_length": 4096},
                    ]
                }
            },
            4096,
        ),
        ({"/v1/models": {"data": [{"id": "m", "max_model_len": 32768}]}}, 32768),
        (
            {
                "/api/v0/models": {
                    "data": [{"id": "m", "max_context_length": 9, "loaded_context_length": 4096}]
                }
            },
            4096,
        ),
        (
            {"/props": "<html>", "/api/ps": [1], "/v1/models": {"data": [{"id": "m", "max_model_len": "?"}]}},
            None,
        ),
    ],
    ids=["llama.cpp", "Ollama", "vLLM", "LM Studio", "other"],
)
def test_a_server_is_asked_for_its_window_once(pages, window):
    with ModelServer(lambda _: "ok", pages=pages) as server:
        provider = OpenAIProvider("m", base_url=server.url)
        assert window_of(provider) == window_of(provider) == window
    assert len(server.connections) == 1


def test_an_absent_server_and_a_command_have_no_window():
    with ModelServer(lambda _: "ok") as server:
        provider = OpenAIProvider("m", base_url=server.url)
    assert window_of(provider) is window_of(CommandProvider("cat")) is None


def by_length(text):
    return len(text) // 4


def by_digits(text):
    return len(re.findall(r" ?[A-Za-z]{1,7}|\S|\n", text))


class Ollama(ModelServer):
    """Over its window it drops the oldest messages but the system's, and says nothing."""

    def __init__(self, count, window, *, tells_window):
        super().__init__(self.answer)
        self.count, self.window, self.tells_window, self.has_dropped = count, window, tells_window, False

    def answer(self, messages):
        if self.tells_window:
            self.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": self.window}]}
        sizes = [self.count(message["content"]) + 4 for message in messages]
        while sum(sizes) > self.window:
            del sizes[1]
            self.has_dropped = True
        return Completion("ok", usage={"prompt_tokens": sum(sizes), "completion_tokens": 1})


def turns(seed):
    rng = random.Random(seed)

    def log(lines):
        return "".join(
            f"07:{rng.randrange(60):02} sshd[{rng.randrange(9999)}] session closed\n" for _ in range(lines)
        )

    messages = (
        Message("system", "Write a script each turn. " * 300),
        Message("user", f"{QUESTION}\n{log(60)}"),
    )
    for number in range(1, 99):
        yield Request(messages, turn=Turn(QUESTION, 0, number))
        messages += (
            Message("assistant", "print(ctx_lines(1, 50));"),
            Message("user", log(rng.randint(1, 60))),
        )


@pytest.mark.parametrize("tells_window", [True, False])
@pytest.mark.parametrize("count", [by_length, by_digits])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_message_that_ollama_drops_is_noticed(seed, count, tells_window):
    with Ollama(count, 6000, tells_window=tells_window) as server:
        provider = OllamaProvider("m", base_url=server.origin)
        assert window_of(provider) is None
        with pytest.raises(PromptTooLong, match="OLLAMA_CONTEXT_LENGTH") as caught:
            for request in turns(seed):
                ask(provider, request)
                assert not server.has_dropped
    assert server.has_dropped and caught.value.tokens.input <= 6000
    assert caught.value.window == window_of(provider) == (6000 if tells_window else None)
    assert all(QUESTION in request.messages[0]["content"] for request in server.requests)


@pytest.mark.parametrize("count", [by_length, by_digits, lambda _: 900])
def test_a_conversation_that_fits_is_never_taken_for_a_cut(count):
    with Ollama(count, 100_000, tells_window=True) as server:
        provider = OllamaProvider("m", base_url=server.origin)
        assert all(ask(provider, request).text for request, _ in zip(turns(0), range(12), strict=False))


@pytest.mark.parametrize("counted", [2050, 4096])
def test_ollama_trims_one_dense_prompt(counted):
    pages = {"/api/ps": {"models": [{"name": "m", "context_length": 4096}]}}
    with ModelServer(lambda _: Completion("ok", usage={"prompt_tokens": counted}), pages=pages) as server:
        with pytest.raises(PromptTooLong) as caught:
            ask(OllamaProvider("m", base_url=server.origin), prompt("1704067200," * 450))
        assert caught.value.window == 4096
        assert ask(OllamaProvider("m", base_url=server.origin), prompt("1704067200," * 186)).text == "ok"
