"""The ways in which a model call fails."""

from rlm_common.errors import InputError, RlmError


class ProviderError(RlmError):
    """The model could not be used. Only a `TransientError` is worth another attempt."""


class TransientError(ProviderError):
    """An outage, a timeout, a dropped connection or a rate limit."""

    def __init__(self, message: str, *, retry_after: float | None = None, rate_limited: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.rate_limited = rate_limited


class CallFailed(ProviderError):
    """This one call failed for good: its retries ran out, or its prompt was rejected.

    Other calls may succeed, so a script gets it as an error that it can catch. Any other
    `ProviderError`, such as a wrong key or a spent quota, ends the whole run.
    """


class PromptTooLong(CallFailed):
    """This one prompt does not fit the model; a smaller one would."""


class Unreachable(TransientError):
    """No connection could be made. The server is more likely absent than busy, so retries end sooner."""


class ModelNotConfigured(InputError):
    """The options and the environment name no model that can be used."""
