"""The root of the exception tree, which docs/python.md draws."""

from typing import Any


class RlmError(Exception):
    """The base of our errors. On one that a run raises, `partial` is the `rlm_core.Result` so far."""

    partial: Any = None


class InputError(RlmError, ValueError):
    """An input or an option cannot be used. The message gives the cause and a remedy."""
