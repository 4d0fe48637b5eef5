"""The text that a run answers questions about, and fast ways to search it."""

from rlm_core.context.context import Context
from rlm_core.context.errors import ContextChanged, ContextError, TooMuchText
from rlm_core.context.layout import FileInfo
from rlm_core.context.quotes import Location
from rlm_core.context.searching import LineMatch

__all__ = ["Context", "ContextChanged", "ContextError", "FileInfo", "LineMatch", "Location", "TooMuchText"]
