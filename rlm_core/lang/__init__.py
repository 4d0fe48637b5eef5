"""The script language: the everyday part of Rhai, run in a sandbox.

A script passes through scan, respell, parse (with tree), lower, analyse, generate and run.
The overlap package starts its model calls early.
"""

from .builtins import Builtin, Effect, Library
from .display import display
from .errors import Fault, LimitFault
from .library import STANDARD
from .meter import Cancellation, bytes_left, seconds_left
from .parse import check_syntax
from .sandbox import Outcome, Sandbox
from .values import Stream, Value

__all__ = [
    "STANDARD",
    "Builtin",
    "Cancellation",
    "Effect",
    "Fault",
    "Library",
    "LimitFault",
    "Outcome",
    "Sandbox",
    "Stream",
    "Value",
    "bytes_left",
    "check_syntax",
    "display",
    "seconds_left",
]
