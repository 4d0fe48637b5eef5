"""Scripts as data: each line of a case file has a script, and its output or its error."""

import json
from pathlib import Path

import pytest

from rlm_core.lang import Sandbox

RHAI_CASES = Path(__file__).parents[2] / "cases" / "language.jsonl"
CASES = [json.loads(line) for line in RHAI_CASES.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_agrees_with_rhai(case):
    outcome = Sandbox().run(case["script"])
    if case.get("error"):
        assert outcome.error
    else:
        assert (outcome.error, outcome.output) == (None, case["output"])
