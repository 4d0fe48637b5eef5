"""Effort, structured output, options and headers."""

import logging
import traceback
from dataclasses import replace

import pytest

from rlm_providers import (
    AnthropicProvider,
    CallFailed,
    CommandProvider,
    ModelNotConfigured,
    OpenAIProvider,
    ProviderError,
    Turn,
    identity_of,
    parse_headers,
    parse_options,
    sub_provider_of,
)
from tests.model_server import ModelServer
from tests.providers.calls import CONVERSATION, VERDICT, ask, both_protocols, failure_of, prompt, refusal

CHILD = replace(CONVERSATION, turn=Turn("?", 1, 1))
SECRET = "gw-0123456789abcdef"


def effort_of(request):
    return request.body.get("reasoning_effort") or request.body.get("output_config", {}).get("effort")


@both_protocols
@pytest.mark.parametrize(
    ("settings", "root", "below"),
    [
        ({}, None, "low"),
        ({"effort": "high"}, "high", "low"),
        ({"sub_effort": "medium"}, None, "medium"),
        ({"sub_effort": "default"}, None, None),
        ({"options": {"reasoning": {"max_tokens": 99}}}, None, None),
        ({"model": "gpt-4o"}, None, None),
    ],
)
def test_effort_is_low_below_the_root_unless_named(kind, settings, root, below):
    with ModelServer(lambda _: "ok") as server:
        provider = kind(**{"model": "m"} | settings, base_url=server.url)
        for request in (CONVERSATION, CHILD, prompt()):
            ask(provider, request)
    assert list(map(effort_of, server.requests)) == [root, below, below]


