"""From the user's model options to a provider."""

from collections.abc import Mapping
from typing import Any

from rlm_providers.anthropic import AnthropicProvider
from rlm_providers.base import Provider
from rlm_providers.command import CommandProvider
from rlm_providers.endpoint import ANTHROPIC, OPENAI
from rlm_providers.errors import ModelNotConfigured
from rlm_providers.openai import OllamaProvider, OpenAIProvider

_WAYS = """Choose a model in one of these ways:
  set OPENAI_API_KEY or ANTHROPIC_API_KEY   a hosted model
  --provider ollama --model NAME            a local model
  --base-url URL --model NAME               an OpenAI-compatible server (its key, if any, in RLM_API_KEY)
  --llm-cmd COMMAND                         a program that reads a prompt and prints the reply
  --replay FILE                             a recorded run, with no model"""
# A server with one model ignores the name. One with many refuses this, rather than bill for our guess.
_UNNAMED_MODEL = "default"


def choose_providers(
    *,
    provider: str | None = None,
    model: str | None = None,
    sub_model: str | None = None,
    base_url: str | None = None,
    command: str | None = None,
    effort: str | None = None,
    sub_effort: str | None = None,
    options: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
) -> tuple[Provider, Provider | None]:
    """The root's provider, and the one for calls below the root if that is another."""
    root = choose_provider(provider=provider, model=model, base_url=base_url, command=command)
    if not sub_model:
        return root, None
    return root, choose_provider(provider=provider, model=sub_model, base_url=base_url, command=command)


def sub_provider_of(root: Provider, given: Provider | None) -> Provider | None:
    """The provider for calls below the root, or None if `root` takes those too."""
    return given


def choose_provider(
    *,
    provider: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    command: str | None = None,
) -> Provider:
    """The provider that the options name, or else the one whose key is set."""
    name, model, base_url = (provider or "").strip().lower(), (model or "").strip(), base_url or None
    if command is not None:
        if name or model or base_url:
            raise _refusal("--llm-cmd is the model, so it cannot go with --provider, --model or --base-url")
        return CommandProvider(command)
    if name == "ollama":
        if not model:
            raise _refusal("Ollama has no default model; give --model one that `ollama list` shows")
        return OllamaProvider(model, base_url=base_url)
    if base_url and not name:
        return OpenAIProvider(model or _UNNAMED_MODEL, base_url=base_url)
    name = name or _implied_provider(model)
    if name not in ("openai", "anthropic"):
        raise _refusal(f"unknown provider {provider!r}; the providers are openai, anthropic and ollama")
    kind = OpenAIProvider if name == "openai" else AnthropicProvider
    chosen = kind(model, base_url=base_url) if model else kind(base_url=base_url)
    if not chosen.endpoint.key:
        raise _refusal(f"{chosen.model} needs a key, and {chosen.endpoint.key_variable} is not set")
    return chosen


def _implied_provider(model: str) -> str:
    if not (OPENAI.is_configured or ANTHROPIC.is_configured):
        raise _refusal("no model is configured")
    if model.startswith("claude") and (ANTHROPIC.is_configured or not OPENAI.gateway):
        return "anthropic"
    if model.startswith("gpt-") or OPENAI.key:
        return "openai"
    return "anthropic" if ANTHROPIC.key or not OPENAI.gateway else "openai"


def _refusal(cause: str) -> ModelNotConfigured:
    return ModelNotConfigured(f"{cause}.\n{_WAYS}")
