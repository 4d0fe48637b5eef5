"""Runs for the tests of `rlm trace` to look at."""

import asyncio
import json
import re
from collections import Counter
from html.parser import HTMLParser

from rlm_core import Limits, Rlm
from rlm_core.trace import History
from rlm_providers import Price, ScriptedProvider
from tests.support import COUNT_ERRORS, LOG, model, rlm

FAN_OUT = """
for piece in ctx_split(8000) { print(rlm_call("Anything odd?", piece)); }
for line in ctx_lines(1, 500) { llm(`Is this line of the log urgent? ${line}`); }
"""
CHILD = 'final_answer(llm("Sum up: " + ctx_slice(0, 20)));'
HOSTILE = (
    "</title></pre></style></svg>\"'><script>document.title='ran'</script><img src=x>\x1b[2J[/red]\ud800"
)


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


def owner(host: str) -> str:
    """The team that owns a host."""
    return f"team {len(host)}"


def label_all(prompt):
    """A batch's reply, or a word for any other prompt."""
    numbered = re.findall(r"^(\d+): (.*)", prompt, re.MULTILINE)
    return "\n".join(f"{n}: {'bad' if 'ERROR' in line else 'good'}" for n, line in numbered) or "no"


def engine(*turns, llm=None, child=CHILD, tools=(), **limits):
    async def slowly(prompt):
        await asyncio.sleep(0.02)
        return "no"

    single = model(*turns, llm=llm or slowly, child=child)

    async def respond(request):
        is_batch = request.turn is None and len(request.messages) > 1
        return label_all(request.messages[-1].content) if is_batch else await single.complete(request)

    provider = ScriptedProvider(respond)
    return Rlm(
        provider,
        trace=True,
        tools=tools,
        price=Price.per_million(3, 15),
        limits=Limits(**{"max_subcalls": 600} | limits),
    )


def written_page(tmp_path):
    done = rlm("trace", "--html", tmp_path / "run.html")
    assert (done.returncode, done.stdout) == (0, "")
    return (tmp_path / "run.html").read_text(encoding="utf-8")


def make_hostile_trace():
    """A trace with every kind of event, and `HOSTILE` in each text that does not tie them together."""
    ties = {"event", "time", "kind", "agent", "parent", "finish", "status", "key", "job"}

    def poison(value, name=None):
        if isinstance(value, dict):
            return {
                HOSTILE if name == "fingerprints" else key: poison(each, key) for key, each in value.items()
            }
        if isinstance(value, list):
            return [poison(each) for each in value]
        is_unset_text = value is None and name in ("error", "refusal", "answer", "value")
        return HOSTILE * 3 if is_unset_text or (isinstance(value, str) and name not in ties) else value

    others = 'owner("a"); llm_label(["x", "y"], "Which?", ["good", "bad"]);'
    running = engine(
        f'cite("1000 ERROR disk full"); rlm_call("Odd?", "text"); {others} {COUNT_ERRORS}', tools=[owner]
    )
    running.run("Again?", LOG, after=running.run("How many?", LOG))
    path = History().find()
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    attempt = next(event for event in events if event["event"] == "attempt")
    events.insert(1, attempt | {"event": "attempt_failed", "error": "", "uncertain": True, "end": 1})
    events.insert(1, {"event": "retry", "message": "", "delay": 1})
    events[-1] |= {"status": "partial", "caveats": [{"kind": "", "message": ""}]}
    path.write_text("".join(json.dumps(poison(event)) + "\n" for event in events), encoding="utf-8")
