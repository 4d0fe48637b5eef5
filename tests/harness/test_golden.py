import json
import random
import re

import pytest

from rlm_core import InputError
from rlm_harness import Evaluation, load_golden, select
from tests.support import LOG

CASES = [
    {
        "id": "café",
        "query": "Où est le café préféré de Zoé ?",
        "expected_patterns": ["Genève"],
        "notes": "mine",
    },
    {"id": 2, "query": "How many?", "expected": 1.10, "tolerance": "5%", "context": "a\r\nb"},
]
YAML = """\
- id: café
  query: Où est le café préféré de Zoé ?
  expected_patterns: [Genève]
- {ID: 2, query: "How many?", expected: 1.1, tolerance: 5%, context: "a\\nb"}
"""


def load(folder, cases, name="golden.json", **options):
    path = folder / name
    path.write_text(cases if isinstance(cases, str) else json.dumps(cases), encoding="utf-8")
    return load_golden(path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.JSON", json.dumps(CASES, indent=1, ensure_ascii=False)),
        ("g.jsonl", "\n\n".join(json.dumps(case, ensure_ascii=False) for case in CASES)),
        ("g.txt", json.dumps({"cases": CASES}, ensure_ascii=False)),
        ("g.yml", YAML),
    ],
)
def test_every_way_of_saving_gives_the_same_cases(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert load_golden(tmp_path / name) == load(tmp_path, CASES)


@pytest.mark.parametrize(
    ("typed", "right", "wrong"),
    [
        ("no", "No", "false"),
        ("007", "007", "7"),
        ("2024-03-05", "2024-03-05", "2024"),
        ("1:30", "1:30", "90"),
    ],
)
def test_yaml_values_mean_what_was_typed(tmp_path, typed, right, wrong):
    [case] = load(tmp_path, f"- query: q\n  expected: {typed}", "g.yaml")
    assert case.judge(right).passed
    assert not case.judge(wrong).passed


def test_yaml_cases_can_share_keys(tmp_path):
    cases = load(tmp_path, "- &a {id: a, query: q, expected: x}\n- {<<: *a, id: b, expected: y}", "g.yaml")
    assert [(case.id, case.query, case.judge("y").passed) for case in cases] == [
        ("a", "q", False),
        ("b", "q", True),
    ]


def test_patterns_and_a_scorer_must_both_hold(tmp_path):
    [case] = load(tmp_path, [{"query": "q", "expected": 3, "expected_patterns": ["disk"]}])
    assert [case.judge(answer).passed for answer in ("3 disks", "4 disks", "3")] == [True, False, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"query": None}, "`query` is missing"),
        ({"query": ["a"]}, "`query` must hold text"),
        ({"expected": None}, "give `expected` or `expected_patterns`"),
        ({"expected_pattern": ["a"]}, "did you mean `expected_patterns`"),
        ({"expected_patterns": [{}]}, "`expected_patterns` must hold text"),
        ({"expected_patterns": [""]}, "holds an empty text"),
        ({"scorer": "fuzzy"}, "`scorer` is 'fuzzy'; use one of"),
        ({"scorer": "numeric"}, "`expected` is 'x', and the numeric scorer needs a number"),
        ({"scorer": "regex", "expected": "("}, "`expected`: invalid regex"),
        ({"expected": 1, "tolerance": -1}, "`tolerance` is '-1'"),
        ({"scorer": "exact", "tolerance": 1}, "`tolerance` is for the numeric scorer"),
        ({"pass_score": 80}, "`pass_score` must be above 0 and at most 1"),
        ({"context_file": "gone.log"}, "`context_file`: there is no file"),
        ({"context": "golden.json"}, "use `context_file`"),
        ({"id": "first"}, "same `id`"),
    ],
)
def test_a_mistake_is_named_with_its_case_and_key(tmp_path, fields, message):
    second = {"id": "second", "query": "q", "expected": "x"} | fields
    with pytest.raises(InputError, match=f"golden.json: case '{second['id']}': .*{message}"):
        load(tmp_path, [{"id": "first", "query": "q", "expected": "x"}, second])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.json", "[]", "holds no cases"),
        ("g.json", "", "holds no cases"),
        ("g.jsonl", '{"query": "q"}\n{"query": }', "line 2, is not valid JSON"),
        ("g.json", '[{"id": "a", "query": "q", "query": "r"}]', "`query` is given twice in case 'a'"),
        ("g.yaml", "- id: a\n  query: q\n  query: r", "`query` is given twice in case 'a'"),
        ("g.yaml", "- query: a: b", "line 1 is not valid YAML"),
        ("g.yaml", "- just a question", "case 1 must hold keys"),
        ("g.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_says_where(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, name)


def test_damaged_files_give_only_input_errors(tmp_path):
    rng, refused = random.Random(3), 0
    for _ in range(300):
        name, text = rng.choice([("g.json", json.dumps(CASES)), ("g.yaml", YAML)])
        at = rng.randrange(len(text))
        damage = rng.choice([*'[]{}:,"&*!?-\n', "null", "!!int ", "!!set ", ""])
        try:
            assert load(tmp_path, text[:at] + damage + text[at + rng.randrange(4) :], name)
        except InputError:
            refused += 1
    assert 0 < refused < 300


@pytest.fixture
def shared_set(tmp_path):
    """A set's folder, with private files in and around it."""
    folder = tmp_path / "set"
    (folder / "data").mkdir(parents=True)
    for name in ("../private.txt", ".env", "prod.env", "data/app.log"):
        (folder / name).write_text("text", encoding="utf-8")
    (folder / "deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nmadeup", encoding="utf-8")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    return folder


def reading(entry):
    return [{"query": "q", "expected": "x", "context_file": entry}]


@pytest.mark.parametrize(
    "entry", ["../private.txt", "{root}/private.txt", "link.txt", "..", ".", ".env", "prod.env", "deploy"]
)
def test_a_case_reads_no_private_file_unless_allowed(shared_set, entry):
    entry = entry.format(root=shared_set.parent)
    with pytest.raises(InputError, match="--allow"):
        load(shared_set, reading(entry))
    assert load(shared_set, reading(entry), allow=[shared_set / entry])


def test_a_case_reads_below_its_own_folder_unless_that_is_home(shared_set, monkeypatch):
    [case] = load(shared_set, reading(["data", "data/app.log"]))
    assert case.context == (shared_set / "data", shared_set / "data/app.log")
    monkeypatch.setenv("HOME", str(shared_set))
    with pytest.raises(InputError, match="home folder"):
        load(shared_set, reading("data"))


def test_an_allowed_folder_still_keeps_its_secrets(shared_set):
    assert load(shared_set, reading("../private.txt"), allow=[shared_set.parent])
    with pytest.raises(InputError, match="hidden"):
        load(shared_set, reading(".env"), allow=[shared_set.parent])


def test_a_url_must_be_below_an_allowed_one(tmp_path):
    """Loading fetches nothing."""
    allow = ["http://docs.invalid/public"]
    assert load(tmp_path, reading("http://docs.invalid/public/a.txt"), allow=allow)
    for path in ("publicity", "public/../private"):
        with pytest.raises(InputError, match="is a URL"):
            load(tmp_path, reading(f"http://docs.invalid/{path}"), allow=allow)
    with pytest.raises(InputError, match="no file"):
        load(tmp_path, reading("-"))


def test_cases_are_picked_by_id(tmp_path):
    cases = load(tmp_path, [{"id": id, "query": "q", "expected": "x"} for id in ("a1", "a2", "b[1]", "c")])
    assert [case.id for case in select(cases, ["b[1]", "a*"])] == ["a1", "a2", "b[1]"]
    with pytest.raises(InputError, match="no case has the id 'd'; the ids are a1, a2"):
        select(cases, ["d"])


GREP, LITERAL = 'print_cell(ctx_grep("ERROR"));', 'final_answer("The disk is full");'
CHILD = 'final_answer(rlm_call("What is wrong?", ctx_slice(0, 9000)));'


@pytest.mark.parametrize(
    ("responses", "reason"),
    [
        ([GREP, LITERAL], ""),
        ([CHILD, GREP, LITERAL], ""),
        (['final_answer(llm(ctx_grep("ERROR")));', "disk full"], ""),
        (
            [GREP + LITERAL],
            "the grounding rule refused the answer of the root's turn 1 .*before seeing any output",
        ),
        ([LITERAL], "the grounding rule refused .*have not read the context"),
        ([CHILD, LITERAL], "the grounding rule refused the answer of a child's turn 1"),
        (["ctx_gerp(1)"], "the script of the root's turn 1 failed: .*ctx_grep"),
        ([GREP], "no answer after the 1 scripted turn"),
        ([GREP, 'final_answer("the disk is fine");'], "the answer lacks 'FULL'"),
    ],
)
def test_rslm_sets_are_played_in_order(tmp_path, responses, reason):
    case = {"id": "a", "query": "What is wrong?", "expected_patterns": ["disk", "FULL"]}
    cases = load(tmp_path, [case | {"harness_responses": responses}, case | {"id": "live only"}])
    report = Evaluation(cases, context=LOG, scripted=True).run()
    [attempt] = report.attempts
    assert attempt.passed == (not reason)
    assert re.search(reason, attempt.reason, re.DOTALL)
    assert report.skipped == ["live only"]
