"""Chat Completions: OpenAI, and the services and servers that imitate it."""

import re
from collections.abc import Mapping
from typing import Any

from rlm_providers.base import Reply, Request, Tokens
from rlm_providers.failures import Failure
from rlm_providers.http_provider import HttpProvider
from rlm_providers.replies import count, text_of, whole


class OpenAIProvider(HttpProvider):
    """OpenAI, another `service` that speaks Chat Completions or, with `base_url`, any server that does."""

    _protocol = "openai"
    _path = "/chat/completions"

    def _start(self, model: str) -> None:
        super()._start(model)
        generation = float(named[1]) if (named := re.match(r"gpt-(\d(?:\.\d+)?)\b", model)) else 0
        # OpenAI's reasoning models reject the older field, and Ollama silently ignores the newer one.
        is_openai = self.endpoint.is_direct and self.endpoint.service.name == "openai"
        newer = is_openai or generation >= 5 or re.match(r"o\d", model)
        self._limit_field = "max_completion_tokens" if newer else "max_tokens"
        self._pays_for_cache_writes = self.endpoint.on_account and generation >= 5.6

    def _body(self, request: Request, output_limit: int, extras: Mapping[str, Any]) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": m.role, "content": m.content} for m in request.messages]
        body = {"model": self.model, "messages": messages, self._limit_field: output_limit}
        if "effort" in extras:
            body["reasoning_effort"] = extras["effort"]
        if "schema" in extras:
            named = {"name": "reply", "schema": extras["schema"], "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if "caching" in extras and self._pays_for_cache_writes and request.turn is None:
            body["prompt_cache_options"] = explicit = {"mode": "explicit"}  # Caches only up to a breakpoint.
            if request.cache_system and (first := messages[0])["role"] == "system":
                first["content"] = [
                    {"type": "text", "text": first["content"], "prompt_cache_breakpoint": explicit}
                ]
        return body

    def _adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        if "max_tokens" in body and failure.is_about(r"use .?max_completion_tokens"):
            self._limit_field = "max_completion_tokens"
            return True
        return False

    def _reply(self, document: Any) -> Reply:
        choice, usage = document["choices"][0], document.get("usage") or {}
        details, sent = usage.get("prompt_tokens_details"), count(usage, "prompt_tokens")
        written = count(usage, "completion_tokens")
        # Gemini counts its reasoning in the total alone.
        unlisted = max(0, count(usage, "total_tokens") - written - sent)
        tokens = Tokens(
            input=sent or unlisted,
            output=written + unlisted if sent else written,
            cache_read=count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
            cache_write=count(details, "cache_write_tokens"),
        )
        reason = whole(choice.get("finish_reason"), tokens)
        is_filtered = str(reason).startswith("content_filter")
        message = choice.get("message") or {} if is_filtered or reason == "length" else choice["message"]
        if message.get("refusal") or is_filtered:
            return Reply(text_of(message.get("refusal")), tokens, "refusal")
        reasoned = bool(
            tokens.output > written
            or count(usage.get("completion_tokens_details"), "reasoning_tokens")
            or message.get("reasoning")
            or message.get("reasoning_content")
        )
        return Reply(
            text_of(message.get("content")), tokens, "length" if reason == "length" else "stop", reasoned
        )
