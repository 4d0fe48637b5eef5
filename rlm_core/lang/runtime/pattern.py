"""The one regular-expression dialect, shared by scripts' regex functions and the context."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rlm_core.lang.errors import shorten

if TYPE_CHECKING:
    import regex

MAX_LENGTH = 20_000
MAX_NODES = 50_000


class PatternError(ValueError):
    """A pattern is invalid, or too costly to compile."""


@lru_cache(maxsize=64)
def compile_pattern(text: str) -> regex.Pattern[str]:
    """Compile `text` in the dialect of the `regex` package, with Unicode classes."""
    import regex

    if len(text) > MAX_LENGTH:
        raise PatternError(f"the regex has over {MAX_LENGTH:,} characters; split it into several")
    shown = shorten(text, 80)
    try:
        tree, flags = parse_pattern(text)
        if flags & regex.LOCALE:
            raise ValueError("the L flag is not supported")
        if _unrolled_size(tree) <= MAX_NODES:
            return regex.compile(text, cache_pattern=False)
    except RecursionError:
        raise PatternError(f"the regex `{shown}` is nested too deeply; flatten its groups") from None
    except Exception as error:  # regex reports some malformed patterns as KeyError, TypeError and so on
        raise PatternError(
            f"invalid regex `{shown}`: {error}; "
            r"to match any of . ^ $ * + ? ( ) [ ] { } | \ literally, put a backslash before it"
        ) from None
    raise PatternError(f"the regex `{shown}` repeats too much to compile; use + or * for large counts")


def parse_pattern(text: str) -> tuple[Any, int]:
    """The syntax tree and global flags of `text`.

    They come from regex's own parser, private as it is: a second parser would read some patterns differently.
    """
    from regex import _regex_core

    core: Any = _regex_core
    flags = 0
    while True:
        source = core.Source(text)
        info = core.Info(flags, source.char_type, {})
        info.guess_encoding = core.UNICODE
        source.ignore_space = bool(info.flags & core.VERBOSE)
        source.use_unicode_space(bool(info.flags & core.VERSION1))
        try:
            return core._parse_pattern(source, info), int(info.flags)
        except core._UnscopedFlagSet:
            flags = info.global_flags


def subpatterns(node: Any) -> list[Any]:
    """The nodes directly below one of `parse_pattern`'s."""
    single = (getattr(node, name, None) for name in ("subpattern", "yes_item", "no_item"))
    several = (*getattr(node, "items", ()), *getattr(node, "branches", ()))
    return [child for child in (*single, *several) if child is not None]


def _unrolled_size(node: Any) -> int:
    """regex copies the body of a repeat for each required match, and once more for the optional ones."""
    from regex import FULLCASE

    copies = getattr(node, "min_count", 0) + 1
    # Under full case folding, a set gains an alternative for each letter that folds to several.
    is_folded_set = getattr(node, "case_flags", 0) & FULLCASE and not hasattr(node, "value")
    own = 120 if is_folded_set else 1
    return min(own + copies * sum(map(_unrolled_size, subpatterns(node))), MAX_NODES + 1)
