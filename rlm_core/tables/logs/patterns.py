"""Finds the variables that look like words, such as users' names, by comparing templates with each other.

A place is variable where templates that agree elsewhere have many different words. After that, a template
joins any more general one that covers it. Words that tell what happened, such as "failed", are never masked.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from rlm_core.tables.logs.templates import WILDCARD, Template

# How many different words make a place variable: anywhere, after a word such as "user", at the start of a
# message, and where templates agree only up to the next word.
_MANY, _MANY_NAMED, _MANY_FIRST, _MANY_IN_PREFIX = 4, 2, 6, 12
SURELY_VARIABLE = 60
"""More different words than this make a place variable whatever they are."""
_ROUNDS = 3
_NAMING = frozenset(
    ["user", "username", "host", "hostname", "name", "account", "customer", "tenant", "queue"]
)
_EVENT = re.compile(
    r"\W*(?:\w{3,}(?:ed|ing)|\w*(?:error|exception|fail|success|timeout)\w*|not?|ok|up|down|o[nf]f?|in|out|start|stop"
    r"|open|close|begin|end|done|lost|found|full|sent|get|put|post|delete|head|patch)\W*",
    re.IGNORECASE,
)
_LABEL = re.compile(r"=|[A-Za-z](?:[:(]+|\.\.+)<\*>|\(\)")


def generalise(templates: Iterable[Template]) -> dict[Template, Template]:
    """The pattern of each template. The order in which they come makes no difference."""
    by_length = defaultdict(list)
    for template in sorted(set(templates)):
        by_length[len(template)].append(template)
    return {template: pattern for alike in by_length.values() for template, pattern in _generalise(alike)}


def _generalise(templates: list[Template]) -> Iterator[tuple[Template, Template]]:
    patterns = templates
    for _ in range(_ROUNDS if len(templates) > 1 else 0):
        before = patterns
        for place in range(len(templates[0])):
            if changes := _masked_at(place, dict.fromkeys(patterns)):
                patterns = [changes.get(pattern, pattern) for pattern in patterns]
        covers = _covers(sorted(set(patterns)))
        patterns = [covers[pattern] for pattern in patterns]
        if patterns == before:
            break
    return zip(templates, patterns, strict=True)


def _masked_at(place: int, templates: Iterable[Template]) -> dict[Template, Template]:
    changes: dict[Template, Template] = {}
    by_prefix = defaultdict(list)
    for template in templates:
        by_prefix[template[:place], template[place + 1 : place + 2]].append(template)
    for (prefix, _), alike in by_prefix.items():
        if len(alike) < _MANY_NAMED:
            continue
        by_rest = defaultdict(list)
        for template in alike:
            by_rest[template[place + 1 :]].append(template)
        is_named = bool(prefix) and prefix[-1].lower().rstrip(":") in _NAMING
        before = _constants(prefix)
        needed = _MANY_NAMED if is_named else _MANY if before else _MANY_FIRST
        for rest, group in by_rest.items():
            if len(group) >= needed:
                is_bare = not is_named and before + _constants(rest) < 2
                changes |= _mask(group, place, _MANY_IN_PREFIX if is_bare else needed)
        if len(by_rest) > 1:
            changes |= _mask(alike, place, _MANY_IN_PREFIX if before else 4 * SURELY_VARIABLE)
    return changes


def _mask(group: list[Template], place: int, needed: int) -> dict[Template, Template]:
    if len(group) < needed:
        return {}
    words = {template[place] for template in group}
    # Among so many names, "alfred" is one more.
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
    return sum(any(map(str.isalpha, word)) for word in template)


def _covers(templates: list[Template]) -> dict[Template, Template]:
    """For each template, the most general one that differs from it only by wildcards."""
    tree: dict[str, Any] = {}
    for template in templates:
        if WILDCARD in template and _constants(template) >= 2:
            node = tree
            for word in template:
                node = node.setdefault(word, {})
            node[""] = template
    covers = {}
    for template in templates:
        nodes = [tree]
        for word in template:
            found = [node[word] for node in nodes if word in node]
            if word != WILDCARD and (wild := [node[WILDCARD] for node in nodes if WILDCARD in node]):
                found += [] if _is_wording(word) else wild
            if not (nodes := found):
                break
        # The general one must keep most of the words.
        general = [node[""] for node in nodes if 2 * _constants(node[""]) > _constants(template)]
        covers[template] = min(general, key=lambda each: (-each.count(WILDCARD), each), default=template)
    return covers
