"""Carries JSON to an endpoint.

The makers' SDKs are not used for this: importing one takes longer than the rest of a small query.
"""

import asyncio
import json
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import quote

from rlm_providers.bedrock import SigningClient
from rlm_providers.clients import ClientPool
from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import ProviderError, TransientError, Unreachable
from rlm_providers.redaction import quotable

if TYPE_CHECKING:
    import ssl

    import httpx2

T = TypeVar("T")

_CONNECT_TIMEOUT = 5.0
_LOOK_UP_TIMEOUT = 2.0
_KEEP_ALIVE_SECONDS = 60


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._tls: ssl.SSLContext | None = None
        self._warming_up = threading.Lock()
        self._clients = ClientPool(self._new_client)

    def warm_up(self) -> None:
        """Import the HTTP client and load the certificates."""
        with self._warming_up:
            if self._tls is None:
                import ssl

                import httpx2

                # Plain HTTP needs no certificates, and they are slow to load.
                plain = str(self._endpoint).startswith("http:")
                try:
                    self._tls = (
                        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else httpx2.create_ssl_context()
                    )
                except OSError as error:
                    message = f"cannot load the certificates; check SSL_CERT_FILE and SSL_CERT_DIR ({error})"
                    raise ProviderError(message) from None

    async def post(self, path: str, body: dict[str, Any]) -> "httpx2.Response":
        """The response, whatever its status."""
        endpoint = self._endpoint
        if endpoint.lacks_key:
            raise ProviderError(f"there is no key for {endpoint}; set {endpoint.key_variable}")
        self.warm_up()
        import httpx2

        url = endpoint.base_url
        if endpoint.query and url.endswith("/openai/v1") and endpoint.query["api-version"][:1].isdigit():
            # Azure's dated versions have a path for each deployment.
            url = f"{url.removesuffix('/v1')}/deployments/{quote(body['model'], safe='')}"
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
        with self._clients.borrow() as client:
            try:
                # The client's own limit is on each read, and some gateways send spaces while they wait.
                async with asyncio.timeout(self._timeout):
                    return cast(httpx2.Response, await client.post(url + path, content=content))
            except (httpx2.RequestError, TimeoutError) as error:
                # The error holds the request, key and all.
                raise self._connection_error(error) from None

    def look_up(self, paths: Iterable[str]) -> Iterator[Any]:
        """The JSON of each page that the server has, until it fails to answer. This blocks."""
        self.warm_up()
        import httpx2

        with self._client(httpx2.Client, headers=self._headers(), timeout=_LOOK_UP_TIMEOUT) as client:
            for path in paths:
                try:
                    response = client.get(self._endpoint.base_url.removesuffix("/v1") + path)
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
        if isinstance(cause, httpx2.TimeoutException | TimeoutError):
            return TransientError(f"{endpoint} timed out: no reply within {self._timeout:g} s", billed=True)
        return TransientError(f"the connection to {endpoint} was lost ({detail})", billed=True)

    def _client(self, kind: Callable[..., T], **options: Any) -> T:
        import httpx2

        try:
            return kind(
                verify=self._tls,
                auth=self._endpoint.login,  # Not in the URL, which httpx2 logs.
                follow_redirects=False,
                trust_env=not self._endpoint.is_local,  # A model on this machine needs no proxy.
                **options,
            )
        except (httpx2.InvalidURL, ValueError):  # Their messages may quote a password.
            raise ProviderError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY is malformed; "
                "a proxy is written as http://user:password@host:port, with the password percent-encoded"
            ) from None

    def _headers(self) -> dict[str, str]:
        usual = {"User-Agent": "rlm", "Accept": "application/json", "Content-Type": "application/json"}
        headers = [*usual.items(), *self._endpoint.key_headers.items(), *self._endpoint.headers.items()]
        return {name.lower(): value for name, value in headers}

    def _new_client(self) -> "httpx2.AsyncClient | SigningClient":
        import httpx2

        endpoint = self._endpoint
        timeout = httpx2.Timeout(self._timeout, connect=_CONNECT_TIMEOUT)
        client = self._client(httpx2.AsyncClient, timeout=timeout, event_hooks={"request": [_watch]})
        if not endpoint.key:
            return SigningClient(endpoint, client)
        client.headers.update(self._headers())
        client.params = endpoint.query
        return client


async def _watch(request: "httpx2.Request") -> None:
    request.extensions["trace"] = _keep_alive


async def _keep_alive(event: str, details: dict[str, Any]) -> None:
    """A model may think for minutes, and a router drops a connection that stays silent for so long."""
    if event.endswith(".connect_tcp.complete"):
        connection = details["return_value"].get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # macOS has the second for the first.
            if option := getattr(socket, name, None):
                connection.setsockopt(socket.IPPROTO_TCP, option, _KEEP_ALIVE_SECONDS)
