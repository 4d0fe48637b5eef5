import gzip
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from rlm_cli.agents.hook import LARGE_BYTES, decide
from tests.support import LOG, RLM, rlm

LARGE = LOG * 5


def read(path, **more):
    return {"tool_name": "Read", "tool_input": {"file_path": str(path), **more}}


def hook(event, *arguments, **options):
    done = rlm("hook", *arguments, stdin=event if isinstance(event, str) else json.dumps(event), **options)
    assert done.returncode == 0
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout) if done.stdout else None


@pytest.fixture
def large(tmp_path):
    (tmp_path / "app.log").write_text(LARGE, encoding="utf-8")
    return tmp_path / "app.log"


@pytest.mark.parametrize("on_path", [True, False])
def test_the_named_command_runs_as_it_is_whatever_the_file_is_called(tmp_path, on_path):
    name = '-it\'s a $(touch made) `touch made` "é" log'
    (tmp_path / name).write_text(LARGE, encoding="utf-8")
    env = {"PATH": f"{Path(RLM).parent}:{os.defpath}" if on_path else os.defpath}
    output = hook(read(name) | {"cwd": str(tmp_path)}, env=env)["hookSpecificOutput"]
    reason = output.pop("permissionDecisionReason")
    assert output == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}

    command = reason.split("\n\n")[1]
    done = subprocess.run(
        ["sh", "-c", command], cwd=tmp_path, env=os.environ | env, capture_output=True, encoding="utf-8"
    )
    assert f'"bytes": {len(LARGE)}' in done.stdout
    assert "1 INFO all is well" in done.stdout
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("bounds", "denied"),
    [
        ({}, True),
        ({"offset": None, "limit": None}, True),
        ({"offset": 0, "limit": 0}, True),
        ({"offset": 10}, True),
        ({"offset": 4900}, False),
        ({"offset": 10**9}, False),
        ({"limit": 100}, False),
        ({"offset": 10, "limit": 100}, False),
    ],
)
def test_only_an_unbounded_read_is_turned_away(large, bounds, denied):
    assert bool(decide(read(large, **bounds))) is denied


def test_what_is_left_after_the_offset_decides(tmp_path):
    lines = [b"x" * length + b"\n" for length in random.Random(1).choices(range(200), k=25_000)]
    (tmp_path / "a").write_bytes(b"".join(lines))
    first_allowed, left = len(lines) + 1, 0
    while (left := left + len(lines[first_allowed - 2])) <= LARGE_BYTES:
        first_allowed -= 1
    assert decide(read(tmp_path / "a", offset=first_allowed - 1))
    assert not decide(read(tmp_path / "a", offset=first_allowed))


@pytest.mark.parametrize(
    ("name", "content", "denied"),
    [
        ("edge.txt", b"x" * LARGE_BYTES, False),
        ("one-line.json", b"x" * (LARGE_BYTES + 1), True),
        ("windows.txt", LARGE.encode("utf-16"), True),
        ("latin.txt", ("é" + LARGE).encode("cp1252"), True),
        ("photo.PNG", LARGE.encode(), False),
        ("drawing.svg", LARGE.encode(), False),
        ("analysis.ipynb", LARGE.encode(), False),
        ("paper.pdf", LARGE.encode(), False),
        ("paper", b"%PDF-1.7\n" + LARGE.encode(), False),
        ("program", b"\x7fELF\0" + LARGE.encode(), False),
        ("app.log.gz", gzip.compress(LARGE.encode(), 0), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_large_text_is_turned_away(tmp_path, name, content, denied):
    (tmp_path / name).write_bytes(content)
    assert bool(decide(read(tmp_path / name))) is denied


def test_odd_input_never_blocks(large, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    events = [
        *("", "not json", "[]", "null", "{}", "[" * 100_000),
        {"tool_name": "Read", "tool_input": "text"},
        {"tool_name": "Read", "tool_input": {"file_path": 7}},
        read(large) | {"tool_name": "Edit"},
        read(large, offset="soon"),
        *map(read, (tmp_path, tmp_path / "missing", tmp_path / "pipe", "a\0b", "\ud800")),
    ]
    assert [hook(event) for event in events] == [None] * len(events)


def test_a_mistake_in_the_settings_never_blocks(large):
    assert hook(read(large, limit=5), "--no-such-option", "extra") is None
    assert hook(read(large), env={"RLM_HOOK_BYTES": "big"}) is None


def test_the_size_can_be_changed(large):
    assert hook(read(large), env={"RLM_HOOK_BYTES": str(len(LARGE))}) is None
    assert hook(read(large), env={"RLM_HOOK_BYTES": str(len(LARGE) - 1)})


def test_the_hook_imports_no_engine(large):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", RLM, "hook"],
        input=json.dumps(read(large)),
        capture_output=True,
        encoding="utf-8",
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "deny" in done.stdout
    assert "rlm_cli" in imported
    assert not imported & {"rlm_core", "rlm_store", "rlm_providers", "mcp", "rich", "asyncio"}
