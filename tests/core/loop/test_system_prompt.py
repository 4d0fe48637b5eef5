import itertools

import pytest

from rlm_core import run_script
from tests.support import COUNT_ERRORS, ask, model, told

FILES = {
    "orders.csv": "total,note\n" + "250,charged twice\n" * 400,
    "app.log": "2026-03-01 10:00:00 ERROR disk full\n" * 200,
    "notes.md": "The account of user=ann wants a refund.\n" * 200,
}
MIXTURES = [names for size in (1, 2, 3) for names in itertools.combinations(FILES, size)]


def system_for(names, **options):
    provider = model(COUNT_ERRORS)
    ask(provider, {name: FILES[name] for name in names}, **options)
    assert all(name in told(provider, 1) for name in names)
    return provider.messages[0][0].content


@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_the_prompt_is_short_and_its_example_runs(names, tmp_path):
    assert len(system_for(names, store=tmp_path / "s.db", documents=names, embed=False, report=True)) <= 5000
    example = system_for(names).split("\n```rhai\n")[1].split("\n```")[0]
    cell = run_script(example, FILES, provider=model())
    assert (cell.error, bool(cell.answer)) == (None, True)


def test_only_what_the_context_can_use_is_listed():
    prose, table = system_for(["notes.md"]), system_for(["orders.csv"])
    assert ("sql(" in prose, "search(" in prose, "ctx_hybrid" in prose) == (False, True, False)
    assert ("sql(" in table, "search(" in table, "In log" in table) == (True, False, False)
    assert "In log" in system_for(["app.log"])


def test_the_prompt_states_the_limits_of_this_run():
    system = system_for(["notes.md"], limits={"code_timeout": 7, "max_subcalls": 12, "max_output_chars": 900})
    assert all(limit in system for limit in ("7 s", "12 sub-calls", "900 characters"))
