import gzip
import json

import pytest

from rlm_core import InputError, Rlm
from rlm_core.trace import History
from tests.support import model, rlm

LIST = "final_answer([ctx_files().len(), ctx_left_out().len()]);"


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "in").mkdir()
    (path / "app.log").write_text("one\n", encoding="utf-8")
    (path / "blob").write_bytes(bytes(range(256)) * 20)
    return path


def outcome(done):
    result = json.loads(done.stdout)
    return result["status"], result["answer"]


@pytest.mark.parametrize("has_store", [False, True])
@pytest.mark.parametrize("status", ["answered", "partial"])
def test_new_files_in_a_folder_change_neither_the_answer_nor_the_status(folder, status, has_store):
    if status == "partial":
        (folder / "old.pdf").write_text("%PDF-1.4 broken", encoding="utf-8")
    store = ("--store", folder.parent / "kb.db", "--no-embed") if has_store else ()
    first = outcome(rlm("run", "-", "-f", folder, "--json", *store, stdin=LIST))
    for name, text in {"a.log": "two", "new.pdf": "%PDF-1.4 broken", "new.zip": "PK\3\4 broken"}.items():
        (folder / name).write_text(text, encoding="utf-8")
    assert first[0] == status
    assert [outcome(rlm("resume", "--json")) for _ in range(2)] == [first] * 2


def test_a_file_that_is_gone_or_has_become_readable_is_named(folder):
    (folder / "b.gz").write_bytes(b"\x1f\x8b\x08\0" + b"\xff" * 40)
    rlm("run", "-", "-f", folder, stdin=LIST)
    (folder / "b.gz").write_bytes(gzip.compress(b"text"))
    assert "b.gz is new or newly readable" in rlm("resume").stderr
    (folder / "app.log").rename(folder / "other.log")
    assert "app.log is gone" in rlm("resume").stderr


def test_an_output_file_that_was_written_is_replaced_only_when_named_again(tmp_path):
    file = tmp_path / "keep.csv"
    rlm("run", "-", "-o", file, stdin="final_answer([#{a: 1}]);")
    file.write_text("edited", encoding="utf-8")
    done = rlm("resume")
    assert (done.returncode, "--output" in done.stderr, file.read_text("utf-8")) == (0, True, "edited")
    rlm("resume", "-o", file)
    assert file.read_text("utf-8-sig").split() == ["a", "1"]


@pytest.mark.parametrize(("is_edited", "text"), [(False, "1\n"), (True, "edited")])
def test_an_unfinished_run_replaces_only_the_file_that_it_would_have(tmp_path, is_edited, text):
    (file := tmp_path / "keep.txt").write_text("old", encoding="utf-8")
    model = ("--llm-cmd", "echo 'final_answer(1);'", "--max-tokens", 1)
    rlm("query", "?", "--context", "x", "-o", file, *model)
    if is_edited:
        file.write_text("edited", encoding="utf-8")
    assert rlm("resume", "--max-tokens", 100_000).returncode == 0
    assert file.read_text("utf-8") == text


@pytest.mark.parametrize(
    ("call", "reply"),
    [('llm("p", #{a: "int"}).a', '{"a": 7}'), ('rlm_call("Which?", "7")', "final_answer(ctx_slice(0, 1));")],
)
def test_a_call_that_gave_only_nonsense_is_made_again(tmp_path, call, reply):
    (file := tmp_path / "reply").write_text("let = nonsense(;", encoding="utf-8")
    script = f"let x = 0; try {{ x = {call}; }} catch {{}} final_answer(x);"
    first = rlm("run", "-", "--llm-cmd", f"cat {file}", "--json", stdin=script)
    assert outcome(first) == ("partial", "0")
    file.write_text(reply, encoding="utf-8")
    assert outcome(rlm("resume", "--json")) == ("answered", "7")


def test_a_run_without_the_cache_is_resumed_without_it():
    script = 'for task in ["a", "b"] { llm_label(["x"], task, ["yes", "no"]); }'
    rlm("run", "-", "--llm-cmd", "echo 1: yes", "--no-cache", "--max-subcalls", 1, stdin=script)
    assert rlm("resume", "--max-subcalls", 9).returncode == 0
    assert not list(History().home.rglob("judged*"))


def test_a_follow_up_is_not_resumed_without_what_it_remembered():
    engine = Rlm(model(), trace=True)
    first = engine.run_script('remember("long", "x".repeat(1100000)); remember("n", 7);', "x")
    assert engine.run_script('final_answer(recall("n") ?? 0);', "x", after=first).value == 7
    with pytest.raises(InputError, match="remembered"):
        engine.resume()
