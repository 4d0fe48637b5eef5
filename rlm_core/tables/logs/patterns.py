"""Finds the variables that look like words, such as users' names, by comparing templates with each other.

A place is variable where templates that agree elsewhere have many different words. After that, a template
joins any more general one that covers it. Words that tell what happened, such as "failed", are kept.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from rlm_core.tables.logs.templates import WILDCARD, Template

# How many different words make a place variable.
_AFTER_A_NAMING_WORD = 2
_USUALLY = 4
_AS_FIRST_WORD = 6
_ON_LITTLE_AGREEMENT = 12
SURELY_VARIABLE = 60
"""More than this do so whatever they are: among so many names, "alfred" is no verb."""

_ROUNDS = 3
_NAMING = ("=", "user", "username", "host", "hostname", "name", "account", "customer", "tenant", "queue")
_EVENT = re.compile(
    r"\W*(?:\w{3,}(?:ed|ing)|\w*(?:error|exception|fail|success|timeout)\w*|not?|ok|up|down|o[nf]f?|in|out"
    r"|start|stop|open|close|begin|end|done|lost|found|full|sent|get|put|post|delete|head|patch)\W*",
    re.IGNORECASE,
)
_LABEL = re.compile(r"=|[A-Za-z](?:[:(]+|\.\.+)<\*>|\(\)")
_ARGUMENT = re.compile(r"(?<=\w[:(\[])[\w./-]+(?=[])]*[,;:.]?$)")


def generalise(templates: Iterable[Template]) -> dict[Template, Template]:
    """The pattern of each template. The order in which they come makes no difference."""
    by_length = defaultdict(list)
    for template in set(templates):
        by_length[len(template)].append(template)
    return {template: pattern for alike in by_length.values() for template, pattern in _generalise(alike)}


def spelled(pattern: Template) -> str:
    """Wildcards side by side are one, as they are in a template."""
    return re.sub(r"<\*>(?:,? <\*>)+", WILDCARD, " ".join(pattern))


def _generalise(templates: list[Template]) -> Iterator[tuple[Template, Template]]:
    patterns = templates
    for _ in range(_ROUNDS if len(templates) > 1 else 0):
        before = patterns
        open_to_change = set(patterns)
        for place in range(len(templates[0])):
            if changes := _masked_at(place, open_to_change):
                patterns = [changes.get(pattern, pattern) for pattern in patterns]
                open_to_change = {changes.get(pattern, pattern) for pattern in open_to_change}
            # One that is alone with its first words has nothing to be compared with further on.
            starts = Counter(pattern[: place + 1] for pattern in open_to_change)
            open_to_change = {pattern for pattern in open_to_change if starts[pattern[: place + 1]] > 1}
        covers = _covers(set(patterns))
        patterns = [covers[pattern] for pattern in patterns]
        if patterns == before:
            break
    return zip(templates, patterns, strict=True)


def _masked_at(place: int, templates: Iterable[Template]) -> dict[Template, Template]:
    changes: dict[Template, Template] = {}
    by_neighbours = defaultdict(list)
    for template in templates:
        by_neighbours[template[:place], template[place + 1 : place + 2]].append(template)
    for (prefix, _), alike in by_neighbours.items():
        if len(alike) == 1:
            continue
        by_rest = defaultdict(list)
        for template in alike:
            by_rest[template[place + 1 :]].append(template)
        for rest, group in by_rest.items():
            if len(group) > 1:
                changes |= _mask(group, place, _needed(prefix, rest))
        # A second variable further on makes the rests differ.
        if len(by_rest) > 1 and _constants(prefix):
            changes |= _mask(alike, place, _ON_LITTLE_AGREEMENT)
        elif len(by_rest) > 1 and 2 * len({template[place] for template in alike}) > len(alike):
            changes |= _mask(alike, place, 4 * SURELY_VARIABLE)
    return changes


def _needed(prefix: Template, rest: Template) -> int:
    if prefix and prefix[-1].lower().rstrip(":") in _NAMING:
        return _AFTER_A_NAMING_WORD
    if _constants(prefix + rest) < 2:
        return _ON_LITTLE_AGREEMENT
    return _USUALLY if _constants(prefix) else _AS_FIRST_WORD


def _mask(group: list[Template], place: int, needed: int) -> dict[Template, Template]:
    words = {template[place] for template in group}
    if len(words) < needed:
        return {}
    is_sure = len(words) > SURELY_VARIABLE
    values = words if is_sure else {word for word in words if not _is_wording(word)}
    if len(values) < needed or 2 * len(values) <= len(words):
        return {}
    mask = _wildcard_for(values)
    masked = {each: (*each[:place], mask, *each[place + 1 :]) for each in group if each[place] in values}
    return {template: pattern for template, pattern in masked.items() if is_sure or _constants(pattern)}


def _wildcard_for(words: set[str]) -> str:
    """With the quotes, brackets or comma that all the words have."""
    plain = [word.replace(WILDCARD, "0") for word in words]
    openers = {word.removesuffix(word.lstrip("\"'([{<")) for word in plain}
    closers = {word.removeprefix(word.rstrip("\"')]}>,;:.")) for word in plain}
    return openers.pop() + WILDCARD + closers.pop() if len(openers) == len(closers) == 1 else WILDCARD


def _is_wording(word: str) -> bool:
    """Whether a word tells what happened, or labels a value."""
    return bool(_EVENT.fullmatch(word) or _LABEL.search(word))


def _constants(template: Template) -> int:
    return sum(word.lower() != word.upper() or not word.isascii() for word in template)


def _covers(templates: set[Template]) -> dict[Template, Template]:
    """For each template, the most general one that differs from it only by wildcards."""
    tree: dict[str, Any] = {}
    for template in templates:
        if WILDCARD in "".join(template) and _constants(template) >= 2:
            node = tree
            for word in template:
                node = node.setdefault(word, {})
            node[""] = template
    covers = {}
    for template in templates:
        nodes = [tree]
        for word in template:
            if not (nodes := [node[each] for node in nodes for each in _covering(word) if each in node]):
                break
        # The general one must keep most of the words.
        general = [node[""] for node in nodes if 2 * _constants(node[""]) > _constants(template)]
        covers[template] = min(general, key=_particularity, default=template)
    return covers


def _particularity(template: Template) -> tuple[int, int, Template]:
    return _constants(template), -"".join(template).count(WILDCARD), template


@lru_cache(20_000)
def _covering(word: str) -> set[str]:
    """The word, and the wildcards that may stand for it: `<*>`, `<*>,` or `open(<*>),`."""
    if _is_wording(word):
        return {word}
    return {word, WILDCARD, _wildcard_for({word}), _ARGUMENT.sub(WILDCARD, word)}
