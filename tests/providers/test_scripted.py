import pytest

from rlm_providers import Message, ProviderError, Reply, ScriptedProvider, Tokens
from tests.providers.calls import ask, prompt


def test_replies_come_in_order_and_run_out():
    provider = ScriptedProvider(["one", "two"])
    assert [ask(provider, prompt(text)).text for text in "ab"] == ["one", "two"]
    assert provider.requests == [prompt("a"), prompt("b")]
    assert provider.messages == [[Message("user", "a")], [Message("user", "b")]]
    with pytest.raises(ProviderError, match="ran out"):
        ask(provider)


def test_a_function_makes_the_reply():
    async def cut_short(_):
        return Reply("hal", Tokens(7, 3), "length")

    assert ask(ScriptedProvider(cut_short)) == Reply("hal", Tokens(7, 3), "length")
    assert ask(ScriptedProvider(lambda request: request.messages[0].content.upper())) == Reply(
        "HELLO", Tokens(2, 2)
    )
