"""The root of the exception tree, which docs/python.md draws."""

from typing import Any

from rlm_common.option_names import with_option_names


class RlmError(Exception):
    """The base of our errors. On one that a run raises, `partial` is the `rlm_core.Result` so far."""

    partial: Any = None

    def __str__(self) -> str:
        return with_option_names(super().__str__())


class InputError(RlmError, ValueError):
    """An input or an option cannot be used. The message gives the cause and a remedy."""
