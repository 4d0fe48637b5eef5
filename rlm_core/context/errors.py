"""What goes wrong while a context is read."""

from rlm_store.sources import InputError


class ContextError(Exception):
    """A script's mistake, such as an unknown path or a bad range."""


class TooMuchText(ContextError):
    """A result would take more memory than the caller allows."""


class ContextChanged(InputError):
    """A file no longer holds the text that it held when the context was opened."""
