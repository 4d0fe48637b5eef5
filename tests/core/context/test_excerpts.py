import random

import pytest

from rlm_core.context import Context, Deadline, excerpts
from rlm_core.context.spans import merged

GAPS = [" ", " ", "\n", "\t", "\u00a0", "\u3000", "", " " * 200]


@pytest.mark.parametrize("seed", range(6))
def test_narrowing_the_spans_loses_no_place_of_a_quote(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(excerpts, "PIECE_BYTES", rng.choice([7, 100]))
    monkeypatch.setattr(excerpts, "MOST_BYTES", rng.choice([5000, 10**6]))
    words = [f"{rng.choice(['a', 'été', '語'])}{rng.randrange(50)}" for _ in range(600)]
    with Context.from_text("".join(word + rng.choices(GAPS, [9] * 7 + [2])[0] for word in words)) as context:
        copies, spans, placed = context.excerpts(), [], 0
        for _ in range(40):
            start, first = rng.randrange(context.size), rng.randrange(len(words))
            spans.append(range(start, min(start + rng.choice([1, 30, 900]), context.size)))
            copies.add(spans[-1:])
            quote = "".join(words[first : first + rng.choice([1, 3, 30])])
            expected = context.locate(quote, within=merged(spans), seconds=9)
            assert context.locate(quote, within=copies.may_start(quote, Deadline(9)), seconds=9) == expected
            placed += bool(expected)
        assert placed > 5


def test_only_the_neighbourhood_of_a_quote_is_left_to_search():
    with Context.from_text("".join(f"order {n} was paid\n" for n in range(50_000))) as context:
        copies = context.excerpts()
        copies.add([range(context.size)])
        assert sum(map(len, copies.may_start("order  777 was", Deadline(9)))) <= 2 * excerpts.PIECE_BYTES
