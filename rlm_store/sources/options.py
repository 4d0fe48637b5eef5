"""How inputs are read."""

from collections.abc import Sequence
from dataclasses import dataclass

from rlm_common.errors import InputError


@dataclass(frozen=True, init=False)
class ReadOptions:
    encoding: str | None
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    allow_secrets: bool
    """Whether to read the files of folders and archives that hold credentials."""
    cache: bool
    """Whether converted documents may be kept under RLM_HOME."""

    def __init__(
        self,
        encoding: str | None = None,
        include: str | Sequence[str] | None = (),
        exclude: str | Sequence[str] | None = (),
        allow_secrets: bool = False,
        cache: bool = False,
    ) -> None:
        vars(self).update(
            encoding=_encoding(encoding),
            include=_globs(include, "--include"),
            exclude=_globs(exclude, "--exclude"),
            allow_secrets=_switch(allow_secrets, "--allow-secrets"),
            cache=_switch(cache, "cache"),
        )


def _encoding(name: str | None) -> str | None:
    try:
        if name is not None:
            b"\0\0\0\0".decode(name, "replace")
    except (LookupError, TypeError, ValueError):
        raise InputError(f"unknown --encoding {name!r}; try utf-8, cp1252, utf-16 or shift_jis") from None
    return name


def _globs(given: object, flag: str) -> tuple[str, ...]:
    globs = () if given is None else (given,) if isinstance(given, str) else given
    if not isinstance(globs, list | tuple | set) or not all(isinstance(glob, str) and glob for glob in globs):
        raise InputError(f"{flag} takes patterns such as '*.py', not {given!r}")
    return tuple(globs)


def _switch(given: object, flag: str) -> bool:
    if not isinstance(given, bool):
        raise InputError(f"{flag} is true or false, not {given!r}")
    return given


DEFAULTS = ReadOptions()
