"""A host whose model is a function, and whose replies come in an order that the test chooses."""

import random
import re
from concurrent.futures import Future

import pytest

from rlm_core.lang import Effect, Fault, Library, Sandbox, Stream, Trait, when_used
from rlm_core.lang.runtime.meter import Meter

REPLIES = ["yes", "no", "3", "mammal", "Yes, 1950s"]
LIBRARY = Library()


class Host:
    """Answers only when the script has nothing left to do, so rounds are counted without a clock.

    With a `seed` it answers a random few of the open calls, and whenever the script waits at all. It
    answers the prompt "slow" only when no other call is open.
    """

    def __init__(self, model=lambda prompt, occurrence: REPLIES[len(prompt) % 5], *, seed=None, text=""):
        self.model = model
        self.text = text
        self.random = None if seed is None else random.Random(seed)
        self.calls, self.open, self.reads, self.cited = [], [], [], []
        self.used = []
        self.rounds = self.most_open = 0

    def run(self, source, lookahead=1000, **options):
        return Sandbox().run(source, libraries=[LIBRARY], host=self, lookahead=lookahead, **options)

    def call(self, request, reply):
        self.calls.append(request)
        self.open.append((future := Future(), reply, request[0] == "slow"))
        self.most_open = max(self.most_open, len(self.open))
        return future

    def answer(self):
        self.rounds += 1
        count = len(self.open)
        if self.random:
            self.random.shuffle(self.open)
            count = self.random.randint(1, count)
        if quick := sum(not is_slow for _, _, is_slow in self.open):
            self.open.sort(key=lambda call: call[2])
            count = min(count, quick)
        answered, self.open = self.open[:count], self.open[count:]
        for future, reply, _ in answered:
            try:
                future.set_result(reply())
            except Exception as error:
                future.set_exception(error)


@pytest.fixture
def new_host(monkeypatch):
    hosts = []
    wait_until = Meter.wait_until

    def answer_when_idle(meter, ready, seconds=None):
        while (seconds is None or hosts[-1].random) and not ready():
            hosts[-1].answer()
        wait_until(meter, ready, seconds)

    def new(*arguments, **options):
        hosts.append(Host(*arguments, **options))
        return hosts[-1]

    monkeypatch.setattr(Meter, "wait_until", answer_when_idle)
    return new


@LIBRARY.function("llm(prompt: string) -> string", "", effect=Effect.CALL)
def llm(host, prompt, *, occurrence):
    return host.call((prompt, occurrence), lambda: host.model(prompt, occurrence))


@LIBRARY.function("rlm_call(query: string, context: string) -> string", "", effect=Effect.CALL)
def rlm_call(host, query, context, *, occurrence):
    return host.call((query, context, occurrence), lambda: f"n={len(context.encode())}")


@LIBRARY.function("ctx_len() -> int", "")
def ctx_len(host):
    return len(host.text.encode())


@LIBRARY.function("ctx_slice(start: int, end: int) -> string", "")
def ctx_slice(host, start, end):
    host.reads.append((start, end))
    when_used(lambda: host.used.append((end, len(host.cited))))
    return host.text.encode()[start:end].decode(errors="ignore")


@LIBRARY.function("ctx_grep(pattern: string) -> string", "", Trait.LINES)
def ctx_grep(host, pattern):
    return "\n".join(line for line in host.text.splitlines() if re.search(pattern, line))


@LIBRARY.function("ctx_lines() -> array", "")
def ctx_lines(host):
    def batches():
        for line in host.text.splitlines():
            host.reads.append(line)
            yield [line]

    return Stream(batches)


@LIBRARY.function("cite(quote: string)", "", effect=Effect.WRITE)
def cite(host, quote):
    host.cited.append(quote)


@LIBRARY.function("budget() -> int", "", effect=Effect.BARRIER)
def budget(host):
    return len(host.calls)


@LIBRARY.function("ask(prompt: string) -> any", "", effect=Effect.CALL)
def ask(host, prompt, *, occurrence):
    return host.call((prompt, occurrence), lambda: None)


@LIBRARY.function("place(quote: string) -> int", "", effect=Effect.WRITE)
def place(host, quote):
    if not quote:
        raise Fault("no such quote")
    return len(quote)


@LIBRARY.function("tool(text: string) -> string", "", effect=Effect.JOB)
def tool(host, text, *, occurrence):
    host.cited.append(text)
    future = Future()
    future.set_result(text.upper())
    return future
