"""Models that Ollama serves."""

import json
import re
import shutil
from collections.abc import Mapping
from typing import Any

from rlm_providers.base import Request
from rlm_providers.endpoint import Endpoint
from rlm_providers.openai import OpenAIProvider
from rlm_providers.services import SERVICES

_LIST_TIMEOUT = 1.0


class OllamaProvider(OpenAIProvider):
    """A model that Ollama serves, at OLLAMA_HOST or else on this machine. `settings` are as for OpenAI."""

    concurrency = 4

    def __init__(self, model: str, **settings: Any) -> None:
        super().__init__(model, service="ollama", **settings)

    def _body(self, request: Request, output_limit: int, extras: Mapping[str, Any]) -> dict[str, Any]:
        body = super()._body(request, output_limit, extras)
        # Over its window, Ollama keeps the system message and drops the next, which holds the question.
        if request.turn and (first := body["messages"][0])["role"] == "system":
            first["content"] += (
                f"\n\nThe question is: {request.turn.masked_question or request.turn.question}"
            )
        return body


def installed_models() -> list[str]:
    """The chat models that Ollama holds. It is asked only where its program is installed."""
    if not shutil.which("ollama"):
        return []
    from http.client import HTTPException
    from urllib.request import ProxyHandler, build_opener

    try:
        url = Endpoint.resolve(SERVICES["ollama"]).base_url.removesuffix("/v1") + "/api/tags"
        with build_opener(ProxyHandler({})).open(url, timeout=_LIST_TIMEOUT) as response:
            models = json.load(response)["models"]
        return [
            model["name"]
            for model in models
            if re.fullmatch(r"[\w.:/-]+", model["name"])
            and not re.search("embed|bert", f"{model['name']} {model.get('details', {}).get('family')}")
        ]
    except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        return []
