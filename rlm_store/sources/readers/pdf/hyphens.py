"""Words that were broken at a line's end."""

import re
from collections.abc import Container, Iterable

_BROKEN = re.compile(r"(?<![\w-])([\w-]*[^\W_])([-\u2010\xad])$")
_REST = re.compile(r"(\w+)\S*")
# In "pre- and post-war" the hyphen joins nothing.
_CONJUNCTIONS = frozenset(["and", "or", "to", "und", "oder", "et", "ou"])
_COMPOUND_START = re.compile(r"self|well|non|third|long|short|full|half|high|low|cross|one|two|three")
_ADDRESS = re.compile(r"@|://|\w\.[a-z]{2}")


def vocabulary_of(lines: Iterable[str]) -> set[str]:
    """The words that stand whole somewhere."""
    text = re.sub(r"(?<!\w)\w++[-\u2010\xad]\n\w*", " ", "\n".join(lines).lower())
    return set(re.findall(r"\w+(?:-\w+)*", text))


def mended(above: str, below: str, vocabulary: Container[str] = ()) -> tuple[str, str]:
    """Two lines, with the end of a broken word moved up to its start."""
    if not (above.endswith(("-", "\u2010", "\xad")) and (start := _BROKEN.search(above[-80:]))):
        return above, below
    rest = _REST.match(below)
    if rest is None or (rest[0] in _CONJUNCTIONS and (start[1] + rest[0]).lower() not in vocabulary):
        return above, below
    is_address = _ADDRESS.search(above.rpartition(" ")[2] + rest[0])
    hyphen = "-" if start[2] != "\xad" and (is_address or _is_compound(start[1], rest[1], vocabulary)) else ""
    return above[:-1] + hyphen + rest[0], below[rest.end() :].lstrip()


def unwrapped(lines: Iterable[str]) -> str:
    """The lines of a cell as one."""
    text = ""
    for line in lines:
        text = " ".join(filter(None, mended(text, line)))
    return text


def _is_compound(start: str, rest: str, vocabulary: Container[str]) -> bool:
    hyphenated = f"{start}-{rest}".lower()
    if (start + rest).lower() in vocabulary and hyphenated not in vocabulary:
        return False
    if hyphenated in vocabulary:
        return True
    if not (start + rest).isalpha() or len(start) == 1 or start.isupper() != rest[0].isupper():
        return True
    start, rest = start.lower(), rest.lower()
    are_words = min(len(start), len(rest)) > 3 and start in vocabulary and rest in vocabulary
    return are_words or bool(_COMPOUND_START.fullmatch(start) and rest[3:])
