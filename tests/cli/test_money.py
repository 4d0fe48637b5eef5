"""What a run may have cost is counted and kept within its limit, through the real command and real HTTP."""

import itertools
import json
import random
import resource
import subprocess
import threading
import time
from collections import Counter

import pytest

from rlm_core.trace import History
from tests.model_server import Completion, Drop, ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, RLM, rlm, served

PRICE = ("--price", "3,15")
CUT_IN_TRANSIT = Raw(200, '{"choices": [{"mess', {"Content-Length": 900, "Connection": "close"})


class BillingServer(ModelServer):
    """`reply` is also given the tokens that it may write, and gives those that it bills with its response."""

    bill = 0.0

    def respond(self, request):
        sent = sum(len(message["content"]) for message in request.messages) // 3
        room = request.body.get("max_completion_tokens") or request.body["max_tokens"]
        response, written = self.reply(request.messages, room)
        with self._lock:
            self.requests.append(request)
            self.bill += 0 if written is None else (3 * sent + 15 * written) / 1e6
        if not isinstance(response, Completion):
            return response
        usage = {"prompt_tokens": sent, "completion_tokens": written}
        choice = {"message": {"content": response.text}, "finish_reason": response.finish}
        return Raw(200, {"choices": [choice], "usage": usage})


def query(server, *flags):
    return ["query", "?", "--context", LOG, "--base-url", server.url, "--json", *map(str, flags)]


def outcome(*arguments):
    done = rlm(*arguments)
    return done.returncode, json.loads(done.stdout)


def kinds(result):
    return [caveat["kind"] for caveat in result["caveats"]]


def kill_when(condition, *arguments):
    with subprocess.Popen([RLM, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not condition() and process.poll() is None:
            time.sleep(0.002)
        process.kill()


def test_a_server_that_loses_every_reply_cannot_bill_past_the_limit():
    script = "for l in ctx_lines(1, 400) { try { llm(l); } catch { } } final_answer(1);"
    losses = itertools.cycle([Drop(), CUT_IN_TRANSIT])

    def reply(messages, room):
        return (Completion(script), 30) if messages[0]["role"] == "system" else (next(losses), room)

    with BillingServer(reply) as server:
        status, result = outcome(*query(server, *PRICE))
    usage = result["usage"]
    assert (status, result["stop_reason"]) == (3, "max_cost")
    assert 1.5 < server.bill <= usage["cost"] <= 2
    assert usage["uncertain_calls"] == len(server.requests) - usage["calls"]
    assert usage["cost"] - usage["uncertain_cost"] < 0.05
    assert "uncertain_cost" in kinds(result)


def test_text_that_went_out_in_a_failed_call_counts_as_sent():
    with ModelServer(lambda _: Raw(400, {"error": {"message": "no"}})) as server:
        flags = ("--context", LOG, "--base-url", server.url, "--json")
        done = rlm("run", "-", *flags, stdin="llm(ctx_slice(0, ctx_len()));")
    usage = json.loads(done.stdout)["usage"]
    assert (usage["bytes_sent"], usage["uncertain_calls"]) == (len(LOG), 0)
    assert "100.00% of" in rlm("trace").stdout


def test_the_cost_is_unknown_if_the_sub_model_has_no_price():
    with ModelServer(served(f'llm("p"); {COUNT_ERRORS}')) as server:
        status, result = outcome(*query(server, *PRICE, "--model", "big", "--sub-model", "small"))
    assert (status, result["usage"]["cost"]) == (0, None)
    assert json.loads(rlm("stats", "--json").stdout)["unpriced_runs"] == 1


def test_calls_that_were_started_in_vain_are_few_and_do_not_use_up_the_sub_calls():
    script = """
        let n = 0;
        try { for l in ctx_lines(1, 400) { n += parse_int(llm("A number: " + l)); } }
        catch { for l in ctx_lines(1, 400) { n += llm("A word: " + l).len(); } }
        final_answer(n);
    """

    def reply(prompt):
        time.sleep(1 if prompt.startswith("A number: 1 ") else 0)
        return "one"

    with ModelServer(served(script, llm=reply)) as server:
        status, result = outcome(*query(server, "--max-subcalls", 401, "--concurrency", 8))
    assert (status, result["answer"], result["caveats"]) == (0, "1200", [])
    sent = Counter(request.messages[0]["content"][:6] for request in server.requests)
    assert 8 <= sent["A numb"] <= 4 * 8


def test_calls_in_flight_at_a_kill_are_counted_as_uncertain():
    released = threading.Event()
    script = "final_answer(ctx_lines(1, 4).map(|l| llm(l)).len());"
    with ModelServer(served(script, llm=lambda _: str(released.wait(60)))) as server:
        kill_when(lambda: len(server.requests) == 5, *query(server, *PRICE))
        released.set()
        killed = json.loads(rlm("trace", "--json").stdout)["usage"]
        assert (killed["calls"], killed["uncertain_calls"]) == (1, 4)
        assert killed["cost"] > killed["uncertain_cost"] > 4 * 4096 * 15 / 1e6
        assert "4 attempts gave no usable reply; up to" in rlm("trace").stdout
        assert "the worst case for 4 requests with no reply" in rlm("stats").stdout
        status, result = outcome("resume", "--json")
    assert (status, result["answer"], kinds(result)) == (0, "4", ["uncertain_cost"])
    assert result["usage"]["uncertain_cost"] == killed["uncertain_cost"]


def test_a_full_disk_does_not_end_a_paid_run():
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with ModelServer(served("final_answer(ctx_lines(1, 100).map(|l| llm(l)).len());")) as server:
        done = subprocess.run([RLM, *query(server)], capture_output=True, preexec_fn=fill_disk, check=False)
        result = json.loads(done.stdout)
        assert (done.returncode, result["answer"], kinds(result)) == (0, "100", ["trace_not_written"])
        assert History().find().stat().st_size == 30_000
        assert rlm("resume").stdout == "100\n"


@pytest.mark.parametrize(("seed", "limit"), [(0, 0.8), (1, 5)])
def test_whatever_goes_wrong_the_bill_is_within_the_limit_and_an_answer_is_whole(seed, limit):
    rng = random.Random(seed)
    script = """
        let n = 0;
        for l in ctx_lines(1, 40) { try { n += parse_int(llm(l)); } catch { } }
        final_answer(n);
    """

    def reply(messages, room):
        whole = script if messages[0]["role"] == "system" else "1"
        fault = rng.choice(["dropped", "cut", "short", "slow", "busy", "refused"] + [None] * 18)
        time.sleep(0.3 if fault == "slow" else 0.01)
        return {
            "dropped": (Drop(), room),
            "cut": (CUT_IN_TRANSIT, room),
            "short": (Completion("1", "length"), room),
            "busy": (Raw(503, "busy"), None),
            "refused": (Raw(400, {"error": {"message": "filtered"}}), None),
        }.get(fault, (Completion(whole), rng.randint(1, min(room, 1000))))

    with BillingServer(reply) as server:
        target = rng.randint(2, 15)
        kill_when(lambda: len(server.requests) >= target, *query(server, *PRICE, "--max-cost", limit))
        target += rng.randint(2, 15)
        kill_when(lambda: len(server.requests) >= target, "resume")
        for _ in range(2):
            status, result = outcome("resume", "--json")
            time.sleep(0.3)
            assert server.bill <= result["usage"]["cost"] + 1e-9 <= limit + 2e-9
            assert status != 0 or result["answer"] == "40"
            assert (status == 0) == (result["status"] == "answered")
