import gzip
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from tests.store.support import command, rlm, write_files


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_files(
        tmp_path, {"notes/a.txt": "apple \x1b[31mpie\n\ntart\n", "notes/b.txt": "pear\n", "notes/.env": "K=1"}
    )


def test_ingest_search_list_show_and_remove(folder):
    done = rlm("ingest", "--context-file", "notes", "--no-embed", "--metadata", "team=food")
    assert done.stdout == "rlm.db: 2 documents (2 added) in 3 chunks\n"
    assert done.stderr.startswith("left out 1")

    done = rlm("search", "apples")
    assert done.stdout.startswith("1. notes/a.txt:1 ") and "\x1b" not in done.stdout
    assert "keyword only" in done.stderr
    done = rlm("search", "pear", "tart", "--mode", "keyword", "-k", 1, "--doc-id", "b.txt", "--json")
    assert [hit["doc_id"] for hit in json.loads(done.stdout)] == [str(folder / "notes/b.txt")]
    assert done.stderr == ""

    assert rlm("docs").stdout.split()[-1] == "notes/b.txt"
    assert rlm("docs", "show", "notes/b.txt").stdout == "pear\n"
    assert rlm("docs", "--filter", "title = 'a.txt'", "show", "notes/b.txt").returncode == 2
    assert rlm("docs", "remove", "a.txt", "absent").returncode == 2
    assert rlm("docs", "remove", "b.txt", "--filter", "title = 'a.txt'").returncode == 2
    assert rlm("docs", "remove", "a.txt", "--filter", "title = 'a.txt'").stdout == "Removed 1 document.\n"
    (left,) = json.loads(rlm("docs", "--json", "list").stdout)
    assert (left["title"], left["metadata"]) == ("b.txt", {"team": "food"})


def test_one_pipe_does_not_replace_another():
    for text in ("one", "two", "one"):
        assert rlm("ingest", "-", "--no-embed", input=text).returncode == 0
    assert len(json.loads(rlm("docs", "--json").stdout)) == 2


def test_missing_vectors_are_made_later(local_model):
    rlm("ingest", "notes", "--no-embed")
    assert rlm("ingest", "--embed-missing").stdout == "rlm.db: 3 chunks embedded\n"
    assert rlm("search", "fruit").stderr == ""


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(command("ingest", "notes", "--no-embed"), stderr=terminal, env=environment, check=True)
    assert b"indexing" in os.read(screen, 100_000)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["search", "x"], "rlm ingest"),
        (["docs"], "rlm ingest"),
        (["ingest"], "--context-file"),
        (["ingest", "absent"], "check the path"),
        (["ingest", "notes", "--store", "notes"], "is a folder"),
        (["ingest", "notes", "--metadata", "team"], "KEY=VALUE"),
        (["ingest", "notes", "--size", "10", "--overlap", "10"], "overlap"),
        (["ingest", "notes", "--embed-base-url", "http://127.0.0.1"], "--embed-model"),
    ],
)
def test_bad_use_names_the_remedy(arguments, remedy):
    done = rlm(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and remedy in done.stderr


def test_a_refresh_keeps_the_cut_and_a_numeric_label_compares_as_a_number(folder):
    Path("lines.txt").write_text("one\ntwo\n", encoding="utf-8")
    rlm("ingest", "lines.txt", "--strategy", "line", "--metadata", "year=2024", "--no-embed")
    assert "(1 unchanged) in 2 chunks" in rlm("ingest", "lines.txt", "--no-embed").stdout
    for comparison, count in (("= 2024", 1), ("> 2030", 0)):
        listed = rlm("docs", "--json", "--filter", f"json_extract(metadata, '$.year') {comparison}")
        assert len(json.loads(listed.stdout)) == count
    done = rlm("ingest", "lines.txt", "--chunk-size", 500, "--metadata", "price=10.50", "--no-embed")
    assert "in 2 chunks" in done.stdout and "stays text" in done.stderr


@pytest.mark.parametrize("word", ["Zürich", "東京", "budget", "new"])
def test_words_are_found_through_json_escapes(folder, word):
    Path("e.jsonl").write_text(json.dumps("Zürich\nbudget 東京") + r" C:\new", encoding="utf-8")
    rlm("ingest", "e.jsonl", "--no-embed")
    assert len(json.loads(rlm("search", word, "--mode", "keyword", "--json").stdout)) == 1


def test_a_store_given_as_text_is_named_as_such(folder):
    rlm("ingest", ".", "--no-embed")
    assert "--store" in rlm("query", "?", "--llm-cmd", "true", "-f", "rlm.db").stderr


def test_a_file_that_is_now_ignored_or_secret_is_pruned(folder):
    write_files(folder, {"notes/credentials.json": "{}"})
    assert "3 added" in rlm("ingest", "notes", "--no-embed", "--allow-secrets").stdout
    write_files(folder, {"notes/.gitignore": "a.txt\n"})
    assert "Kept 2 documents" in rlm("ingest", "notes", "--no-embed").stderr
    assert "(1 unchanged, 2 removed)" in rlm("ingest", "notes", "--no-embed", "--prune").stdout
    assert rlm("search", "apple", "--json").stdout.strip() == "[]"


def test_what_was_not_read_makes_the_ingest_and_later_answers_partial(folder):
    lines = "".join(f"line {number}\n" for number in range(9000))
    write_files(folder, {"notes/cut.log.gz": gzip.compress(lines.encode())[:-900], "s.rhai": "print(1)"})
    done = rlm("ingest", "notes", "--no-embed")
    assert done.returncode == 3 and "not read: cut.log.gz" in done.stderr and "3 added" in done.stdout
    done = rlm("run", "s.rhai", "--store", "rlm.db", "--json")
    assert (done.returncode, json.loads(done.stdout)["stop_reason"]) == (3, "unread_input")
    done = rlm("run", "s.rhai", "--store", "rlm.db", "--filter", "title = 'a.txt'")
    assert done.returncode == 0 and "cut.log" not in done.stderr
