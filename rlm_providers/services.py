"""The services that `--provider` can name."""

import os
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Service:
    """A hosted API or a local server, and the variables that configure it."""

    name: str
    origin: str = ""  # Empty where each account has an address of its own.
    path: str = ""  # Follows an address that has no path.
    url_variable: str = ""
    key_variables: tuple[str, ...] = ()
    header_variables: tuple[tuple[str, str], ...] = ()  # Each header of an account, and its variable.
    price_list: str = ""  # Its id in genai-prices.
    model: str = ""
    small_model: str = ""
    protocol: Literal["openai", "anthropic"] = "openai"

    @property
    def key(self) -> str:
        return next(filter(None, map(variable, self.key_variables)), "")

    @property
    def gateway(self) -> str:
        return variable(self.url_variable)

    @property
    def is_configured(self) -> bool:
        return bool(self.key or self.gateway)


# With no provider named, the first whose key is set is used.
_SERVICES = (
    Service(
        "openai",
        origin="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        header_variables=(("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")),
        price_list="openai",
        model="gpt-6.2-sol",
        small_model="gpt-6-luna",
    ),
    Service(
        "anthropic",
        origin="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        header_variables=(("Anthropic-Workspace-Id", "ANTHROPIC_WORKSPACE_ID"),),
        price_list="anthropic",
        model="claude-sonnet-5-6",
        small_model="claude-haiku-5-5",
        protocol="anthropic",
    ),
    Service(
        "gemini",
        origin="https://generativelanguage.googleapis.com",
        path="/v1beta/openai",
        url_variable="GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY",),
        price_list="google",
        model="gemini-3.8-flash",
        small_model="gemini-3.5-flash-lite",
    ),
    Service(
        "openrouter",
        origin="https://openrouter.ai",
        path="/api/v1",
        url_variable="OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        price_list="openrouter",
        model="anthropic/claude-sonnet-5.6",
        small_model="anthropic/claude-haiku-5.5",
    ),
    Service(
        "groq",
        origin="https://api.groq.com",
        path="/openai/v1",
        url_variable="GROQ_BASE_URL",
        key_variables=("GROQ_API_KEY",),
        price_list="groq",
        model="openai/gpt-oss-120b",
        small_model="openai/gpt-oss-20b",
    ),
    Service(
        "deepseek",
        origin="https://api.deepseek.com",
        url_variable="DEEPSEEK_BASE_URL",
        key_variables=("DEEPSEEK_API_KEY",),
        price_list="deepseek",
        model="deepseek-v4-pro",
        small_model="deepseek-flash",
    ),
    Service(
        "azure",
        path="/openai/v1",
        url_variable="AZURE_OPENAI_ENDPOINT",
        key_variables=("AZURE_OPENAI_API_KEY",),
        price_list="azure",
    ),
    Service(
        "bedrock",
        origin="https://bedrock-mantle.{region}.api.aws",
        path="/anthropic",
        url_variable="ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
        price_list="aws",
        model="anthropic.claude-sonnet-5-6",
        small_model="anthropic.claude-haiku-5-5",
        protocol="anthropic",
    ),
    Service("ollama", origin="http://localhost:11434", path="/v1", url_variable="OLLAMA_HOST"),
)
SERVICES = {service.name: service for service in _SERVICES}


def split_model_name(name: str) -> tuple[str, str]:
    """The service and the model in `anthropic:claude-haiku-5-5`. Ollama's `qwen3:8b` names no service."""
    prefix, colon, model = name.strip().partition(":")
    return (prefix.lower(), model.strip()) if colon and prefix.lower() in SERVICES else ("", name.strip())


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()
