"""The models that the engine can call. No HTTP client is imported until a call needs it."""

from rlm_common.errors import RlmError
from rlm_providers.anthropic import AnthropicProvider
from rlm_providers.base import Message, Provider, Reply, Request, Tokens, Turn
from rlm_providers.choose import choose_provider, choose_providers, sub_provider_of
from rlm_providers.command import CommandProvider
from rlm_providers.errors import (
    CallFailed,
    ModelNotConfigured,
    PromptTooLong,
    ProviderError,
    TransientError,
    Unreachable,
)
from rlm_providers.ollama import OllamaProvider
from rlm_providers.openai import OpenAIProvider
from rlm_providers.prices import Price, price_of
from rlm_providers.recording import BadTrace
from rlm_providers.replay import RecordedStop, ReplayProvider
from rlm_providers.retries import with_retries
from rlm_providers.scripted import ScriptedProvider
from rlm_providers.services import SERVICES
from rlm_providers.tokens import estimate_tokens, most_tokens
from rlm_providers.traits import identity_of, window_of
from rlm_providers.tuning import parse_headers, parse_options

__all__ = [
    "SERVICES",
    "AnthropicProvider",
    "BadTrace",
    "CallFailed",
    "CommandProvider",
    "Message",
    "ModelNotConfigured",
    "OllamaProvider",
    "OpenAIProvider",
    "Price",
    "PromptTooLong",
    "Provider",
    "ProviderError",
    "RecordedStop",
    "ReplayProvider",
    "Reply",
    "Request",
    "RlmError",
    "ScriptedProvider",
    "Tokens",
    "TransientError",
    "Turn",
    "Unreachable",
    "choose_provider",
    "choose_providers",
    "estimate_tokens",
    "identity_of",
    "most_tokens",
    "parse_headers",
    "parse_options",
    "price_of",
    "sub_provider_of",
    "window_of",
    "with_retries",
]
