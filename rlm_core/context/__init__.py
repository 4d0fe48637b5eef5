"""The text that a run answers questions about, and fast ways to search it."""

from rlm_core.context.allowance import Deadline, Room
from rlm_core.context.context import Context
from rlm_core.context.errors import ContextChanged, ContextError, TooMuchText
from rlm_core.context.layout import FileInfo
from rlm_core.context.paths import Paths
from rlm_core.context.quotes import Location
from rlm_core.context.searching import LineMatch

__all__ = [
    "Context",
    "ContextChanged",
    "ContextError",
    "Deadline",
    "FileInfo",
    "LineMatch",
    "Location",
    "Paths",
    "Room",
    "TooMuchText",
]
