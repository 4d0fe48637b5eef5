"""Reads the YAML settings files, and holds ./rlm.yaml to what a cloned repository may decide."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlm_common.errors import InputError

if TYPE_CHECKING:
    from yaml import Node

_PROJECT_FILE = Path("rlm.yaml")
_LARGEST_FILE = 100_000
_OTHER_NAMES = {
    "max_tool_calls": "max_iterations",
    "backend": "provider",
    "options": "option",
    "headers": "header",
}
# What joins a key to its value in these, where a file gives them as `key: value` lines.
_PAIRED = {"option": "=", "header": ": "}
_MODEL_KEYS = {"provider": "provider", "name": "model", "base_url": "base_url"}
_PATHS = ("replay", "store")
_HARMLESS = ("code_timeout", "max_output_chars", "concurrency", "encoding", "include", "exclude", "verbose")
_SPENDING = (
    "max_iterations",
    "max_depth",
    "max_subcalls",
    "max_tokens",
    "max_reply_tokens",
    "max_cost",
    "timeout",
)
_NULL = "tag:yaml.org,2002:null"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def read_settings_files(config: Path | None, types: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The user's file, ./rlm.yaml and `--config`, in that order."""
    from platformdirs import user_config_path

    users_file = user_config_path("rlm") / "rlm.yaml"
    users = _read(users_file, types) if users_file.is_file() else {}
    named = _read(config, types) if config else {}
    project: dict[str, Any] = {}
    trusted = [path.resolve() for path in (users_file, config) if path]
    if _PROJECT_FILE.is_file() and _PROJECT_FILE.resolve() not in trusted:
        project = _read(_PROJECT_FILE, types)
        _check_untrusted(project, users)
    return [users, project, named]


def _check_untrusted(project: Mapping[str, Any], users: Mapping[str, Any]) -> None:
    from rlm_core.limits import DEFAULT_MAX_COST, Limits

    for name, value in project.items():
        if name in _SPENDING:
            ceiling = users.get(name, getattr(Limits(max_cost=DEFAULT_MAX_COST), name))
            if ceiling is None or value <= ceiling:
                continue
            offence = f"raise {name} above {ceiling}"
        elif name in _HARMLESS or (name in ("history", "embed", "cache") and not value):
            continue
        else:
            offence = f"set {name}"
        raise InputError(
            f"./{_PROJECT_FILE} may not {offence}, as it could have come with a cloned repository. "
            f"If you trust it, pass --config {_PROJECT_FILE}"
        )


def _read(path: Path, types: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, node in _flatten(path, _parse(path)):
        name = _OTHER_NAMES.get(key, key)
        if name not in types:
            raise _unknown(path, key, [*types, *_OTHER_NAMES])
        if name in settings:
            raise InputError(f"{path}: {name} is set twice")
        if name in _PAIRED and node.tag.endswith(":map"):
            settings[name] = [f"{k.value}{_PAIRED[name]}{_paired(path, k.value, v)}" for k, v in node.value]
        elif node.tag != _NULL:
            settings[name] = _convert(path, key, node, types[name])
    for name in settings.keys() & _PATHS:
        settings[name] = str(path.parent / os.path.expanduser(settings[name]))
    return settings


def _paired(path: Path, key: str, node: "Node") -> str:
    if not isinstance(node.value, str):
        raise InputError(f"{path}: put the value of {key} in single quotes, as JSON")
    is_boolean = node.tag.endswith(":bool") and node.value.lower() in ("true", "false")
    return node.value.lower() if is_boolean else str(_convert(path, key, node, str))


def _parse(path: Path) -> "Node | None":
    """The file's tree of nodes. Unlike a loaded document it keeps a key that is given twice."""
    import yaml

    from rlm_store.sources import find_sources

    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is not a settings file: it is missing, or over {_LARGEST_FILE:,} bytes")
    text = find_sources([path]).sources[0].read().text
    try:
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line} is not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML") from error


def _flatten(path: Path, document: "Node | None") -> Iterator[tuple[str, "Node"]]:
    for section, body in _pairs(path, document, "the file"):
        if section != "rlm":
            raise InputError(f"{path}: {section!r} is outside `rlm:`; settings go under `rlm:`, indented")
        for key, node in _pairs(path, body, "`rlm:`"):
            if key != "model" or isinstance(node.value, str):
                yield key, node
                continue
            for inner, given in _pairs(path, node, "`model:`"):
                if inner not in _MODEL_KEYS:
                    raise _unknown(path, inner, list(_MODEL_KEYS))
                yield _MODEL_KEYS[inner], given


def _pairs(path: Path, node: "Node | None", where: str) -> list[tuple[str, "Node"]]:
    if node is None or node.tag == _NULL:
        return []
    if not node.tag.endswith(":map") or not all(isinstance(key.value, str) for key, _ in node.value):
        raise InputError(f"{path}: {where} must hold `key: value` lines")
    return [(key.value.strip().lower().replace("-", "_"), value) for key, value in node.value]


def _convert(path: Path, key: str, node: "Node", wanted: Any) -> object:
    if wanted == list[str]:
        return [
            _convert(path, key, each, str) for each in (node.value if node.tag.endswith(":seq") else [node])
        ]
    if not isinstance(node.value, str):
        raise InputError(f"{path}: {key} must be {_TYPE_NAMES[wanted]}")
    text = node.value.strip()
    try:
        if wanted is bool:
            return _TRUTHS[text.lower()]
        return int(float(text)) if wanted is int and float(text).is_integer() else wanted(text)
    except (KeyError, ValueError):
        raise InputError(f"{path}: {key} must be {_TYPE_NAMES[wanted]}, not {text!r}") from None


def _unknown(path: Path, key: str, known: list[str]) -> InputError:
    from difflib import get_close_matches

    nearest = get_close_matches(key, known, n=1, cutoff=0.5)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"the keys are {', '.join(known)}"
    return InputError(f"{path}: unknown key {key!r}; {advice}")
