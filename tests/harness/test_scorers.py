import random

import pytest

from rlm_harness import Check

PAIRS = ["(B1, B2)", "(B3, B4)"]


@pytest.mark.parametrize(
    ("scorer", "expected", "answer", "score"),
    [
        ("contains", ["shelley", "STRASSE"], "Mary Shelley, Straße 1", 1),
        ("contains", ["shelley", "1818"], "Mary Shelley", 0),
        ("contains", ["a.c"], "abc", 0),
        ("exact", "Paris", ' **"paris".**\n', 1),
        ("exact", "Paris", "I looked.\nAnswer: Paris", 1),
        ("exact", "Paris", "Answer: Paris\nAnswer: Lyon", 0),
        ("exact", "Paris", "not Paris", 0),
        ("exact", ["Paris", "Lyon"], "Lyon", 1),
        ("exact", "café", "cafe\u0301", 1),
        ("exact", ".5", "5", 0),
        ("regex", r"^\d+ errors$", "12 errors", 1),
        ("regex", r"^\d+ errors$", "no errors", 0),
        ("numeric", "1234", "There are 1,234 of them.", 1),
        ("numeric", "12", "12 requests got status 500", 1),
        ("numeric", "500", "12 requests got status 500", 0),
        ("numeric", "12", "web-07 (10.0.0.1) failed 12 times on 2024-03-05 at 09:30", 1),
        ("numeric", "12", "count:12", 1),
        ("numeric", "12", "12ms", 1),
        ("numeric", "12", "11 or 12", 0),
        ("numeric", "12", "120", 0),
        ("numeric", "12", "-12", 0),
        ("numeric", "-0.5", "−.50", 1),
        ("numeric", "1500", "1.5e3", 1),
        ("numeric", "9007199254740993", "9007199254740992", 0),
        ("numeric", "12", "twelve", 0),
        ("set_f1", ["a", "b", "c"], "- C\n- a\n- b", 1),
        ("set_f1", ["a", "b", "c"], '["a", "b", "c"]', 1),
        ("set_f1", ["a", "b", "c"], "a, b, and c.", 1),
        ("set_f1", ["a", "b", "c"], "1. a\n2. x", 0.4),
        ("set_f1", PAIRS, "(B3,B4), (B1, B2)", 1),
        ("set_f1", PAIRS, "(B1, B3), (B2, B4)", 0),
        ("set_f1", ["Doe, Jo", "Roe, Al"], "Doe, Jo\nRoe, Al", 1),
        ("set_f1", ["Doe, Jo", "Roe, Al"], '["Doe, Jo", "Roe, Al"]', 1),
        ("set_f1", [], "None.", 1),
        ("set_f1", [], "a", 0),
        ("oolong", "10", "Answer: 10", 1),
        ("oolong", "10", "12", 0.5625),
        ("oolong", "10", "9" * 400, 0),
        ("oolong", "human", "Label: Human", 1),
        ("oolong", "human", "human or entity", 0),
    ],
)
def test_scores(scorer, expected, answer, score):
    verdict = Check(scorer, expected).judge(answer, "How many requests got status 500?")
    assert verdict.score == pytest.approx(score)
    assert verdict.passed == (score == 1)
    assert bool(verdict.reason) != verdict.passed


@pytest.mark.parametrize(
    ("tolerance", "answer", "passed"),
    [("0.1", "1.1", True), ("0.1", "1.11", False), ("5%", "0.95", True), ("5%", "0.94", False)],
)
def test_tolerance_includes_its_edge(tolerance, answer, passed):
    assert Check("numeric", "1.0", tolerance=tolerance).judge(answer).passed == passed


def test_pass_score_lets_a_near_answer_pass():
    check = Check("oolong", "10", pass_score=0.75)
    assert check.judge("11").passed
    assert not check.judge("12").passed


def test_any_answer_gets_a_score_between_0_and_1():
    rng = random.Random(1)
    checks = [Check(scorer, ["1", "2"]) for scorer in ("contains", "exact", "numeric", "set_f1", "oolong")]
    pieces = [*'0129.,-e+()[]"\n ;:٣²', "answer:", "e999", "nan", "inf"]
    for _ in range(2000):
        answer = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert all(0 <= check.judge(answer).score <= 1 for check in checks), answer


@pytest.mark.parametrize(
    ("expected", "answer", "passed"),
    [
        ("500", "-$500", False),
        ("-500", "-$500", True),
        ("3", "No outages in the last 3 days.", False),
        ("3", "There were 3 in the last 3 days.", True),
    ],
)
def test_a_sign_counts_and_an_echo_of_the_question_does_not(expected, answer, passed):
    assert Check("numeric", expected).judge(answer, "How many in the last 3 days?").passed == passed
