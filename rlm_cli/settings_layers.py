"""Merges layers of settings, so that what was meant for one model or server never reaches another."""

import re
from collections.abc import Mapping
from typing import Any

from rlm_providers.choose import implied_service
from rlm_providers.services import split_model_name

Layer = Mapping[str, Any]

_PROGRAMS = {"llm_cmd", "replay"}
_OF_ONE_SERVER = {"header", "option", "price", "sub_price"}
_OF_ONE_BACK_END = {*_PROGRAMS, *_OF_ONE_SERVER, "provider", "base_url", "model", "sub_model"}
_PRICED = {"price": "model", "sub_price": "sub_model"}


def merge(*layers: Layer) -> dict[str, Any]:
    """Later layers win, and drop what earlier ones said of a back end, server or model that they leave."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {name: value for name, value in layer.items() if value is not None}
        if "exclude" in given:  # Leaving one more file out must not let the others in.
            given["exclude"] = list(dict.fromkeys([*merged.get("exclude", ()), *given["exclude"]]))
        dropped = _left_behind(merged, given)
        merged = {name: value for name, value in merged.items() if name not in dropped} | given
    return merged


def _left_behind(old: Layer, new: Layer) -> set[str]:
    dropped: set[str] = set()
    if _leaves_back_end(old, new):
        keeps_server = old.get("base_url") and _server(old) == _server(new)
        dropped = _OF_ONE_BACK_END - ({"header"} if keeps_server else set())
    elif _server(old) not in ("", _server({**old, **new})):
        dropped = _OF_ONE_SERVER
    # Another root model or address says nothing of a sub-model that has a provider of its own.
    if _split(old, "sub_model")[0] not in ("", _service(old)) and not new.keys() & {"provider", *_PROGRAMS}:
        dropped = dropped - {"sub_model", "sub_price"}
    return dropped | {price for price, model in _PRICED.items() if _renames(old, new, model)}


def _leaves_back_end(old: Layer, new: Layer) -> bool:
    if new.keys() & _PROGRAMS:
        return any(old.get(name) != new.get(name) for name in _PROGRAMS)
    if old.keys() & _PROGRAMS:
        return bool(_named_service(new) or "base_url" in new)
    if _named_service(old) and _named_service(new):
        return _named_service(old) != _named_service(new)
    if old.get("base_url") and not _named_service(new):
        return False  # A server may have a model of any name.
    return _renames(old, new, "model") and _service(old) != _service({**old, **new})


def _renames(old: Layer, new: Layer, key: str) -> bool:
    return key in old and key in new and _split(old, key)[1] != _split(new, key)[1]


def _server(layer: Layer) -> str:
    """The scheme, host and port of the base URL, or else the service."""
    if url := layer.get("base_url"):
        return re.sub(r"(?s)(://)(?:[^/?]*@)?([^/?]*).*", r"\1\2", url.strip().lower())
    return _service(layer)


def _service(layer: Layer) -> str:
    """The service that `choose_provider` would take; "" where the layer names no provider and no model."""
    if _named_service(layer) or not layer.get("model"):
        return _named_service(layer)
    return "openai" if layer.get("base_url") else implied_service(_split(layer, "model")[1])


def _named_service(layer: Layer) -> str:
    return str(layer.get("provider", "")).strip().lower() or _split(layer, "model")[0]


def _split(layer: Layer, key: str) -> tuple[str, str]:
    return split_model_name(layer.get(key, ""))
