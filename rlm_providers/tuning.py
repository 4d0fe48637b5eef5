"""What the user adds to each request: reasoning effort, fields of the body, and headers."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rlm_providers.base import Request
from rlm_providers.errors import ModelNotConfigured

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "default")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# The engine could not read the reply, or bound its cost, if these were changed.
_OWN_FIELDS = ("model", "messages", "system", "stream", "n")
_REASONING_FIELDS = {"reasoning", "reasoning_effort", "thinking"}
_SHORTEST_KEY = 8


@dataclass(frozen=True)
class Tuning:
    """`effort` is for the root's turns and `sub_effort` for every other call. "default" sends none."""

    effort: str | None
    sub_effort: str | None
    options: Mapping[str, Any] = field(repr=False)

    def __post_init__(self) -> None:
        for flag, level in (("--effort", self.effort), ("--sub-effort", self.sub_effort)):
            if level not in (None, *EFFORTS):
                raise ModelNotConfigured(f"{flag} is one of {', '.join(EFFORTS)}; not {level!r}")
        try:
            json.dumps(dict(self.options), allow_nan=False, sort_keys=True)
        except (TypeError, ValueError):
            raise ModelNotConfigured("each --option must have a value that JSON can express") from None
        for name, value in self.options.items():
            if name in _OWN_FIELDS:
                raise ModelNotConfigured(f"--option cannot set {name!r}, which rlm decides")
            if name in _LIMIT_FIELDS and not (type(value) is int and value > 0):
                raise ModelNotConfigured(f"--option {name} is a whole number of tokens above zero")

    @property
    def output_ceiling(self) -> int | None:
        """An option can lower the limit on a reply. Raising it would pass what the budget set aside."""
        return min((self.options[name] for name in _LIMIT_FIELDS if name in self.options), default=None)

    @property
    def secrets(self) -> list[str]:
        return [text for text in _texts(self.options) if len(text) >= _SHORTEST_KEY]

    def named_effort(self, request: Request) -> str | None:
        return self.effort if request.is_root_turn else self.sub_effort

    def effort_for(self, request: Request) -> str | None:
        if named := self.named_effort(request):
            return None if named == "default" else named
        return None if request.is_root_turn or _REASONING_FIELDS & set(self.options) else "low"

    def applied_to(self, body: dict[str, Any]) -> dict[str, Any]:
        return _merged(
            body, {name: value for name, value in self.options.items() if name not in _LIMIT_FIELDS}
        )


def parse_options(pairs: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE`s. A value is JSON if it can be and otherwise text, and dots in a key nest."""
    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        *parents, name = names = key.strip().split(".")
        if not (equals and all(names)):
            raise ModelNotConfigured("an --option is KEY=VALUE, such as temperature=0.2")
        table = options
        for parent in parents:
            if not isinstance(table := table.setdefault(parent, {}), dict):
                raise ModelNotConfigured(f"--option gives {parent!r} both a value and keys within it")
        try:
            table[name] = json.loads(text, parse_constant=str)
        except (ValueError, RecursionError):
            if text.lstrip().startswith(("{", "[")):
                raise ModelNotConfigured(f"the value of --option {key} is not valid JSON") from None
            table[name] = text
    return options


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    """Read `Name: value`s, or `Name=value`s: a name can hold neither mark."""
    headers = {}
    for line in lines:
        marks = [at for at in (line.find(":"), line.find("=")) if at > 0]
        if not marks:
            raise ModelNotConfigured("a --header is a name and a value, as in 'X-Team: search'")
        headers[line[: min(marks)].strip()] = line[min(marks) + 1 :].strip()
    return headers


def _merged(body: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Objects are merged, and a null removes its field."""
    merged = dict(body)
    for name, value in options.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = _merged(merged[name], value)
        else:
            merged[name] = value
    return merged


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(part)
