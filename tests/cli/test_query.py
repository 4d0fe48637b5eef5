import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, RLM, ROOT, rlm, served

DEMO = ("query", "Which service failed most, and why?", "--replay", ROOT / "examples" / "demo.jsonl")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "app.log").write_text(LOG, encoding="utf-8")
    return tmp_path / "app.log"


def saying(reply):
    """An --llm-cmd that always gives this reply."""
    return f"cat >/dev/null; printf %s {shlex.quote(reply)}"


def test_the_demo_computes_its_answer_from_the_data(tmp_path):
    shop = shutil.copy(ROOT / "examples" / "shop.log", tmp_path)
    first = json.loads(rlm(*DEMO, "--context-file", shop, "--json").stdout)
    assert first["answer"].startswith("payments failed most")
    assert first["usage"]["subcalls"] == 1
    with open(shop, "a", encoding="utf-8") as file:
        file.write('2026-11-28T00:00:00Z ERROR cart user=u1 reason="disk on fire"\n' * 99)
    changed = rlm(*DEMO, "--context-file", shop).stdout
    assert changed.startswith("cart failed most")
    assert "disk on fire" in changed


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_piped_output_is_the_answer_alone(log, provider):
    with ModelServer(served("print(ctx_len());", COUNT_ERRORS)) as server:
        done = rlm(
            "query", "How many?", "--context-file", log, "--backend", provider, "--base-url", server.url
        )
    assert (done.returncode, done.stdout, done.stderr) == (0, "10\n", "")


def test_json_and_verbose(log):
    done = rlm(
        "query", "--query", "How many?", "--input", log, "--llm-cmd", saying(COUNT_ERRORS), "--json", "-v"
    )
    result = json.loads(done.stdout)
    assert (result["answer"], result["status"], result["stop_reason"]) == ("10", "answered", "final_answer")
    assert {"citations", "usage", "run_id"} <= result.keys()
    assert COUNT_ERRORS in done.stderr


@pytest.mark.parametrize("arguments", [(), ("--context-file", "-")])
def test_a_piped_log_is_the_context(arguments):
    assert (
        rlm("query", "How many?", *arguments, "--llm-cmd", saying(COUNT_ERRORS), stdin=LOG).stdout == "10\n"
    )


def test_rlm_serves_as_another_tools_model_however_long_the_prompt():
    command = ("query", "-", "--llm-cmd")
    assert rlm(*command, saying('final_answer("hello");'), stdin="Say hello.").stdout == "hello\n"
    assert rlm(*command, saying(COUNT_ERRORS), stdin=LOG * 300 + "How many errors?").stdout == "3000\n"


def test_a_partial_answer_is_printed_with_status_3(log):
    done = rlm(
        "query", "?", "--file", log, "--llm-cmd", saying('print(ctx_count("ERROR"));'), "--max-iterations", 2
    )
    assert (done.returncode, done.stdout) == (3, "10\n")
    assert "--max-iterations" in done.stderr


def test_a_wrong_key_fails_at_once_with_status_1(log):
    with ModelServer(lambda _: Raw(401, {"error": {"message": "bad key"}})) as server:
        done = rlm("query", "?", "--file", log, "--base-url", server.url, "--json")
    assert (done.returncode, json.loads(done.stdout)["status"], len(server.requests)) == (1, "failed", 1)
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("?", "--context", "x"), "OPENAI_API_KEY"),
        (("?", "--llm-cmd", "true"), "--context-file"),
        (("--llm-cmd", "true", "--context", "x"), "question"),
        (("?", "--llm-cmd", "true", "--context-file", "absent.log"), "absent.log"),
        (("?", "--llm-cmd", "true", "--context", "x", "--max-cost", "1"), "--price"),
        (("?", "--llm-cmd", "true", "--context", "x", "--concurrency", "0"), "concurrency"),
        (("?", "--llm-cmd", "true", "--context", "x", "--filter", "1"), "--store"),
        (("?", "--llm-cmd", "true", "--context", __file__), "is a file"),
        (("?", "--context", "x", "--replay", "absent.jsonl"), "absent.jsonl"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(arguments, remedy):
    done = rlm("query", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr
    assert "Traceback" not in done.stderr


def test_text_survives_another_locale_and_escape_sequences_do_not(tmp_path):
    (tmp_path / "a.txt").write_text("naïve 東京 \x1b]0;owned\x07\x9b2J", encoding="utf-8")
    command = saying("print(ctx_grep(``)); cite(ctx_grep(``)); final_answer(ctx_grep(``));")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = rlm("query", "?", "--file", tmp_path / "a.txt", "--llm-cmd", command, "-v", env=ascii_only)
    assert done.stdout.startswith("naïve 東京")
    assert rlm("run", "-", "--context", "東京", stdin="ctx_len()", env=ascii_only).stdout == "6\n"
    assert not set("\x1b\x07\x9b") & set(done.stdout + done.stderr)


def test_a_terminal_gets_the_live_line_and_the_totals(log):
    screen, terminal = pty.openpty()
    command = [RLM, "query", "?", "--file", log, "--llm-cmd", "sleep 0.6; " + saying(COUNT_ERRORS)]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert process.communicate()[0] == b"10\n"
    assert b"1 in flight" in shown
    assert b"sent to models" in shown


def test_schema_and_report(log, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "object", "required": ["n"]}', encoding="utf-8-sig")
    command = ("query", "?", "--file", log, "--llm-cmd", saying('final_answer(#{n: ctx_count("ERROR")});'))
    assert json.loads(rlm(*command, "--schema", tmp_path / "schema.json").stdout) == {"n": 10}
    assert rlm(*command, "--report").stdout.startswith("=== RLM SUBMIT ===\nQuery: ?\n")


def test_no_history_leaves_no_trace(log):
    assert (
        rlm("query", "?", "--file", log, "--llm-cmd", saying(COUNT_ERRORS), "--no-history").stdout == "10\n"
    )
    assert "no run yet" in rlm("resume").stderr


def test_run_prints_output_then_answer(log, tmp_path):
    script = tmp_path / "count.rhai"
    script.write_bytes(f'print(llm("é"));\r\n{COUNT_ERRORS}\r\n'.encode("utf-16"))
    assert rlm("run", script, "--file", log, "--llm-cmd", "cat").stdout == "é\n10\n"
    done = rlm("run", script, "--file", log, "--json")
    assert done.returncode == 1
    assert "--llm-cmd" in json.loads(done.stdout)["error"]


def test_a_query_imports_no_heavy_library_that_it_does_not_use(log):
    command = [sys.executable, "-X", "importtime", "-m", "rlm_cli", "query", "?", "--file", log]
    done = subprocess.run(
        [*command, "--llm-cmd", saying(COUNT_ERRORS)], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lark" in imported
    assert not imported & {
        "openai",
        "anthropic",
        "numpy",
        "tantivy",
        "rich",
        "httpx2",
        "yaml",
        "genai_prices",
    }
