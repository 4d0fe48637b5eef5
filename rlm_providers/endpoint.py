"""Where requests go, and which key and headers go with them."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from rlm_providers.errors import ModelNotConfigured
from rlm_providers.services import Service, variable

_PLACEHOLDER_KEY = "rlm-no-key"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"auth|key|token|secret|password|cookie", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A server that speaks as `service` does. With `on_account`, calls go on the user's account there."""

    service: Service
    url: str = field(repr=False)
    key: str = field(repr=False)
    on_account: bool
    headers: Mapping[str, str] = field(repr=False)

    @classmethod
    def resolve(
        cls,
        service: Service,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Self:
        """A service's key goes only to that service, or to the gateway that its own variable names."""
        api_key, headers = (api_key or "").strip(), dict(headers or {})
        url = _configured_url(service) if base_url is None else base_url.strip()
        key = api_key or service.key
        if base_url is not None and service.origin:
            on_account = False
        elif service.name == "bedrock":
            on_account = True  # Without a key, the SDK signs with the AWS credentials.
        else:
            on_account = bool(service.key_variables and (key or url == service.origin))
        if on_account:
            return cls(service, url, key, True, _account_headers(service) | headers)
        return cls(service, url, api_key or variable("RLM_API_KEY") or _PLACEHOLDER_KEY, False, headers)

    def __post_init__(self) -> None:
        if not _is_http_url(self.url):
            raise ModelNotConfigured("the base URL is not a URL of the form http://localhost:8000/v1")
        if urlsplit(self.url).query and set(self.query) != {"api-version"}:
            raise ModelNotConfigured(
                "the base URL cannot hold a query (?...) but api-version; give a key in RLM_API_KEY"
            )
        if not _fits_a_header(self.key):
            raise ModelNotConfigured(f"the key holds a character that no key has; check {self.key_variable}")
        for name, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and _fits_a_header(value)):
                raise ModelNotConfigured(
                    "a --header, or one from the environment, is a name and one line of ASCII, "
                    "as in 'X-Team: search'"
                )

    def __str__(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def base_url(self) -> str:
        """What a request's path is added to: the URL less its login, its query and any such path."""
        path = re.sub(r"/(chat/completions|embeddings)$", "", urlsplit(self.url).path.rstrip("/"))
        if self.service.protocol == "anthropic":
            path = re.sub(r"/v1(/messages)?$", "", path)
        elif self.service.name == "ollama":
            path = re.sub(r"/(api|v1)$", "", path) + "/v1"
        elif self.service.name == "azure" and path == "/openai":
            path = ""
        return f"{self}{path or self.service.path}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def login(self) -> tuple[str, str] | None:
        """The user name and password in the URL, as for a server behind a reverse proxy."""
        parts = urlsplit(self.url)
        return (unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else None

    @property
    def key_headers(self) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self.key}"}
        if self.service.protocol == "anthropic" and self.on_account:
            headers["Anthropic-Version"] = "2026-10-21"
        elif self.service.protocol == "anthropic":
            # Compatible servers differ in which header they read the key from.
            headers |= {"X-Api-Key": self.key, "Anthropic-Version": "2023-06-01"}
        elif self.service.name == "azure" or self.query:
            headers["Api-Key"] = self.key
        return headers

    @property
    def key_variable(self) -> str:
        return self.service.key_variables[0] if self.on_account else "RLM_API_KEY"

    @property
    def lacks_key(self) -> bool:
        return not self.key and self.service.name != "bedrock"

    @property
    def secrets(self) -> tuple[str, ...]:
        in_headers = (value for name, value in self.headers.items() if _SECRET_HEADER.search(name))
        of_login = (login[1], b64encode(":".join(login).encode()).decode()) if (login := self.login) else ()
        return (self.key, *of_login, *(value.rpartition(" ")[2] for value in in_headers))

    @property
    def is_direct(self) -> bool:
        """Whether this is a hosted service's own server, whose behaviour is known."""
        return self.on_account and self.url == self.service.origin

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def custom_headers(maker: str) -> dict[str, str]:
    """Those that the maker's own SDK would take from the environment, one on each line."""
    lines = (line.partition(":") for line in variable(f"{maker.upper()}_CUSTOM_HEADERS").splitlines())
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _account_headers(service: Service) -> dict[str, str]:
    if not service.header_variables:
        return {}
    named = {header: variable(name) for header, name in service.header_variables}
    return {header: value for header, value in named.items() if value} | custom_headers(service.name)


def _configured_url(service: Service) -> str:
    url = service.gateway or service.origin
    if not url:
        raise ModelNotConfigured(f"{service.name} needs your resource's address in {service.url_variable}")
    if "{region}" in url:
        if not (region := variable("AWS_REGION") or variable("AWS_DEFAULT_REGION")):
            raise ModelNotConfigured(f"{service.name} needs a region, such as us-east-1, in AWS_REGION")
        return url.replace("{region}", region)
    if service.name == "ollama" and "://" not in url:  # Ollama reads its variable as [HOST][:PORT].
        host, port = re.findall(r"(?s)^(.*?)(:\d+)?/?$", url)[0]
        return f"http://{host or 'localhost'}{port or ':11434'}"
    return url


def _fits_a_header(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.isprintable() and value == value.strip()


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
