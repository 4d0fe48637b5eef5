import json
import random

import pytest

from tests.core.lang.library.scripts import error_of, value_of


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"a": [1, "//"]}\r\n',
        '```json\n{"a": [1, "//"]}\n```',
        'Here it is:\n```\n{"a": [1, "//"]}\n```\nAnything else?',
        '```json {"a": [1, "//"]} ```',
        '// note\n{"a": [1, /* two */ "//",],}',
    ],
)
def test_json_reads_the_same_however_it_was_written(text):
    assert value_of("parse_json(text)", text=text) == {"a": [1, "//"]}


def test_json_lines_skip_what_is_blank():
    text = '{"n": 1}\r\n \n// note\n{"n": 2}\n\n'
    assert value_of("parse_json(text)", text=text) == [{"n": 1}, {"n": 2}]
    assert value_of("parse_json_lines(text.lines().take(2))", text=text) == [{"n": 1}]


def test_records_saved_as_one_array_read_as_json_lines_do():
    assert value_of("parse_json_lines(text)", text='[\n{"n": 1},\n{"n": 2}\n]') == [{"n": 1}, {"n": 2}]
    assert value_of('parse_json_lines("[1, 2]")') == [[1, 2]]


def test_values_that_the_language_cannot_hold_become_safe_text():
    text = r'[18446744073709551615, "\ud83d", "\ud83d\ude00", "\\ud83d"]'
    assert value_of("parse_json(text)", text=text) == ["18446744073709551615", "\ufffd", "😀", r"\ud83d"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "blank"),
        ("[", "ends before"),
        ('{"a": 1}\n{"a": x}', "line 2, column 7"),
        ("1 2", "More follows"),
        ("```\n1\n```\n```\n2\n```", "several code fences"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_what_is_not_json_is_refused_with_its_cause(text, cause):
    assert cause in error_of("parse_json(text)", text=text)


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices('a"\\/*,]\n\0é😀`', k=rng.randrange(6)))

    scalars = [
        None,
        True,
        rng.randint(-(2**63), 2**63 - 1),
        rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20),
        text(),
    ]
    if depth == 3 or rng.random() < 0.3:
        return rng.choice(scalars)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([items, {text(): item for item in items}])


@pytest.mark.parametrize("seed", range(100))
def test_agrees_with_pythons_json_both_ways(seed):
    value = random_value(random.Random(seed))
    text = json.dumps(value, indent=1)
    assert value_of("[parse_json(a), parse_json(b)]", a=text, b=f"Sure:\n```json\n{text}\n```") == [
        value,
        value,
    ]
    assert json.loads(value_of("to_json(value)", value=value)) == value
