"""Where requests go, and which key goes with them."""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from rlm_providers.errors import ModelNotConfigured

_PLACEHOLDER_KEY = "rlm-no-key"


@dataclass(frozen=True, slots=True)
class Vendor:
    """A hosted API, and the variables that configure its SDK."""

    name: str
    url: str
    url_variable: str
    key_variables: tuple[str, ...]

    @property
    def key(self) -> str:
        return next(filter(None, map(_variable, self.key_variables)), "")

    @property
    def gateway(self) -> str:
        return _variable(self.url_variable)

    @property
    def is_configured(self) -> bool:
        return bool(self.key or self.gateway)


OPENAI = Vendor("openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",))
ANTHROPIC = Vendor(
    "anthropic",
    "https://api.anthropic.com",
    "ANTHROPIC_BASE_URL",
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A server. `vendor` is None unless the calls go on the user's account with a hosted API."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    vendor: Vendor | None

    @classmethod
    def resolve(cls, vendor: Vendor, base_url: str | None, api_key: str | None) -> Self:
        """The vendor's key goes only to the vendor, or to the gateway that its SDK's own variable names."""
        api_key = (api_key or "").strip()
        if base_url is None and (api_key or vendor.key or not vendor.gateway):
            return cls(vendor.gateway or vendor.url, api_key or vendor.key, vendor)
        url = vendor.gateway if base_url is None else base_url.strip()
        return cls(url, api_key or _variable("RLM_API_KEY") or _PLACEHOLDER_KEY, None)

    def __post_init__(self) -> None:
        if not _is_http_url(self.url):
            raise ModelNotConfigured("the base URL is not a URL of the form http://localhost:8000/v1")
        if urlsplit(self.url).query:
            raise ModelNotConfigured("the base URL cannot hold a query (?...); give a key in RLM_API_KEY")
        if not (self.key.isascii() and self.key.isprintable()):
            raise ModelNotConfigured(f"the key holds a character that no key has; check {self.key_variable}")

    def __str__(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def key_variable(self) -> str:
        return self.vendor.key_variables[0] if self.vendor else "RLM_API_KEY"

    @property
    def login(self) -> tuple[str, str] | None:
        """The user name and password in the URL, as for a server behind a reverse proxy."""
        parts = urlsplit(self.url)
        return (unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else None

    @property
    def url_without_login(self) -> str:
        return f"{self}{urlsplit(self.url).path}"

    @property
    def secrets(self) -> tuple[str, ...]:
        return (self.key, self.login[1]) if self.login else (self.key,)

    @property
    def is_direct(self) -> bool:
        """Whether this is the vendor's own server, whose behaviour is known."""
        return self.vendor is not None and self.url.rstrip("/") == self.vendor.url

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        return False
