"""Model-written scripts over public data, with answers that were computed separately."""

import json
from pathlib import Path

import pytest

from rlm_core import run_script

TASK_FILE = Path(__file__).parent.parent / "cases" / "tasks.jsonl"
TASKS = [json.loads(line) for line in TASK_FILE.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task["id"])
def test_gives_the_known_answer(task, data_dir):
    cell = run_script(task["script"], data_dir / task["context"])
    assert (cell.error, cell.answer) == (None, task["answer"])
