"""Hostile scripts end in a script error, and reach nothing."""

import ast
import json
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from rlm_core.lang import Cancellation, Effect, Library, Sandbox
from rlm_core.lang.compile import source
from rlm_core.lang.runtime import meter, scheduler

LIBRARY = Library()
TREE = "let a = [1]; for i in 0..80 { a = [a, a]; }"
WIDE = 'let a = ["x".repeat(5_000_000)] * 1000;'
DEEP = "let a = []; for i in 0..5000 { a = [a]; }"


@LIBRARY.function("wait() -> string", "The host's future.", effect=Effect.CALL)
def wait(host, *, occurrence):
    return host()


def guarded(script):
    return f"try {{ {script} }} catch {{ }}"


@pytest.mark.parametrize(
    "script",
    [
        "loop { }",
        "loop { try { loop { } } catch { } }",
        "fn f(n) { if n > 0 { f(n - 1); f(n - 1); } } f(100)",
        "(0..9223372036854775807).all(|x| true)",
        'loop { print(""); }',
        f"{TREE} a == a",
        f"{TREE} a < a",
        f"{TREE} print(a)",
        f"{TREE} remember(`a`, a)",
        'let s = "a".repeat(30_000_000);' + 's.contains("ab");' * 300,
    ],
    ids=lambda script: script[-40:],
)
def test_time(script):
    assert "computed for over 0.1 s" in Sandbox(code_timeout=0.1).run(guarded(script)).error


@pytest.mark.parametrize(
    "script",
    [
        'let s = "x"; loop { s += s; }',
        'let s = "x"; loop { s = `${s}😀${s}`; }',
        "let a = [1]; loop { a += a; }",
        'let s = "x".repeat(9000); let a = []; loop { a.push(s + "y"); }',
        '"ab,".repeat(5_000_000).split(",")',
        "[].pad(9_999_999_999_999, 0)",
        '"x".repeat(9_999_999_999_999)',
        "(0..9_999_999_999_999).reverse()",
        'regex_match("^(?:(?=(a)*)a)*c", "a".repeat(200_000) + "c")',
        f"{WIDE} print(a)",
        f"{WIDE} a.join(``)",
    ],
)
def test_memory(script, monkeypatch):
    monkeypatch.setattr(meter, "MEMORY_LIMIT", 60_000_000)
    sandbox = Sandbox()
    error = sandbox.run(guarded(script)).error
    assert all(name in error for name in ("ctx_lines", "ctx_count", "sql"))
    assert sandbox.run('"x".repeat(30_000_000).len()').value == "30000000"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("fn f(n) { f(n + 1) } f(0)", "nested"),
        ("fn f(n) { [n].map(f) } f(0)", "nested"),
        (f"{DEEP} print(a)", "nested too deeply"),
        (f"{DEEP} a == a", "nested too deeply"),
        ("(" * 5000 + "1" + ")" * 5000, "nested too deeply"),
        ("1" + " + 1" * 5000, "nested too deeply"),
        ("for i in 0..1 {" * 60 + "}" * 60, "nested too deeply"),
        ("1;" * 200_000, "over 200,000 characters"),
        ("let a = 1;" + "[-a,-a,-a,-a,-a];" * 3500, "over 20,000 operations"),
        ('let s = "x".repeat(1000); loop { print(s); }', "printed over"),
    ],
    ids=lambda text: text[-30:],
)
def test_size_and_depth(script, message):
    assert message in Sandbox().run(guarded(script)).error


MANY_AT_ONCE = """
import json, re
from pathlib import Path
from concurrent.futures import ThreadPoolExecutor
from rlm_core.lang import Sandbox

scripts = ['let s = "x"; loop { s += s; }', 'let a = []; let s = "x".repeat(9000); loop { a.push(s + "y"); }']
with ThreadPoolExecutor(32) as pool:
    errors = [outcome.error for outcome in pool.map(Sandbox().run, scripts * 16)]
# Unlike getrusage's, this peak does not include the parent process's.
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))
print(json.dumps([errors, int(peak[1])]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the peak size is read from /proc")
def test_the_scripts_of_a_run_share_one_memory_limit():
    code = f"from rlm_core.lang.runtime import meter; meter.MEMORY_LIMIT = 100_000_000\n{MANY_AT_ONCE}"
    errors, peak_kilobytes = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert all("more memory" in error for error in errors)
    # Small allocations pass the limit until the next alarm. A limit for each script would allow 3.2 GB.
    assert peak_kilobytes < 800_000


SEPARATE_RUNS = (
    """
import json, re
from pathlib import Path
from concurrent.futures import ThreadPoolExecutor
from rlm_core.lang import Sandbox
from rlm_core.lang.runtime import meter, scheduler

meter.MEMORY_LIMIT, meter.SHARE, scheduler.SHARE = 150_000_000, 10_000_000, 10_000_000
script = """
    + repr('let a = []; for i in 0..100 { a.push("x".repeat(1_000_000)); } for i in 0..1_000_000 { } a.len()')
    + """
