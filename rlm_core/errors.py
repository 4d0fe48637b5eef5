"""Why a run can end without a full answer. Each error's `partial` holds the result so far."""

from rlm_common.errors import InputError, RlmError
from rlm_core.results import Status


class MaxDepthExceeded(RlmError):
    """The model kept asking for a child run below the depth limit."""


class MaxIterationsExceeded(RlmError):
    """The model used all its turns."""


class ScriptError(RlmError):
    """A script run by hand failed, or three of the model's did in a row with no progress."""


class Cancelled(RlmError):
    """`Run.cancel` stopped the run."""


class BudgetExceeded(RlmError):
    """The run's tokens, dollars or time are spent. `limit` is the field of `Limits` that was met."""

    def __init__(self, message: str, limit: str = "max_tokens") -> None:
        super().__init__(message)
        self.limit = limit


class IncompleteAnswer(RlmError):
    """The model answered, but without some of the evidence. `reason` is the result's `stop_reason`."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


LIMIT_ERRORS = (MaxDepthExceeded, MaxIterationsExceeded, BudgetExceeded)


def out_of_time(timeout: float) -> BudgetExceeded:
    return BudgetExceeded(f"the limit of {timeout:g} s was reached (--timeout)", "timeout")


def status_of(error: BaseException | None) -> Status:
    if error is None:
        return "answered"
    return "partial" if isinstance(error, (*LIMIT_ERRORS, IncompleteAnswer)) else "failed"


def stop_reason(error: BaseException) -> str:
    match error:
        case BudgetExceeded():
            return error.limit
        case IncompleteAnswer():
            return error.reason
        case MaxIterationsExceeded():
            return "max_iterations"
        case MaxDepthExceeded():
            return "max_depth"
        case ScriptError():
            return "script_error"
        case InputError():
            return "error"
        case RlmError():
            return "provider_error"
        case Exception():
            return "error"
    return "interrupted"
