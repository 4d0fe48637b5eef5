"""For callers that let someone less trusted than the user name a file."""

from pathlib import Path

from rlm_store.sources.errors import Unreadable
from rlm_store.sources.folders import reason_by_name, suffix_of
from rlm_store.sources.source import Source

_SECRETS = (".env files", "private keys")


def is_secret(file: Path) -> bool:
    """Whether a folder's reader would leave this out as a secret, by its name or its content."""
    if reason_by_name(file.name, suffix_of(file.name)) in _SECRETS:
        return True
    try:
        Source(file.name, str(file), named=False, file=str(file)).check()
    except Unreadable as error:
        return error.reason in _SECRETS
    return False
