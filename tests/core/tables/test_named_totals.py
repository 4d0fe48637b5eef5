"""A last row that holds the sums of the others, under a label that does not say so."""

import pytest


def table(count, *last):
    return "\n".join(
        ["pool,adults,children", *(f"pool {n},{n % 7 + 1},{n % 5 + 2}" for n in range(count)), *last]
    )


def sums(count):
    return sum(n % 7 + 1 for n in range(count)), sum(n % 5 + 2 for n in range(count))


@pytest.mark.parametrize("count", [6, 500, 90_000])
@pytest.mark.parametrize("label", ["Quarter", "FY2025", "Yhteensä"])
def test_it_is_left_out_with_a_note(tables, count, label):
    adults, children = sums(count)
    shop = tables({"t.csv": table(count, f"{label},{adults},{children}")})
    assert shop.rows("SELECT count(*) n, sum(adults) a FROM t") == [{"n": count, "a": adults}]
    assert f"left out the last row ('{label}" in shop.notes[0]


@pytest.mark.parametrize(
    ("count", "last"),
    [
        (3, "Lido,{},{}"),  # a few small figures may add up by chance
        (500, "Lido,{},{}0"),
        (500, "Lido,{},3"),
        (500, "2025-12-31,{},{}"),
    ],
)
def test_it_is_kept_unless_all_its_figures_prove_it(tables, count, last):
    shop = tables({"t.csv": table(count, last.format(*sums(count)))})
    assert shop.column("SELECT count(*) FROM t") == [count + 1]
    assert not shop.notes


@pytest.mark.parametrize(("row", "last"), [("0.001,0.002,0.001", "0.003,0.002,0.004"), ("1,5,7", "4,0,0")])
def test_small_figures_and_zeros_are_no_sums(tables, row, last):
    shop = tables({"t.csv": "site,a,b,c\n" + f"North,{row}\n" * 4 + f"West,{last}\n"})
    assert shop.column("SELECT count(*) FROM t") == [5]
