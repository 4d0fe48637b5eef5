"""The page in a real browser, with its policy in force."""

import html
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from rlm_cli.views.page import render_page
from rlm_core import IncompleteAnswer
from rlm_core.trace import History
from rlm_core.trace.outline import Outline
from rlm_providers import CallFailed
from tests.cli.traced_runs import FAN_OUT, Page, engine, make_hostile_trace, written_page
from tests.support import COUNT_ERRORS, LOG

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-logging=stderr --window-size=1300,900"
)
# A frame gives the page any width, and lets a probe outside it act as a reader would.
FRAME = """<iframe style="border: 0; width: {width}px; height: 800px" srcdoc="{page}"></iframe>
<script>
onload = () => {{
  const page = frames[0].document;
  const all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const unfold = () => all("details").forEach(fold => fold.open = true);
  document.body.dataset.found = JSON.stringify((() => {{ {probe} }})());
}};
</script>"""


@pytest.fixture
def browse(tmp_path):
    """Gives what a probe returns, and what was written to the console."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")

    def browse(page, probe, *flags, width=1200):
        frame = tmp_path / "frame.html"
        frame.write_text(FRAME.format(page=html.escape(page), probe=probe, width=width), encoding="utf-8-sig")
        command = [chromium, *CHROMIUM_FLAGS.split(), *flags, f"--user-data-dir={tmp_path / 'profile'}"]
        command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--dump-dom", frame.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        found = Page(done.stdout).values("data-found")
        assert found, console
        return json.loads(found[0]), console

    return browse


def latest_page():
    return render_page(Outline.read(History().find()))


def test_500_calls_can_be_found_on_the_timeline_filtered_and_grouped(browse, tmp_path):
    def judge(prompt):
        return "yes" if "ERROR" in prompt else "no"

    result = engine(FAN_OUT, COUNT_ERRORS, llm=judge).run("How many errors?", LOG)
    written = written_page(tmp_path)
    page = Page(written)
    classes = Counter(page.values("class"))
    assert (classes["row llm-call"], classes["row child-run"], classes["turn card"]) == (503, 3, 5)
    # Every call is on the timeline and in the cost chart, and every link stays on the page.
    links = Counter(page.values("href"))
    assert sum(count >= 2 for count in links.values()) == result.usage.calls == 508
    assert set(links) <= {f"#{id}" for id in page.values("id")}
    assert page.values("src") == []
    assert "495 × no · 5 × yes" in page.text

    probe = """
        const bars = all(".track rect").map(box), wide = bars.filter(bar => bar.width > 3);
        const list = page.querySelector(".controls").closest(".group");
        const [filter, grouped] = list.querySelectorAll("input");
        const texts = selector => [...list.querySelectorAll(selector)]
            .filter(each => each.checkVisibility()).map(each => each.textContent);
        const type = text => {
            filter.value = text;
            filter.dispatchEvent(new Event("input", {bubbles: true}));
        };
        list.open = true;
        type("Disk FULL");
        const filtered = texts(".asked").map(text => text.split("… ")[1]), count = texts("output");
        type("");
        grouped.click();
        const groups = texts(".bucket > summary > *");
        grouped.click();
        const restored = texts(".asked").length;
        type("no row has this");
        const bar = all("#timeline a").find(link => !page.querySelector(link.getAttribute("href")));
        bar.addEventListener("click", event => event.preventDefault());
        bar.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));
        list.open = false;
        frames[0].location.hash = bar.getAttribute("href");
        return {
            filtered, count, groups, restored,
            opened: page.querySelector(":target").checkVisibility(),
            unseen: bars.filter(bar => !bar.width || !bar.height || bar.right > 1200).length,
            covered: wide.filter(a =>
                wide.some(b => a !== b && a.y === b.y && a.x <= b.x && b.x < a.right - 3)).length,
            background: frames[0].getComputedStyle(page.body).backgroundColor,
        };
    """
    found, console = browse(written, probe, "--force-dark-mode", "--blink-settings=preferredColorScheme=0")
    assert console == []
    assert found == {
        "filtered": [f"{n}00 ERROR disk full" for n in range(1, 6)],
        "count": ["5 of 500"],
        "groups": ["→ no", "495", "→ yes", "5"],
        "restored": 500,
        "opened": True,
        "unseen": 0,
        "covered": 0,
        "background": "rgb(15, 18, 24)",
    }


def test_a_partial_run_with_children_five_deep_is_readable_on_a_phone(browse):
    def child(request):
        deeper = 'rlm_call("Look closer at this part", ctx_slice(0, 90))'
        return f"final_answer({deeper if request.turn.depth < 5 else 'llm(ctx_slice(0, 90))'});"

    def picky(prompt):
        if prompt == "refused":
            raise CallFailed("the filter objected")
        return "no"

    first = """
        for l in ctx_lines(1, 12) { llm(`You are on call tonight. Is this line of the log urgent? ${l}`); }
        rlm_call("Look closer", ctx_slice(0, 90));
        let wide = "字字字字 and more, to wrap on a phone"; let numbers = [1, 2, 3]; print(numbers[77]);
    """
    last = """
        cite(ctx_lines(99, 100).join("\\n"));
        for hit in ctx_find("ERROR") { cite(hit); }
        try { llm("refused"); } catch { }
        final_answer(10);
    """
    with suppress(IncompleteAnswer):
        engine(first, last, llm=picky, child=child, max_depth=7).run("How many errors?", LOG)
    probe = """
        const cited = all("blockquote").filter(quote => quote.checkVisibility());
        unfold();
        const mark = page.querySelector("mark"), answer = page.querySelector("#answer");
        return {
            cited: [cited.length, all("blockquote").length, cited[0].innerText],
            beside: [answer.querySelector("code").innerText, answer.querySelector(".caveats").innerText],
            outside: all("body *").filter(each => box(each).right > 391).map(each => each.outerHTML),
            depth: all(".child-run .child-run .child-run .child-run .child-run").length,
            narrowest: Math.min(...all("pre, .asked, .outcome").map(each => box(each).width)),
            cut: all("td.n").filter(cell => cell.scrollWidth > cell.clientWidth + 1).length,
            row: all(".asked").at(-2).innerText,
            caret: mark.previousSibling.textContent.slice(-7) + "^" + mark.textContent,
        };
    """
    found, console = browse(latest_page(), probe, width=390)
    assert console == []
    assert found["cited"] == [5, 11, "99 INFO all is well\n100 ERROR disk full"]
    assert found["beside"][0] == f"rlm resume {History().find().stem}"
    assert "the filter objected" in found["beside"][1]
    assert (found["outside"], found["cut"], found["depth"]) == ([], 0, 1)
    assert found["narrowest"] > 220
    assert (found["row"].strip(), found["caret"]) == ("12 INFO all is well", "numbers^[")


def test_markup_in_data_stays_text(browse, tmp_path):
    make_hostile_trace()
    written = written_page(tmp_path)
    assert "\x1b" not in written
    probe = """return [
        ["script", "img", "style"].map(tag => all(tag).length),
        page.body.textContent.split("document.title='ran'").length,
        page.title === "ran",
    ];"""
    unguarded = re.sub(r'<meta http-equiv="Content-Security-Policy".*?>', "", written)
    (tags, shown, ran), _ = browse(unguarded, probe)
    assert (tags, ran) == ([1, 0, 1], False)
    assert shown > 50

    (_, _, ran), console = browse(written + "<script>document.title = 'ran'</script>", probe)
    assert not ran
    assert any("Content Security Policy" in line for line in console)


def test_a_job_of_thousands_of_batches_makes_a_small_page():
    script = 'llm_label((0..6000).map(|n| `item ${n}`), "Which?", ["good", "bad"]).len()'
    engine(batch_size=2, max_cost=100).run_script(script)
    written = latest_page()
    page = Page(written)
    assert "6,000 judged · 3,000 batches" in page.text
    assert "These are 100 of 3,000" in page.text
    assert set(page.values("href")) <= {f"#{id}" for id in page.values("id")}
    assert len(written) < 1_000_000
