"""The built-ins that reach beyond the language: the context, the models and the store."""

from rlm_core.host.context import CONTEXT
from rlm_core.host.host import Host
from rlm_core.host.models import MODELS, REPORTING
from rlm_core.host.store import SEARCH, STORE

LIBRARIES = (CONTEXT, SEARCH, MODELS, REPORTING, STORE)

__all__ = ["CONTEXT", "LIBRARIES", "MODELS", "REPORTING", "SEARCH", "STORE", "Host"]
