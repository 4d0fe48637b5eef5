import pytest

from rlm_providers import (
    AnthropicProvider,
    CommandProvider,
    ModelNotConfigured,
    OllamaProvider,
    OpenAIProvider,
    choose_provider,
)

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
    ],
)
def test_a_refusal_lists_the_ways(monkeypatch, options, cause):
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
