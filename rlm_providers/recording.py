"""The one parser of trace files, and the record of a model call, for replay and `rlm_core.trace`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from rlm_common.errors import InputError
from rlm_providers.base import Tokens

T = TypeVar("T")

TRACE_VERSION = 2
READABLE_VERSIONS = (1, 2)
# An agent's turn, its last call at a limit, a script's `llm`, or a batch of a job's items.
CallKind = Literal["turn", "last", "llm", "batch"]

_LARGEST_NUMBER = 1 << 63
_types_of_fields = cache(get_type_hints)


class BadTrace(InputError):
    """A file is not a trace that this version can read."""


@dataclass(frozen=True, kw_only=True)
class Call:
    """A model call that has ended, with a reply or for good.

    `prompt` is the newest message, less its middle if it is long, and `bytes_sent` the size of all of it.
    """

    key: str
    kind: CallKind
    agent: str
    depth: int
    turn: int
    question: str = ""
    model: str
    prompt: str
    bytes_sent: int
    reply: str = ""
    finish: Literal["stop", "length", "refusal"] = "stop"
    error: str | None = None
    tokens: Tokens = field(default_factory=Tokens)
    cost: float | None = None
    start: float = 0.0
    end: float = 0.0

    @property
    def is_turn(self) -> bool:
        """Whether it asked for a script, as against being made by one."""
        return self.kind in ("turn", "last")


def read_events(path: Path, kinds: Mapping[str, type[T]], *, skim: bool = False) -> Iterator[T]:
    """A trace's events, each as the dataclass that `kinds` gives for its name; the first is a start.

    With `skim`, events and fields that `kinds` does not declare are passed over. Otherwise they are damage.
    """
    for fields in _lines(path):
        try:
            name = fields.pop("event")
            if not skim or name in kinds:
                yield decode(kinds[name], fields, skim=skim)
        except (KeyError, TypeError, ValueError) as error:
            raise BadTrace(f"{path} is damaged: an event has a missing or wrong field ({error})") from error


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    """Each line's object, less a last line that a crash cut short."""
    has_begun = False
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    fields = json.loads(line)
                except (ValueError, RecursionError):
                    if not line.strip() or not line.endswith(b"\n"):
                        continue
                    fields = None
                if not isinstance(fields, dict) or "event" not in fields:
                    raise BadTrace(
                        f"{path} is not an rlm trace, or is damaged: line {number} is not an event"
                    )
                if fields["event"] == "start":
                    _check_version(path, fields.get("version"))
                elif not has_begun:
                    break
                has_begun = True
                yield fields
    except OSError as error:
        raise BadTrace(f"cannot read the trace {path}: {error.strerror}") from error
    if not has_begun:
        raise BadTrace(f"{path} is not an rlm trace: it does not begin with a start event")


def _check_version(path: Path, version: object) -> None:
    if version not in READABLE_VERSIONS:
        raise BadTrace(
            f"{path} has trace format {version}, and this rlm reads up to {TRACE_VERSION}; upgrade rlm"
        )


def decode(kind: type[T], fields: Mapping[str, Any], *, skim: bool = False) -> T:
    """A JSON object as a dataclass. Raises KeyError, TypeError or ValueError if a field is wrong."""
    types = _types_of_fields(cast(type, kind))
    wanted = (name for name in fields if not skim or name in types)
    return kind(**{name: _checked(types[name], fields[name], name) for name in wanted})


def _checked(kind: Any, value: Any, name: str) -> Any:
    """A JSON value as the type that the field `name` declares."""
    if kind is Any or (kind in (str, bool) and type(value) is kind):
        return value
    if kind in (int, float) and type(value) in (int, kind) and abs(value) < _LARGEST_NUMBER:
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal and value in arguments:
        return value
    if origin is UnionType:
        return None if value is None else _checked(arguments[0], value, name)
    if origin is list and isinstance(value, list):
        return [_checked(arguments[0], item, name) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _checked(arguments[1], item, name) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return decode(kind, value)
    raise TypeError(f"`{name}` cannot be {value!r:.40}")
