"""What goes wrong with inputs."""


class InputError(ValueError):
    """An input cannot be used. The message gives the cause and a remedy."""


class Unreadable(InputError):
    """One file cannot be read. `reason` is the few words under which a folder's summary counts it."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason
