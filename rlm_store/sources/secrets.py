"""For callers that let someone less trusted than the user name a file."""

from pathlib import Path

from rlm_store.sources.credentials import has_secret_name
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.source import Source


def is_secret(file: Path) -> bool:
    """Whether a folder's reader would leave this out as a secret, by its name or its content."""
    try:
        Source(file.name, str(file), named=False, file=str(file)).check()
    except Unreadable as error:
        if error.reason == "secret":
            return True
    return has_secret_name(file.as_posix())
