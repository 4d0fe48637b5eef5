"""A Recursive Language Model engine: a model answers questions about text that it never sees whole."""

from rlm_core.engine import NoModel, Progress, Rlm, run_script
from rlm_core.errors import BudgetExceeded, MaxDepthExceeded, MaxIterationsExceeded, ScriptError
from rlm_core.limits import Limits
from rlm_core.results import Cell, Citation, Result, Usage
from rlm_core.workspace import Workspace
from rlm_providers import ProviderError, RlmError
from rlm_store import InputError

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
