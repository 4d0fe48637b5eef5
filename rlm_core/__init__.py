"""A Recursive Language Model engine: a model answers questions about text that it never sees whole."""

from typing import TYPE_CHECKING, Any

from rlm_core.errors import BudgetExceeded, MaxDepthExceeded, MaxIterationsExceeded, ScriptError
from rlm_core.limits import Limits
from rlm_core.results import Cell, Citation, Result, Usage
from rlm_providers import ProviderError, RlmError
from rlm_store import InputError

if TYPE_CHECKING:
    from rlm_core.engine import NoModel, Progress, Rlm, run_script
    from rlm_core.workspace import Workspace

__all__ = [
    "BudgetExceeded",
    "Cell",
    "Citation",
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
