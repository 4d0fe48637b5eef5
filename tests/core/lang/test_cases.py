"""Scripts as data: each line of a case file has a script, and its output or its error."""

import json
from pathlib import Path

import pytest

from rlm_core.lang import Sandbox

RHAI_CASES = Path(__file__).parents[2] / "cases" / "language.jsonl"
CASES = [json.loads(line) for line in RHAI_CASES.read_text(encoding="utf-8").splitlines()]
# What our error must say, for each script that fails in Rhai too.
ERRORS = {
    "undefined_variable": "unknown variable `totl`",
    "undefined_function": "no function `frobnicate`",
    "wrong_arity": "is given 3 arguments, but takes 2",
    "assign_const": "`LIMIT` is a constant",
    "index_past_end": "index 2 is out of bounds",
    "index_before_start": "index -3 is out of bounds",
    "string_index": "index 5 is out of bounds",
    "array_string_index": "must be an integer, not string",
    "add_overflow": "integer overflow",
    "power_overflow": "integer overflow",
    "divide_by_zero": "division by zero",
    "modulo_by_zero": "division by zero",
    "map_times_int": "cannot apply `*` to map and i64",
    "string_divide": "cannot apply `/` to string and i64",
    "parse_int_text": '"twelve" is not an integer',
    "parse_float_text": '"1.2.3" is not a number',
    "uncaught_throw": 'uncaught throw: "stop here"',
    "iterate_bool": "cannot loop over bool",
    "endless_recursion": "nested over 200 deep",
    "syntax_unclosed_string": "this string never ends",
    "syntax_missing_operand": "expected a value",
    "syntax_stray_break": "must be inside a loop",
    "order_across_types": "to string and i64",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_agrees_with_rhai(case):
    outcome = Sandbox().run(case["script"])
    if case.get("error"):
        assert ERRORS[case["id"].removeprefix("error/")] in outcome.error.splitlines()[0]
    else:
        assert (outcome.error, outcome.output) == (None, case["output"])
