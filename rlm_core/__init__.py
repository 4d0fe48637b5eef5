"""A Recursive Language Model engine: a model answers questions about text that it never sees whole."""

from typing import TYPE_CHECKING, Any

from rlm_common.errors import InputError, RlmError
from rlm_core.errors import (
    BudgetExceeded,
    Cancelled,
    IncompleteAnswer,
    MaxDepthExceeded,
    MaxIterationsExceeded,
    ScriptError,
)
from rlm_core.limits import Limits
from rlm_core.results import Caveat, Cell, Citation, Result, Usage
from rlm_providers import ProviderError

if TYPE_CHECKING:
    from rlm_core.engine import NoModel, Rlm, run_script
    from rlm_core.running import Progress, Run
    from rlm_core.workspace import Workspace

__all__ = [
    "BudgetExceeded",
    "Cancelled",
    "Caveat",
    "Cell",
    "Citation",
    "IncompleteAnswer",
    "InputError",
    "Limits",
    "MaxDepthExceeded",
    "MaxIterationsExceeded",
    "NoModel",
    "Progress",
    "ProviderError",
    "Result",
    "Rlm",
    "RlmError",
    "Run",
    "ScriptError",
    "Usage",
    "Workspace",
    "run_script",
]


def __getattr__(name: str) -> Any:
    """Load the engine on first use, so that a command that only reads traces or a store starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rlm_core import engine

    return getattr(engine, name)
