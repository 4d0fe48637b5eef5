import asyncio
import json
import os
import random
import re
import shutil
import stat
import subprocess
from collections import Counter
from contextlib import closing
from html.parser import HTMLParser

import pytest

from rlm_cli.views.highlight import pieces
from rlm_cli.views.page import render_page
from rlm_core import Limits, MaxIterationsExceeded, Rlm
from rlm_core.trace import History
from rlm_core.trace.outline import Outline
from rlm_core.trace.writer import TraceWriter
from rlm_providers import Price
from tests.support import COUNT_ERRORS, LOG, model, rlm

FAN_OUT = """
for piece in ctx_split(8000) { print(rlm_call("Anything odd?", piece)); }
for line in ctx_lines(1, 500) { llm(`Is this line of the log urgent? ${line}`); }
"""
CHILD = 'final_answer(llm("Sum up: " + ctx_slice(0, 20)));'
HOSTILE = (
    "</title></pre></style></svg>\"'><script>document.title='ran'</script><img src=x>\x1b[2J[/red]\ud800"
)
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-logging=stderr --window-size=1200,900"
)
# Follows the last bar of the timeline, and records what a reader would find.
PROBE = """<script>
const bar = [...document.querySelectorAll("#timeline a")].at(-1);
location.hash = bar.getAttribute("href");
const boxes = [...document.querySelectorAll(".track rect")].map(rect => rect.getBoundingClientRect());
const wide = boxes.filter(box => box.width > 3);
document.body.dataset.probe = JSON.stringify({
  opened: document.querySelector(":target").checkVisibility(),
  overflows: document.documentElement.scrollWidth > innerWidth,
  unseen: boxes.filter(box => !box.width || !box.height || box.right > innerWidth).length,
  covered: wide.filter(a => wide.some(b => a !== b && a.y === b.y && a.x <= b.x && b.x < a.right - 1)).length,
  page: getComputedStyle(document.body).backgroundColor,
});
</script>"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, wanted):
        return [value for name, value in self.attributes if name == wanted]


@pytest.fixture
def browse(tmp_path):
    """Gives the page as Chromium has built it, and what it wrote to its console."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")

    def browse(html, *flags):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        command = [chromium, *CHROMIUM_FLAGS.split(), *flags, f"--user-data-dir={tmp_path / 'profile'}"]
        command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--dump-dom", (tmp_path / "page.html").as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        return Page(done.stdout), [line for line in done.stderr.splitlines() if ":CONSOLE" in line]

    return browse


def without_policy(html):
    return re.sub(r'<meta http-equiv="Content-Security-Policy".*?>', "", html)


def engine(*turns, **limits):
    async def slowly(prompt):
        await asyncio.sleep(0.02)
        return "no"

    provider = model(*turns, llm=slowly, child=CHILD)
    return Rlm(
        provider, trace=True, price=Price.per_million(3, 15), limits=Limits(max_subcalls=600, **limits)
    )


def written_page(tmp_path):
    done = rlm("trace", "--html", tmp_path / "run.html")
    assert (done.returncode, done.stdout) == (0, "")
    return (tmp_path / "run.html").read_text(encoding="utf-8")


def views():
    """The latest run in the terminal, and the text of its page."""
    return rlm("trace").stdout, Page(render_page(Outline.read(History().find()))).text


def test_a_run_in_the_terminal_and_as_json():
    result = engine(FAN_OUT, "nope();", COUNT_ERRORS).run("How many errors?", LOG)
    shown = rlm("trace", result.run_id[-6:]).stdout
    for part in (
        "How many errors?",
        "Turn 3",
        "child: Anything odd?",
        "500 llm calls",
        "│ error:",
        "Answer\n10",
    ):
        assert part in shown
    assert "… 1 INFO all is well → no" in shown
    assert len(shown.splitlines()) < 60
    assert rlm("trace", "--full").stdout.count("• llm") == 503

    run = json.loads(rlm("trace", "--json").stdout)
    assert (run["status"], run["answer"], run["usage"]["cost"]) == ("answered", "10", result.usage.cost)
    first = run["turns"][0]
    assert len(first["llm_calls"]) == 500
    assert [len(child["turns"][0]["llm_calls"]) for child in first["children"]] == [1, 1, 1]


def test_a_page_of_500_calls_with_children_in_chromium(browse, tmp_path):
    result = engine(FAN_OUT, COUNT_ERRORS).run("How many errors?", LOG)
    html = written_page(tmp_path)
    page, console = browse(html)
    assert console == []
    classes = Counter(page.values("class"))
    assert (classes["row llm-call"], classes["row child-run"], classes["turn card"]) == (503, 3, 5)
    assert classes["keyword"] == 4
    # Every call is on the timeline and in the cost chart, and every link stays on the page.
    links = Counter(page.values("href"))
    assert sum(count >= 2 for count in links.values()) == result.usage.calls == 508
    assert set(links) <= {f"#{id}" for id in page.values("id")}
    assert page.values("src") == []
    assert 1 < int(re.search(r"up to (\d+) calls at once", page.text)[1]) <= 32

    page, _ = browse(without_policy(html) + PROBE, "--blink-settings=preferredColorScheme=0")
    found = json.loads(page.values("data-probe")[0])
    assert found == {"opened": True, "overflows": False, "unseen": 0, "covered": 0, "page": "rgb(15, 18, 24)"}


