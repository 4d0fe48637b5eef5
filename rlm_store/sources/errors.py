"""What goes wrong with inputs."""

from rlm_common.errors import InputError


class Unreadable(InputError):
    """One file cannot be read. `reason` is the few words under which a folder's summary counts it."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason
