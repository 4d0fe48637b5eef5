"""From the user's model options to providers."""

from collections.abc import Mapping
from typing import Any

from rlm_providers.anthropic import AnthropicProvider
from rlm_providers.base import Provider
from rlm_providers.command import CommandProvider
from rlm_providers.errors import ModelNotConfigured
from rlm_providers.http_provider import HttpProvider
from rlm_providers.ollama import OllamaProvider, installed_models
from rlm_providers.openai import OpenAIProvider
from rlm_providers.services import SERVICES, split_model_name

_WAYS = """Choose a model in one of these ways:
  set OPENAI_API_KEY or ANTHROPIC_API_KEY   a hosted model
  --model PROVIDER:NAME                     one at {others}
  --provider ollama --model NAME            a local model
  --base-url URL --model NAME               an OpenAI-compatible server (its key, if any, in RLM_API_KEY)
  --llm-cmd COMMAND                         a program that reads a prompt and prints the reply
  --replay FILE                             a recorded run, with no model"""
# A server with one model ignores the name. One with many refuses this, rather than bill for our guess.
_UNNAMED_MODEL = "default"
_MAKERS = {"claude": "anthropic", "gpt-": "openai", "gemini-": "gemini"}
_MOST_OFFERED = 10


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
    """The root's provider, and the one for calls below the root if that is another.

    The address, options and headers are for the root's server, so a sub-model elsewhere gets none of them.
    """
    shared: dict[str, Any] = {"base_url": base_url, "options": options, "headers": headers}
    sub_service, sub_name = split_model_name(sub_model or "")
    root = choose_provider(
        provider=provider,
        model=model,
        command=command,
        effort=effort,
        sub_effort=None if sub_model else sub_effort,
        **shared,
    )
    if not sub_model:
        return root, sub_provider_of(root, None)
    if isinstance(root, HttpProvider):
        service, is_named = root.endpoint.service.name, provider or split_model_name(model or "")[0]
        if not (sub_service or is_named or base_url):
            sub_service = _maker_of(sub_name)
        if not sub_service or (sub_service == service and (is_named or not base_url)):
            if "/deployments/" in root.endpoint.base_url:
                raise _refusal(
                    "the URL names one deployment; for --sub-model, give the resource's address alone"
                )
            return root, _connect(service, sub_name, sub_effort=sub_effort, **shared)
    elif not sub_service:
        raise _refusal("beside --llm-cmd, give --sub-model with its provider, as in ollama:qwen3")
    return root, _connect(sub_service, sub_name, sub_effort=sub_effort)


def choose_provider(
    *,
    provider: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    command: str | None = None,
    effort: str | None = None,
    sub_effort: str | None = None,
    options: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Provider:
    """The provider that the options name, or else the one whose key is set."""
    tuning = {"effort": effort, "sub_effort": sub_effort, "options": options, "headers": headers}
    service, (prefix, name) = (provider or "").strip().lower(), split_model_name(model or "")
    if command is not None:
        if service or prefix or name or base_url:
            raise _refusal("--llm-cmd is the model, so it cannot go with --provider, --model or --base-url")
        if any(tuning.values()):
            raise _refusal(
                "--llm-cmd takes no --effort, --sub-effort, --option or --header; set them in the command"
            )
        return CommandProvider(command)
    if service and service not in SERVICES:
        raise _refusal(f"unknown provider {provider!r}; the providers are {', '.join(SERVICES)}")
    if service and prefix and prefix != service:
        raise _refusal(
            f"--provider is {service}, but --model names {prefix}; leave out --provider or, "
            f"for a model of that name at {service}, write {service}:{model}"
        )
    service = service or prefix
    if base_url and not service:
        service, name = "openai", name or _UNNAMED_MODEL
    if not (service := service or implied_service(name)):
        raise _refusal("no model is configured", offer=True)
    return _connect(service, name, base_url=base_url, **tuning)


def sub_provider_of(root: Provider, given: Provider | None) -> Provider | None:
    """The provider for calls below the root, or None if `root` takes those too."""
    if given is None:
        return root.with_small_model() if isinstance(root, HttpProvider) else None
    return given.below_the_root() if isinstance(given, HttpProvider) and given is not root else given


def _connect(service: str, model: str, base_url: str | None = None, **tuning: Any) -> Provider:
    if service == "ollama":
        if not model:
            raise _refusal(
                "Ollama has no default model; give --model one that `ollama list` shows", offer=not base_url
            )
        return OllamaProvider(model, base_url=base_url or None, **tuning)
    kind = OpenAIProvider if SERVICES[service].protocol == "openai" else AnthropicProvider
    chosen = kind(model, service=service, base_url=base_url or None, **tuning)
    if chosen.endpoint.lacks_key:
        raise _refusal(f"{chosen.model} needs a key, and {chosen.endpoint.key_variable} is not set")
    return chosen


def implied_service(model: str) -> str:
    """Where a model goes when no provider or server is named; "" if none is configured."""
    keyed = [row for row in SERVICES.values() if row.key]
    gateways = [SERVICES[name] for name in ("openai", "anthropic") if SERVICES[name].gateway]
    # A gateway of the two protocols comes before another service's key, which may be set for other programs.
    candidates = sorted(keyed + gateways, key=lambda row: row.name != row.protocol)
    return (_maker_of(model) or candidates[0].name) if candidates else ""


def _maker_of(model: str) -> str:
    """The service that a model's name points to, unless only a gateway, which may serve any name, is set."""
    maker = next((service for start, service in _MAKERS.items() if model.startswith(start)), "")
    if maker and not SERVICES[maker].is_configured:
        if SERVICES["openai"].gateway:
            return "openai"
        if maker == "openai" and SERVICES["azure"].key:
            return "azure"
    return maker


def _refusal(cause: str, *, offer: bool = False) -> ModelNotConfigured:
    others = ", ".join(name for name, row in SERVICES.items() if row.key_variables and name != row.protocol)
    lines = [f"{cause}."]
    if offer and (models := installed_models()[:_MOST_OFFERED]):
        lines += [
            "Ollama is installed. To use one of its models, add:",
            *(f"  --model ollama:{m}" for m in models),
        ]
    return ModelNotConfigured("\n".join([*lines, _WAYS.format(others=others)]))
