import random

import pytest

from rlm_core.tables import csv_files

HEADS = ["", "", "Stock\n", "Stock,,\n,,\n", "# stock\n", "\n"]
GAPS = ["", "", "", "\n", ",,\n", "\nAnn,none,x\n"]
LABELS = ["", "", "All", "SUM", "Total", "Total sales", "z"]
TAILS = [
    "\n",
    ",,\n",
    " , ,\n",
    '"","",""\n',
    "Source: us,,\n",
    '"Two\nlines",,\n',
    "Source: us\n",
    "# end\n",
]


@pytest.mark.parametrize("seed", range(80))
def test_a_large_file_gives_the_rows_and_notes_of_a_small_one(tables, monkeypatch, seed):
    rng = random.Random(seed)
    note = rng.choice(["x", '"a\nb"', ""])
    text = (
        f"{rng.choice(HEADS)}name,qty,note\n{rng.choice(GAPS)}"
        + "".join(f"n{n},2,{note}\n" for n in range(250))
        + f"{rng.choice(GAPS)}{rng.choice(LABELS)},{rng.choice([500, 500, 7])},{rng.choice(['', note])}\n"
        + "".join(rng.choices(TAILS, k=rng.randrange(4)))
    )
    text = text.replace(",", rng.choice(",;\t")).removesuffix(rng.choice(["", "\n"]))
    small = tables({"t.csv": text})
    expected = small.rows("FROM t"), small.notes
    monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)
    large = tables({"t.csv": text})
    assert (large.rows("FROM t"), large.notes) == expected
