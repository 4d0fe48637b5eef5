"""Reads a server's refusal, and decides whether to wait, to send less or to stop."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from rlm_providers.endpoint import Endpoint
from rlm_providers.errors import CallFailed, PromptTooLong, ProviderError, TransientError
from rlm_providers.redaction import quotable

SEND_LESS = "send smaller pieces, or use a model with a larger window"
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|max_model_len|request too large"
    r"|(prompt|input) is too long|exceeds? (the )?(available |model's )?context (window|size|limit|length)",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"insufficient_quota|billing_not_active|billing_error|spend[_ ]limit|credit[_ ]balance|API usage limits",
    re.IGNORECASE,
)

_FAULT_UPSTREAM = re.compile(r'"(overloaded|api|server)_error"|_reason": ?"(error|abort)"')
_WRONG_KEY = re.compile(r"(invalid|incorrect|pass a valid) api.key|api.key not valid", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(r"model_not_found|(invalid|unknown|not a valid) model", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Failure:
    """An error response. `labels` holds its type and codes, which servers put in different fields."""

    status: int
    message: str
    labels: str
    retry_after: float | None

    @classmethod
    def read(cls, status: int, body: str, headers: Mapping[str, str], endpoint: Endpoint) -> Self:
        try:
            error = json.loads(body)
        except (ValueError, RecursionError):
            error = body
        if isinstance(error, dict):
            error = error.get("error") or error
        if not isinstance(error, dict):
            error = {"message": error}
        if status == 200:
            status = _true_status(body, error.get("code"))
        message = quotable(str(error.pop("message", None) or body), endpoint.secrets)
        return cls(status, message, str(error), _retry_after(headers))

    def error(self, endpoint: Endpoint, model: str) -> ProviderError:
        said = f"{endpoint} answered {self.status}" + (f": {self.message}" if self.message else "")
        text = f"{self.labels} {self.message}"
        if self.status == 402 or _SPENT.search(text):
            return ProviderError(f"the account's quota is spent; add credit or raise its limit ({said})")
        if self.status == 413 or OVERFLOW.search(text):
            return PromptTooLong(f"the prompt is too long for {model}; {SEND_LESS} ({said})")
        if self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501):
            return TransientError(said, retry_after=self.retry_after, rate_limited=self.status in (429, 529))
        if fault := self._fault_in_setup(endpoint, model):
            return ProviderError(f"{fault} ({said})")
        return CallFailed(f"the request was refused ({said})")

    def _fault_in_setup(self, endpoint: Endpoint, model: str) -> str | None:
        if self.status == 401 or _WRONG_KEY.search(self.message):
            return f"the key is missing or wrong; check {endpoint.key_variable}"
        if self.status == 403:
            return f"access was denied; check that the key in {endpoint.key_variable} may use {model}"
        if _NO_SUCH_MODEL.search(self.labels + self.message) or (
            self.status == 404 and "model" in self.message
        ):
            return f"the server has no model {model!r}; name one of its models with --model"
        if self.status < 400 or self.status in (404, 405, 501):
            return "that is not a model's reply; check the base URL, which usually ends in /v1"
        return None


def _true_status(body: str, code: object) -> int:
    """A gateway that has already sent a 200 can report a fault only in the body."""
    if isinstance(code, int):
        return code
    return 502 if _FAULT_UPSTREAM.search(body) else 200


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date and date[0] <= 9999 else None
