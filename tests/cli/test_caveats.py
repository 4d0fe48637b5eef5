"""A run that lacked evidence says so, and what is secret stays here."""

import gzip
import json
import subprocess

import pytest

from rlm_core import ProviderError, Rlm
from rlm_providers import ScriptedProvider
from tests.common.test_masking import private_key, word
from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, RLM, rlm, served


def query(reply, *arguments):
    with ModelServer(reply) as server:
        done = rlm("query", "How many?", "--base-url", server.url, "--json", *arguments)
    sent = "\n".join(message["content"] for request in server.requests for message in request.messages)
    return done, json.loads(done.stdout), sent


def kinds(result):
    return [caveat["kind"] for caveat in result["caveats"]]


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "app.log").write_text(LOG, encoding="utf-8")
    return folder


def test_a_whole_answer_has_no_caveats(logs):
    done, result, _ = query(served(COUNT_ERRORS), "-f", logs)
    assert (done.returncode, result["caveats"], done.stderr) == (0, [], "")


def test_unread_files_make_the_answer_partial_until_they_are_excluded(logs):
    (logs / "b.log.gz").write_bytes(gzip.compress(LOG.encode())[:12] + b"\xff" * 50)
    (logs / "c.pdf").write_bytes(b"%PDF-1.4 broken")
    done, result, sent = query(served(COUNT_ERRORS), "-f", logs)
    assert (done.returncode, result["status"], result["stop_reason"]) == (3, "partial", "unread_input")
    assert (result["answer"], kinds(result)) == ("10", ["unread_input"])
    for text in (result["caveats"][0]["message"], sent, done.stderr):
        assert "b.log.gz" in text
        assert "c.pdf" in text

    done, result, sent = query(served(COUNT_ERRORS), "-f", logs, "--exclude", "*.gz", "--exclude", "*.pdf")
    assert (done.returncode, kinds(result)) == (0, ["left_out"])
    assert "2 excluded" in sent


def test_a_script_run_by_hand_is_partial_too(logs):
    (logs / "c.pdf").write_bytes(b"%PDF-1.4 broken")
    done = rlm("run", "-", "-f", logs, stdin=COUNT_ERRORS)
    assert (done.returncode, done.stdout) == (3, "10\n")
    assert done.stderr.count("could not be read in full") == 1


def test_running_out_of_sub_calls_makes_the_answer_partial(logs):
    loop = 'let n = 0; for line in ctx_lines() { llm(line); n += 1; remember("n", n); }'
    done, result, _ = query(served(loop, 'final_answer(recall("n"));'), "-f", logs, "--max-subcalls", 20)
    assert (done.returncode, result["answer"], result["stop_reason"]) == (3, "20", "max_subcalls")
    assert "--max-subcalls" in result["resume_command"]


def half_fail(prompt):
    return "yes" if int(prompt.split()[0]) % 2 else Raw(400, {"error": {"message": "rejected"}})


TRIES = "let n = 0; for line in ctx_lines(1, 10) { try { llm(line); n += 1; } catch { } } "


def test_calls_that_fail_inside_try_make_the_answer_partial(logs):
    done, result, _ = query(served(TRIES + "final_answer(n);", llm=half_fail), "-f", logs)
    assert (done.returncode, result["answer"], result["stop_reason"]) == (3, "5", "failed_calls")
    assert "5 model calls failed" in done.stderr


def test_calls_that_failed_in_an_earlier_script_are_a_caveat(logs):
    done, result, sent = query(served(TRIES + "print(n);", COUNT_ERRORS, llm=half_fail), "-f", logs)
    assert (done.returncode, kinds(result)) == (0, ["earlier_failed_calls"])
    assert "5 model calls failed" in sent


def test_a_place_that_does_not_exist_goes_back_to_the_model(logs):
    answer = 'let h = ctx_find("ERROR", 1)[0]; final_answer(`see app.log:${h.line * %d}`);'
    done, result, sent = query(served(answer % 50, answer % 1), "-f", logs)
    assert (done.returncode, result["answer"], result["caveats"]) == (0, "see app.log:100", [])
    assert "app.log:5000" in sent


def test_a_place_that_the_model_insists_on_is_a_caveat(logs):
    _, result, _ = query(served('final_answer(`app.log:${ctx_count("INFO") * 5}`);'), "-f", logs)
    assert kinds(result) == ["unknown_place"]


def test_secrets_reach_no_model_unless_they_are_allowed(logs):
    token, password, key = "ghp_" + word(36), word(12), private_key()
    (logs / "credentials.json").write_text('{"password": "in-a-secret-file"}', encoding="utf-8")
    text = "\n".join([f"clone with {token}", f"connect to db://app:{password}@db", LOG, *key, LOG])
    (logs / "app.log").write_text(text, encoding="utf-8")
    turns = served(
        'print(ctx_grep("password|clone")); llm(ctx_grep("connect"));'
        'print(ctx_lines("app.log", 1006, 1007));',
        'final_answer(cite(ctx_find("clone", 1)[0]).line);',
    )
    secrets = [token, password, key[2], "in-a-secret-file"]

    done, result, sent = query(turns, "-f", logs)
    assert (done.returncode, result["answer"], kinds(result)) == (0, "1", ["left_out", "masked_secrets"])
    assert [secret for secret in secrets if secret in sent] == []
    assert [secret for secret in secrets if secret in rlm("trace", "--json").stdout] == []

    _, result, sent = query(turns, "-f", logs, "--allow-secrets")
    assert ([secret for secret in secrets if secret not in sent], result["caveats"]) == ([], [])


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_broken_stderr_does_not_end_the_run(logs, redirection):
    with ModelServer(served("print(1);", COUNT_ERRORS)) as server:
        command = ["sh", "-c", f'exec "$@" {redirection}', "-", RLM, "query", "?", "-v", "-f", logs]
        done = subprocess.run([*command, "--base-url", server.url], stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout) == (0, "10\n")


def test_a_log_that_has_grown_resumes_on_the_text_that_the_run_began_with(logs):
    turns = served("print(ctx_len());", COUNT_ERRORS)
    with ModelServer(turns) as server:
        assert rlm("query", "?", "-f", logs, "--base-url", server.url, "--max-iterations", 1).returncode == 3
        (logs / "app.log").write_text(LOG * 2, encoding="utf-8")
        assert rlm("resume", "--max-iterations", 2).stdout == "10\n"
        (logs / "app.log").write_text("0" + LOG * 2, encoding="utf-8")
        assert "app.log has changed" in rlm("resume").stderr


def test_a_run_made_from_python_is_not_resumed_on_whichever_provider_has_a_key():
    with pytest.raises(ProviderError):
        Rlm(ScriptedProvider([], model="private"), trace=True).run("?", LOG)
    with ModelServer(served(COUNT_ERRORS)) as server:
        done = rlm("resume", env={"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": server.url})
        assert (done.returncode, server.requests) == (2, [])
        assert "the model private" in done.stderr
        assert rlm("resume", "--base-url", server.url).stdout == "10\n"
