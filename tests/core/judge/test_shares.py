import math
from fractions import Fraction

import pytest

from rlm_core import Rlm, ScriptError
from rlm_core.judge import shares
from tests.judging import coverage, labeller, sent

ESTIMATE = 'final_answer(llm_estimate(ctx_lines(), "Is it low?", ["yes", "no", "never"]MARGIN));'


def estimate(total, yes, margin=""):
    provider = labeller(lambda item: "yes" if int(item) < yes else "no")
    result = Rlm(provider).run_script(ESTIMATE.replace("MARGIN", margin), "\n".join(map(str, range(total))))
    return result, sent(provider)


def test_a_sample_gives_counts_within_the_margin_and_a_caveat():
    result, asked = estimate(100_000, 40_000)
    for label, count in ("yes", 40_000), ("no", 60_000), ("never", 0):
        found = result.value[label]
        assert found["count"] - 2000 <= found["low"] <= count <= found["high"] <= found["count"] + 2000
    assert len(set(asked)) == len(asked) < 3000
    assert [caveat.kind for caveat in result.caveats] == ["estimate"]
    assert f"{len(asked):,} of 100,000 items" in result.caveats[0].message
    assert estimate(100_000, 40_000)[0].value == result.value


def test_a_rare_label_or_a_wide_margin_needs_a_smaller_sample():
    assert len(estimate(50_000, 50)[1]) < 600
    assert len(estimate(50_000, 25_000, ", 0.1")[1]) < 150


@pytest.mark.parametrize("total", [0, 1, 120])
def test_few_items_are_counted_exactly(total):
    result, _ = estimate(total, total // 2)
    assert result.value["yes"] == dict.fromkeys(("count", "low", "high"), total // 2)
    assert not result.caveats


def test_a_margin_is_a_fraction():
    with pytest.raises(ScriptError, match=r"such as 0\.05 for 5%"):
        estimate(10, 5, ", 5")


def test_intervals_hold_the_truth_for_sorted_input_and_rare_labels():
    assert coverage(seed=0) >= 0.93


def test_an_interval_covers_every_possible_truth_often_enough():
    total, size = 90, 25
    intervals = [shares.share(found, size, total) for found in range(size + 1)]
    for having in range(total + 1):
        ways = sum(
            math.comb(having, found) * math.comb(total - having, size - found)
            for found, each in enumerate(intervals)
            if each.low <= having <= each.high
        )
        assert Fraction(ways, math.comb(total, size)) >= 0.95
