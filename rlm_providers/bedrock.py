"""Amazon Bedrock without a key: Anthropic's SDK signs each request with the user's AWS credentials."""

from typing import TYPE_CHECKING

from rlm_providers.endpoint import Endpoint, custom_headers
from rlm_providers.errors import ProviderError
from rlm_providers.redaction import quotable

if TYPE_CHECKING:
    import httpx2


class SigningClient:
    """It posts, and fails, as the HTTP client that it wraps does."""

    def __init__(self, endpoint: Endpoint, client: "httpx2.AsyncClient") -> None:
        self._endpoint = endpoint
        try:
            import anthropic
        except ImportError as error:
            raise self._cannot_sign(error) from None
        self._sdk = anthropic.AsyncAnthropicBedrockMantle(
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=client.timeout,
            http_client=client,
            # The SDK would add those that are meant for Anthropic alone.
            default_headers=dict.fromkeys(custom_headers("anthropic"), anthropic.omit),  # type: ignore[arg-type]
        )
        client.event_hooks["request"].append(self._add_headers)

    async def post(self, url: str, content: bytes) -> "httpx2.Response":
        import anthropic
        import httpx2

        try:
            return await self._sdk.post(url, content=_Unlogged(content), cast_to=httpx2.Response)
        except anthropic.APIStatusError as error:
            return error.response
        except anthropic.APIConnectionError as error:
            cause = error.__cause__
            raise cause if isinstance(cause, httpx2.RequestError) else httpx2.ReadError(str(error)) from None
        except Exception as error:  # Signing fails in botocore's ways, or for want of botocore.
            raise self._cannot_sign(error) from None

    async def aclose(self) -> None:
        await self._sdk.close()

    async def _add_headers(self, request: "httpx2.Request") -> None:
        """The user's own are added last, as the SDK's debug log would show them."""
        request.headers.update(self._endpoint.headers)

    def _cannot_sign(self, error: Exception) -> ProviderError:
        return ProviderError(
            f"cannot sign a request to {self._endpoint}; set {self._endpoint.key_variable}, or install "
            f"anthropic[bedrock] and set up AWS credentials ({quotable(str(error))})"
        )


class _Unlogged(bytes):
    """A body that the SDK's debug log does not show, as an option in it may be a key."""

    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"
