"""What can be learnt of a provider beyond its protocol. One of the user's own may have these members too."""

import hashlib

from rlm_providers.base import Provider


def window_of(provider: Provider) -> int | None:
    """The most tokens of prompt and reply together, if known. The first call may block on the server."""
    window: int | None = getattr(provider, "window", None)
    return window


def identity_of(provider: Provider) -> str:
    """A digest of everything about `provider` that could change a reply, for the key of a cache."""
    settings = (type(provider).__qualname__, provider.model, getattr(provider, "identity", None))
    return hashlib.sha256(ascii(settings).encode()).hexdigest()
