from docs.generate import PAGE, updated
from rlm_core.lang import STANDARD, Trait


def test_the_reference_page_is_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == updated(page), "run `python -m docs.generate`"


def test_every_alias_names_a_builtin():
    assert set(STANDARD.aliases.values()) <= {builtin.name for builtin in STANDARD}


def test_calls_that_look_alike_agree_on_changing_their_variable():
    for name in {builtin.name for builtin in STANDARD} | set(STANDARD.aliases):
        for count in range(5):
            fitting = [each for each in STANDARD.named(name) if each.parameters_for(count) is not None]
            assert len({each.traits & (Trait.CHANGES | Trait.STORED) for each in fitting}) <= 1, name
