"""Model-written scripts over public data, with answers that were computed separately."""

import json

import pytest

from rlm_core import run_script
from tests.support import cases

# Those of first_tries.jsonl were written from the system prompt alone, and are unrevised.
TASKS = {task["id"]: task for task in cases("tasks") + cases("first_tries")}
FIXES = {
    "blind/21": "let seen = #{}; seen[x] = true;",
    "blind/25": r'write "\s+", and give it to `text.regex_split(p)`',
    "blind/30": "`text.regex_replace(p, new)`",
    "blind/34": "`text.regex_find_all(p)`",
    "blind/37": "`x != ()`",
    "blind/39": "`x.reversed()`",
    "blind/40": "`for i in 0..n { … }`",
}
ANSWERS_WITH_A_MAP = "blind/11"


@pytest.fixture
def run(data_dir):
    return lambda name: run_script(TASKS[name]["script"], data_dir / TASKS[name]["context"])


@pytest.mark.parametrize("name", sorted(TASKS.keys() - {*FIXES, ANSWERS_WITH_A_MAP}))
def test_gives_the_known_answer(name, run):
    cell = run(name)
    assert (cell.error, cell.answer) == (None, TASKS[name]["answer"])


@pytest.mark.parametrize(("name", "fix"), FIXES.items())
def test_what_is_not_supported_is_told_the_fix(name, fix, run):
    assert fix in run(name).error


def test_a_map_as_the_answer_has_the_right_entries_in_rhais_spelling(run):
    answer = run(ANSWERS_WITH_A_MAP).answer
    assert answer.startswith("#{")
    assert json.loads(answer[1:]) == json.loads(TASKS[ANSWERS_WITH_A_MAP]["answer"])
