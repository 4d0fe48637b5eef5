import json
from collections import Counter

import pytest

from rlm_core import InputError, Limits, Rlm
from rlm_harness import measure_labelling, read_labelled
from rlm_providers import Price, ScriptedProvider
from tests.judging import items_in, labeller, reply_to, tickets, truth
from tests.model_server import ModelServer
from tests.support import rlm


@pytest.fixture
def table(tmp_path):
    """Sorted by label, with a few labels in capitals and a row that has none."""
    rows = [
        f"{number};{text};{truth(text).upper() if number % 9 == 0 else truth(text)}"
        for number, text in enumerate(sorted(tickets(300), key=truth))
    ]
    path = tmp_path / "tickets.csv"
    path.write_text("\r\n".join(["id;The text;Topic", *rows, "999;not labelled yet;"]), encoding="utf-8-sig")
    return path


def careless_in_batches(prompt):
    is_batch = len(items_in(prompt)) > 1
    return reply_to(prompt, lambda text: "other" if is_batch and truth(text) == "fees" else truth(text))


def test_each_size_gets_its_own_accuracy_and_cost(table):
    sample = read_labelled(table, "topic", "the text", sample=60)
    assert (sample.rows, sample.labels) == (300, ["delay", "fees", "other"])
    assert sample.truths == list(map(truth, sample.texts)) != sorted(sample.truths)
    provider = ScriptedProvider(lambda request: careless_in_batches(request.messages[-1].content))
    engine = Rlm(provider, price=Price.per_million(1, 5), cache=True)
    alone, batched = measure_labelling(sample, engine, batch_sizes=[20, 1])
    fees = Counter(sample.truths)["fees"]
    assert (alone.batch_size, alone.calls, alone.accuracy, alone.mistakes) == (1, 60, 1, [])
    assert (batched.calls, batched.accuracy, batched.mistakes) == (
        3,
        1 - fees / 60,
        [("fees", "other", fees)],
    )
    assert batched.cost < alone.cost / 2


def test_one_budget_covers_all_sizes_and_the_cheapest_goes_first(table):
    sample = read_labelled(table, "Topic", "The text")
    scores = measure_labelling(sample, Rlm(labeller(), limits=Limits(max_tokens=14_000)))
    assert [score.accuracy for score in scores] == [None, 1, 1]
    assert "max_tokens" in scores[0].error
    assert sum(score.tokens for score in scores) <= 14_000


def test_a_size_that_cannot_fit_the_budget_sends_nothing_and_says_so(table):
    sample = read_labelled(table, "Topic", "The text")
    [score] = measure_labelling(sample, Rlm(labeller(), limits=Limits(max_tokens=3000)), batch_sizes=[1])
    assert score.calls == 0
    assert score.error.startswith("llm_label of 200 items would take")
    assert score.error.endswith("raise the budget, or draw fewer rows")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("kind", None), "no column 'kind'; give --label-column one of: id, The text, Topic"),
        (("topic", None), "give --text-column one of: id, The text"),
    ],
)
def test_a_wrong_column_is_explained(table, columns, message):
    with pytest.raises(InputError, match=message):
        read_labelled(table, *columns)


def test_the_command_shows_a_row_for_each_size(table):
    with ModelServer(lambda messages: careless_in_batches(messages[-1]["content"])) as server:
        arguments = ["eval", table, "--label-column", "Topic", "--text-column", "The text", "--sample", 10]
        arguments += ["--batch-sizes", "1,5", "--base-url", server.url, "--price", "1,5"]
        shown, as_json = rlm(*arguments), rlm(*arguments, "--json")
    assert "on 10 of 300 rows, with 3 labels" in shown.stdout
    assert "100% (72%-100%)" in shown.stdout
    assert "Batch size 5: most often mislabelled fees as other" in shown.stdout
    assert [each["calls"] for each in json.loads(as_json.stdout)["batch_sizes"]] == [10, 2]
