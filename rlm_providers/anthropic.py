"""Messages: Anthropic, Amazon Bedrock and compatible servers."""

from collections.abc import Mapping
from typing import Any

from rlm_providers.base import Reply, Request, Tokens
from rlm_providers.http_provider import HttpProvider
from rlm_providers.replies import count, text_of, whole


class AnthropicProvider(HttpProvider):
    """Anthropic, Bedrock as the `service` or, with `base_url`, any server that speaks Messages."""

    _protocol = "anthropic"
    _path = "/v1/messages"

    def _body(self, request: Request, output_limit: int, extras: Mapping[str, Any]) -> dict[str, Any]:
        system = [_block(m.content) for m in request.messages if m.role == "system"]
        turns = [(m.role, _block(m.content)) for m in request.messages if m.role != "system"]
        if "caching" in extras and (request.turn or request.cache_system):
            # Every run shares the system prompt, and this run's next turn shares all the rest.
            for block in system[-1:] + [block for _, block in turns[-1:] if request.turn]:
                block["cache_control"] = {"type": "ephemeral"}
        messages = [{"role": role, "content": [block]} for role, block in turns]
        body: dict[str, Any] = {"model": self.model, "max_tokens": output_limit, "messages": messages}
        if system:
            body["system"] = system
        if extras.get("effort") == "none":
            body["thinking"] = {"type": "disabled"}
        elif "effort" in extras:
            body["output_config"] = {"effort": extras["effort"]}
        if "schema" in extras:
            body.setdefault("output_config", {})["format"] = {
                "type": "json_schema",
                "schema": extras["schema"],
            }
        return body

    def _reply(self, document: Any) -> Reply:
        usage, content = document.get("usage"), document["content"]
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        tokens = Tokens(
            input=count(usage, "input_tokens") + read + written,
            output=count(usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
        )
        reason = whole(document.get("stop_reason"), tokens)
        if reason == "refusal":
            details = document.get("stop_details") or {}
            stated = ": ".join(filter(None, (details.get("category"), details.get("explanation"))))
            return Reply(stated or text_of(content), tokens, "refusal")
        is_cut = reason in ("max_tokens", "model_context_window_exceeded", "pause_turn")
        reasoned = isinstance(content, list) and any("thinking" in block["type"] for block in content)
        return Reply(text_of(content), tokens, "length" if is_cut else "stop", reasoned)


def _block(text: str) -> dict[str, Any]:
    # The API refuses text that is empty or all white space.
    return {"type": "text", "text": text if text.strip() else "(empty)"}
