"""Long runs in a small window."""

import pytest

from rlm_core import Limits, MaxIterationsExceeded, ProviderError, Rlm
from rlm_providers import OpenAIProvider
from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, ask, model

WINDOW = 8192
REFUSALS = {
    "says its window": {
        "type": "exceed_context_size_error",
        "message": "the request exceeds the available context size",
        "n_ctx": WINDOW,
    },
    "does not": {"code": "context_length_exceeded", "message": "Your input exceeds the context window"},
}


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("chars_per_token", [2, 4])
def test_twenty_turns_of_full_output_fit_a_small_window(refusal, chars_per_token):
    accepted = []

    def reply(messages):
        if sum(len(message["content"]) for message in messages) > WINDOW * chars_per_token:
            return Raw(400, {"error": REFUSALS[refusal]})
        accepted.append(messages)
        return COUNT_ERRORS if len(accepted) == 20 else f"print(ctx_slice({len(accepted)}, 20000));"

    with ModelServer(reply) as server:
        result = Rlm(OpenAIProvider("any", base_url=server.url)).run("How many errors?", LOG)
    assert (result.answer, result.usage.turns) == ("10", 20)
    assert len(server.requests) <= 25
    assert all(messages[1]["content"].endswith("Question: How many errors?") for messages in accepted)
    assert all(len(messages[-1]["content"]) > 1500 for messages in accepted[1:])


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_last_call_that_is_the_first_to_overflow_is_shortened_too(refusal):
    def reply(messages):
        if sum(len(message["content"]) for message in messages) > WINDOW * 3:
            return Raw(400, {"error": REFUSALS[refusal]})
        is_last = "must stop" in messages[-1]["content"]
        return 'final_answer("my best");' if is_last else "print(ctx_slice(0, 20000));"

    with ModelServer(reply) as server, pytest.raises(MaxIterationsExceeded) as raised:
        ask(OpenAIProvider("any", base_url=server.url), limits={"max_iterations": 2})
    assert raised.value.partial.answer == "my best"


def test_a_known_window_is_never_overrun_and_sets_the_size_of_a_piece():
    provider = model(*["print(ctx_slice(0, 20000));"] * 5, COUNT_ERRORS)
    provider.window = WINDOW
    assert ask(provider).answer == "10"
    for request in provider.requests:
        assert (
            sum(len(message.content) for message in request.messages) / 3 + request.max_output_tokens < WINDOW
        )
    assert "up to 8.2 KB" in provider.messages[0][0].content


def test_a_window_too_small_for_the_question_is_an_error():
    with ModelServer(lambda _: Raw(400, {"error": REFUSALS["does not"]})) as server:
        rlm = Rlm(OpenAIProvider("any", base_url=server.url), limits=Limits(max_iterations=3))
        with pytest.raises(ProviderError, match="context window"):
            rlm.run("How many errors?", LOG)
    assert len(server.requests) == 1
