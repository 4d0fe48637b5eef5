"""The caveats for the parts of the inputs that are not in the context."""

from collections import Counter
from collections.abc import Iterator

from rlm_common.wording import clip, plural
from rlm_core.results import Caveat
from rlm_store.sources import Found, Unread

_MOST_NAMED = 5
_LONGEST_MESSAGE = 240


def caveats_of(found: Found, flag: str = "--exclude") -> Iterator[Caveat]:
    if found.unread:
        files = plural(len({entry.name for entry in found.unread}), "file")
        advice = f"Use {flag} to answer without such a file"
        yield Caveat("unread_input", f"{files} could not be read in full: {_listed(found.unread)}. {advice}")
    if found.repaired:
        yield Caveat("repaired_input", _listed(found.repaired))
    if found.skipped:
        rules = Counter(entry.reason for entry in found.skipped)
        counts = ", ".join(f"{count:,} {rule}{_named(found, rule, count)}" for rule, count in rules.items())
        yield Caveat("left_out", f"left out {len(found.skipped):,}: {counts}")


def _named(found: Found, rule: str, count: int) -> str:
    """Secrets are named, and so are a few binaries, since one of those may be data that was damaged."""
    if not (rule == "secret" or (rule == "binary" and count <= _MOST_NAMED)):
        return ""
    names = [clip(entry.name, 100) for entry in found.skipped if entry.reason == rule]
    return f" ({', '.join(names[:_MOST_NAMED] + ['…'] * (count > _MOST_NAMED))})"


def _listed(entries: list[Unread]) -> str:
    shown = [clip(entry.message.rstrip("."), _LONGEST_MESSAGE) for entry in entries[:_MOST_NAMED]]
    more = len(entries) - len(shown)
    return ". ".join(shown) + (f". There are {more:,} more" if more else "")