def test_the_effort_of_a_sub_provider_is_for_its_own_calls():
    with ModelServer(lambda _: "ok") as server:
        root, given = (OpenAIProvider(name, base_url=server.url, effort="high") for name in "ab")
        ask(sub_provider_of(root, given))
        ask(AnthropicProvider(base_url=server.url, sub_effort="none"))
    assert effort_of(server.requests[0]) == "high"
    assert server.requests[1].body["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("kind", "field", "words"),
    [
        (OpenAIProvider, "reasoning_effort", '"llama3" does not support thinking'),
        (OpenAIProvider, "reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        (OpenAIProvider, "response_format", "This response_format type is unavailable now"),
        (AnthropicProvider, "'effort'", "This model does not support the effort parameter."),
        (AnthropicProvider, "'format'", "output_config.format: Extra inputs are not permitted"),
        (AnthropicProvider, "cache_control", "Unknown field cache_control"),
    ],
)
def test_a_refused_default_is_dropped_once_and_alone(kind, field, words):
    with ModelServer(
        lambda _: refusal(400, words) if field in str(server.requests[-1].body) else "ok"
    ) as server:
        provider = kind("m", base_url=server.url)
        assert [ask(provider, replace(CHILD, schema=VERDICT)).text for _ in range(3)] == ["ok"] * 3
    assert len(server.requests) == 4
    assert (str(VERDICT) in str(server.requests[0].body), effort_of(server.requests[0])) == (True, "low")
    assert (str(VERDICT) in str(server.requests[-1].body)) is ("format" not in field)
    assert (effort_of(server.requests[-1]) == "low") is ("effort" not in field)


def test_each_protocol_has_its_own_field_for_a_schema():
    with ModelServer(lambda _: "{}") as server:
        for kind in (OpenAIProvider, AnthropicProvider):
            ask(kind("m", base_url=server.url), prompt(schema=VERDICT))
    chat, messages = (request.body for request in server.requests)
    named = {"name": "reply", "schema": VERDICT, "strict": True}
    assert chat["response_format"] == {"type": "json_schema", "json_schema": named}
    assert messages["output_config"]["format"] == {"type": "json_schema", "schema": VERDICT}
    assert ask(CommandProvider("cat"), prompt("as it is", schema=VERDICT)).text == "as it is"


@pytest.mark.parametrize(
    ("settings", "words", "flag"),
    [
        ({"sub_effort": "none"}, "'reasoning_effort' does not support 'none'", "`sub_effort` none"),
        (
            {"options": {"temperature": 0}},
            "`temperature` is deprecated for this model.",
            "`options` temperature",
        ),
    ],
)
def test_what_the_user_set_is_never_dropped(settings, words, flag):
    error = failure_of(OpenAIProvider, refusal(400, words), **settings)
    assert not isinstance(error, CallFailed) and flag in str(error)


@both_protocols
def test_options_and_headers_are_sent_and_shown_nowhere(kind, caplog):
    caplog.set_level(logging.DEBUG)
    options = parse_options(["seed=7", f"auth.token={SECRET}1", "output_config.x=[1]", "max_tokens=500"])
    with ModelServer(lambda _: refusal(400, f"No {SECRET}1, {SECRET}2")) as server:
        provider = kind(
            "m", base_url=server.url, options=options, headers=parse_headers([f"X-Pass: {SECRET}2"])
        )
        with pytest.raises(ProviderError, match=r"No \[key\], \[key\]") as caught:
            ask(provider)
    [sent] = server.requests
    assert (sent.body["seed"], sent.body["auth"], sent.body["max_tokens"]) == (
        7,
        {"token": f"{SECRET}1"},
        500,
    )
    assert (sent.headers["x-pass"], sent.body["output_config"]["x"], effort_of(sent)) == (
        f"{SECRET}2",
        [1],
        "low",
    )
    assert SECRET not in "".join(
        [caplog.text, repr(vars(provider)), *traceback.format_exception(caught.value)]
    )


def test_options_and_headers_as_people_type_them():
    typed = ["a=0.2", "b=true", "c=flex", "d=x=y", 'e={"f": null}', "g=007", "h=NaN", "i="]
    values = [0.2, True, "flex", "x=y", {"f": None}, "007", "NaN", ""]
    assert parse_options(typed) == dict(zip("abcdeghi", values, strict=True))
    assert parse_headers(["A: b=c", "D=e:f", "G:h "]) == {"A": "b=c", "D": "e:f", "G": "h"}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: parse_options([SECRET]), "KEY=VALUE"),
        (lambda: parse_options(["a=1", "a.b=2"]), "both a value and keys"),
        (lambda: parse_options([f"a={{{SECRET}}}"]), "not valid JSON"),
        (lambda: parse_headers([SECRET]), "a name and a value"),
        (lambda: OpenAIProvider(headers={"A": f"{SECRET}\r\nB: c"}), "one line"),
        (lambda: OpenAIProvider(options={"stream": True}), "cannot set 'stream'"),
        (lambda: OpenAIProvider(options={"max_tokens": "many"}), "whole number"),
        (lambda: OpenAIProvider(options={"a": {1}}), "JSON can express"),
        (lambda: OpenAIProvider(effort="hgih"), "`effort` is one of"),
        (lambda: OpenAIProvider(service="bedrock"), "serves openai, gemini"),
    ],
)
def test_a_mistake_is_refused_without_being_quoted(make, words):
    with pytest.raises(ModelNotConfigured, match=words) as caught:
        make()
    assert SECRET not in str(caught.value)


def test_an_identity_follows_all_that_could_change_a_reply_and_no_key():
    changes = [
        {"model": "b"},
        {"base_url": "http://localhost:1"},
        {"sub_effort": "high"},
        {"options": {"seed": 1}},
        {"headers": {"X-Route": "b"}},
    ]
    providers = [OpenAIProvider(**change) for change in changes]
    providers += [OpenAIProvider(), CommandProvider("cat"), CommandProvider("tac")]
    assert len(set(map(identity_of, providers))) == len(providers)
    first, second = (
        OpenAIProvider(api_key=key, headers={"X-Token": f"Bearer {key}"}) for key in ("k1", "k2")
    )
    assert identity_of(first) == identity_of(second)


def test_a_schema_that_a_local_server_cannot_compile_is_dropped():
    def reply(_):
        has_schema = "response_format" in server.requests[-1].body
        return refusal(500, "invalid JSON schema in format") if has_schema else "ok"

    with ModelServer(reply) as server:
        assert ask(OpenAIProvider("m", base_url=server.url), prompt(schema=VERDICT)).text == "ok"
