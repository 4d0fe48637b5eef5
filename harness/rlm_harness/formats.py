"""JSON, JSON Lines and YAML as plain data. Numbers stay as they were typed, so that 007 and 1.10 survive."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rlm_core import InputError
from rlm_store.sources import find_sources
from rlm_store.sources.formats import suffix_of

_LARGEST_FILE = 256 << 20


def read_text(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise InputError(
            f"{path} is over {_LARGEST_FILE >> 20} MB; keep large contexts in files of their own"
        )
    return find_sources([path]).sources[0].read().text


def read_records(path: Path) -> list[Any]:
    """The items of a file that holds one list, or one item after another."""
    text, suffix = read_text(path), suffix_of(path.name)
    is_json = suffix in ("json", "jsonl", "ndjson") or text.lstrip().startswith(("[", "{"))
    try:
        values = _json_values(text) if is_json and suffix not in ("yaml", "yml") else _yaml_values(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a list of cases") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if len(values) == 1 and isinstance(values[0], dict) and "cases" in values[0]:
        values = [values[0]["cases"]]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _check_unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    pairs = list(pairs)
    if len(mapping := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(
            f"`{twice}` is given twice" + (f" in case {mapping['id']!r}" if "id" in mapping else "")
        )
    return mapping


def _json_values(text: str) -> list[Any]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_check_unique, strict=False)
    values, position = [], 0
    while position < len(text):
        if text[position].isspace():
            position += 1
        else:
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    return values


def _yaml_values(text: str) -> list[Any]:
    import yaml

    class Loader(yaml.SafeLoader):
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            # Merging repeats keys on purpose, and repeated merges would double them at each level.
            _check_unique((key.value, value.value) for key, value in node.value if isinstance(key.value, str))
            super().flatten_mapping(node)
            node.value = list({str(key.value): (key, value) for key, value in node.value}.values())

    for kind in ("bool", "int", "float", "timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda loader, node: node.value)
    try:
        return [value for value in yaml.load_all(text, Loader) if value is not None]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1} is" if mark else "it is"
        raise ValueError(f"{where} not valid YAML: {getattr(error, 'problem', error)}") from None
