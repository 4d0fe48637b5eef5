"""The standard library. Importing a module declares its built-ins."""

from . import arrays, general, json_text, maps, numbers, strings  # noqa: F401
from .table import STANDARD

__all__ = ["STANDARD"]
