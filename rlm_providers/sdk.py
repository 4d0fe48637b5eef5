"""What the OpenAI and Anthropic back ends share: their SDKs have one shape."""

import importlib
import json
import threading
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, cast

from rlm_providers.base import Reply, Request
from rlm_providers.clients import ClientPool
from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import PromptTooLong, ProviderError, TransientError, Unreachable
from rlm_providers.failures import Failure
from rlm_providers.output_limit import OutputLimit
from rlm_providers.redaction import quotable, without_keys
from rlm_providers.replies import finished
from rlm_providers.tokens import estimate_input, was_cut

if TYPE_CHECKING:
    import httpx2

DEFAULT_TIMEOUT = 600.0
_CONNECT_TIMEOUT = 5.0
# The SDKs share dependencies, which two threads must not import at once.
_importing = threading.Lock()


class SdkProvider(ABC):
    """Posts plain JSON through an SDK's client, whose typed resources would slow start-up and each call."""

    concurrency = 32
    _module: ClassVar[str]
    _client_class: ClassVar[str]
    _path: ClassVar[str]

    def __init__(self, model: str, endpoint: Endpoint, timeout: float) -> None:
        self.model = model
        self.endpoint = endpoint
        self._timeout = timeout
        self._sdk: Any = None
        self._clients = ClientPool(self._new_client)
        self._output_limit = OutputLimit()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model} at {self.endpoint}>"

    def warm_up(self) -> None:
        """Import the SDK and load the certificates. Call it on a thread to overlap that with other work."""
        with _importing:
            if self._sdk is None:
                import ssl

                import httpx2

                # Plain HTTP needs no certificates, and they are slow to load.
                plain = str(self.endpoint).startswith("http:")
                self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else httpx2.create_ssl_context()
                self._sdk = importlib.import_module(self._module)

    async def complete(self, request: Request) -> Reply:
        if not self.endpoint.key:
            raise ProviderError(f"there is no key for {self.endpoint}; set {self.endpoint.key_variable}")
        if self._sdk is None:
            self.warm_up()
        reply = await self._negotiate(request)
        if not self.endpoint.is_direct and was_cut(request.messages, reply.tokens.input):
            raise PromptTooLong(
                f"{self.endpoint} cut the prompt: it read {reply.tokens.input:,} of about "
                f"{estimate_input(request.messages):,} tokens; raise the server's context length "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH), or send smaller pieces",
                tokens=reply.tokens,
            )
        return finished(replace(reply, text=without_keys(reply.text, self.endpoint.secrets)), request)

    async def aclose(self) -> None:
        await self._clients.close_idle()

    @abstractmethod
    def _body(self, request: Request, output_limit: int) -> dict[str, Any]: ...

    @abstractmethod
    def _reply(self, document: Any) -> Reply:
        """Read a response's JSON. Any other shape may raise the error of a failed look-up."""

    def _adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        """Whether the refusal was of a parameter that the next body will not hold."""
        return False

    def _own_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.endpoint.key}"}

    async def _negotiate(self, request: Request) -> Reply:
        """Send the request, and again if only its parameters were refused, which costs nothing."""
        limit = self._output_limit.for_request(request)
        while True:
            body = self._body(request, limit)
            response = await self._post(body)
            outcome = self._read(response)
            if isinstance(outcome, Reply):
                return outcome
            if lower := self._output_limit.after(outcome, request, limit):
                limit = lower
            elif not self._adapt(outcome, body):
                error = outcome.error(self.endpoint, self.model)
                error.billed = response.is_success
                raise error

    def _read(self, response: "httpx2.Response") -> Reply | Failure:
        if response.is_success:
            try:
                return self._reply(json.loads(response.text))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                pass  # The SDKs validate nothing: this may be a web page, or an error sent with a 200.
        return Failure.read(response.status_code, response.text, response.headers, self.endpoint)

    async def _post(self, body: dict[str, Any]) -> "httpx2.Response":
        import httpx2

        with self._clients.borrow() as client:
            try:
                response = await client.post(self._path, body=body, cast_to=httpx2.Response)
            except self._sdk.APIStatusError as error:
                response = error.response
            except self._sdk.APIConnectionError as error:
                # The SDK's error holds the request, key and all.
                raise self._connection_error(error.__cause__ or error) from None
        return cast(httpx2.Response, response)

    def _connection_error(self, cause: BaseException) -> ProviderError:
        import httpx2

        detail = quotable(str(cause), self.endpoint.secrets) or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError) and "[SSL" in detail:
            return ProviderError(
                f"no secure connection to {self.endpoint}; check that it speaks HTTPS, "
                f"or name its certificate in SSL_CERT_FILE ({detail})"
            )
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            advice = "that the server is running" if self.endpoint.is_local else "the network"
            return Unreachable(f"cannot connect to {self.endpoint}; check the URL and {advice} ({detail})")
        if isinstance(cause, httpx2.TimeoutException):
            return TransientError(
                f"{self.endpoint} timed out: no reply within {self._timeout:g} s", billed=True
            )
        return TransientError(f"the connection to {self.endpoint} was lost ({detail})", billed=True)

    def _new_client(self) -> Any:
        import httpx2

        http_client = self._sdk.DefaultAsyncHttpxClient(
            verify=self._tls,
            auth=self.endpoint.login,  # Not in the URL, which httpx2 logs.
            follow_redirects=False,
            trust_env=not self.endpoint.is_local,  # A proxy has no business with a model on this machine.
            event_hooks={"request": [] if self.endpoint.vendor else [self._replace_headers]},
        )
        return getattr(self._sdk, self._client_class)(
            api_key=self.endpoint.key,
            base_url=self._base_url(),
            max_retries=0,
            timeout=httpx2.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
            http_client=http_client,
        )

    def _base_url(self) -> str:
        """The endpoint's URL, less what the user has already typed of the request's path."""
        url = self.endpoint.url_without_login.rstrip("/").removesuffix(self._path)
        return url.removesuffix("/v1") if self._path.startswith("/v1/") else url

    async def _replace_headers(self, request: "httpx2.Request") -> None:
        """The SDKs add account headers from the environment, which are not for a custom server to see."""
        headers = self._own_headers() | {
            "Host": request.url.netloc.decode("ascii"),
            "User-Agent": "rlm",
            "Accept": "application/json",
            "Content-Type": "application/json",
            "Content-Length": str(len(request.content)),
        }
        if self.endpoint.login:
            headers["Authorization"] = request.headers["Authorization"]
        request.headers = type(request.headers)(headers)


def count(usage: Any, name: str) -> int:
    """A token count from a response, or 0 where the server gave none."""
    value = usage.get(name) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and value > 0 else 0


def whole(reason: Any) -> Any:
    """A reply's finish reason, unless it says that the server gave up partway."""
    if reason in ("error", "abort"):
        raise ValueError(reason)
    return reason


def text_of(content: Any) -> str:
    """A message's text, from a string or from blocks among which may be the model's thinking."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block["type"] == "text")
