import re
from dataclasses import replace

import pytest

from rlm_core import InputError, Rlm, Workspace
from rlm_harness import Evaluation, generate, load_golden
from tests.support import model


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    return load_golden(generate("all", tmp_path_factory.mktemp("set"), size=20_000))


def failures(cases):
    report = Evaluation(cases, scripted=True).run()
    assert len(report.attempts) == len(cases)
    return {attempt.id: attempt.reason for attempt in report.attempts if not attempt.passed}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("size", "seed"), [(1, 1), (30_000, 3)])
def test_the_scripted_sets_pass_at_any_size_and_seed(tmp_path, size, seed):
    cases = load_golden(generate("all", tmp_path, size=size, seed=seed))
    assert len(cases) == 72
    assert failures(cases) == {}


def test_losing_half_of_the_data_fails_every_set(tmp_path):
    cases = load_golden(generate("all", tmp_path, size=20_000))
    for path in files(tmp_path):
        lines = (tmp_path / path).read_bytes().splitlines(keepends=True)
        (tmp_path / path).write_bytes(b"".join(lines[: len(lines) // 2]))
    assert {id.split("-")[0] for id in failures(cases)} == {case.id.split("-")[0] for case in cases}


def test_a_model_that_gives_every_item_one_label_fails_the_sets_that_judge(bundled):
    cases = [
        replace(case, labels=dict.fromkeys(case.labels, min(case.labels.values())))
        for case in bundled
        if case.labels
    ]
    failed = [id.split("-")[0] for id in failures(cases)]
    assert all(failed.count(name) >= 5 for name in ("labels", "pairs", "extraction"))


def test_dumping_the_context_fails_every_case(bundled):
    report = Evaluation(bundled, Rlm(model("final_answer(ctx_slice(0, ctx_len()));"))).run()
    assert {attempt.status for attempt in report.attempts} == {"answered"}
    assert report.arms["engine"].passed == 0
    assert report.arms["engine"].mean_score < 0.01


def test_contexts_have_about_the_size_asked_for(bundled):
    for context in {case.context for case in bundled}:
        with Workspace.open(context) as workspace:
            assert workspace.context.size == pytest.approx(20_000, rel=0.15), context


def test_the_seed_alone_decides_the_data(tmp_path):
    first, again, other = (
        files(generate("all", tmp_path / name, size=5000, seed=seed).parent)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == again
    assert not set(first.values()) & set(other.values())


def test_a_folder_in_use_is_not_written_over(tmp_path):
    (tmp_path / "golden.json").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match="not empty"):
        generate("logs", tmp_path)


def test_trec_is_counted_with_its_labels_stripped(tmp_path, data_dir):
    cases = load_golden(generate("trec", tmp_path, size=30_000, trec=data_dir / "trec"))
    assert failures(cases) == {}
    assert not re.search(r"[A-Z]{3,4}:[a-z]+ ", (tmp_path / "questions.txt").read_text(encoding="utf-8"))


def test_a_file_that_is_not_trec_is_refused(tmp_path):
    (tmp_path / "x.label").write_text("HUM:ind Who is it ?\nWhat is this ?\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 2"):
        generate("trec", tmp_path / "out", trec=tmp_path / "x.label")
