"""`ctx_paragraphs`, which finds a phrase wherever its lines break."""

import pytest

from rlm_core import run_script
from rlm_core.context import Context
from rlm_core.workspace import Workspace
from rlm_store.sources import Document

FIRST = "Títle\n\nEither party may end this with ninety\n  days of notice.\n\n"
TERMS = Document(
    FIRST + "Fees are due in ten days\nof the invoice.", "terms", pages=((0, 1), (len(FIRST) + 1, 2))
)


def answer(script):
    documents = [("a.txt", Document("no notice\n", "a")), ("terms.pdf", TERMS)]
    with Workspace(Context.from_documents(documents)) as workspace:
        return run_script(f"final_answer({script})", workspace).answer


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('ctx_paragraphs("ninety days")[0].text', "Either party may end this with ninety days of notice."),
        ('ctx_paragraphs("days of").map(|p| [p.line, p.page])', "[[3, 1], [6, 2]]"),
        ('ctx_paragraphs("notice", #{path: "*.txt"}).map(|p| [p.file, p.page])', '[["a.txt", ()]]'),
        ("ctx_paragraphs().len()", "4"),
        ('cite(ctx_paragraphs("days of the")[0]).page', "2"),
    ],
)
def test_it_joins_wrapped_lines_and_keeps_their_place(script, expected):
    assert answer(script) == expected


def test_text_with_no_blank_lines_is_cut_and_loses_nothing():
    text = "".join(f"line {n}\n" for n in range(5000))
    script = 'let all = ctx_paragraphs().map(|p| p.text); final_answer([all.len(), all.join(" ").len()])'
    assert run_script(script, text).answer == f"[7, {len(text) - 1}]"
