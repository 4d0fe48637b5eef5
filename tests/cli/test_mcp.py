"""`rlm mcp` as a real process, through the SDK's client."""

import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters

from rlm_core import run_script
from rlm_core.host import CONTEXT, JUDGE, SEARCH, STORE, TABLES
from rlm_core.lang import Shown
from rlm_store import Store
from tests.model_server import ModelServer
from tests.store.support import write_files
from tests.support import COUNT_ERRORS, LOG, RLM, ROOT, model, rlm, served

SECRET = "hunter2"
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n-----END OPENSSH PRIVATE KEY-----\n"
READ_ALL = "print(ctx_slice(0, ctx_len()));"


class Agent:
    """A blocking face for the client."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def ok(self, tool, **arguments):
        return text_of(self.start(tool, **arguments).result())

    def error(self, tool, **arguments):
        return text_of(self.start(tool, **arguments).result(), is_error=True)

    def run(self, script, *paths, **arguments):
        return self.ok("run_script", script=script, paths=paths, **arguments)

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


def text_of(result, is_error=False):
    (content,) = result.content
    assert result.is_error is is_error, content.text
    return content.text


@contextmanager
def connect(cwd, *arguments):
    env = {"RLM_HOME": str(cwd / ".home"), "XDG_CONFIG_HOME": str(cwd / ".home")}
    env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    server = StdioServerParameters(command=RLM, args=["mcp", *map(str, arguments)], cwd=cwd, env=env)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


def fill(path, **documents):
    with Store.open(path) as store:
        for doc_id, text in documents.items():
            store.add(doc_id, text, embed=False)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    base = tmp_path_factory.mktemp("mcp")
    root, outside = base / "root", base / "root-other"
    write_files(outside, {"secret.txt": SECRET})
    write_files(
        root, {"app.log": LOG, "src/a.py": "import os\n", "src/b.md": "# B\n", "src/.gitignore": "*.out"}
    )
    write_files(root, {"src/run.out": "ignored\n", "keys/readme": "keys\n", "keys/backup.txt": KEY})
    write_files(
        root, dict.fromkeys((".env", "keys/prod.ENV", "keys/id_rsa", "keys/a.pem", ".git/config"), SECRET)
    )
    fill(root / "rlm.db", tea="Green tea is steeped briefly.", coffee="Espresso is brewed under pressure.")
    fill(outside / "kb.db", secret=SECRET)
    links = {"out": outside, "out.txt": outside / "secret.txt", "gone.txt": outside / "gone.txt"}
    links |= {"out.db": outside / "kb.db", "notes": root / ".env", "now.log": "app.log", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    (outside / "back").symlink_to(root)
    os.mkfifo(root / "pipe")
    return root


@pytest.fixture(scope="module")
def agent(root):
    """A server on the current folder, with a limit on cost and yet no model."""
    with connect(root, "--max-cost", "1") as agent:
        yield agent


def test_the_tools_teach_the_built_ins_within_what_clients_show(agent):
    tools = agent.tools()
    assert list(tools) == ["size_up", "run_script", "search", "query"]
    assert all(len(tool.description) < 2000 for tool in tools.values())
    taught = tools["run_script"].model_dump_json()
    assert all(
        f"{builtin.name}(" in taught
        for builtin in (*CONTEXT, *SEARCH, *STORE, *TABLES, *JUDGE)
        if builtin.shown is not Shown.HIDDEN
    )
    examples = tools["run_script"].description.partition("Examples:")[2].partition("\n\n")[0]
    assert agent.run(examples, "app.log").startswith("10\n")


def test_size_up(agent):
    sized = agent.ok("size_up", paths="app.log")
    assert sized.startswith(f"app.log: {len(LOG)} bytes, 1,000 lines")
    assert len(sized) < 2500
    assert "import os" in agent.ok("size_up", paths=["src"], include=["*.py"])
    assert "left out" in agent.ok("size_up")


def test_remembered_values_last_between_calls_up_to_a_limit(agent):
    agent.run('remember("n", ctx_count("ERROR"));', "app.log")
    assert agent.run('recall("n") + 1', "src/a.py") == "11"
    assert "['n', 'big'] had to go" in agent.run(
        'let s = ""; s.pad(21_000_000, "x"); remember("big", s);', "app.log"
    )


def test_a_folder_with_no_store_is_searched_queried_masked_and_accounted_for(tmp_path):
    token = "ghp_" + "a1B2" * 9
    write_files(
        tmp_path,
        {
            "notes.md": f"Green tea is steeped briefly.\nIts token is {token} today.\n",
            "t.csv": "a,n\nx,2\ny,3",
        },
    )
    write_files(
        tmp_path, {"credentials.json": SECRET, "broken/scan.pdf": "%PDF-1.4 broken", "broken/a.txt": "a"}
    )
    with sqlite3.connect(tmp_path / "app.db") as database:
        database.executescript("CREATE TABLE users (id); INSERT INTO users VALUES (7)")
    with connect(tmp_path) as agent:
        found = json.loads(agent.ok("search", query="tea"))
        assert (found["hits"][0]["doc_id"], found["caveats"][0]["kind"]) == ("notes.md", "masked_secrets")
        assert agent.run('sql("SELECT sum(n) + min(id) x FROM t, app_users")[0].x', "t.csv", "app.db") == "12"
        line, caveat = agent.run('ctx_grep("token")', "notes.md").split("\n")
        assert agent.run(f'cite("{line}").line', "notes.md").startswith("2\n[1] notes.md:2")
        everything = [agent.ok("size_up"), agent.run(READ_ALL), line, str(found)]
        assert [reply for reply in everything if token in reply or SECRET in reply] == []
        assert "masked_secrets" in caveat
        assert re.fullmatch(
            r"1\n.*scan.pdf.*\n.*partial \(unread_input\).", agent.run("ctx_files().len()", "broken")
        )
    with connect(tmp_path, "--allow-secrets") as agent:
        assert token in agent.run(READ_ALL, "notes.md")
        assert agent.run(READ_ALL, "credentials.json") == SECRET


def test_a_path_may_be_spelled_any_way_that_stays_inside(agent, root):
    for path in ("app.log", "./src/../app.log", str(root / "app.log"), "../root/app.log", "now.log"):
        assert agent.run(COUNT_ERRORS, path) == "10"
    assert agent.run(READ_ALL, "src/run.out") == "ignored\n"


def test_a_fault_is_a_tool_error_with_the_output_so_far(agent):
    fault = agent.error("run_script", script='print("before"); ctx_count("(");', paths=["app.log"])
    assert fault.startswith("before\nError: line 1")
    assert "did you mean `ctx_count`" in agent.error("run_script", script='ctx_cont("a")')


@pytest.mark.parametrize("use", ["print(text);", "final_answer(text);", "text", "throw text;"])
def test_output_is_bounded(agent, use):
    script = f"let text = ctx_slice(0, ctx_len()); for i in 0..5 {{ text += text; }} {use}"
    (content,) = agent.start("run_script", script=script, paths=["app.log"]).result().content
    assert "1 INFO" in content.text
    assert len(content.text) < 15_200


def test_escape_sequences_are_made_visible(agent):
    assert agent.run(r'print("\x1b[2J");', "app.log") == r"\x1b[2J"


def test_a_store_is_searched_and_scripted(agent):
    hits = json.loads(agent.ok("search", query="espresso"))["hits"]
    assert [(hit["doc_id"], hit["lines"]) for hit in hits] == [("coffee", [1, 1])]
    assert json.loads(agent.ok("search", query="espresso", doc_id="tea"))["hits"] == []
    assert agent.run("print(list_documents().len());", store="rlm.db").startswith("2\n")
    assert "not both" in agent.error("size_up", paths=["app.log"], store="rlm.db")
    assert "for `paths`" in agent.error("search", query="espresso", store="rlm.db", exclude=["*"])
    assert "coffee" not in agent.ok("search", query="espresso", include=["app.log"])


def test_a_store_can_be_deleted_and_made_again_while_it_is_served(agent, root):
    for text in ("first edition", "second edition"):
        fill(root / "again.db", book=text)
        assert text in agent.ok("search", query="edition", store="again.db")
        assert agent.run(READ_ALL, store="again.db").startswith(text)
        (root / "again.db").unlink()


def test_without_a_model_the_remedy_is_named(agent):
    assert "--llm-cmd" in agent.error("query", question="How many errors?", paths=["app.log"])
    assert "--llm-cmd" in agent.error("run_script", script='llm("hello")', paths=["app.log"])


@pytest.mark.parametrize("name", ["model", "llm_cmd", "base_url", "max_cost", "max_output_chars", "filter"])
def test_the_caller_has_no_say_in_the_settings(agent, name):
    assert f"`{name}`" in agent.error("query", question="Why?", **{name: "1"})


def test_an_unknown_tool_is_a_protocol_error(agent):
    with pytest.raises(MCPError, match="run_script"):
        agent.start("ingest").result()


@pytest.mark.parametrize("folder", ["../root-other", "{root}-other", "out", "src/../../root-other"])
def test_outside_paths_get_one_reply_whether_or_not_they_exist(agent, root, folder):
    folder = folder.format(root=root)
    paths = [f"{folder}/{name}" for name in ("", "secret.txt", "missing", "kb.db", "back/app.log")]
    for path in (*paths, "out.txt", "gone.txt", "out.db", "loop/out.txt"):
        replies = {
            agent.error("size_up", paths=["app.log", path]),
            agent.error("run_script", script=READ_ALL, paths=[path]),
            agent.error("run_script", script=READ_ALL, store=path),
            agent.error("search", query=SECRET, store=path),
        }
        assert replies == {f"{path} is outside the served folders; name a path in {root}"}


def test_only_files_and_folders_are_read(agent):
    with ModelServer(str) as server:
        assert "not served" in agent.error("size_up", paths=[server.url])
        assert not server.connections
    assert "not served" in agent.error("size_up", paths=["-"])
    for path in ("pipe", "missing", "x" * 300):
        assert "no file or folder" in agent.error("size_up", paths=[path])
    for path in ("", "a\0b", "x/" * 5000):
        assert "not a path" in agent.error("size_up", paths=[path])


@pytest.mark.parametrize(
    "path",
    [".env", "notes", ".git", ".git/config", "keys/prod.ENV", "keys/id_rsa", "keys/a.pem", "keys/backup.txt"],
)
def test_secrets_cannot_be_named(agent, path):
    assert re.search("(not|never) served", agent.error("run_script", script=READ_ALL, paths=[path]))


def test_a_folder_gives_no_secrets_whatever_is_included(agent):
    found = agent.run(f'print(ctx_count("{SECRET}|keys"));', ".", include=["*", ".env"], encoding="latin-1")
    assert found.startswith("1\n")


def test_a_store_cannot_write_through_a_link(agent, root):
    fill(root / "linked.db", a="text")
    (root / "linked.db-index").symlink_to(f"{root}-other")
    assert "link" in agent.error("search", query="text", store="linked.db")


def test_an_endless_script_holds_up_no_other_and_can_be_cancelled(agent):
    # More than may run at once, so the last round starts only if the others gave up their places.
    for _ in range(3):
        endless = [agent.start("run_script", script="loop {}", paths=["app.log"]) for _ in range(3)]
        assert agent.run(COUNT_ERRORS, "app.log") == "10"
        assert all(call.cancel() for call in endless)


def test_hungry_scripts_queue_for_the_memory_that_each_has_alone(tmp_path):
    write_files(tmp_path, {"app.log": LOG})
    script = "let all = []; for i in 0..50 { let s = `${i}`; s.pad(10_000_000, 'x'); all.push(s); } all.len()"
    before = set(psutil.Process().children())
    with connect(tmp_path) as agent:
        (server,) = set(psutil.Process().children()) - before
        calls, peak = [agent.start("run_script", script=script, paths="app.log") for _ in range(6)], 0
        while not all(call.done() for call in calls):
            peak = max(peak, server.memory_info().rss)
            time.sleep(0.01)
        assert [text_of(call.result()) for call in calls] == ["50"] * 6
    assert 400e6 < peak < 1500e6


def test_many_calls_at_once_each_get_their_own_reply(agent):
    script = 'print(ctx_lines({0}, {0})[0].split(" ")[0]);'
    calls = {n: agent.start("run_script", script=script.format(n), paths=["app.log"]) for n in range(1, 41)}
    assert all(text_of(call.result()) == str(n) for n, call in calls.items())


def test_quick_rewrites_are_never_missed(agent, root):
    for n in range(10):
        write_files(root, {"counter.txt": str(n)})
        assert agent.run(READ_ALL, "counter.txt") == str(n)


def test_the_filter_holds_for_every_tool_and_for_the_stores_own_files(tmp_path):
    write_files(tmp_path, {"a.txt": "plain\n"})
    with Store.open(tmp_path / "kb.sqlite") as held, connect(tmp_path, "--filter", "id = 'open'") as agent:
        held.add("open", "The password is on the wall.", embed=False)
        held.add("closed", f"The password is {SECRET}.\n\n" * 2000, embed=False)
        held.embed([])
        write_files(tmp_path, {"kb.sqlite-index/keywords/terms": SECRET})
        everything = f'{READ_ALL} print(get_document("closed")); print(search("password"));'
        for reply in (
            agent.ok("search", query="password", store="kb.sqlite"),
            agent.ok("size_up", store="kb.sqlite"),
            agent.run(everything, store="kb.sqlite"),
        ):
            assert "wall" in reply
            assert SECRET not in reply
        assert "no document" in agent.error("size_up", store="kb.sqlite", doc_id="closed")
        for ending in ("", "-wal", "-shm", "-index", "-index/keywords/terms"):
            assert "is a store" in agent.error("size_up", paths=[f"kb.sqlite{ending}"], encoding="latin-1")
        assert agent.run("print(ctx_files().map(|f| f.path));", ".").startswith('["a.txt"]')


def test_a_query_and_sub_calls_use_the_users_model_and_limits(tmp_path):
    write_files(
        tmp_path, {"one/app.log": LOG, "one/same": "1", ".two/same": "2", ".two/own": "3", "other": "4"}
    )
    fill(tmp_path / "kb.db", tea="Green tea.")
    answer = f'cite("100 ERROR disk full"); {COUNT_ERRORS}'
    with ModelServer(served(answer, llm=str.upper)) as server:
        options = ("--base-url", server.url, "--max-subcalls", "2", "--store", "kb.db")
        with connect(tmp_path, "one", "--root", ".two", *options) as agent:
            result = json.loads(agent.ok("query", question="How many errors?", paths=["app.log"]))
            assert (result["answer"], result["status"]) == ("10", "answered")
            assert result["citations"] == [{"place": "app.log:100", "quote": "100 ERROR disk full"}]

            assert agent.run('print(llm("hi"));', "own") == "HI"
            assert "2 sub-calls" in agent.error("run_script", script="for n in 0..3 { llm(`${n}`); }")
            assert not agent.tools()["run_script"].annotations.read_only_hint

            assert agent.run(READ_ALL, ".two/same") == "2"
            assert "could mean" in agent.error("size_up", paths=["same"])
            assert "no file" in agent.error("size_up", paths=["other"])
            assert "Green tea" in agent.ok("search", query="tea")


@pytest.mark.parametrize("ending", ["cancel", "close", "signal"])
def test_stdout_holds_only_protocol_and_no_command_outlives_its_call(tmp_path, ending):
    write_files(tmp_path, {"app.log": LOG})
    noisy = "import os; from rlm_cli.agents import tools; from rlm_cli.main import main\n"
    noisy += "build = tools.OpenFiles.workspace\n"
    noisy += "tools.OpenFiles.workspace = lambda *a: (print('noise'), os.write(1, b'noise'), build(*a))[-1]\n"
    command = f"echo noise; echo noise >&2; echo $$ > {shlex.quote(str(tmp_path / 'pid'))}; exec sleep 100"
    with subprocess.Popen(
        [sys.executable, "-c", f"{noisy}main()", "mcp", "--llm-cmd", command],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as server:

        def send(method, params, **id):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=server.stdin)
            server.stdin.flush()

        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "rlm"
        send("notifications/initialized", {})
        send("tools/call", {"name": "query", "arguments": {"question": "Why?"}}, id=2)
        wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").stat().st_size)
        child = int((tmp_path / "pid").read_bytes())

        if ending == "cancel":
            send("notifications/cancelled", {"requestId": 2})
            wait_for(lambda: not psutil.pid_exists(child))
        if ending == "signal":
            server.send_signal(signal.SIGTERM)
        else:
            server.stdin.close()
        assert server.wait(30) == (130 if ending == "signal" else 0)
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.stdout)
    assert not psutil.pid_exists(child)


def test_bad_folders_are_refused_at_the_start(tmp_path):
    missing, everything = rlm("mcp", tmp_path / "missing"), rlm("mcp", cwd=Path(tmp_path.anchor))
    assert (missing.returncode, missing.stdout) == (everything.returncode, everything.stdout) == (2, "")
    assert "not a folder" in missing.stderr
    assert "rlm mcp FOLDER" in everything.stderr


def test_the_skill_is_printed_without_the_sdk_and_its_scripts_run():
    done = rlm("mcp", "--skill", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith("---\nname: rlm\ndescription: ")
    assert "mcp_types" not in done.stderr
    scripts = re.findall(r"```rhai\n(.*?)```", done.stdout, re.DOTALL)
    assert len(scripts) > 4
    for script in scripts:
        cell = run_script(script, ROOT / "examples" / "shop.log", provider=model())
        assert (cell.error, bool(cell.output)) == (None, True), script


def test_a_password_that_a_script_names_by_its_mask_is_found_and_stays_masked(tmp_path):
    write_files(tmp_path, {"app.log": f"postgres://app:{SECRET}@db\n"})
    with connect(tmp_path) as agent:
        [mask] = re.findall(r"\[secret:\w+\]", agent.run(READ_ALL, "app.log"))
        write_files(tmp_path, {"app.log": f"reopened\npostgres://app:{SECRET}@db\n"})
        assert agent.run(f'ctx_count("app:{mask}")', "app.log") == "1"
        error = agent.error("run_script", script=f'ctx_count("{mask}", 1, 2);', paths=["app.log"])
    assert (SECRET in error, mask in error) == (False, True)


def test_a_call_is_told_when_it_replaces_what_another_remembered_meanwhile(tmp_path):
    write_files(tmp_path, {"app.log": LOG})
    go_on = threading.Event()
    with (
        ModelServer(lambda _: str(go_on.wait(30))) as server,
        connect(tmp_path, "--base-url", server.url) as agent,
    ):
        agent.run('remember("n", 0);')
        slow = agent.start("run_script", script='let n = recall("n"); llm("a"); remember("n", n + 1);')
        wait_for(lambda: server.requests)
        assert "replaced" not in agent.run('remember("n", recall("n") + 1); remember("m", 5);')
        go_on.set()
        assert "replaced what another call remembered as ['n']" in text_of(slow.result())
        assert agent.run('recall("n") + recall("m")', "app.log") == "6"
