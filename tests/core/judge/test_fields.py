import json
import random

import jsonschema
import pytest

from rlm_core import Limits, Rlm, ScriptError, run_script
from rlm_providers import ScriptedProvider
from tests.judging import items_in, labeller, tickets


def run(provider, expression, context="", **limits):
    return Rlm(provider, limits=Limits(**limits)).run_script(f"final_answer({expression});", context).value


def extractor(fields_of, spoil=lambda entries: entries):
    """It replies in the shape of the schema that it is sent, and is checked against it."""

    def respond(request):
        found = [fields_of(item) for item in items_in(request.messages[-1].content)]
        entries = [{"n": number} | fields for number, fields in enumerate(found, 1)]
        jsonschema.validate(found[0] if len(found) == 1 else {"items": entries}, request.schema)
        return json.dumps(found[0] if len(found) == 1 else {"items": spoil(entries)})

    return ScriptedProvider(respond)


def terms(item):
    number = int(item.split()[1])
    return {"party": f"P{number}", "days": number if number % 2 else None, "law": "UK"}


MAP_ALL = 'llm_map(ctx_lines(), "Extract the terms.", #{party: "string", days: "int", law: ["UK", "US"]})'


def test_each_item_gives_a_map_with_its_fields_in_the_order_named():
    value = run(extractor(terms), MAP_ALL, "\n".join(tickets(101)))
    assert value == list(map(terms, tickets(101)))
    assert list(value[0]) == ["party", "days", "law"]


def test_entries_that_slid_or_lost_a_field_are_asked_again():
    rng = random.Random(0)

    def spoil(entries):
        at = rng.randrange(len(entries))
        match rng.randrange(5):
            case 0:
                return [entry | {"n": n} for n, entry in enumerate(entries[:at] + entries[at + 1 :], 1)]
            case 1:
                del entries[at]["party"]
            case 2:
                entries[at]["days"] = "many"
        return entries[::-1]

    value = run(extractor(terms, spoil), MAP_ALL, "\n".join(tickets(200)), batch_size=10)
    assert value == list(map(terms, tickets(200)))


@pytest.mark.parametrize(
    ("kind", "said", "value"),
    [
        ('"int"', "30.0", 30),
        ('"int"', '"30"', 30),
        ('"float"', "2", 2.0),
        ('"bool"', "false", False),
        ('"date"', '"2024-02-29"', "2024-02-29"),
        ('["UK", "US"]', '"uk"', "UK"),
        ('["string"]', '["a", "b"]', ["a", "b"]),
        ('[["a", "b"]]', '["B"]', ["b"]),
        ('"string"', "null", None),
    ],
)
def test_a_value_has_its_fields_type(kind, said, value):
    provider = ScriptedProvider([f'Here it is:\n```json\n{{"n": {said}}}\n```'] * 2)
    fields = f"#{{n: {kind}}}"
    found = run(provider, f'[llm("?", {fields}), llm_map(["x"], "?", {fields})[0]]')
    assert [repr(each["n"]) for each in found] == [repr(value)] * 2


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        *(('"int"', said) for said in ("1.5", "true", '"1,200"', '"007"', "1e30", str(2**63))),
        *(('"float"', said) for said in ("NaN", "1e999", "[1]")),
        *(('"date"', said) for said in ('"2023-02-29"', '"20240101"', "3")),
        ('"bool"', '"no"'),
        ('"string"', "{}"),
        ('["string"]', '"a"'),
        ('["string"]', "[null]"),
        ('["UK"]', '"France"'),
    ],
)
def test_a_value_of_another_type_is_an_error_that_names_the_field(kind, said):
    provider = ScriptedProvider(lambda _: f'{{"x": {said}}}')
    with pytest.raises(ScriptError, match=r'no valid reply in 3 attempts.*the field "x" is wrong'):
        run(provider, f'llm("?", #{{x: {kind}}})')
    assert 'the field "x" is wrong' in provider.requests[1].messages[0].content


def test_a_model_that_always_leaves_out_nulls_is_understood_in_the_end():
    assert run(ScriptedProvider(lambda _: '{"a": 1}'), 'llm("?", #{a: "int", b: "int"})') == {
        "a": 1,
        "b": None,
    }
    with pytest.raises(ScriptError, match='"b" is missing'):
        run(ScriptedProvider(lambda _: '{"a": 1, "B": 2}'), 'llm("?", #{a: "int", b: "int"})')


def test_a_vote_of_three_is_three_calls():
    provider = ScriptedProvider([f'{{"a": {n}}}' for n in range(3)])
    assert sorted(run(provider, '[1, 2, 3].map(|i| llm("?", #{a: "int"}).a)')) == [0, 1, 2]


@pytest.mark.parametrize(
    ("fields", "problem"), [("#{}", "at least one field"), ('#{a: "text"}', '"string", "int"')]
)
def test_unknown_types_are_refused(fields, problem):
    with pytest.raises(ScriptError, match=problem):
        run(ScriptedProvider([]), f'llm_map(["x"], "?", {fields})')


def test_without_fields_each_item_gives_text_with_its_line_ends():
    items = ["a\n2: b", "C:\\new", "1: c", ""]
    assert run(labeller(str), f'llm_map({json.dumps(items)}, "Copy it.")') == items
    assert run(labeller(str), f'llm_map({json.dumps(items)}, "Copy it.")', batch_size=1) == items


def test_a_text_of_several_lines_is_never_cut_to_its_first():
    def respond(request):
        items = items_in(request.messages[-1].content)
        return "\n".join(f"{n}: {item}\nand more" for n, item in enumerate(items, 1))

    assert run(ScriptedProvider(respond), 'llm_map(["a", "b"], "?")') == ["a\nand more", "b\nand more"]


def test_no_reply_gives_an_error_of_any_other_kind():
    rng = random.Random(0)
    parts = [
        "{",
        "}",
        "[",
        "]",
        '"items"',
        '"n"',
        '"a"',
        ":",
        ",",
        "1",
        "2",
        "1: ",
        "\n",
        "null",
        '"\\ud800"',
    ]
    provider = ScriptedProvider(lambda _: "".join(rng.choices(parts, k=rng.randrange(12))))
    for call in 'llm_map(x, "?", #{a: "int"})', 'llm_map(x, "?")', 'llm_label(x, "?", ["a", 1])':
        script = f"for i in 0..20 {{ let x = [i, -1 - i]; try {{ {call}; }} catch {{}} }} print(1);"
        assert run_script(script, provider=provider).output == ["1"]


@pytest.mark.parametrize("reply", ["1: Alice\n2: Bob\n3: Carol", "1: Alice\n7: Bob"])
def test_a_lone_items_numbered_lines_are_not_cut_to_the_first(reply):
    with pytest.raises(ScriptError, match="several numbered lines"):
        run(ScriptedProvider(lambda _: reply), 'llm_map(["minutes"], "Who came?")')
