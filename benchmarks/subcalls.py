"""Loops of model calls, beside `rlms`.

A scripted model on loopback takes 250 ms a call (10 ms in the chain), the root's turn included. Figures are
whole processes. The batched form of `rlms` runs 16 calls at once and has no option for more, so ours is held
to 16 there. The share of the cap that is busy is the calls' time over the span from first to last, read
from the trace. The chain is set against its two parts, each timed alone.
"""

from collections.abc import Iterator

from benchmarks.common import RLM, SCRATCH, Row, log_of, run_process, show
from benchmarks.rlms_peer import check_agreement, ours, theirs
from rlm_core.trace import History, Trace
from tests.model_server import ModelServer

LATENCY = 0.25
LOOP = 'let n = 0; for l in ctx_lines(1, CALLS) { if llm(l).contains("yes") { n += 1; } } final_answer(n);'
PEER_LINES = 'lines = context.split("\\n")[:62]\n'
PEER_LOOP = PEER_LINES + 'result = sum("yes" in llm_query(line) for line in lines)'
PEER_BATCH = PEER_LINES + 'result = sum("yes" in reply for reply in llm_query_batched(lines))'
COMPUTE = "let t = 0; for i in 0..12_000_000 { t = (t + i * i) % 1000003; }"
CHAIN = "for i in 0..200 { s = llm(`${s}${i}`); }"
CHILDREN = 'final_answer(ctx_split(16_000_000).map(|piece| rlm_call("?", piece)).len());'


def measure() -> Iterator[Row]:
    log = log_of(200_000)
    for work, code, concurrency, target, runs in (
        ("a plain loop of 62 calls", PEER_LOOP, 32, 8, 1),
        ("the same, beside a hand-made batch", PEER_BATCH, 16, 1, 3),
    ):
        peer = theirs(code, log, latency=LATENCY, runs=runs)
        mine = ours(LOOP.replace("CALLS", "62"), log, "--concurrency", concurrency, latency=LATENCY)
        check_agreement(work, mine, peer)
        ratio = peer.seconds / mine.seconds
        ours_text, peer_text = f"{mine.seconds:.2f} s ({ratio:.1f}× faster)", f"rlms: {peer.seconds:.2f} s"
        yield Row(
            work, ours_text, peer_text, f"{target}× faster" if target > 1 else "faster", ratio >= target
        )

    ours(LOOP.replace("CALLS", "2000"), log_of(2 << 20), "--max-subcalls", 2000, latency=LATENCY, runs=1)
    calls = [call for call in Trace.read(History(SCRATCH / "home").find()).calls if call.kind == "llm"]
    busy = len(calls) * LATENCY / 32 / (max(call.end for call in calls) - min(call.start for call in calls))
    yield Row(f"{len(calls):,} calls, 32 at once", f"{busy:.0%} of the cap busy", "", "90%", busy >= 0.9)

    def seconds(body: str) -> float:
        return ours(f"let s = ctx_slice(0, 9); {body} final_answer(s);", log, latency=0.01).seconds

    idle = seconds("")
    parts, whole = seconds(COMPUTE) + seconds(CHAIN) - idle, seconds(COMPUTE + CHAIN)
    work = "computing, then a chain of 200 dependent calls"
    yield Row(work, f"{whole:.2f} s", f"its parts: {parts:.2f} s", "at most 1.15×", whole <= 1.15 * parts)

    def child_or_root(messages: list[dict]) -> str:
        return CHILDREN if "Question: root" in messages[1]["content"] else 'final_answer(ctx_count("sshd"));'

    with ModelServer(child_or_root, latency=LATENCY) as server:
        command = [RLM, "query", "root", "--context-file", log_of(1 << 30), "--base-url", server.url]
        run = run_process(command, runs=1)
    yield Row(
        f"{run.stdout.strip()} children over slices of 1 GB", f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"
    )


if __name__ == "__main__":
    show(measure())
