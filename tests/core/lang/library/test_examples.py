from pathlib import Path

import pytest

from rlm_core.lang import Sandbox
from tests.core.lang.library.scripts import error_of

LINES = Path(__file__).with_name("examples.txt").read_text(encoding="utf-8").splitlines()
EXAMPLES = [line for line in LINES if line and not line.startswith("# ")]


@pytest.mark.parametrize("example", EXAMPLES)
def test_example(example):
    if " =!> " in example:
        script, cause = example.split(" =!> ")
        assert cause in error_of(script)
    else:
        script, value = example.split(" ==> ")
        outcome = Sandbox().run(script)
        assert (outcome.error, outcome.value) == (None, value)
