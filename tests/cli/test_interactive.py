import os
import pty
import re
import select
import signal
import stat
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from rlm_core.trace import History
from rlm_store import Store
from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, RLM, rlm

COUNT = '/run ctx_count("ERROR")'


@pytest.fixture
def log(tmp_path):
    (tmp_path / "app.log").write_text(LOG, encoding="utf-8")
    return tmp_path / "app.log"


@pytest.fixture
def server():
    """A model that takes each question as the script to reply with."""
    released = threading.Event()

    def reply(messages):
        question = messages[1]["content"].rpartition("Question: ")[2]
        if question == "hang":
            released.wait(30)
        return Raw(401, {"error": {"message": "wrong key"}}) if question == "refuse" else question

    with ModelServer(reply) as server:
        yield server
        released.set()


def piped(*entries, options=(), **more):
    return rlm("interactive", *options, stdin="\n".join(entries), **more)


def opening(server, index=-1):
    return server.requests[index].messages[1]["content"]


@contextmanager
def dialogue(*options):
    """Gives a function that sends an entry and reads one line of stdout."""
    command = [RLM, "interactive", *map(str, options)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:

        def enter(entry):
            print(entry, file=process.stdin, flush=True)
            return process.stdout.readline().rstrip("\n")

        yield enter


def test_follow_ups_know_earlier_answers_and_values_until_new(log, server):
    first = 'remember("n", ctx_count("ERROR")); final_answer(`found ${recall("n")}`);'
    entries = [first, "/cost", "/trace", '/run remember("m", 5);', 'final_answer(recall("n") + recall("m"));']
    done = piped(
        *entries, "/new", COUNT_ERRORS, options=["-f", log, "--base-url", server.url, "--price", "1,1"]
    )
    assert (done.returncode, done.stdout) == (0, "found 10\n15\n10\n")
    assert "found 10" in opening(server, 1)
    assert "found 10" not in opening(server, 2)
    assert re.search(r"Cost +\$0\.001\d", done.stderr)
    assert "Turn 1" in done.stderr


def test_a_failed_question_ends_nothing_and_is_no_earlier_answer(log, server):
    done = piped("refuse", "/nope", COUNT_ERRORS, options=["-f", log, "--base-url", server.url])
    assert (done.returncode, done.stdout) == (1, "10\n")
    assert "refuse" not in opening(server)


def test_a_partial_answer_gives_status_3(log, server):
    options = ["-f", log, "--base-url", server.url, "--max-iterations", 1]
    done = piped("print(ctx_len());", COUNT_ERRORS, options=options)
    assert (done.returncode, done.stdout) == (3, f"{len(LOG)}\n10\n")


def test_bad_entries_are_explained_and_lose_nothing(log):
    complaints = {
        "/lod x": "did you mean /load?",
        "/load": "write /load PATH",
        "/load missing.log": "cannot read missing.log",
        "/load -": "stdin holds the questions",
        "/store missing.db": "missing.db",
        "/run missing.rhai": "cannot read missing.rhai",
        "/model --frob 1": "write /model",
        "/model ollama": "Ollama has no default model",
        "/trace": "nothing has run yet",
        "/cost now": "takes nothing",
        "/var/log is full, why?": "no model is configured",
        "a\0b": "not UTF-8",
    }
    done = piped(*complaints, COUNT, "exit", COUNT, options=["-f", log], cwd=log.parent)
    assert (done.returncode, done.stdout) == (2, "10\n")
    assert [entry for entry, complaint in complaints.items() if complaint not in done.stderr] == []
    assert "internal error" not in done.stderr


def test_it_asks_for_a_context_and_loads_others(log):
    (log.parent / "it's here.txt").write_text("ERROR\n", encoding="utf-8")
    entries = ["Why?", "app.log", COUNT, "/load it's here.txt", COUNT, "/load *.log *.txt", COUNT]
    done = piped(*entries, "/text ERROR a\\", "ERROR b", COUNT, cwd=log.parent)
    assert done.stdout.split() == ["10", "1", "11", "2"]
    assert "there is no context yet" in done.stderr


def test_scripts_run_by_hand_with_no_model(tmp_path):
    (tmp_path / "four.rhai").write_text("print(4);", encoding="utf-8")
    entries = ["\ufeff/run for i in 1..3 {", "  print(i); // }", "}", "/run", "let x = 3;", "x", ""]
    entries += ["/run print(", "/run four.rhai", r'/run "{\x1b[2J[red]"', "/trace page.html"]
    done = rlm("interactive", stdin="\r\n".join(entries), cwd=tmp_path)
    assert (done.returncode, done.stdout.split()) == (1, ["1", "2", "3", "4", r"{\x1b[2J[red]"])
    assert "[red]" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_model_can_be_changed(log, server):
    entries = [f"/model --base-url {server.url} --price 1,1 one", COUNT_ERRORS, "/model two", COUNT_ERRORS]
    done = piped(*entries, "/cost", options=["-f", log, "--llm-cmd", "false", "--no-history"])
    assert (done.returncode, done.stdout) == (0, "10\n10\n")
    assert [request.body["model"] for request in server.requests] == ["one", "two"]
    assert "1 run with no known price" in done.stderr
    assert History().paths() == []


def test_an_edited_file_is_read_again_and_the_model_is_told(log, server):
    with dialogue("-f", log, "--base-url", server.url) as enter:
        assert enter(COUNT_ERRORS) == "10"
        log.touch()
        assert enter(COUNT_ERRORS) == "10"
        assert "has changed" not in opening(server)
        before = log.stat()
        log.write_text(LOG.replace("ERROR", "FIXED", 3), encoding="utf-8")
        os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert enter(COUNT_ERRORS) == "7"
        assert "has changed" in opening(server)


def test_a_folder_is_read_again_as_files_come_and_go(log):
    with dialogue("-f", log.parent) as enter:
        assert enter(COUNT) == "10"
        (log.parent / "new.log").write_text("ERROR\n", encoding="utf-8")
        assert enter(COUNT) == "11"
        log.unlink()
        assert enter(COUNT) == "1"


def test_a_store_is_attached_and_followed(log):
    with Store.open(log.parent / "kb.db") as store, dialogue("--no-embed") as enter:
        store.add("one", "ERROR one", embed=False)
        assert enter(f"/store {store.path}\n{COUNT}") == "1"
        store.add("two", "ERROR two", embed=False)
        assert enter(COUNT) == "2"
        assert enter(f"/load {log}\n/run list_documents(10, 0).len()") == "3"
        assert enter(f"/store off\n{COUNT}") == "10"


class Terminal:
    def __init__(self, *options, cwd):
        self._master, slave = pty.openpty()
        self._unread = b""
        self.process = subprocess.Popen(
            [RLM, "interactive", *map(str, options)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self._unread:
            assert select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0], self._unread
            self._unread += os.read(self._master, 65536)
        self._unread = self._unread.partition(text.encode())[2]

    def enter(self, keys, result):
        self.type(keys + "\r")
        self.expect(result)
        self.expect("rlm>")


def test_a_conversation_on_a_terminal(log, server):
    with Terminal("--base-url", server.url, cwd=log.parent) as terminal:
        terminal.expect("context>")
        terminal.type("ap\t")
        terminal.expect(".log")
        terminal.enter("", "1,000 lines")
        terminal.type("hang\r")
        terminal.expect("1 in flight")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("interrupted")
        terminal.expect("rlm>")
        terminal.enter("\x1b[200~let n = ctx_count(`ERROR`);\nfinal_answer(n * 111);\x1b[201~", "1110")
        terminal.enter("\x1b[A", "1110")
        terminal.type("/co\t")
        terminal.expect("Show what this")
        terminal.enter("st", "1 interrupted, 2 answered")
        terminal.enter("/model --base-url http://me:hunter2@127.0.0.1:1/v1 --frob", "write /model")
        terminal.type("\x04")
        assert terminal.process.wait(30) == 0
    kept = History().home / "repl_history"
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert "n * 111" in kept.read_text(encoding="utf-8")
    assert "hunter2" not in kept.read_text(encoding="utf-8")


def test_no_history_keeps_nothing_and_only_termination_ends_it(log):
    with Terminal("-f", log, "--no-history", cwd=log.parent) as terminal:
        terminal.expect("rlm>")
        terminal.type("half a thought\x03")
        terminal.expect("cancelled")
        terminal.expect("rlm>")
        terminal.enter("/run 111 * 3", "333")
        terminal.process.terminate()
        assert terminal.process.wait(30) == 130
    assert list(History().home.iterdir()) == []


def test_sql_needs_no_model_and_file_options_wait_for_a_file(tmp_path):
    (tmp_path / "sales.csv").write_text("city,n\nOslo,2\nLima,3\n", encoding="utf-8")
    (tmp_path / "old.csv").write_text("a,b\n1,2\n", encoding="utf-8")
    entries = f"/load {tmp_path}\n/sql SELECT sum(n) AS total FROM sales\n/sql FROM old\n"
    done = rlm("interactive", "--context", "x", "--exclude", "old.csv", stdin=entries)
    assert done.stdout == "total\n5\n"
    assert "old" in done.stderr.partition("rlm: ")[2]
