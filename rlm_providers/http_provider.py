"""What the providers that speak HTTP share: one attempt, fitted to what its server accepts."""

import copy
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from rlm_providers.base import DEFAULT_TIMEOUT, Reply, Request, Tokens
from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import CallFailed, ModelNotConfigured, PromptTooLong, ProviderError, TransientError
from rlm_providers.failures import SEND_LESS, Failure
from rlm_providers.output_limit import OutputLimit
from rlm_providers.redaction import without_keys
from rlm_providers.replies import Interrupted, finished
from rlm_providers.services import SERVICES
from rlm_providers.shared_cache import SharedCache
from rlm_providers.tokens import estimate_input
from rlm_providers.transport import Transport
from rlm_providers.tuning import Tuning
from rlm_providers.windows import Window

# What we add to a request unasked, and the words in which a server refuses each.
_EXTRAS = {
    "schema": r"response_format|schema|structured output|grammar|output_config(?!\.effort)",
    "effort": r"effort|reasoning|thinking|output_config(?!\.format)",
    "caching": r"prompt_cache|cache_control",
}
_TAKES_NO_EFFORT = re.compile(r"gpt-[34]|claude-3|haiku-4")
_TYPICAL_REPLY_TOKENS = 512


class HttpProvider(ABC):
    """A model behind one of the two protocols. It remembers what its server has refused."""

    concurrency = 32
    _protocol: ClassVar[str]
    _path: ClassVar[str]

    def __init__(
        self,
        model: str | None = None,
        *,
        service: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        effort: str | None = None,
        sub_effort: str | None = None,
        options: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        known = {name: row for name, row in SERVICES.items() if row.protocol == self._protocol}
        if (row := known.get(service or self._protocol)) is None:
            raise ModelNotConfigured(f"{type(self).__name__} serves {', '.join(known)}; not {service!r}")
        self.endpoint = Endpoint.resolve(row, base_url, api_key, headers)
        if not (model or row.model):
            raise ModelNotConfigured(f"{row.name} has no default model; name one of yours with --model")
        self._tuning = Tuning(effort, sub_effort, dict(options or {}))
        self._transport = Transport(self.endpoint, timeout)
        self._shared_cache = SharedCache()
        self._small_model = row.small_model if self.endpoint.on_account and not model else ""
        self._start(model or row.model)

    def _start(self, model: str) -> None:
        """Take up `model`, of which nothing has been learnt yet."""
        self.model = model
        self._refused: set[str] = set()
        self._output_limit = OutputLimit(self._tuning.output_ceiling)
        self._window = Window(self.endpoint, self._transport, model)
        self._has_replied = False
        self._crowded_alone: Request | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model} at {self.endpoint}>"

    @property
    def window(self) -> int | None:
        return self._window.find()

    @property
    def identity(self) -> str:
        endpoint, tuning = self.endpoint, self._tuning
        headers = {
            name: without_keys(value, endpoint.secrets, shortest=1)
            for name, value in endpoint.headers.items()
        }
        settings = [
            endpoint.base_url,
            endpoint.query,
            headers,
            tuning.effort,
            tuning.sub_effort,
            tuning.options,
        ]
        return json.dumps(settings, sort_keys=True)

    def with_small_model(self) -> Self | None:
        """The same with the service's small model, if the user named no model."""
        if not self._small_model:
            return None
        twin = copy.copy(self)
        twin._small_model = ""
        twin._start(self._small_model)
        return twin

    def below_the_root(self) -> Self:
        """The same as a sub-provider, which has no root's turns for its `effort` to apply to."""
        if self._tuning.sub_effort or not self._tuning.effort:
            return self
        twin = copy.copy(self)
        twin._tuning = replace(self._tuning, sub_effort=self._tuning.effort)
        return twin

    def warm_up(self) -> None:
        """Load the HTTP client and the certificates. Call it on a thread to overlap that with other work."""
        self._transport.warm_up()

    async def complete(self, request: Request) -> Reply:
        size = estimate_input(request.messages) * 3 // 2 + min(
            request.max_output_tokens, _TYPICAL_REPLY_TOKENS
        )
        async with self._shared_cache.hold(size) as capacity:
            was_alone = self._shared_cache.holds_only(size)
            outcome = await self._negotiate(request)
            if isinstance(outcome, Failure):
                if outcome.is_crowded and was_alone and self._shared_cache.holds_only(size):
                    self._refuse_if_repeated(request)
                elif outcome.is_crowded:
                    self._shared_cache.overflowed(capacity, self._window.known)
                raise self._error(outcome, request)
        await self._window.check_all_was_read(request, outcome.tokens)
        self._has_replied = True
        # What the model was shown, it may rightly repeat: a header's value can be a name in the data.
        unshown = [
            secret
            for secret in self.endpoint.secrets
            if secret in outcome.text and not any(secret in message.content for message in request.messages)
        ]
        return finished(
            replace(outcome, text=without_keys(outcome.text, [self.endpoint.key, *unshown])), request
        )

    async def aclose(self) -> None:
        await self._transport.aclose()

    @abstractmethod
    def _body(self, request: Request, output_limit: int, extras: Mapping[str, Any]) -> dict[str, Any]:
        """The request's JSON, with those of `_EXTRAS` that are given."""

    @abstractmethod
    def _reply(self, document: Any) -> Reply:
        """Read a response's JSON. Any other shape may raise the error of a failed look-up."""

    def _adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        """Whether the refusal was of a field that the next body will spell otherwise."""
        return False

    def _extras(self, request: Request) -> dict[str, Any]:
        extras = {"schema": request.schema, "effort": self._tuning.effort_for(request), "caching": True}
        unwanted = self._refused | ({"effort"} if _TAKES_NO_EFFORT.search(self.model) else set())
        if self._tuning.named_effort(request):
            unwanted -= {"effort"}
        return {name: value for name, value in extras.items() if value and name not in unwanted}

    async def _negotiate(self, request: Request) -> Reply | Failure:
        """Send the request, and again if only its parameters were refused, which costs nothing."""
        limit, extras = self._output_limit.for_request(request), self._extras(request)
        while True:
            body = self._tuning.applied_to(self._body(request, limit, extras))
            outcome = await self._exchange(body)
            if isinstance(outcome, Reply):
                return outcome
            if outcome.is_about("max_tokens or model output limit was reached"):  # OpenAI's, after reasoning.
                return Reply("", Tokens(output=limit), "length", reasoned=True)
            refused = next((name for name in extras if _refuses(outcome, name)), None)
            if lower := self._output_limit.after(outcome, request, limit):
                limit = lower
            elif self._adapt(outcome, body):
                continue
            elif refused and not (refused == "effort" and self._tuning.named_effort(request)):
                self._refused.add(refused)
                del extras[refused]
            else:
                return outcome

    async def _exchange(self, body: dict[str, Any]) -> Reply | Failure:
        response = await self._transport.post(self._path, body)
        if response.is_success:
            try:
                return self._reply(_document(response.content))
            except Interrupted as stop:
                message = f"{self.endpoint} broke off its reply ({stop.reason})"
                raise TransientError(message, billed=True, tokens=stop.tokens) from None
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                pass  # This may be a web page, or an error sent with a 200.
        secrets = (*self.endpoint.secrets, *self.endpoint.headers.values(), *self._tuning.secrets)
        return Failure.read(response.status_code, response.text, response.headers, secrets)

    def _error(self, failure: Failure, request: Request) -> ProviderError:
        prefix, said = "--" if request.is_root_turn else "--sub-", failure.said_by(self.endpoint)
        # What the user set would be refused on every call, so these end the run.
        for name in self._tuning.options:
            if failure.is_about(rf"\b{re.escape(name)}\b"):
                return ProviderError(f"{self.model} does not take --option {name} as given ({said})")
        if (effort := self._extras(request).get("effort")) and failure.is_about(_EXTRAS["effort"]):
            return ProviderError(f"{self.model} does not take {prefix}effort {effort} ({said})")
        if failure.status == 200 and self._has_replied:  # The address is right, so this reply was damaged.
            return TransientError(f"the reply cannot be read ({said})", billed=True)
        error = failure.error(
            self.endpoint, self.model, "--model" if request.is_root_turn else "--model or --sub-model"
        )
        if isinstance(error, PromptTooLong):
            error.window = self._window.known = error.window or self._window.known
        elif isinstance(error, CallFailed) and effort and not self.endpoint.on_account:
            return CallFailed(f"{error}; if the server takes no reasoning effort, add {prefix}effort default")
        return error

    def _refuse_if_repeated(self, request: Request) -> None:
        """A call that ran alone overflowed the cache. The first time, another program may have filled it."""
        if self._crowded_alone == request:
            message = f"the prompt and its reply do not fit the cache of {self.endpoint}; {SEND_LESS}"
            raise PromptTooLong(message, window=self._window.known)
        self._crowded_alone = request


def _document(body: bytes) -> Any:
    """JSON is UTF-8, whatever charset a server declares."""
    text = body.decode("utf-8-sig", "replace")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith("{") and error.msg != "Extra data":
            raise Interrupted("its JSON is cut short", None) from None
        raise


def _refuses(failure: Failure, extra: str) -> bool:
    # Ollama and llama.cpp answer 500 to a schema that they cannot turn into a grammar.
    is_unusable_schema = extra == "schema" and failure.status == 500 and "schema" in failure.message.lower()
    return is_unusable_schema or failure.is_about(_EXTRAS[extra])
