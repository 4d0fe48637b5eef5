import json
import re

import pytest

from rlm_core import Limits, Rlm, ScriptError
from rlm_providers import ScriptedProvider
from tests.judging import items_in

SCRIPT = 'final_answer(llm_extract("*.txt", "Extract the terms.", #{days: "int", law: "string"}));'
CLAUSE = "Payment is due\nin 30 days."


@pytest.fixture
def contracts(tmp_path):
    (tmp_path / "a.txt").write_text(f"Acme\n{CLAUSE}\n")
    (tmp_path / "b.txt").write_text(f"Bolt\nNotice: 30 days.\n\n{CLAUSE}\nOnly Bolt says this.\n")
    return tmp_path


def extract(context, *quotes, script=SCRIPT):
    """The model gives each of `quotes` in turn, the last for ever."""

    def respond(request):
        attempt = re.search(r"attempt (\d)", request.messages[0].content)
        quote = quotes[min(int(attempt[1]) if attempt else 1, len(quotes)) - 1]
        quote = quote(items_in(request.messages[1].content)[0]) if callable(quote) else quote
        return json.dumps({"days_quote": quote, "days": 30, "law_quote": "made up", "law": None})

    return Rlm(ScriptedProvider(respond), limits=Limits(batch_size=1)).run_script(script, context).value


def test_each_value_has_its_place_in_its_own_document(contracts):
    rows = extract(contracts, "Payment is due in 30 days.")
    assert list(rows[0]) == ["file", "days", "days_line", "days_quote", "law", "law_line", "law_quote"]
    assert [(row["file"][-5:], *list(row.values())[1:]) for row in rows] == [
        ("a.txt", 30, 2, "Payment is due in 30 days.", None, None, None),
        ("b.txt", 30, 4, "Payment is due in 30 days.", None, None, None),
    ]


def test_a_quote_that_stands_in_two_places_is_asked_again(contracts):
    assert [row["days_line"] for row in extract(contracts, "30 days.", CLAUSE)] == [3, 4]


def test_a_quote_from_another_document_is_no_evidence(contracts):
    with pytest.raises(ScriptError, match=r'for 1 item(?s:.*)a\.txt .*"days_quote" is not in the text'):
        extract(contracts, "Only Bolt says this.")


def test_a_quote_may_hold_a_masked_secret(tmp_path):
    (tmp_path / "a.txt").write_text("Terms\nUse postgres://app:hunter22@db/x for 30 days.\n")
    (row,) = extract(tmp_path, lambda item: item.split(r"\n")[1])
    assert row["days_line"] == 2
    assert "hunter22" not in row["days_quote"]


def test_a_document_with_pages_gives_the_page(data_dir):
    script = SCRIPT.replace('"*.txt"', "ctx_files()")
    (row,) = extract(
        data_dir / "documents" / "multi_page.pdf",
        lambda item: item[-200:].replace(r"\n", " ").partition(" ")[2],
        script=script,
    )
    assert row["days_page"] == 5


def test_a_field_cannot_take_the_name_of_a_place(contracts):
    with pytest.raises(ScriptError, match="fills in `days_line` itself"):
        extract(contracts, script=SCRIPT.replace("law", "days_line"))
