"""Chat Completions: OpenAI, Ollama and other compatible servers."""

import re
from typing import Any

from rlm_providers.base import Reply, Request, Tokens
from rlm_providers.endpoint import OPENAI, Endpoint
from rlm_providers.failures import Failure
from rlm_providers.replies import encodable
from rlm_providers.sdk import DEFAULT_TIMEOUT, SdkProvider, count, text_of, whole

OLLAMA_URL = "http://localhost:11434"


class OpenAIProvider(SdkProvider):
    """OpenAI or, with `base_url`, any server that speaks Chat Completions."""

    _module = "openai"
    _client_class = "AsyncOpenAI"
    _path = "/chat/completions"

    def __init__(
        self,
        model: str = "gpt-6.2-sol",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        super().__init__(model, Endpoint.resolve(OPENAI, base_url, api_key), timeout)
        generation = float(named[1]) if (named := re.match(r"gpt-(\d(?:\.\d+)?)\b", model)) else 0
        # OpenAI's reasoning models reject the older field, and Ollama silently ignores the newer one.
        newer = self.endpoint.is_direct or generation >= 5 or re.match(r"o\d", model)
        self._limit_field = "max_completion_tokens" if newer else "max_tokens"
        self._pays_for_cache_writes = self.endpoint.is_direct and generation >= 5.6

    def _body(self, request: Request, output_limit: int) -> dict[str, Any]:
        body = {
            "model": self.model,
            "messages": [{"role": m.role, "content": encodable(m.content)} for m in request.messages],
            self._limit_field: output_limit,
        }
        if self._pays_for_cache_writes and request.turn is None:
            body["prompt_cache_options"] = {"mode": "explicit"}  # With no breakpoint, nothing is cached.
        if request.schema:
            named = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def _adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        if failure.status not in (400, 422):
            return False
        if "max_tokens" in body and re.search(r"use .?max_completion_tokens", failure.message, re.I):
            self._limit_field = "max_completion_tokens"
            return True
        if "prompt_cache_options" in body and "prompt_cache_options" in failure.message:
            self._pays_for_cache_writes = False
            return True
        return False

    def _reply(self, document: Any) -> Reply:
        choice, usage = document["choices"][0], document.get("usage") or {}
        message, reason = choice["message"], whole(choice.get("finish_reason"))
        details = usage.get("prompt_tokens_details")
        tokens = Tokens(
            input=count(usage, "prompt_tokens"),
            # Gemini counts its reasoning in the total alone.
            output=max(
                count(usage, "completion_tokens"),
                count(usage, "total_tokens") - count(usage, "prompt_tokens"),
            ),
            cache_read=count(details, "cached_tokens"),
            cache_write=count(details, "cache_write_tokens"),
        )
        text = text_of(message.get("refusal") or message.get("content"))
        if message.get("refusal") or reason == "content_filter":
            return Reply(text, tokens, "refusal")
        return Reply(text, tokens, "length" if reason == "length" else "stop")


class OllamaProvider(OpenAIProvider):
    """A model that Ollama serves, by default on this machine."""

    concurrency = 4

    def __init__(self, model: str, *, base_url: str | None = None, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(model, base_url=base_url or OLLAMA_URL, timeout=timeout)

    def _base_url(self) -> str:
        return super()._base_url().removesuffix("/api").removesuffix("/v1") + "/v1"
