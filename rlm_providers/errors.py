"""The ways in which a model call fails."""

from rlm_common.errors import InputError, RlmError
from rlm_providers.base import Tokens


class ProviderError(RlmError):
    """The model could not be used. Only a `TransientError` is worth another attempt.

    `billed` says that the attempt may have been charged for, and `tokens` is the server's count of it.
    """

    def __init__(self, message: str, *, billed: bool = False, tokens: Tokens | None = None) -> None:
        super().__init__(message)
        self.billed = billed or tokens is not None
        self.tokens = tokens


class TransientError(ProviderError):
    """An outage, a timeout, a lost connection or a rate limit, which asks for fewer calls at once."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        rate_limited: bool = False,
        billed: bool = False,
        tokens: Tokens | None = None,
    ) -> None:
        super().__init__(message, billed=billed, tokens=tokens)
        self.retry_after = retry_after
        self.rate_limited = rate_limited


class CallFailed(ProviderError):
    """This one call failed for good: its retries ran out, or its prompt was rejected.

    Other calls may succeed, so a script gets it as an error that it can catch. Any other
    `ProviderError`, such as a wrong key or a spent quota, ends the whole run.
    """


class PromptTooLong(CallFailed):
    """This one prompt does not fit the model; a smaller one would. `window` is in tokens, where known."""

    def __init__(self, message: str, *, window: int | None = None, tokens: Tokens | None = None) -> None:
        super().__init__(message, tokens=tokens)
        self.window = window


class Unreachable(TransientError):
    """No connection could be made. The server is more likely absent than busy, so retries end sooner."""


class ModelNotConfigured(InputError):
    """The options and the environment name no model that can be used."""
