"""The table that the standard built-ins are declared in."""

from collections.abc import Callable
from typing import Any

from rlm_core.lang.library.aliases import ALIASES
from rlm_core.lang.runtime.declare import NO_TRAITS, Effect, Library, Shown, Trait
from rlm_core.lang.runtime.inline import F

STANDARD = Library(ALIASES)
GROWS = Trait.CHANGES | Trait.ADDS


class Section:
    """Declares built-ins under one heading of the manual. By default they are pure, and not shown."""

    def __init__(self, title: str) -> None:
        self._defaults = {"effect": Effect.PURE, "shown": Shown.HIDDEN, "section": title}

    def __call__(self, signature: str, help: str, traits: Trait = NO_TRAITS, **more: Any) -> Callable[[F], F]:
        return STANDARD.function(signature, help, traits, **self._defaults | more)
