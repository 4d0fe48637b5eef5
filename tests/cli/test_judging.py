"""Jobs through the installed command, against a model on loopback."""

import csv
import json
import os
import pty
import random
import re
import select
import shlex
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.judging import LABEL_ALL, garbled, items_in, reply_to, tickets, truth
from tests.model_server import ModelServer, Raw
from tests.support import RLM, rlm

ITEMS = tickets(3000)
TABLE = f"""let labels = {LABEL_ALL};
final_answer(ctx_lines().map(|line, i| #{{text: line, label: labels[i]}}));"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "items.txt").write_text("\n".join(ITEMS))
    (tmp_path / "job.rhai").write_text(TABLE)
    files = ["--context-file", tmp_path / "items.txt", "--output", tmp_path / "out.csv"]
    return lambda server, *more: [
        *map(str, ["run", tmp_path / "job.rhai", *files, "--base-url", server.url, *more])
    ]


def honest(messages):
    return reply_to(messages[-1]["content"])


def asked(requests):
    return [item for request in requests for item in items_in(request.messages[-1]["content"])]


def check_table(folder):
    with (folder / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["text", "label"], *([item, truth(item)] for item in ITEMS)]


def test_every_label_is_on_its_row_through_a_kill_and_a_resume(job, tmp_path):
    rng, reached = random.Random(1), threading.Event()
    kill_at = rng.randrange(20, 50)

    def reply(messages):
        if len(server.requests) >= kill_at and not reached.is_set():
            process.kill()
            reached.set()
        if rng.random() < 0.1:
            return Raw(500)
        return garbled(messages[-1]["content"], rng) if rng.random() < 0.2 else honest(messages)

    with ModelServer(reply) as server:
        process = subprocess.Popen([RLM, *job(server, "--no-cache", "--batch-size", 40, "--concurrency", 4)])
        assert process.wait(60) == -9
        assert not (tmp_path / "out.csv").exists()
        before = len(server.requests)
        assert rlm("resume", "--batch-size", 25).returncode == 0
    check_table(tmp_path)
    assert len(set(asked(server.requests[before:]))) <= len(ITEMS) - 200


def test_a_refused_job_gives_the_one_command_that_finishes_it(job, tmp_path):
    with ModelServer(honest) as server:
        refused = rlm(*job(server, "--max-tokens", 9000, "--max-cost", 0.05, "--price", "5,20", "--json"))
        assert (refused.returncode, server.requests) == (3, [])
        command = json.loads(refused.stdout)["resume_command"]
        assert rlm(*shlex.split(command)[1:]).returncode == 0
    check_table(tmp_path)


def test_the_cache_is_on_unless_a_flag_turns_it_off(job):
    with ModelServer(honest) as server:
        for flags, paid in ((), 1), ((), 1), (["--no-cache"], 2), (["--no-history"], 3):
            assert rlm(*job(server, *flags)).returncode == 0
            assert len(asked(server.requests)) == paid * len(ITEMS)


@pytest.mark.parametrize("answer", ["y", ""])
def test_on_a_terminal_the_person_is_asked_and_sees_progress(job, tmp_path, answer):
    ours, theirs = pty.openpty()
    with ModelServer(honest, latency=0.1) as server:
        command = [RLM, *job(server, "--max-cost", 0.05, "--price", "5,20", "--concurrency", 4)]
        process = subprocess.Popen(command, stdin=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
        os.close(theirs)
        screen = ""
        with suppress(OSError):  # Linux ends a terminal's output with one.
            while select.select([ours], [], [], 60)[0] and (shown := os.read(ours, 4096)):
                screen += shown.decode(errors="replace")
                if screen.endswith("[y/N] "):
                    assert not server.requests
                    os.write(ours, f"{answer}\n".encode())
        os.close(ours)
        assert process.wait(60) == (0 if answer else 3)
    assert re.search(r"about [\d,]+ tokens and \$0\.\d\d: go on\? \[y/N\] ", screen)
    if answer:
        assert re.search(r"[\d,]+ of 3,000 items · \d+ s left · [\d,]+ tokens · \$", screen)
        check_table(tmp_path)
    else:
        assert not server.requests
        assert "rlm resume" in screen


def test_a_script_with_no_answer_writes_no_output_and_fails(tmp_path):
    (tmp_path / "job.rhai").write_text("print(1);")
    done = rlm("run", tmp_path / "job.rhai", "--output", tmp_path / "out.csv")
    assert (done.returncode, done.stdout, "did not call final_answer" in done.stderr) == (1, "1\n", True)
    assert not (tmp_path / "out.csv").exists()


def test_piped_text_is_the_context_of_a_script_that_only_extracts(tmp_path):
    script = tmp_path / "name.rhai"
    script.write_text('final_answer(llm_extract("*", "Who?", #{a: "string"})[0].a_line);', encoding="utf-8")
    reply = json.dumps({"a": "Bob", "a_quote": "is Bob"})
    assert rlm("run", script, "--llm-cmd", f"echo '{reply}'", stdin="Hello\nIt is Bob\n").stdout == "2\n"


@pytest.mark.parametrize(("name", "value"), [("a.txt", {"n": None}), ("a.json", "hello"), ("a.json", "12")])
def test_an_answer_under_a_schema_is_saved_as_json(tmp_path, name, value):
    kind = "string" if isinstance(value, str) else "object"
    (tmp_path / "schema").write_text(json.dumps({"type": kind}), encoding="utf-8")
    script = f"final_answer(parse_json({json.dumps(json.dumps(value))}));"
    (tmp_path / "reply").write_text(script, encoding="utf-8")
    rlm(
        "query",
        "Q",
        "--context",
        "x",
        "--schema",
        "schema",
        "--llm-cmd",
        "cat reply",
        "-o",
        name,
        cwd=tmp_path,
    )
    assert json.loads((tmp_path / name).read_text(encoding="utf-8")) == value
