"""Reads a golden file into cases."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rlm_core import InputError
from rlm_harness.access import Access
from rlm_harness.cases import Case, CaseContext, select
from rlm_harness.formats import read_records
from rlm_harness.oolong import load_oolong, oolong_files
from rlm_harness.scorers import Check, as_number
from rlm_store import clean_text

_SCORING_KEYS = ("scorer", "tolerance", "pass_score")
_KEYS = (
    "id",
    "query",
    "expected_patterns",
    "expected",
    *_SCORING_KEYS,
    "context",
    "context_file",
    "harness_responses",
    "harness_labels",
)


def load_golden(
    path: str | os.PathLike[str], *, allow: Sequence[str | os.PathLike[str]] = (), ids: Sequence[str] = ()
) -> list[Case]:
    """The cases of a JSON, JSON Lines or YAML file, or of OOLONG's files; with `ids`, those that match.

    A case may read what is below the file's folder, and the files, folders and URLs in `allow`.
    """
    path = Path(path)
    if files := oolong_files(path):
        return load_oolong(files, ids)
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path} is a table and no golden file; to measure labelling, add --label-column")
    access = Access(path, allow)
    cases: dict[str, Case] = {}
    for number, record in enumerate(read_records(path), 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}: case {number} must hold keys such as `id`, `query` and `expected`")
        fields = {str(key).strip().lower().replace("-", "_"): value for key, value in record.items()}
        fields = {"id": str(number)} | {key: value for key, value in fields.items() if value is not None}
        name = repr(fields["id"]) if isinstance(fields["id"], str) else number
        try:
            case = _case(fields, access, path.parent)
            if cases.setdefault(case.id, case) is not case:
                raise ValueError("an earlier case has the same `id`")
        except ValueError as error:
            raise InputError(f"{path}: case {name}: {error}") from None
    if not cases:
        raise InputError(f"{path} holds no cases")
    return select(list(cases.values()), ids or ["*"])


def _case(fields: dict[str, Any], access: Access, folder: Path) -> Case:
    # Other keys are notes, as they are to rslm, but a misspelt one must not drop a check.
    for key in sorted(fields.keys() - _KEYS):
        nearest = get_close_matches(key, _KEYS, n=1, cutoff=0.85)
        if nearest and nearest[0] not in fields:
            raise ValueError(f"unknown key `{key}`; did you mean `{nearest[0]}`?")
    if not (query := _text(fields.get("query", ""), "query")).strip():
        raise ValueError("`query` is missing or empty")
    labels = fields.get("harness_labels", {})
    if not isinstance(labels, dict):
        raise ValueError("`harness_labels` must map each line to its label")
    return Case(
        _text(fields["id"], "id"),
        query,
        _checks(fields),
        context=_context(fields, access, folder),
        responses=_texts(fields, "harness_responses"),
        labels={str(line): _text(label, "harness_labels") for line, label in labels.items()},
    )


def _checks(fields: dict[str, Any]) -> list[Check]:
    checks = [Check("contains", _texts(fields, "expected_patterns"))] if "expected_patterns" in fields else []
    if "expected" not in fields:
        if given := fields.keys() & _SCORING_KEYS:
            raise ValueError(f"`{min(given)}` needs `expected`")
        if not checks:
            raise ValueError("give `expected` or `expected_patterns`")
        return checks
    scorer = _text(fields.get("scorer", _usual_scorer(fields)), "scorer").strip().lower().replace("-", "_")
    if (pass_score := as_number(_text(fields.get("pass_score", "1"), "pass_score"))) is None:
        raise ValueError("`pass_score` must be a number")
    tolerance = _text(fields.get("tolerance", "0"), "tolerance").strip()
    return [
        *checks,
        Check(scorer, _texts(fields, "expected"), tolerance=tolerance, pass_score=float(pass_score)),
    ]


def _usual_scorer(fields: dict[str, Any]) -> str:
    if isinstance(fields["expected"], list):
        return "set_f1"
    text = _text(fields["expected"], "expected")
    # A leading zero marks a code, such as 007.
    is_number = as_number(text) is not None and not (text[0] == "0" and text[1:2].isdigit())
    return "numeric" if is_number or "tolerance" in fields else "exact"


def _context(fields: dict[str, Any], access: Access, folder: Path) -> CaseContext:
    if "context" not in fields:
        return tuple(map(access.resolve, _texts(fields, "context_file"))) or None
    if "context_file" in fields:
        raise ValueError("give `context` or `context_file`, not both")
    text = _text(fields["context"], "context")
    if ("." in text or "/" in text) and os.path.exists(folder / text):
        raise ValueError(f"`context` is the text itself; to read {text}, use `context_file`")
    return text


def _text(value: Any, key: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        raise ValueError(f"`{key}` must hold text or a number")
    return clean_text(value)


def _texts(fields: dict[str, Any], key: str) -> list[str]:
    values = fields.get(key, [])
    return [_text(value, key) for value in (values if isinstance(values, list) else [values])]