with ThreadPoolExecutor(6) as pool:
    values = [outcome.value for outcome in pool.map(lambda _: Sandbox().run(script), range(6))]
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))
print(json.dumps([values, int(peak[1])]))
"""
)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak size is read from /proc")
def test_separate_runs_each_get_their_memory_and_queue_for_it():
    values, peak_kilobytes = json.loads(subprocess.check_output([sys.executable, "-c", SEPARATE_RUNS]))
    assert values == ["100"] * 6
    assert peak_kilobytes < 350_000  # all at once they would take 600 MB


def test_a_wait_for_memory_can_be_cancelled():
    holding, reply, cancel = threading.Event(), Future(), Cancellation()
    hungry = 'let s = "x".repeat(120_000_000); wait()'
    with ThreadPoolExecutor(1) as pool:
        holder = pool.submit(Sandbox().run, hungry, libraries=[LIBRARY], host=lambda: holding.set() or reply)
        holding.wait(30)
        assert Sandbox().run("(0..1000).sum()").value == "499500"
        threading.Timer(0.1, cancel.cancel).start()
        error = Sandbox().run(hungry, libraries=[LIBRARY], host=lambda: 1 / 0, cancel=cancel).error
        reply.set_result("done")
    assert ("cancelled" in error, holder.result().value) == (True, "done")


def test_a_long_step_of_one_run_does_not_starve_another():
    began, finished, library = threading.Event(), threading.Event(), Library()
    library.function("search() -> bool", "")(lambda host: began.set() or finished.wait(30))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(
            Sandbox().run, "let found = search(); for i in 0..9 { } found", libraries=[library]
        )
        began.wait(30)
        assert Sandbox().run("1").value == "1"
        finished.set()
    assert slow.result().value == "true"


def test_the_hosts_own_memory_is_not_counted(monkeypatch):
    monkeypatch.setattr(meter, "MEMORY_LIMIT", 60_000_000)
    ballast = [b"x" * 100_000_000]
    reply, leave = Future(), scheduler.Scheduler.leave

    def grow_once_the_script_waits(queue, script):
        leave(queue, script)
        if not reply.done():
            ballast.append(b"y" * 100_000_000)
            reply.set_result("")

    monkeypatch.setattr(scheduler.Scheduler, "leave", grow_once_the_script_waits)
    outcome = Sandbox().run('wait(); "x".repeat(30_000_000).len()', libraries=[LIBRARY], host=lambda: reply)
    assert (outcome.error, len(ballast)) == (None, 2)


def test_a_long_regex_search_gives_each_match_once(monkeypatch):
    monkeypatch.setattr(meter, "_TRIAL_SECONDS", 0.001)
    assert Sandbox().run('regex_find_all("a", "ab".repeat(100_000)).len()').value == "100000"


def test_compiling_is_charged():
    script = "let a = 1; if false {" + "a = -a * a;" * 3000 + "}"
    assert "computed for over" in Sandbox(code_timeout=0.02).run(script).error


def test_waiting_is_not_computing():
    def slow():
        future = Future()
        threading.Timer(0.3, future.set_result, ["late"]).start()
        return future

    start = time.thread_time()
    outcome = Sandbox().run("wait()", libraries=[LIBRARY], host=slow, lookahead=4)
    assert outcome.value == "late"
    assert outcome.seconds <= time.thread_time() - start


def test_a_script_is_not_charged_for_its_neighbours_or_starved_by_them():
    sandbox, cancel = Sandbox(code_timeout=30), Cancellation()
    with ThreadPoolExecutor(4) as pool:
        hogs = [pool.submit(sandbox.run, "loop { }", cancel=cancel) for _ in range(4)]
        start = time.thread_time()
        outcome = sandbox.run("let n = 0; for i in 0..1_000_000 { n += 1; } n")
        own_seconds = time.thread_time() - start
        cancel.cancel()
    assert outcome.value == "1000000"
    assert outcome.seconds <= own_seconds
    assert all("cancelled" in hog.result().error for hog in hogs)


@pytest.mark.parametrize("script", ["loop { }", "wait()", "wait(); loop { } wait()", "loop { wait(); }"])
def test_cancelling_ends_a_script_that_computes_waits_or_scouts(script):
    cancel = Cancellation()
    threading.Timer(0.05, cancel.cancel).start()
    outcome = Sandbox().run(guarded(script), libraries=[LIBRARY], host=Future, lookahead=4, cancel=cancel)
    assert "cancelled" in outcome.error


@pytest.mark.parametrize(
    "script",
    [
        '"".__class__', "(|| 1).run", "(|| 1).function", "[].append.__self__", "__builtins__", "meter",
        "alarm", "v0", 'open("x")', 'eval("1")', '__import__("os")', 'Fn("poll")()',
    ],
)  # fmt: skip
def test_nothing_of_pythons_can_be_named(script):
    assert re.search(
        "unknown variable|no function|has no field|does not work on|cannot take", Sandbox().run(script).error
    )


def test_no_text_of_the_script_reaches_the_compiler(monkeypatch):
    sources = []
    monkeypatch.setattr(
        source, "compile", lambda *given: sources.append(given[0]) or compile(*given), raising=False
    )
    outcome = Sandbox().run(
        """fn secret_f(secret_p) { secret_p.secret_k } // secret
        let secret_v = #{secret_k: `secret ${'"'}`};
        [secret_v].map(|secret_x| secret_f(secret_x) + "secret")"""
    )
    assert outcome.value == r'["secret \"secret"]'
    assert "secret" not in sources[0]
    constants = [node.value for node in ast.walk(ast.parse(sources[0])) if isinstance(node, ast.Constant)]
    assert {value for value in constants if isinstance(value, str)} <= set("@~:_")
