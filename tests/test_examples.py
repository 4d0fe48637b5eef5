import subprocess
import sys

import pytest

from tests.support import ROOT

EXPECTED = {
    "on_call.py": "Page Billing: payments has 23 errors.",
    "label_frame.py": "id text topic 1 I was charged twice. fees 2 My parcel is a week late. delay "
    "3 Why is there a service charge? fees",
    "web_service.py": "easy: {'answer': '59', 'stop_reason': 'final_answer'} "
    "hard: {'answer': '', 'stop_reason': 'interrupted'}",
}


@pytest.mark.parametrize("program", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_the_example_programs_run(program, tmp_path):
    done = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, text=True, timeout=50)
    assert " ".join(done.stdout.split()) == EXPECTED[program.name], done.stderr
