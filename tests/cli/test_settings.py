import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from rlm_core.trace import History, Trace
from tests.model_server import ModelServer
from tests.support import rlm


@pytest.fixture
def left(tmp_path):
    """Runs a script beside the given files; it prints the sub-calls and turns that it may still use."""

    def run(*arguments, user=None, project=None, named=None, encoding="utf-8"):
        users_file = Path(os.environ["XDG_CONFIG_HOME"], "rlm", "rlm.yaml")
        users_file.parent.mkdir(parents=True, exist_ok=True)
        for path, text in (
            (users_file, user),
            (tmp_path / "rlm.yaml", project),
            (tmp_path / "my.yaml", named),
        ):
            if text is not None:
                path.write_bytes(text.encode(encoding))
        config = ("--config", "my.yaml") if named else ()
        script = "[budget().subcalls, budget().turns]"
        done = rlm("run", "-", *config, *arguments, stdin=script, cwd=tmp_path)
        return done.stdout.strip() or done.stderr

    return run


def test_flags_win_over_config_then_the_project_then_the_user(left):
    assert left(user="rlm: {max_subcalls: 900, max_tool_calls: 8}") == "[900, 7]"
    assert left(project="rlm: {max_subcalls: 800}") == "[800, 7]"
    assert left(named="rlm: {max_subcalls: 1000}") == "[1000, 7]"
    assert left("--max-subcalls", 3, named="rlm: {max_subcalls: 1000}") == "[3, 7]"


def test_the_environment_stands_between_flags_and_files(tmp_path):
    with ModelServer(lambda _: "final_answer(1);") as server:
        config = tmp_path / "my.yaml"
        config.write_text(
            f"rlm:\n  model: {{provider: openai, name: a}}\n  base_url: {server.url}", encoding="utf-8"
        )
        command = ("query", "?", "--context", "x", "--config", config)
        rlm(*command)
        rlm(*command, env={"RSLM_MODEL": "b"})
        rlm(*command, "--model", "c", env={"RLM_MODEL": "b"})
        assert rlm(*command, "--llm-cmd", "echo 'final_answer(2);'").stdout == "2\n"
    assert [request.body["model"] for request in server.requests] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "line",
    [
        "llm_cmd: touch owned",
        "model: {provider: anthropic}",
        "embed_model: text-embedding-3-small",
        "store: ../other.db",
        "max_cost: 50",
        "max_tool_calls: 21",
        "price: '0,0'",
    ],
)
def test_a_cloned_repository_cannot_send_text_name_a_path_or_spend_more(left, line):
    assert "pass --config rlm.yaml" in left(project=f"rlm:\n  {line}")