def make_hostile_trace():
    """A trace with every kind of event, and `HOSTILE` in each text that does not tie them together."""
    ties = {"event", "time", "kind", "agent", "parent", "finish", "status"}

    def poison(value, name=None):
        if isinstance(value, dict):
            return {
                HOSTILE if name == "fingerprints" else key: poison(each, key) for key, each in value.items()
            }
        if isinstance(value, list):
            return [poison(each) for each in value]
        is_unset_text = value is None and name in ("error", "refusal", "answer", "value")
        return HOSTILE * 3 if is_unset_text or (isinstance(value, str) and name not in ties) else value

    running = engine(f'cite("ERROR disk full"); rlm_call("Odd?", "text"); {COUNT_ERRORS}')
    running.run("Again?", LOG, after=running.run("How many?", LOG))
    path = History().find()
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    events.insert(1, {"event": "retry", "message": "", "delay": 1})
    path.write_text("".join(json.dumps(poison(event)) + "\n" for event in events), encoding="utf-8")


def test_markup_in_data_stays_text_in_chromium(browse, tmp_path):
    make_hostile_trace()
    html = written_page(tmp_path)
    page, _ = browse(without_policy(html))
    assert (page.tags["script"], page.tags["img"], page.tags["style"]) == (0, 0, 1)
    assert page.text.count("<script>document.title='ran'</script>") > 50
    assert "\x1b" not in html

    page, console = browse(html + PROBE)
    assert page.values("data-probe") == []
    assert any("Content Security Policy" in line for line in console)


@pytest.mark.parametrize("flags", [[], ["--full"], ["--json"]])
def test_escape_sequences_and_markup_do_not_act_on_the_terminal(flags):
    make_hostile_trace()
    done = rlm("trace", *flags, env={"FORCE_COLOR": "1", "TERM": "xterm"})
    assert done.returncode == 0
    assert "[2J[/red]" in done.stdout
    assert "\x1b" not in re.sub(r"\x1b\[[\d;]*m", "", done.stdout)


def test_a_partial_run_and_its_resumption():
    turns = ('print(llm("a"));', 'print(llm("b"));', COUNT_ERRORS)
    with pytest.raises(MaxIterationsExceeded):
        engine(*turns, max_iterations=1).run("How many?", LOG)
    first = Outline.read(History().find()).root().turns[0].ran
    for view in views():
        assert "Last call, at the limit" in view
        assert "Partial answer" in view
        assert "--max-iterations" in view

    engine(*turns).resume()
    run = Outline.read(History().find())
    assert run.root().turns[0].ran == first
    assert len(run.root().all_calls()) == len(run.calls)
    for view in views():
        assert "resumed 1 time" in view
        assert "Last call" not in view


def test_a_run_that_was_killed_or_is_still_going():
    result = engine(f'rlm_call("Odd?", "text"); {COUNT_ERRORS}').run("How many?", LOG)
    path = History().find()
    whole = path.read_bytes()
    for end in range(whole.index(b"\n") + 1, len(whole), 150):
        path.write_bytes(whole[:end])
        assert "was killed" in render_page(Outline.read(path))
    path.write_bytes(whole[: whole.index(b'"event": "cell"')])
    for view in views():
        assert f"rlm resume {result.run_id}" in view
        assert "did not finish" in view
        assert 'rlm_call("Odd?", "text")' in view
    with closing(TraceWriter(path, resuming=True)):
        assert all("still going" in view for view in views())


def test_a_script_run_by_hand():
    engine().run_script("print(111 * 3);", LOG)
    for view in views():
        assert "A script run by hand" in view
        assert view.count("333") - History().find().stem.count("333") == 1


def test_the_page_is_private_and_replaces_only_a_page(tmp_path):
    engine(COUNT_ERRORS).run("How many?", LOG)
    for name in ("run.html", "app.log"):
        (tmp_path / name).write_text("mine", encoding="utf-8")
        (tmp_path / name).chmod(0o644)
    assert "How many?" in written_page(tmp_path)
    assert stat.S_IMODE((tmp_path / "run.html").stat().st_mode) == 0o600
    for target, complaint in (("app.log", "not an .html file"), ("no/run.html", "cannot write")):
        done = rlm("trace", "--html", tmp_path / target)
        assert (done.returncode, complaint in done.stderr) == (2, True)
    assert (tmp_path / "app.log").read_text(encoding="utf-8") == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.log", "run.html"]


def test_a_missing_or_damaged_run_is_one_message(tmp_path):
    (tmp_path / "bad.jsonl").write_text("hello\n", encoding="utf-8")
    for arguments, complaint in (([], "no run yet"), ([tmp_path / "bad.jsonl"], "not an rlm trace")):
        done = rlm("trace", *arguments)
        assert (done.returncode, done.stdout, complaint in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("start", "time", "yesterday"),
        ("start", "question", 7),
        ("call", "start", "soon"),
        ("call", "cost", float("nan")),
        ("call", "tokens", {"input": "many"}),
        ("cell", "cell", {"output": [None]}),
        ("child", "agent", "root"),
        ("end", "status", "fine"),
    ],
)
def test_a_wrong_field_is_damage(kind, field, value):
    engine('rlm_call("Anything odd?", "text");', COUNT_ERRORS).run("How many errors?", LOG)
    path = History().find()
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    next(event for event in events if event["event"] == kind)[field] = value
    path.write_text("".join(json.dumps(event) + "\n" for event in events), encoding="utf-8")
    done = rlm("trace")
    assert (done.returncode, done.stdout, f"{path} is damaged" in done.stderr) == (2, "", True)


def test_highlighting_loses_no_text():
    for seed in range(500):
        text = "".join(random.Random(seed).choices([*"\"'`\\/*\n(é1. ", "let", "f("], k=30))
        assert "".join(piece for _, piece in pieces(text)) == text
