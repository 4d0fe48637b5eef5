"""Why a run can end without a full answer. Each error's `partial` holds the result so far."""

from rlm_common.errors import InputError, RlmError


class MaxDepthExceeded(RlmError):
    """The model kept asking for a child run below the depth limit."""


class MaxIterationsExceeded(RlmError):
    """The model used all its turns."""


class ScriptError(RlmError):
    """Three scripts in a row failed."""


class BudgetExceeded(RlmError):
    """The run's tokens, dollars or time are spent. `limit` is the field of `Limits` that was met."""

    def __init__(self, message: str, limit: str = "max_tokens") -> None:
        super().__init__(message)
        self.limit = limit


LIMIT_ERRORS = (MaxDepthExceeded, MaxIterationsExceeded, BudgetExceeded)


def out_of_time(timeout: float) -> BudgetExceeded:
    return BudgetExceeded(f"the limit of {timeout:g} s was reached (--timeout)", "timeout")


def stop_reason(error: BaseException) -> str:
    match error:
        case BudgetExceeded():
            return error.limit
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
