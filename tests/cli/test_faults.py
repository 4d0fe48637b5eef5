"""Outages, kills and interrupts, through the real command and real HTTP."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rlm_core.trace import History, Trace
from tests.model_server import Drop, ModelServer, Raw
from tests.support import LOG, RLM, rlm, served, stand_in

SCRIPT = 'final_answer(ctx_lines(1, 120).filter(|l| llm(l).contains("no")).len());'
ANSWER = f"{sum('no' in stand_in(line) for line in LOG.splitlines()[:120])}\n"


def wait_until(condition):
    while not condition():
        time.sleep(0.005)


def test_a_fifth_of_calls_failing_gives_the_same_answer():
    rng = random.Random(1)
    faults = [Raw(429, {"error": {"message": "slow down"}}), Raw(500, "oops"), Drop()]
    healthy = served(SCRIPT)
    with ModelServer(
        lambda messages: rng.choice(faults) if rng.random() < 0.2 else healthy(messages)
    ) as server:
        done = rlm("query", "?", "--context", LOG, "--base-url", server.url)
    assert (done.returncode, done.stdout) == (0, ANSWER)
    assert len(server.requests) > 130
    assert "retrying" in done.stderr


def test_a_run_killed_again_and_again_resumes_without_repeating_a_finished_call():
    rng = random.Random(2)
    with ModelServer(served(SCRIPT), latency=0.03) as server:
        command = [RLM, "query", "?", "--context", LOG, "--base-url", server.url, "--concurrency", "4"]
        for _ in range(3):
            target = len(server.requests) + rng.randint(2, 25)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                wait_until(lambda: len(server.requests) >= target)  # noqa: B023
                process.kill()
            with History().find().open("ab") as trace:
                trace.write(b'{"event": "call", "key": "to')
            command = [RLM, "resume"]
        finished = {call.prompt for call in Trace.read(History().find()).calls}
        time.sleep(0.1)
        server.requests.clear()
        assert rlm("resume").stdout == ANSWER
        assert finished.isdisjoint(request.messages[-1]["content"] for request in server.requests)
    again = json.loads(rlm("resume", "--json").stdout)
    assert (again["answer"] + "\n", again["usage"]["calls"]) == (ANSWER, 121)


@pytest.mark.parametrize("script", ["ctx_lines(1, 9).map(|l| llm(l));", 'llm("quick"); loop { }'])
def test_ctrl_c_stops_the_run_and_every_process_that_it_started(tmp_path, script):
    (tmp_path / "script").write_text(script, encoding="utf-8")
    model = "grep quick && touch pid.0 || { sleep 300 & touch pid.$!; wait; }"
    command = [RLM, "run", "script", "--context", LOG, "--llm-cmd", model]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: list(tmp_path.glob("pid.*")))
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert errors.startswith("rlm: interrupted; go on with `rlm resume")
    for marker in tmp_path.glob("pid.*"):
        status = Path("/proc", marker.suffix[1:], "status")
        assert not status.exists() or "zombie" in status.read_text(encoding="utf-8")


def test_a_command_that_may_hold_a_key_is_not_kept_for_resume():
    model = "API_KEY=hunter2hunter2 cat >/dev/null; echo 'print(1);'"
    assert rlm("query", "?", "--context", "x", "--llm-cmd", model, "--max-iterations", 1).returncode == 3
    assert "hunter2" not in History().find().read_text(encoding="utf-8")
    assert "--llm-cmd again" in rlm("resume").stderr
    assert rlm("resume", "--llm-cmd", "echo 'final_answer(2);'", "--max-iterations", 2).stdout == "2\n"


def test_a_trace_from_elsewhere_does_not_choose_the_command_to_run(tmp_path):
    rlm("query", "?", "--context", "x", "--llm-cmd", "touch ran; exit 1", cwd=tmp_path)
    (tmp_path / "ran").unlink()
    os.replace(History().find(), tmp_path / "sent.jsonl")
    assert rlm("resume", "sent.jsonl", "--context", "x", cwd=tmp_path).returncode == 2
    assert not (tmp_path / "ran").exists()


def test_a_trace_from_elsewhere_does_not_choose_a_store(tmp_path):
    model = ("--llm-cmd", "echo 'final_answer(1);'")
    rlm("query", "?", "--context", "x", "--store", "kb.db", "--no-embed", *model, cwd=tmp_path)
    (tmp_path / "kb.db").unlink()
    os.replace(History().find(), tmp_path / "sent.jsonl")
    rlm("resume", "sent.jsonl", "--context", "x", *model, cwd=tmp_path)
    assert not (tmp_path / "kb.db").exists()


def test_a_piped_run_resumes_from_another_folder_when_piped_again(tmp_path):
    (tmp_path / "reply").write_text("print(1);", encoding="utf-8")
    rlm("query", "?", "--llm-cmd", "cat reply", "--max-iterations", 1, stdin="text", cwd=tmp_path)
    (tmp_path / "reply").write_text("final_answer(2);", encoding="utf-8")
    assert "pipe the same text" in rlm("resume").stderr
    assert rlm("resume", "--max-iterations", 2, stdin="text").stdout == "2\n"
