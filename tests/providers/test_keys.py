import base64
import logging
import os
import socket
import traceback

import pytest

from rlm_providers import ModelNotConfigured, OllamaProvider, OpenAIProvider, ProviderError
from tests.model_server import ModelServer
from tests.providers.calls import ask, both_protocols, prompt, refusal

KEY = "k3y-0123456789abcdefghij"


@both_protocols
@pytest.mark.parametrize("own_key", [None, KEY])
def test_a_custom_server_sees_nothing_of_the_hosted_accounts(kind, own_key, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "hosted-secret")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "hosted-secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(
            name, "X-Team: hosted-secret\nAuthorization: hosted-secret\nuser-agent: hosted-secret"
        )
    if own_key:
        monkeypatch.setenv("RLM_API_KEY", f"{own_key}\r\n")
    with ModelServer(lambda _: "ok") as server:
        ask(kind("m", base_url=server.url))
    assert "hosted-secret" not in str(server.requests)
    assert server.requests[0].headers["authorization"] == f"Bearer {own_key or 'rlm-no-key'}"


@both_protocols
def test_the_sdks_own_variables_work_as_a_pair(kind, monkeypatch):
    vendor = kind.__name__.removesuffix("Provider").upper()
    with ModelServer(lambda _: "ok") as server:
        monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
        ask(kind())
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


@both_protocols
@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_echoed_key_is_shown_nowhere(kind, status, caplog):
    caplog.set_level(logging.DEBUG)
    with ModelServer(lambda _: refusal(status, f"Bad key {KEY}, or sk-proj-ab****wxyz")) as server:
        provider = kind("m", base_url=server.url, api_key=KEY)
        with pytest.raises(ProviderError, match=r"Bad key \[key\], or \[key\]") as caught:
            ask(provider)
    shown = [caplog.text, repr(provider), repr(vars(provider)), *traceback.format_exception(caught.value)]
    assert KEY not in "".join(shown)


def test_a_key_is_hidden_in_a_reply_but_a_stand_in_word_is_not():
    with ModelServer(lambda _: f"ollama {KEY}") as server:
        assert ask(OpenAIProvider(base_url=server.url, api_key=KEY)).text == "ollama [key]"
        assert ask(OpenAIProvider(base_url=server.url, api_key="ollama")).text == f"ollama {KEY}"


def test_a_password_in_the_url_is_sent_but_not_shown(caplog):
    caplog.set_level(logging.DEBUG)
    with ModelServer(lambda _: refusal(401, "no hunter2 here")) as server:
        provider = OllamaProvider("m", base_url=server.origin.replace("//", "//me:hunter2@"))
        with pytest.raises(ProviderError) as caught:
            ask(provider)
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    assert "hunter2" not in f"{caught.value} {provider!r} {caplog.text}"


def test_an_echoed_login_is_hidden_in_its_encoded_form_too():
    server = ModelServer(lambda _: refusal(400, server.requests[0].headers["authorization"]))
    with server, pytest.raises(ProviderError, match=r"Basic \[key\]"):
        ask(OpenAIProvider("m", base_url=server.url.replace("//", "//me:hunter2@")))


def test_a_header_s_value_is_left_in_a_reply_if_the_model_was_shown_it():
    user = "alice@example.com"
    with ModelServer(lambda _: f'ctx_count("{user}")') as server:
        provider = OpenAIProvider("m", base_url=server.url, headers={"X-Auth-User": user})
        assert user in ask(provider, prompt(f"How often did {user} log in?")).text
        assert user not in ask(provider).text


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("https_proxy", "http://me:hunter#2@127.0.0.1:9", "HTTPS_PROXY"),
        ("all_proxy", "socks5://127.0.0.1:{port}", "cannot connect"),
        ("SSL_CERT_FILE", "absent.pem", "SSL_CERT_FILE"),
    ],
)
def test_a_faulty_network_setting_is_named(monkeypatch, variable, value, said):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.socket() as unheeded:
        unheeded.bind(("127.0.0.1", 0))
        port = unheeded.getsockname()[1]
        monkeypatch.setenv(variable, value.format(port=port))
        with pytest.raises(ProviderError, match=said) as caught:
            ask(OpenAIProvider("m", base_url=f"https://127.0.0.2:{port}/v1"))
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_a_local_server_is_not_reached_through_a_proxy(monkeypatch):
    with ModelServer(lambda _: "proxy") as proxy, ModelServer(lambda _: "model") as server:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        assert ask(OpenAIProvider(base_url=server.url)).text == "model"


@both_protocols
def test_a_missing_or_mangled_key_is_named(kind):
    with pytest.raises(ProviderError, match=r"set \w+_API_KEY"):
        ask(kind())
    with pytest.raises(ModelNotConfigured, match=r"check \w+_API_KEY"):
        kind(api_key=f"“{KEY}”")
