import pytest

from rlm_providers import (
    AnthropicProvider,
    CommandProvider,
    ModelNotConfigured,
    OllamaProvider,
    OpenAIProvider,
    choose_provider,
    choose_providers,
)
from tests.model_server import ModelServer
from tests.providers.calls import ask

URL = "http://localhost:8000/v1"


@pytest.mark.parametrize(
    ("keys", "options", "kind", "model"),
    [
        ("OPENAI_API_KEY", {}, OpenAIProvider, "gpt-6.2-sol"),
        ("OPENAI_API_KEY ANTHROPIC_API_KEY", {}, OpenAIProvider, "gpt-6.2-sol"),
        ("ANTHROPIC_API_KEY", {}, AnthropicProvider, "claude-sonnet-5-6"),
        ("ANTHROPIC_AUTH_TOKEN", {}, AnthropicProvider, "claude-sonnet-5-6"),
        ("OPENAI_API_KEY ANTHROPIC_API_KEY", {"model": "claude-x"}, AnthropicProvider, "claude-x"),
        (
            "OPENAI_API_KEY ANTHROPIC_API_KEY",
            {"provider": "Anthropic"},
            AnthropicProvider,
            "claude-sonnet-5-6",
        ),
        ("", {"provider": "OLLAMA", "model": "qwen3"}, OllamaProvider, "qwen3"),
        ("ANTHROPIC_API_KEY", {"base_url": URL, "model": "claude-x"}, OpenAIProvider, "claude-x"),
        ("OPENAI_API_KEY", {"base_url": URL}, OpenAIProvider, "default"),
        ("", {"provider": "anthropic", "base_url": URL, "model": "m"}, AnthropicProvider, "m"),
        ("GEMINI_API_KEY", {}, OpenAIProvider, "gemini-3.8-flash"),
        ("GEMINI_API_KEY ANTHROPIC_API_KEY", {}, AnthropicProvider, "claude-sonnet-5-6"),
        ("OPENAI_API_KEY", {"command": "cat"}, CommandProvider, "command"),
    ],
)
def test_defaults(monkeypatch, keys, options, kind, model):
    for name in keys.split():
        monkeypatch.setenv(name, "test-key")
    chosen = choose_provider(**options)
    assert (type(chosen), chosen.model) == (kind, model)
    assert chosen.concurrency == (4 if kind in (OllamaProvider, CommandProvider) else 32)


def test_the_sdks_base_url_needs_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert repr(choose_provider(model="m")) == "<OpenAIProvider m at http://localhost:8000>"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no model is configured"),
        ({"provider": "anthropic"}, "ANTHROPIC_API_KEY is not set"),
        ({"provider": "acme"}, "unknown provider 'acme'"),
        ({"provider": "ollama"}, "ollama list"),
        ({"command": "cat", "base_url": URL}, "cannot go with"),
        ({"command": "cat", "effort": "low"}, "takes no `effort`"),
        ({"provider": "ollama", "model": "deepseek:7b"}, "write ollama:deepseek:7b"),
        ({"model": "groq:m"}, "GROQ_API_KEY is not set"),
    ],
)
def test_a_refusal_lists_the_ways(monkeypatch, options, cause):
    monkeypatch.setenv("PATH", "")  # Ollama may be installed.
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    with pytest.raises(ModelNotConfigured, match=cause) as caught:
        choose_provider(**options)
    for way in ("OPENAI_API_KEY", "--provider ollama", "--base-url", "--llm-cmd", "--replay"):
        assert way in str(caught.value)


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://host", "http://", "http://host:port", "http://[", " "]
)
def test_a_malformed_base_url(url):
    with pytest.raises(ModelNotConfigured, match="of the form http://"):
        choose_provider(base_url=url)


@pytest.mark.parametrize(
    ("options", "root", "sub"),
    [
        ({}, "gpt-6.2-sol api.openai.com", "gpt-6-luna api.openai.com"),
        (
            {"provider": "anthropic"},
            "claude-sonnet-5-6 api.anthropic.com",
            "claude-haiku-5-5 api.anthropic.com",
        ),
        ({"model": "gpt-6.2-sol"}, "gpt-6.2-sol api.openai.com", None),
        ({"model": "ft:gpt-x:acme"}, "ft:gpt-x:acme api.openai.com", None),
        ({"sub_model": "Anthropic:claude-x"}, "gpt-6.2-sol api.openai.com", "claude-x api.anthropic.com"),
        ({"sub_model": "claude-x"}, "gpt-6.2-sol api.openai.com", "claude-x api.anthropic.com"),
        ({"model": "groq:a/b", "sub_model": "gpt-x"}, "a/b api.groq.com", "gpt-x api.groq.com"),
        ({"provider": "ollama", "model": "qwen3:8b"}, "qwen3:8b localhost:11434", None),
        (
            {"model": "ollama:qwen3:8b", "sub_model": "qwen3:1b"},
            "qwen3:8b localhost:11434",
            "qwen3:1b localhost:11434",
        ),
        ({"base_url": URL}, "default localhost:8000", None),
        ({"base_url": URL, "sub_model": "claude-x"}, "default localhost:8000", "claude-x localhost:8000"),
        ({"base_url": URL, "sub_model": "openai:b"}, "default localhost:8000", "b api.openai.com"),
        (
            {"base_url": URL, "model": "ollama:a", "sub_model": "ollama:b"},
            "a localhost:8000",
            "b localhost:8000",
        ),
    ],
)
def test_where_the_root_and_the_calls_below_it_go(monkeypatch, options, root, sub):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GROQ_API_KEY"):
        monkeypatch.setenv(name, "test-key")
    chosen = choose_providers(**options)
    assert [each and f"{each.model} {str(each.endpoint).partition('//')[2]}" for each in chosen] == [
        root,
        sub,
    ]


def test_headers_and_options_stay_with_the_roots_server(monkeypatch):
    with ModelServer(lambda _: "ok") as server:
        monkeypatch.setenv("OLLAMA_HOST", server.origin.removeprefix("http://"))
        given = {
            "base_url": server.url,
            "options": {"seed": 1},
            "headers": {"X-A": "b"},
            "sub_effort": "high",
        }
        for sub_model in ("small", "ollama:small"):
            ask(choose_providers(sub_model=sub_model, **given)[1])
    sent = [(r.body.get("seed"), r.headers.get("x-a"), r.body["reasoning_effort"]) for r in server.requests]
    assert sent == [(1, "b", "high"), (None, None, "high")]


def test_ollamas_models_are_offered_only_where_it_is_installed(monkeypatch, tmp_path):
    models = [
        {"name": "qwen3:8b"},
        {"name": "all-minilm", "details": {"family": "bert"}},
        {"name": "\x1b[2J"},
    ]
    monkeypatch.setenv("PATH", str(tmp_path))
    with ModelServer(lambda _: "ok", pages={"/api/tags": {"models": models}}) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.origin)
        with pytest.raises(ModelNotConfigured):
            choose_provider()
        assert not server.connections
        (tmp_path / "ollama").touch(0o755)
        with pytest.raises(ModelNotConfigured, match=r"add:\n  --model ollama:qwen3:8b\nChoose"):
            choose_provider()
    with pytest.raises(ModelNotConfigured, match=r"configured.\nChoose"):
        choose_provider()
