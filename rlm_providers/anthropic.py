"""Messages: Anthropic and compatible servers."""

from typing import Any

from rlm_providers.base import Reply, Request, Tokens
from rlm_providers.endpoint import ANTHROPIC, Endpoint
from rlm_providers.replies import encodable
from rlm_providers.sdk import DEFAULT_TIMEOUT, SdkProvider, count, text_of, whole


class AnthropicProvider(SdkProvider):
    """Anthropic or, with `base_url`, any server that speaks Messages."""

    _module = "anthropic"
    _client_class = "AsyncAnthropic"
    _path = "/v1/messages"

    def __init__(
        self,
        model: str = "claude-sonnet-4-6",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        super().__init__(model, Endpoint.resolve(ANTHROPIC, base_url, api_key), timeout)

    def _body(self, request: Request, output_limit: int) -> dict[str, Any]:
        system = [_block(m.content) for m in request.messages if m.role == "system"]
        turns = [(m.role, _block(m.content)) for m in request.messages if m.role != "system"]
        if request.turn:
            # Every run shares the system prompt, and this run's next turn shares all the rest.
            for block in system[-1:] + [block for _, block in turns[-1:]]:
                block["cache_control"] = {"type": "ephemeral"}
        messages = [{"role": role, "content": [block]} for role, block in turns]
        body = {"model": self.model, "max_tokens": output_limit, "messages": messages}
        return body | {"system": system} if system else body

    def _own_headers(self) -> dict[str, str]:
        # Compatible servers differ in which header they read the key from.
        return super()._own_headers() | {"X-Api-Key": self.endpoint.key, "Anthropic-Version": "2023-06-01"}

    def _reply(self, document: Any) -> Reply:
        usage = document.get("usage")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        tokens = Tokens(
            input=count(usage, "input_tokens") + read + written,
            output=count(usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
        )
        text, reason = text_of(document["content"]), whole(document.get("stop_reason"))
        if reason in ("max_tokens", "model_context_window_exceeded", "pause_turn"):
            return Reply(text, tokens, "length")
        return Reply(text, tokens, "refusal" if reason == "refusal" else "stop")


def _block(text: str) -> dict[str, Any]:
    # The API refuses text that is empty or all white space.
    return {"type": "text", "text": encodable(text) if text.strip() else "(empty)"}
