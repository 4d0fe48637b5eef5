"""No part of a credential reaches a model, wherever the engine cuts a text, and masks can be worked with."""

import re

import pytest

from rlm_core import Limits, MaxIterationsExceeded, Rlm
from rlm_providers import OllamaProvider, ScriptedProvider
from tests.model_server import ModelServer
from tests.support import COUNT_ERRORS, LOG, model, told

TOKEN, PASSWORD = "ghp_" + "Qx7" * 12, "Zk9+" * 5
SECRETS = f"{TOKEN} and postgres://app:{PASSWORD}@db"
PROSE = "Plain words stand here.\n" * 600


def assert_nothing_leaked(provider):
    sent = "\n".join(message.content for request in provider.requests for message in request.messages)
    assert not re.findall(r".{0,30}(?:Qx7|Zk9).{0,30}", sent)


@pytest.mark.parametrize(
    "context",
    [
        lambda line: line + PROSE,
        lambda line: line.replace("\n", " ") * 200,
        lambda line: {"app.log": f"2024-01-01 10:00:00 ERROR {line}" * 200},
        lambda line: {"rows": [{"note": line}] * 200},
    ],
    ids=["prose", "one line", "log", "table"],
)
def test_the_first_message_cuts_no_credential(context):
    provider = model(COUNT_ERRORS)
    for padding in range(0, 120, 17):
        Rlm(provider).run("?", context(f"{'w ' * padding}{SECRETS}\n"))
    assert_nothing_leaked(provider)


@pytest.mark.parametrize(
    "script",
    ["print(line);", "line", "[line]", "parse_int(line);", "throw line;", "cite(line + `!`);"],
)
def test_output_and_errors_cut_no_credential(script):
    for padding in range(0, 120, 13):
        provider = model(f'let line = ctx_grep("postgres"); {script}', COUNT_ERRORS)
        Rlm(provider, limits=Limits(max_output_chars=100)).run("?", f"{PROSE}{'w ' * padding}{SECRETS}")
        assert_nothing_leaked(provider)


def test_the_pieces_of_a_long_line_cut_no_credential():
    provider = model()
    script = "let all = ``; for piece in ctx_split(101) { llm(piece); all += piece; } final_answer(all);"
    text = f"{SECRETS} " * 30 + "end"
    assert Rlm(provider).run_script(script, text).answer == text
    assert_nothing_leaked(provider)


def replying_with(*scripts):
    """Each script's MASK is the last mask of the first message."""

    def respond(request):
        mask = re.findall(r"\[secret:\w{6}\]", request.messages[1].content)[-1]
        script = scripts[len(request.messages) // 2 - 1]
        return script.replace("ESCAPED", re.escape(mask).replace("\\", "\\\\")).replace("MASK", mask)

    return ScriptedProvider(respond)


@pytest.mark.parametrize("pattern", ["MASK", "app:ESCAPED@"])
def test_a_mask_can_be_searched_for(pattern):
    provider = replying_with(f'final_answer([ctx_count("{pattern}"), ctx_find("{pattern}")[1].line]);')
    assert Rlm(provider).run("?", f"{SECRETS}\nthe rest\n{SECRETS}\n{PROSE}").value == [2, 3]
    assert "Scripts see the real text" in told(provider, 1)


def test_a_resumed_run_can_still_cite_a_masked_line_and_has_its_caveat(tmp_path):
    scripts, trace = ('cite("app:MASK@db"); print(1);', COUNT_ERRORS), tmp_path / "run.jsonl"
    with pytest.raises(MaxIterationsExceeded):
        Rlm(replying_with(*scripts), limits=Limits(max_iterations=1), trace=trace).run(
            "?", SECRETS + "\n" + LOG
        )
    result = Rlm(replying_with(*scripts)).resume(trace)
    assert [citation.line for citation in result.citations] == [1]
    assert [caveat.kind for caveat in result.caveats] == ["masked_secrets"]


def test_a_question_is_masked_where_a_provider_repeats_it():
    with ModelServer(lambda _: COUNT_ERRORS) as server:
        Rlm(OllamaProvider("any", base_url=server.origin)).run(f"Who used {TOKEN}?", LOG)
    assert "The question is: Who used [secret:" in server.requests[0].messages[0]["content"]


def test_the_choices_of_a_field_are_masked_in_its_schema():
    provider = model()
    Rlm(provider).run_script('llm_map(["a"], "Which?", #{key: [ctx_grep("ghp"), "none"]});', TOKEN)
    assert "[secret:" in str(provider.requests[0].schema)
