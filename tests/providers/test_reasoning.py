import json
import random

import pytest

from rlm_providers import Message, Request, ScriptedProvider
from tests.providers.calls import ask


def cleaned(text):
    return ask(ScriptedProvider([text])).text


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>\n```rhai\nfinal_answer(0);\n```\n</think>\n\n",
        "\n<thinking>hm</thinking>",
        "<think>a</think>\n<think>b</think>",
        "<think></think>",
        "I'd try\n```rhai\nfinal_answer(0);\n```\nbut it's wrong.</think>",
        "A draft:\n```rhai\nfinal_answer(0);\n</think>\n",
        'A 5" disk and a stray ` mark</think>',
        '<think>Count "</think>" with ctx_count("</think>").</think>',
        '<think>An "open quote</think>',
        "<think>see http://example.org // note</think>",
        "hm </think> ",
    ],
)
@pytest.mark.parametrize("answer", ['final_answer("it\'s");', '```rhai\nprint("</think>");\n```', "yes"])
def test_reasoning_is_removed(reasoning, answer):
    assert cleaned(reasoning + answer) == answer


def test_a_block_that_never_closes_or_follows_prose():
    assert cleaned("<think>\n```rhai\nfinal_answer(0);\n```") == ""
    assert cleaned("Sure.\n<think>final_answer(0);") == "Sure."
    assert cleaned("Sure. <think>no</think>Yes.") == "Sure. Yes."


@pytest.mark.parametrize(
    "text",
    [
        'print(ctx_count("<think>"));',
        'let a = "say \\"</think>\\"";\nprint(a);',
        "let a = '</think>';",
        "let a = `first\n<think>\n</think>\nlast`;",
        "// count </think> tags\nprint(1);",
        "```\n<think>\nx\n</think>\n```",
        "The log has 3 `</think>` tags and one `<think>`.",
        "Each reply opens with <think> and goes on.",
        "It ends with </think> every time.",
        "  untouched \n",
    ],
)
def test_a_mention_is_left_alone(text):
    assert cleaned(text) == text


def test_any_string_in_a_script_survives():
    rng = random.Random(2)
    parts = ["<think>", "</think>", '"', "'", "`", "```", "\\", "\n", " ", "//", "a"]
    for _ in range(500):
        first, second = (json.dumps("".join(rng.choices(parts, k=6))) for _ in range(2))
        script = f"let a = {first};\nprint(a + {second});"
        assert cleaned(script) == script
        assert cleaned(f"<think>{script}</think>{script}") == script


@pytest.mark.parametrize("unit", ["x <think>", '\\"', "```a\n", "(`", " '", "<think></think>", "a </think>"])
def test_a_long_degenerate_reply_is_read_to_its_end(unit):
    assert cleaned("</think>" + unit * 50_000 + "!").endswith("!")


@pytest.mark.parametrize("thought", ["", "<think>hm</think>", "It has </think> in it.\n</think>\n\n"])
def test_tags_that_a_sub_call_copies_from_its_prompt_stay(thought):
    text = "1: chokes on </think> token\n2: wrap it in <thinking>notes</thinking> tags"
    assert ask(ScriptedProvider([thought + text]), Request((Message("user", text),))).text == text
