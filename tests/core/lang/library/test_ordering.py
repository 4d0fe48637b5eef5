import pytest

from tests.core.lang.library.scripts import error_of, value_of


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        (["120ms", "95ms", "8ms"], "parse_float"),
        (["12 GB", "9 GB", "1.5 GB", "n/a"], "parse_float"),
        (["900 MB", "1.2 GB"], "one unit"),
        (["950ms", "1.2s"], "one unit"),
        (["10 items", "2 items", "1 item"], "parse_float"),
        (["12/31/2023", "01/05/2024"], "parse_date"),
        (["12/31/23", "01/05/24"], "parse_date"),
        (["Jan 5 2024", "Feb 1 2024"], "parse_date"),
        (["Jun 30 23:59:58", "Jul  1 00:00:03"], "parse_date"),
        (["31/Oct/2000:13:55:36 -0700", "01/Nov/2000:13:55:36 -0700"], "parse_date"),
    ],
)
def test_amounts_and_dates_are_not_put_in_a_wrong_order(keys, fix):
    for script in ("keys.max()", "keys.sorted(|k| [0, k])", "min(keys[0], keys[1])"):
        assert fix in error_of(script, keys=keys)
    assert value_of('keys.sorted(|s| "_" + s)', keys=keys) == sorted(keys)


@pytest.mark.parametrize(
    "keys",
    [
        ["95ms", "12ms"],
        ["web9", "web10"],
        ["9A", "12C", "123abc"],
        ["1.2.9", "1.2.10", "10.0.1904"],
        ["2024-02-01", "2023-12-31T10:00:00Z"],
        ["Jun 14 15:16:01", "Jun  9 10:00:00"],
        ["Jan 5 2024", "Feb 1 2024", "some day"],
    ],
)
def test_other_text_is_ordered_as_text(keys):
    assert value_of("keys.sorted()", keys=keys) == sorted(keys)


def test_a_key_with_no_safe_order_is_refused_only_if_it_has_ties_to_break():
    script = '[["Jun 14", 5], ["Jul 1", 9], ["Jul 2", N]].max_by(|r| [r[1], r[0]])[0]'
    assert value_of(script.replace("N", "3")) == "Jul 1"
    assert "parse_date" in error_of(script.replace("N", "9"))
