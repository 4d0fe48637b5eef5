import asyncio

from rlm_core import Limits, run_script
from rlm_core.calls.gate import Gate
from rlm_providers import TransientError
from tests.support import LOG, model


def test_the_gate_widens_again_after_a_rate_limit():
    in_flight, peaks = set(), []

    async def limited_at_first(prompt):
        peaks.append(len(in_flight) + 1)
        if len(peaks) <= 8:
            raise TransientError("slow down", rate_limited=True)
        in_flight.add(prompt)
        await asyncio.sleep(0.03)
        in_flight.remove(prompt)
        return "ok"

    script = "ctx_lines(1, 100).map(|l| llm(l)).len()"
    cell = run_script(script, LOG, provider=model(llm=limited_at_first), limits=Limits(concurrency=8))
    assert cell.value == "100"
    assert (max(peaks[:11]) <= 2, max(peaks)) == (True, 8)


def test_a_burst_of_rate_limits_narrows_the_gate_once():
    async def width_after_burst():
        gate = Gate(8)
        for _ in range(8):
            await gate.enter()
        for _ in range(4):
            gate.narrow()
            gate.leave()
        waiting = [asyncio.create_task(gate.enter()) for _ in range(8)]
        for _ in range(4):
            gate.leave()
        await asyncio.sleep(0)
        return gate.in_flight, len(waiting)

    assert asyncio.run(width_after_burst()) == (4, 8)


def test_a_waiter_that_is_cancelled_as_it_is_admitted_gives_its_place_back():
    async def places_taken():
        gate = Gate(1)
        await gate.enter()
        waiter = asyncio.create_task(gate.enter())
        await asyncio.sleep(0)
        gate.leave()
        waiter.cancel()
        await asyncio.wait([waiter])
        return gate.in_flight

    assert asyncio.run(places_taken()) == 0
