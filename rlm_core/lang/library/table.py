"""The table that the standard built-ins are declared in."""

from collections.abc import Callable
from typing import Any, TypeVar

from rlm_core.lang.library.aliases import ALIASES
from rlm_core.lang.runtime.declare import Changes, Effect, Library, Shown

F = TypeVar("F", bound=Callable[..., Any])

STANDARD = Library(ALIASES)


class Section:
    """A decorator that declares pure built-ins under one heading of the reference."""

    def __init__(self, title: str) -> None:
        self.title = title

    def __call__(
        self,
        signature: str,
        help: str,
        changes: Changes = Changes.NEVER,
        *,
        streams: bool = False,
        shown: Shown = Shown.HIDDEN,
    ) -> Callable[[F], F]:
        return STANDARD.function(
            signature,
            help,
            effect=Effect.PURE,
            changes=changes,
            streams=streams,
            section=self.title,
            shown=shown,
        )
