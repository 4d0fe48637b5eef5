import asyncio
import random

import pytest

from rlm_providers import CallFailed, OpenAIProvider, ProviderError, TransientError, Unreachable, with_retries
from tests.model_server import Drop, ModelServer
from tests.providers.calls import prompt, refusal


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    """The waits that were asked for, none of which takes time."""
    delays, sleep = [], asyncio.sleep

    async def record(delay):
        delays.append(delay)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record)
    return delays


def keep_failing(error):
    announced = []

    async def attempt():
        raise error

    with pytest.raises(ProviderError) as caught:
        asyncio.run(with_retries(attempt, on_retry=lambda _, delay: announced.append(delay)))
    return caught.value, announced


def test_retries_are_bounded_and_announced(slept):
    error, announced = keep_failing(TransientError("busy", rate_limited=True))
    assert type(error) is CallFailed
    assert "busy; gave up after 10 attempts, so lower `concurrency`" in str(error)
    assert announced == slept
    assert announced[0] <= 0.1 and 15 < sum(announced) < 45
    assert keep_failing(TransientError("busy"))[1] != announced


def test_an_absent_server_ends_the_run_soon():
    error, announced = keep_failing(Unreachable("cannot connect"))
    assert type(error) is ProviderError
    assert 0 < sum(announced) < 2


def test_a_fatal_error_is_not_retried():
    fatal = ProviderError("wrong key")
    assert keep_failing(fatal) == (fatal, [])


def test_retry_after_is_honoured_within_bounds():
    assert min(keep_failing(TransientError("busy", retry_after=20))[1]) >= 20
    error, announced = keep_failing(TransientError("busy", retry_after=3600))
    assert (type(error), announced) == (ProviderError, [])
    assert "3,600 s" in str(error)


def test_calls_get_through_when_a_fifth_fail():
    rng = random.Random(3)
    faults = [refusal(429, "Slow down"), refusal(500, "Oops"), Drop()]
    retried = []

    async def fan_out(provider):
        gate = asyncio.Semaphore(32)

        async def call(text):
            async with gate:
                reply = await with_retries(
                    lambda: provider.complete(prompt(text)), on_retry=lambda error, _: retried.append(error)
                )
                assert reply.text == text

        await asyncio.gather(*(call(str(n)) for n in range(500)))
        await provider.aclose()

    with ModelServer(lambda m: rng.choice(faults) if rng.random() < 0.2 else m[0]["content"]) as server:
        asyncio.run(fan_out(OpenAIProvider("m", base_url=server.url)))
    assert len(server.requests) - 500 == len(retried) > 50
