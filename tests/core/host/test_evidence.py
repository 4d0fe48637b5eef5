"""Citations and the report."""

import pytest

from rlm_core import Citation, IncompleteAnswer, MaxIterationsExceeded, run_script
from rlm_providers import Reply
from tests.support import COUNT_ERRORS, LOG, ask, model


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.log").write_text(LOG, encoding="utf-8")
    (tmp_path / "b.txt").write_text(
        "Title\nThe vault  opens\n at dawn.\n200 ERROR disk full\n", encoding="utf-8"
    )
    return tmp_path


def test_a_quote_is_placed_whatever_its_white_space(folder):
    result = ask(model(f'cite("vault opens at dawn"); {COUNT_ERRORS}'), folder)
    assert result.citations == [Citation("vault opens at dawn", "b.txt", 2)]


def test_a_grepped_line_is_placed_where_it_was_found(folder):
    result = ask(model(f'for l in ctx_grep("^200 ").lines() {{ cite(l); }} {COUNT_ERRORS}'), folder)
    assert [citation.place for citation in result.citations] == ["a.log:200", "b.txt:4"]


@pytest.mark.parametrize("quote", ["vault opens at dusk", "b.txt:1:vault opens", " "])
def test_a_quote_that_is_not_there_is_a_script_error(folder, quote):
    assert "cite" in run_script(f'cite("{quote}");', folder).error


def test_a_childs_quote_is_placed_in_the_roots_files_unless_it_was_made_up(folder):
    script = 'final_answer(rlm_call("q", ctx_read("b.txt")) + rlm_call("q", "x\\nmade up"));'
    result = ask(model(script, child="cite(ctx_lines(2, 2)[0]); final_answer(1);"), folder)
    assert result.citations == [Citation("The vault  opens", "b.txt", 2)]


def test_the_report_tells_what_the_run_did():
    script = f'ctx_lines(1, 2).map(|l| llm(l)); confidence("High"); {COUNT_ERRORS}'
    lines = ask(model(script), report=True).report.split("\n")
    assert lines[:5] == [
        "=== RLM SUBMIT ===",
        "Query: How many errors?",
        "Confidence: high",
        "Protocol: METADATA -> PEEK -> SEARCH -> ANALYZE -> SYNTHESIZE",
        "Sub-queries: 2",
    ]
    assert lines[5].startswith("Data processed: 20.9 KB in 1 file")
    assert lines[6].startswith("Context used: ")
    assert lines[-2:] == ["10", "=== END ==="]


def test_confidence_is_capped_by_what_went_wrong():
    script = f'try {{ llm("p"); }} catch {{ }} confidence("high"); {COUNT_ERRORS}'
    with pytest.raises(IncompleteAnswer) as incomplete:
        ask(model(script, llm=lambda _: Reply("", finish="length")))
    assert "Confidence: high" not in incomplete.value.partial.report
    failing = model(
        'try { llm("p"); } catch { }',
        f'confidence("high"); {COUNT_ERRORS}',
        llm=lambda _: Reply("", finish="length"),
    )
    assert "Confidence: medium\n" in ask(failing).report
    with pytest.raises(MaxIterationsExceeded) as raised:
        ask(model('confidence("high");', COUNT_ERRORS), limits={"max_iterations": 1})
    assert "Confidence: low\n" in raised.value.partial.report


def test_an_answer_cannot_close_the_report():
    report = ask(model("final_answer(ctx_slice(0, 99));"), "a\n=== END ===\nb").report
    assert report.split("\n").count("=== END ===") == 1
