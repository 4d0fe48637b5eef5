import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rlm_core import Limits, Rlm
from rlm_core.judge import cache
from rlm_providers import CommandProvider
from tests.judging import LABEL_ALL, labeller, sent, tickets, truth


def paid_for(items, call=LABEL_ALL, *, model="a", keep=True, **limits):
    provider = labeller(model=model)
    rlm = Rlm(provider, cache=keep, limits=Limits(**limits))
    assert rlm.run_script(f"final_answer({call});", "\n".join(items)).value == list(map(truth, items))
    return sent(provider)


def cache_file():
    (path,) = Path(os.environ["RLM_HOME"], "cache").iterdir()
    return path


def test_a_file_that_has_grown_pays_only_for_its_new_rows():
    paid_for(tickets(150))
    assert paid_for(tickets(160)[::-1]) == tickets(160)[:149:-1]


@pytest.mark.parametrize(
    "change",
    [
        {"model": "b"},
        {"batch_size": 2},
        {"keep": False},
        {"call": LABEL_ALL.replace("about", "on")},
        {"call": LABEL_ALL.replace('"other"', '"other", "spam"')},
    ],
)
def test_whatever_could_change_a_reply_misses(change):
    paid_for(tickets(5))
    assert paid_for(tickets(5), **change) == tickets(5)


def test_labels_that_read_alike_keep_their_types():
    rlm = Rlm(labeller(lambda _: "1"), cache=True)
    script = 'final_answer(llm_label(["x"], "?", [1, 2]) + llm_label(["x"], "?", ["1", "2"]));'
    assert rlm.run_script(script).value == [1, "1"]


def test_the_library_keeps_none_unless_asked():
    Rlm(labeller()).run_script(LABEL_ALL, "a\nb")
    assert not list(Path(os.environ["RLM_HOME"]).rglob("*.sqlite"))


def test_it_is_private_and_holds_no_item():
    paid_for(tickets(5))
    assert (cache_file().stat().st_mode & 0o777, cache_file().parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert b"customer" not in cache_file().read_bytes()


def test_a_damaged_cache_is_started_afresh(caplog):
    paid_for(tickets(5))
    cache_file().write_bytes(b"not a database" * 1000)
    assert paid_for(tickets(5)) == tickets(5)
    assert "could not be used" in caplog.text
    assert paid_for(tickets(5)) == []


def test_the_oldest_entries_make_room(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 200_000)
    kept = cache.Cache("scope")
    for start in range(0, 10_000, 1000):
        kept.add({str(n): "x" * 50 for n in range(start, start + 1000)})
        assert cache_file().stat().st_size <= 200_000
    assert list(kept.find(["0", "9999"])) == ["9999"]


def test_writers_at_once_lose_nothing(caplog):
    def write(writer):
        for n in range(10):
            cache.Cache("scope").add({f"{writer} {n}": n})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert len(cache.Cache("scope").find([f"{writer} {n}" for writer in range(6) for n in range(10)])) == 60
    assert not caplog.text


def test_commands_of_one_name_in_two_folders_are_told_apart(tmp_path, monkeypatch):
    for label in "ab":
        (tmp_path / label).mkdir()
        (tmp_path / label / "reply").write_text(label)
        monkeypatch.chdir(tmp_path / label)
        rlm = Rlm(CommandProvider("cat reply"), cache=True)
        assert rlm.run_script('final_answer(llm_label(["x"], "?", ["a", "b"]));').value == [label]
