import json
import re
import signal
import subprocess
import threading
from collections import Counter

import pytest

from rlm_core.trace import History
from rlm_harness import Report
from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, RLM, rlm, served


@pytest.fixture
def golden(tmp_path, monkeypatch):
    """The arguments for four cases, of which the last is wrong."""
    monkeypatch.chdir(tmp_path)
    cases = [
        {
            "id": f"c{n}",
            "query": f"How many? #{n}",
            "expected_patterns": [answer],
            "harness_responses": [COUNT_ERRORS],
        }
        for n, answer in enumerate(["10", "10", "10", "\x1b[2J"])
    ]
    (tmp_path / "golden.json").write_text(json.dumps(cases), encoding="utf-8")
    (tmp_path / "app.log").write_text(LOG, encoding="utf-8")
    return ["eval", "golden.json", "--context-file", "app.log"]


def test_a_scripted_report_says_what_it_tests_and_gates_on_the_pass_rate(golden):
    done = rlm(*golden, "--scripted", "--min-pass-rate", 0.75)
    assert done.returncode == 0
    assert "3/4" in done.stdout
    assert "tests the engine and not a model" in done.stdout
    assert "\x1b" not in done.stdout
    assert all(path.stem in done.stdout for path in History().paths())
    assert rlm(*golden, "--scripted", "--min-pass-rate", 0.8).returncode == 1


def test_a_bundled_set_is_run_by_name_or_written_out_and_compared(tmp_path):
    def run(*arguments):
        return rlm("eval", *arguments, cwd=tmp_path).stdout

    named = json.loads(run("logs", "--scripted", "--size", "9KB", "--json", "--output", "a.json"))
    assert named == json.loads((tmp_path / "a.json").read_text(encoding="utf-8"))
    assert named["pass_rate"] == 1
    assert run("logs", "--size", "9k", "--write", "set") == "set/golden.json\n"
    with (tmp_path / "set/access.log").open("a", encoding="utf-8") as log:
        log.write("2024-03-05T23:59:59 ip=10.0.0.1 path=/ status=502 bytes=1 ms=1\n")
    shown = run("set/golden.json", "--scripted", "--case", "logs-1", "--case", "*4", "--compare", "a.json")
    assert "worse: logs-1\n" in shown
    assert "data changed: logs-1, logs-4\n" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("neddle", "the sets are needle, hops, logs"),
        ("logs --size big", "such as 50000, 200KB"),
        ("golden.json --seed 0", "--seed is for the bundled sets"),
        ("golden.json --sample 5", "add --label-column"),
        ("app.log --label-column topic", "--scripted is for golden sets"),
        ("golden.json", "give --context-file"),
        ("logs --arms all", "only the engine has scripted turns"),
        ("logs --compare golden.json", "is not a report"),
        ("logs --output golden.json", "would replace golden.json"),
        ("logs --output gone/r.json", "cannot write"),
    ],
)
def test_bad_usage_is_explained(golden, arguments, message):
    done = rlm("eval", *arguments.split(), "--scripted")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_budget_is_stated_and_a_spent_one_leaves_the_report_incomplete(golden):
    with ModelServer(served(COUNT_ERRORS)) as server:
        done = rlm(*golden, "--base-url", server.url, "--price", "1000,1", "--max-cost", 6, "--repeat", 3)
    assert done.returncode == 3
    assert "The budget for them all is 2,000,000 tokens and $6.00" in done.stderr.splitlines()[0]
    assert "Incomplete" in done.stdout


def test_an_unread_file_makes_every_attempt_partial_and_is_named_once(golden, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "app.log").rename(tmp_path / "logs/app.log")
    (tmp_path / "logs/old.log.gz").write_bytes(b"\x1f\x8b\x08 damaged")
    done = rlm("eval", "golden.json", "-f", "logs", "--scripted", "--output", "report.json")
    assert "cannot pass" in done.stderr
    assert re.search(r"^partial +4$", done.stdout, re.M)
    assert len(re.findall(r"^Caveat \(c0, c1, c2, c3\): .*old.log.gz", done.stdout, re.M)) == 1
    for attempt in Report.load(tmp_path / "report.json").attempts:
        assert (attempt.status, attempt.stop_reason, attempt.passed) == ("partial", "unread_input", False)
        assert [caveat.kind for caveat in attempt.caveats] == ["unread_input"]


def test_a_wrong_key_gives_no_score(golden):
    with ModelServer(lambda messages: Raw(401, "no")) as server:
        done = rlm(*golden, "--base-url", server.url)
    assert (done.returncode, done.stdout) == (1, "")
    assert "the key is missing or wrong" in done.stderr


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_evaluation_pays_only_for_what_had_not_finished(golden, ending, status):
    reached, released, calls = threading.Event(), threading.Event(), Counter()

    def reply(messages):
        call = messages[1]["content"][-1], len(messages) // 2
        calls[call] += 1
        if call == ("2", 2) and not reached.is_set():
            reached.set()
            released.wait(60)
        return COUNT_ERRORS if call[1] == 2 else "print(ctx_len());"

    with ModelServer(reply) as server:
        arguments = [*golden, "--base-url", server.url, "--concurrency", "1", "--json"]
        with subprocess.Popen([RLM, *arguments]) as process:
            assert reached.wait(60)
            if ending == signal.SIGINT:
                assert "running elsewhere" in rlm(*arguments).stderr
            process.send_signal(ending)
        released.set()
        assert process.returncode == status
        [journal] = (History().home / "evaluations").iterdir()
        with journal.open("ab") as file:
            file.write(b'{"done": {"id": "c')
        resumed = rlm(*arguments)
    assert "resuming with 2 done" in resumed.stderr
    assert json.loads(resumed.stdout)["pass_rate"] == 0.75
    assert json.loads(resumed.stdout)["uncertain_tokens"] > 0, "the call in flight may have been billed"
    assert len(calls) == 8
    assert [call for call, count in calls.items() if count > 1] == [("2", 2)]


def test_no_history_leaves_nothing_behind(golden):
    with ModelServer(served(COUNT_ERRORS)) as server:
        done = rlm("eval", "golden.json", "--base-url", server.url, "--no-history", "--json", stdin=LOG)
    assert [attempt["run_id"] for attempt in json.loads(done.stdout)["attempts"]] == [None] * 4
    assert not list(History().home.iterdir())