def test_config_vouches_for_the_project_file(left):
    assert left("--config", "rlm.yaml", project="rlm: {max_subcalls: 501}") == "[501, 19]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rlm: {max_subcals: 1}", "did you mean 'max_subcalls'"),
        ("rlm: {model: {nmae: x}}", "did you mean 'name'"),
        ("max_subcalls: 1", "under `rlm:`"),
        ("rlm:\nmax_subcalls: 1", "outside `rlm:`"),
        ("rlm: {max_subcalls: many}", "whole number"),
        ("rlm:\n  timeout: 1\n  timeout: 2", "twice"),
        ("rlm:\n\tmax_subcalls: 1", "line 2"),
    ],
)
def test_a_mistake_is_named(left, text, message):
    assert message in left(named=text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(left, encoding):
    text = '# Réglages pour l\'équipe\r\nRLM:\r\n  Max-Subcalls: "7"\r\n\r\n  code_timeout: 60.0\r\n'
    assert left(project=text, encoding=encoding) == "[7, 19]"


def test_a_store_in_a_settings_file_gives_way_to_another_context(tmp_path):
    (tmp_path / "my.yaml").write_text("rlm: {store: kb.db, embed: false}", encoding="utf-8")
    config = ("--config", tmp_path / "my.yaml")
    rlm("ingest", "-", *config, stdin="stored")
    query = ("query", "?", "--llm-cmd", "echo 'final_answer(ctx_slice(0, 9));'", *config)
    assert [rlm(*query).stdout, rlm(*query, stdin="piped").stdout] == ["stored\n", "piped\n"]
    assert rlm("docs", *config).stdout.count("stdin") == 1


@pytest.mark.parametrize(
    ("flags", "is_kept"), [((), True), (("--no-cache",), False), (("--no-history",), False)]
)
def test_sql_keeps_a_converted_document_only_where_that_is_allowed(tmp_path, flags, is_kept):
    page, home = tmp_path / "page.html", tmp_path / "home"
    page.write_text("<p>Some text.</p>" * 5000, encoding="utf-8")
    assert rlm("sql", "SELECT 1 AS n", "-f", page, *flags, env={"RLM_HOME": str(home)}).stdout == "n\n1\n"
    assert any(path.is_file() for path in home.rglob("*")) is is_kept


def test_a_price_with_no_model_is_refused():
    done = rlm("run", "-", "--sub-price", "1,2", stdin="1")
    assert (done.returncode, "no model is configured" in done.stderr) == (2, True)


@pytest.fixture
def servers(monkeypatch):
    """OpenAI, Anthropic and two servers of the user's own."""
    with ExitStack() as stack:
        made = {
            name: stack.enter_context(ModelServer(lambda _: "final_answer(1);"))
            for name in ("openai", "anthropic", "own", "other")
        }
        for name in ("openai", "anthropic"):
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", made[name].url)
            monkeypatch.setenv(f"{name.upper()}_API_KEY", "made-up")
        yield made


def keep_settings(lines, servers):
    path = Path(os.environ["XDG_CONFIG_HOME"], "rlm", "rlm.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    private = "price: '7,7', headers: {X-Private: x}, options: {seed: 7}"
    path.write_text(f"rlm: {{{with_urls(lines, servers)} {private}}}", encoding="utf-8")


def with_urls(text, servers):
    return text.format(**{name: server.url for name, server in servers.items()})


def received(servers):
    """For each server that was called, whether it got the header and the option."""
    return {
        name: {*("x-private" in r.headers for r in each.requests), *("seed" in r.body for r in each.requests)}
        for name, each in servers.items()
        if each.requests
    }


@pytest.mark.parametrize(
    ("lines", "flags", "server", "has_headers", "has_price"),
    [
        ("model: gpt-6.2-sol,", "--model claude-sonnet-5-6", "anthropic", False, False),
        ("model: gpt-6.2-sol,", "--model anthropic:claude-sonnet-5-6", "anthropic", False, False),
        ("model: 'openai:gpt-6.2-sol',", "--provider anthropic", "anthropic", False, False),
        ("provider: openai,", "--model anthropic:claude-sonnet-5-6", "anthropic", False, False),
        ("model: claude-sonnet-5-6,", "--model unheard-of", "openai", False, False),
        ("model: a, base_url: '{own}',", "--model anthropic:claude-sonnet-5-6", "anthropic", False, False),
        ("model: a, base_url: '{own}',", "--base-url {other}", "other", False, False),
        ("model: gpt-6.2-sol,", "--base-url {other}", "other", False, False),
        ("model: gpt-6.2-sol,", "--model openai:gpt-6-luna", "openai", True, False),
        ("model: gpt-6.2-sol,", "--model openai:gpt-6.2-sol", "openai", True, True),
        ("model: a, base_url: '{own}',", "--model claude-sonnet-5-6", "own", True, False),
        ("model: a, base_url: '{own}',", "--base-url {own}/", "own", True, True),
        ("model: a, base_url: '{own}',", "--provider anthropic", "own", True, True),
        ("", "--base-url {own}", "own", True, True),
    ],
)
def test_headers_and_options_stay_with_a_server_and_a_price_with_a_model(
    servers, lines, flags, server, has_headers, has_price
):
    keep_settings(lines, servers)
    rlm("query", "?", "--context", "x", *with_urls(flags, servers).split())
    assert received(servers) == {server: {has_headers}}
    assert ("price" in Trace.read(History().find()).started.settings) is has_price


@pytest.mark.parametrize(
    ("lines", "change", "server", "has_headers"),
    [
        ("", "claude-sonnet-5-6", "anthropic", False),
        ("model: gpt-6.2-sol,", "anthropic:claude-sonnet-5-6", "anthropic", False),
        ("base_url: '{own}',", "--base-url {other}", "other", False),
        ("base_url: '{own}',", "--base-url off", "openai", False),
        ("model: gpt-6.2-sol,", "gpt-6-luna", "openai", True),
    ],
)
def test_the_same_holds_in_the_repl(servers, lines, change, server, has_headers):
    keep_settings(lines, servers)
    rlm("interactive", "--context", "x", stdin=f"/model {with_urls(change, servers)}\nWhy?\n")
    assert received(servers) == {server: {has_headers}}


@pytest.mark.parametrize(
    ("first", "then", "server", "has_headers"),
    [
        ("", "", "openai", True),
        ("--model claude-sonnet-5-6", "", "anthropic", False),
        ("", "--model claude-sonnet-5-6", "anthropic", False),
    ],
)
def test_and_in_a_resume(servers, first, then, server, has_headers):
    keep_settings("model: gpt-6.2-sol,", servers)
    rlm("query", "?", "--context", "x", "--max-tokens", 1, *first.split())
    assert rlm("resume", "--max-tokens", 100_000, *then.split()).stdout == "1\n"
    assert received(servers) == {server: {has_headers}}
    assert ("price" in Trace.read(History().find()).started.settings) is has_headers


def test_a_sub_model_at_its_own_provider_outlasts_a_change_of_model(servers):
    keep_settings("model: gpt-6.2-sol, sub_model: 'anthropic:small',", servers)
    rlm("run", "-", "--model", "b", "--base-url", servers["own"].url, stdin='llm("a")')
    assert received(servers) == {"anthropic": {False}}


def test_exclusions_add_up(tmp_path):
    for name, text in {
        "rlm.yaml": "rlm:\n  exclude: ['*.log']",
        "a.log": "a",
        "b.csv": "b",
        "c.txt": "c",
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    script = "ctx_files().map(|file| file.path)"
    done = rlm("run", "-", "-f", ".", "--exclude", "*.csv", stdin=script, cwd=tmp_path)
    assert done.stdout == '["c.txt", "rlm.yaml"]\n'
