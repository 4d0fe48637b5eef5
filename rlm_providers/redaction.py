"""Makes what a server or a command said fit to show."""

import os
import re
from collections.abc import Iterable

from rlm_providers.services import SERVICES

_KEY_VARIABLES = ("RLM_API_KEY", *(name for service in SERVICES.values() for name in service.key_variables))
_HIDDEN = "[key]"
# Servers echo a wrong key whole, cut short or starred out.
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{8,}")
# Anything shorter is a stand-in such as "ollama", which may well be a word of the reply.
_SHORTEST_REAL_KEY = 16
_LONGEST_QUOTE = 1000
_CREDENTIAL_LIKE = re.compile(
    r"""
      ://\S*(@|\?(?!api-version=[\w.-]*(\s|$)))                  # a URL's user or query
    | \bsk- | bearer | authorization
    | (key|token|secret|password)["']?[=:] | -(key|token|secret|password)\s
    | (?<![\w/.-]) [\w-]*? (?=[a-z]*\d) [a-z\d]{16}               # a long random word outside a path
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_keys(text: str, keys: Iterable[str] = (), *, shortest: int = _SHORTEST_REAL_KEY) -> str:
    """Hide `keys` and those in the environment."""
    known = {*keys, *(os.environ.get(name, "").strip() for name in _KEY_VARIABLES)}
    for key in sorted(known, key=len, reverse=True):
        if len(key) >= shortest:
            text = text.replace(key, _HIDDEN)
    return text


def may_hold_credential(text: str) -> bool:
    """Whether a URL or a command line is too risky to write down."""
    return bool(_CREDENTIAL_LIKE.search(text)) or without_keys(text) != text


def quotable(text: str, keys: Iterable[str] = ()) -> str:
    """One bounded line for an error message, with no key and no control character."""
    text = " ".join(_KEY_SHAPED.sub(_HIDDEN, without_keys(text, keys, shortest=4)).split())
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[: _LONGEST_QUOTE // 2]} ... {text[-_LONGEST_QUOTE // 2 :]}"
    return "".join(filter(str.isprintable, text))
