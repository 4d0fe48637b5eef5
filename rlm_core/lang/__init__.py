"""The script language: the everyday part of Rhai, run in a sandbox.

syntax/ parses a script, compile/ lowers it to steps and generates Python from them, and run.py executes that
with runtime/ and library/. overlap/ starts its model calls early. docs/architecture.md follows one through.
"""

from rlm_core.lang.errors import Fault, LimitFault
from rlm_core.lang.library import STANDARD
from rlm_core.lang.overlap.calls import TrackedCall
from rlm_core.lang.runtime.declare import Builtin, Effect, Library, Shown, Trait
from rlm_core.lang.runtime.display import display
from rlm_core.lang.runtime.meter import (
    Cancellation,
    bytes_left,
    seconds_left,
    tell_author,
    waiting,
    when_used,
)
from rlm_core.lang.runtime.values import Stream, Value
from rlm_core.lang.sandbox import Outcome, Sandbox, names_used
from rlm_core.lang.syntax.parse import check_syntax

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
    "Shown",
    "Stream",
    "TrackedCall",
    "Trait",
    "Value",
    "bytes_left",
    "check_syntax",
    "display",
    "names_used",
    "seconds_left",
    "tell_author",
    "waiting",
    "when_used",
]
