"""The rows here are made up, in the columns and spellings of OOLONG's published files."""

import json

import duckdb
import pytest

from rlm_core import InputError
from rlm_harness import load_golden
from tests.model_server import ModelServer
from tests.support import rlm, served

LINE = "Date: Jan 05, 2024 || User: 51234 || Instance: Where is Lyon ?\n"


def row(id, answer="[7]", kind="NUMERIC", dataset="trec_coarse", length=1024, lines=7):
    return {
        "id": id,
        "context_len": length,
        "dataset": dataset,
        "context_window_text": LINE * lines,
        "context_window_text_with_labels": LINE.replace("\n", " || Label: location\n") * lines,
        "question": "How many are about a place? Give your final answer in the form 'Answer: number'.",
        "task_group": "counting",
        "answer": answer,
        "answer_type": f"ANSWER_TYPE.{kind}",
        "context_window_id": lines,
    }


def save(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.with_suffix(".jsonl")
    lines.write_text("".join(json.dumps(each) + "\n" for each in rows), encoding="utf-8")
    if path.suffix == ".parquet":
        duckdb.read_json(str(lines)).write_parquet(str(path))
        lines.unlink()
    return path


def test_a_download_is_scored_with_one_command_and_its_labels_are_never_sent(tmp_path):
    data = tmp_path / "oolong-synth/data"
    save(data / "validation-00000-of-00002.parquet", row(1, dataset="spam"), row(2), row(3, length=2048))
    save(data / "validation-00001-of-00002.parquet", row(4, lines=9))
    with ModelServer(served('final_answer(`Answer: ${ctx_count("Instance")}`);')) as server:
        done = rlm("eval", data.parent, "--case", "trec_coarse-1024-*", "--base-url", server.url, "--json")
    report = json.loads(done.stdout)
    scores = {attempt["id"]: attempt["score"] for attempt in report["attempts"]}
    assert scores == {"trec_coarse-1024-2": 1, "trec_coarse-1024-4": 0.5625}
    assert report["arms"]["engine"]["mean_score"] == 0.78125
    assert "Label: location" not in repr([request.body for request in server.requests])


@pytest.mark.parametrize(
    ("expected", "kind", "answer", "score"),
    [
        ("[7]", "NUMERIC", "Counted: 300 lines. Answer: **8**", 0.75),
        ("[7]", "NUMERIC", "After counting them all I make it 7", 1),
        ("[7]", "NUMERIC", "Answer: 7.", 0),
        ("[7]", "NUMERIC", "9" * 400, 0),
        ("[51234]", "USER", "User: 51235", 0),
        ("[51234]", "USER", "User: [51234]", 1),
        ("['human being', 'entity']", "LABEL", "Label: human being", 1),
        ("['human being', 'entity']", "LABEL", "Label: entity", 0),
        ("['entity']", "LABEL", "Label: Entity", 0),
        ("['less common than']", "COMPARISON", "Answer: entity is less common than location", 1),
        ("['less common than']", "COMPARISON", "Answer: entity is more common than location", 0),
        ("[datetime.date(2024, 1, 5)]", "DATE", "Date: 01/05/2024", 1),
        ("[datetime.date(2024, 1, 5)]", "DATE", "Date: 05/01/2024", 0),
        ("[datetime.date(2024, 1, 5)]", "DATE", " " * 30, 0),
    ],
)
def test_synth_is_scored_by_its_own_rules(tmp_path, expected, kind, answer, score):
    [case] = load_golden(save(tmp_path / "rows.jsonl", row(1, expected, kind)))
    assert case.judge(answer)[:2] == (score == 1, score)


@pytest.mark.parametrize(
    ("expected", "answer", "score"),
    [
        ("12", r"So \boxed{10}.", 0.5625),
        ("12", "12", 0),
        ("Fire Bolt", r"\boxed{\text{fire bolt}}", 1),
        ("Bless, Light", r"\boxed{Light, Sleep}", 0.5),
    ],
)
def test_real_is_scored_by_its_own_rules(tmp_path, expected, answer, score):
    real = {"id": "a1", "context_window_text": "Sam rolls.", "question": "Which?", "answer": expected}
    [case] = load_golden(save(tmp_path / "validation.jsonl", real))
    assert (case.id, case.context, case.judge(answer).score) == ("a1", "Sam rolls.", score)


def test_cases_share_one_copy_of_their_context(tmp_path):
    path = save(tmp_path / "rows.parquet", row(1), row(2)).rename(tmp_path / "rows[1].parquet")
    first, second = load_golden(path)
    assert first.context is second.context


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": 1}], "no column `context_window_text`"),
        ([row(1, answer="seven")], "row 1, has the answer 'seven'"),
        ([row(1), row(1)], "both hold the case trec_coarse-1024-1"),
    ],
)
def test_other_files_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        load_golden(save(tmp_path / "rows.parquet", *rows))


def test_a_download_that_is_only_a_pointer_is_refused(tmp_path):
    (tmp_path / "rows.parquet").write_text("version https://git-lfs.github.com/spec/v1\n", encoding="utf-8")
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        load_golden(tmp_path)
