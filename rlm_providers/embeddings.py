"""Vectors from a server that speaks OpenAI's embeddings API."""

import asyncio
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import ModelNotConfigured, ProviderError
from rlm_providers.failures import Failure
from rlm_providers.retries import with_retries
from rlm_providers.services import SERVICES, split_model_name
from rlm_providers.transport import Transport

_TIMEOUT = 120.0
# A rate limit lasts up to a minute, and these servers often do not say how long.
_OUTLAST_RATE_LIMIT = 75.0


class EmbeddingServer:
    """OpenAI, the service in a name such as `gemini:gemini-embedding-001`, or the server at `base_url`."""

    def __init__(self, model: str, base_url: str | None) -> None:
        service, self._model = split_model_name(model)
        if SERVICES[service or "openai"].protocol != "openai":
            raise ModelNotConfigured(f"{service} has no embeddings that rlm can use")
        self._endpoint = Endpoint.resolve(SERVICES[service or "openai"], base_url)
        if self._endpoint.lacks_key:
            raise ModelNotConfigured(
                f"it needs {self._endpoint.key_variable}, or another server named by --embed-base-url"
            )
        self._transport = Transport(self._endpoint, _TIMEOUT)

    def embed(self, batches: Iterable[list[str]]) -> list[list[float]]:
        """A vector for each text, with one request for each batch. This blocks."""
        work = self._embed(batches)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, work).result()
        return asyncio.run(work)

    async def _embed(self, batches: Iterable[list[str]]) -> list[list[float]]:
        vectors = []
        try:
            for texts in batches:
                attempt = partial(self._request, texts)
                vectors += await with_retries(attempt, on_retry=lambda *_: None, outlast=_OUTLAST_RATE_LIMIT)
        finally:
            await self._transport.aclose()
        return vectors

    async def _request(self, texts: list[str]) -> list[list[float]]:
        response = await self._transport.post("/embeddings", {"model": self._model, "input": texts})
        if not response.is_success:
            failure = Failure.read(
                response.status_code, response.text, response.headers, self._endpoint.secrets
            )
            raise failure.error(self._endpoint, self._model, "--embed-model")
        try:
            # Gemini leaves out an index of 0.
            rows = {row.get("index") or 0: row["embedding"] for row in json.loads(response.content)["data"]}
            return [rows[index] for index in range(len(texts))]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ProviderError(f"the reply of {self._endpoint} was not one vector for each text") from None
