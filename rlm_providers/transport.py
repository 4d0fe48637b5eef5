"""Carries JSON to an endpoint, through the SDK of its protocol."""

import importlib
import json
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from rlm_providers.clients import ClientPool
from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import ProviderError, TransientError, Unreachable
from rlm_providers.redaction import quotable
from rlm_providers.services import variable

if TYPE_CHECKING:
    import httpx2

_CONNECT_TIMEOUT = 5.0
_LOOK_UP_TIMEOUT = 2.0
# The SDKs share dependencies, which two threads must not import at once.
_importing = threading.Lock()


class Transport:
    """Posts plain JSON through an SDK's client, whose typed resources would slow start-up and each call."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._sdk: Any = None
        self._clients = ClientPool(self._new_client)
        self._is_bedrock = endpoint.on_account and endpoint.service.name == "bedrock"

    def warm_up(self) -> None:
        """Import the SDK and load the certificates."""
        with _importing:
            if self._sdk is None:
                import ssl

                import httpx2

                # Plain HTTP needs no certificates, and they are slow to load.
                plain = str(self._endpoint).startswith("http:")
                self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else httpx2.create_ssl_context()
                self._sdk = importlib.import_module(self._endpoint.service.protocol)

    async def post(self, path: str, body: dict[str, Any]) -> "httpx2.Response":
        """The response, whatever its status."""
        endpoint = self._endpoint
        if endpoint.lacks_key:
            raise ProviderError(f"there is no key for {endpoint}; set {endpoint.key_variable}")
        if self._sdk is None:
            self.warm_up()
        import httpx2

        url = endpoint.base_url
        if endpoint.query and url.endswith("/openai/v1") and endpoint.query["api-version"][:1].isdigit():
            # Azure's dated versions have a path for each deployment.
            url = f"{url.removesuffix('/v1')}/deployments/{quote(body['model'], safe='')}"
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
        with self._clients.borrow() as client:
            try:
                response = await client.post(url + path, content=_Unlogged(content), cast_to=httpx2.Response)
            except self._sdk.APIStatusError as error:
                response = error.response
            except self._sdk.APIConnectionError as error:
                # The SDK's error holds the request, key and all.
                raise self._connection_error(error.__cause__ or error) from None
            except Exception as error:  # Signing fails in botocore's ways, or for want of botocore.
                if not self._is_bedrock:
                    raise
                raise ProviderError(
                    f"cannot sign a request to {endpoint}; set {endpoint.key_variable}, or install "
                    f"anthropic[bedrock] and set up AWS credentials ({quotable(str(error))})"
                ) from None
        return cast(httpx2.Response, response)

    def look_up(self, paths: Iterable[str]) -> Iterator[Any]:
        """The JSON of each page that the server has, until it fails to answer. This blocks."""
        endpoint = self._endpoint
        self.warm_up()
        import httpx2

        headers = httpx2.Headers(endpoint.key_headers)
        headers.update(endpoint.headers)
        with httpx2.Client(headers=headers, timeout=_LOOK_UP_TIMEOUT, **self._http_options()) as client:
            for path in paths:
                try:
                    response = client.get(endpoint.base_url.removesuffix("/v1") + path)
                    if response.is_success:
                        yield response.json()
                except (ValueError, RecursionError):
                    continue
                except httpx2.HTTPError:
                    return

    async def aclose(self) -> None:
        await self._clients.close_idle()

    def _connection_error(self, cause: BaseException) -> ProviderError:
        import httpx2

        endpoint = self._endpoint
        detail = quotable(str(cause), endpoint.secrets) or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError) and "[SSL" in detail:
            return ProviderError(
                f"no secure connection to {endpoint}; check that it speaks HTTPS, "
                f"or name its certificate in SSL_CERT_FILE ({detail})"
            )
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            advice = "that the server is running" if endpoint.is_local else "the network"
            return Unreachable(f"cannot connect to {endpoint}; check the URL and {advice} ({detail})")
        if isinstance(cause, httpx2.TimeoutException):
            return TransientError(f"{endpoint} timed out: no reply within {self._timeout:g} s", billed=True)
        return TransientError(f"the connection to {endpoint} was lost ({detail})", billed=True)

    def _http_options(self) -> dict[str, Any]:
        return {
            "verify": self._tls,
            "auth": self._endpoint.login,  # Not in the URL, which httpx2 logs.
            "follow_redirects": False,
            "trust_env": not self._endpoint.is_local,  # A proxy has no business with a model on this machine.
        }

    def _new_client(self) -> Any:
        import httpx2

        endpoint = self._endpoint
        options = {
            "api_key": endpoint.key or None,
            "base_url": endpoint.base_url,
            "default_query": endpoint.query,
            "max_retries": 0,
            "timeout": httpx2.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
            "http_client": self._sdk.DefaultAsyncHttpxClient(
                event_hooks={"request": [self._set_headers]}, **self._http_options()
            ),
        }
        if self._is_bedrock:
            # The signature covers the headers, so those meant for Anthropic are left out before it is made.
            names = (
                line.partition(":")[0].strip() for line in variable("ANTHROPIC_CUSTOM_HEADERS").splitlines()
            )
            omitted = dict.fromkeys(filter(None, names), self._sdk.omit)
            return self._sdk.AsyncAnthropicBedrockMantle(default_headers=omitted, **options)
        is_openai = endpoint.service.protocol == "openai"
        return (self._sdk.AsyncOpenAI if is_openai else self._sdk.AsyncAnthropic)(**options)

    async def _set_headers(self, request: "httpx2.Request") -> None:
        """An SDK adds account headers from the environment, which are for its own service alone."""
        endpoint = self._endpoint
        if self._is_bedrock:
            if endpoint.key:
                request.headers["Authorization"] = f"Bearer {endpoint.key}"
        elif not endpoint.on_account or endpoint.service.name != endpoint.service.protocol:
            headers = endpoint.key_headers | {
                "Host": request.url.netloc.decode("ascii"),
                "User-Agent": "rlm",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
            if endpoint.login:
                headers["Authorization"] = request.headers["Authorization"]
            request.headers = type(request.headers)(headers)
        elif endpoint.service.name == "anthropic" and (workspace := variable("ANTHROPIC_WORKSPACE_ID")):
            request.headers["Anthropic-Workspace-Id"] = workspace
        request.headers.update(endpoint.headers)


class _Unlogged(bytes):
    """A body that the SDKs' debug logs do not show, as an option in it may be a key."""

    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"
