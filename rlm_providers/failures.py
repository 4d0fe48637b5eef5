"""Reads a server's refusal, and decides whether to wait, to send less or to stop."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import CallFailed, PromptTooLong, ProviderError, TransientError
from rlm_providers.redaction import quotable

SEND_LESS = "send smaller pieces, or use a model with a larger window"
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|max_model_len|request too large"
    r"|(prompt|input) (is )?too long|exceeds? (the )?(available |model's )?context (window|size|limit|length)"
    r"|(greater|longer) than the (model's )?context length|context length of only"  # LM Studio, Ollama
    r"|input token count.{0,20}exceeds",  # Gemini
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:context length(?: is| of| of only|:)|max_model_len\D*|context limit:[\d +]*>|tokens >|n_ctx'?:"
    r"|number of tokens allowed|\(TPM\): Limit) ?\(?(\d{3,9})"
)
_SPENT = re.compile(
    r"insufficient_quota|billing_not_active|billing_error|spend[_ ]limit|credit[_ ]balance|API usage limits",
    re.IGNORECASE,
)
_FAULT_UPSTREAM = re.compile(r'"(overloaded|api|server)_error"')
_WRONG_KEY = re.compile(r"(invalid|incorrect|pass a valid) api.key|api.key not valid", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(invalid|unknown|not a valid) model|model not exist", re.IGNORECASE
)
_MODERATED = re.compile(r"flagged|moderation", re.IGNORECASE)
_WAIT_IN_BODY = re.compile(r'"retryDelay": ?"(\d+(?:\.\d+)?)s"|(?:retry|try again) in (\d+(?:\.\d+)?)s\b')
_GATEWAY_TIMEOUTS = (504, 524)  # The model may well have gone on working.


@dataclass(frozen=True, slots=True)
class Failure:
    """An error response. `labels` holds its type and codes, which servers put in different fields."""

    status: int
    message: str
    labels: str
    retry_after: float | None
    billed: bool

    @classmethod
    def read(cls, status: int, body: str, headers: Mapping[str, str], secrets: Iterable[str]) -> Self:
        try:
            error = json.loads(body)
        except (ValueError, RecursionError):
            error = body
        if isinstance(error, list) and error:  # As Gemini sends it.
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error
        if not isinstance(error, dict):
            error = {"message": error}
        billed = status < 300 or status in _GATEWAY_TIMEOUTS
        if status == 200:
            status = _true_status(body, error.get("code"))
        message = str(error.pop("message", None) or body)
        if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
            message += f": {metadata['raw']}"  # What OpenRouter's upstream said.
        wait = _retry_after(headers, body)
        return cls(status, quotable(message, secrets), str(error), wait, billed and not 400 <= status < 500)

    @property
    def window(self) -> int | None:
        """The most tokens that one request may hold, if the server says."""
        found = _WINDOW.search(f"{self.message} {self.labels}")
        return int(found[1]) if found and "Used" not in self.message else None

    @property
    def is_crowded(self) -> bool:
        """Whether the cache that the slots of llama.cpp or LM Studio share has filled up."""
        return "context size has been exceeded" in self.message.lower()

    def is_about(self, pattern: str) -> bool:
        """Whether this refuses the request's form, in words that match `pattern`."""
        text = f"{self.message} {self.labels}"
        is_of_form = self.status in (400, 422) and not (OVERFLOW.search(text) or _SPENT.search(text))
        return is_of_form and bool(re.search(pattern, text, re.IGNORECASE))

    def said_by(self, endpoint: Endpoint) -> str:
        return f"{endpoint} answered {self.status}" + (f": {self.message}" if self.message else "")

    def error(self, endpoint: Endpoint, model: str, model_flag: str) -> ProviderError:
        said, text = self.said_by(endpoint), f"{self.labels} {self.message}"
        if self.status == 403 and _MODERATED.search(text):
            return CallFailed(f"this prompt was refused by moderation ({said})")
        if self.is_crowded or re.search(r"in.flight.(request.)?budget", text):
            return TransientError(said, retry_after=self.retry_after, rate_limited=True)
        if self.status == 402 or _SPENT.search(text):
            return ProviderError(f"the account's quota is spent; add credit or raise its limit ({said})")
        if self.status == 413 or OVERFLOW.search(text):
            return PromptTooLong(
                f"the prompt is too long for {model}; {SEND_LESS} ({said})", window=self.window
            )
        if self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501):
            rate_limited = self.status in (429, 529)
            return TransientError(
                said, retry_after=self.retry_after, rate_limited=rate_limited, billed=self.billed
            )
        if fault := self._fault_in_setup(endpoint, model, model_flag):
            return ProviderError(f"{fault} ({said})", billed=self.billed)
        return CallFailed(f"the request was refused ({said})")

    def _fault_in_setup(self, endpoint: Endpoint, model: str, model_flag: str) -> str | None:
        if re.search(r"workspace.id", self.message, re.IGNORECASE):
            return "this key needs the id of one of its workspaces in ANTHROPIC_WORKSPACE_ID"
        if self.status == 401 or _WRONG_KEY.search(self.message):
            return f"the key is missing or wrong; check {endpoint.key_variable}"
        if self.status == 403:
            return f"access was denied; check that the key in {endpoint.key_variable} may use {model}"
        if _NO_SUCH_MODEL.search(self.labels + self.message) or (
            self.status == 404 and "model" in self.message
        ):
            return f"the server has no model {model!r}; name one of its models with {model_flag}"
        if self.status < 400 or self.status in (404, 405, 501):
            return "that is not a model's reply; check the base URL, which usually ends in /v1"
        return None


def _true_status(body: str, code: object) -> int:
    """A gateway that has already sent a 200 can report a fault only in the body."""
    if isinstance(code, int):
        return code
    return 502 if _FAULT_UPSTREAM.search(body) else 200


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    if (date := parsedate_tz(value)) and date[0] <= 9999:
        return max(0.0, mktime_tz(date) - time.time())
    return max((float(field or prose) for field, prose in _WAIT_IN_BODY.findall(body)), default=None)
