"""A stand-in model for jobs: it knows each item's true label, and can garble its replies."""

import asyncio
import json
import random
import re
import zlib

from rlm_core.judge import shares
from rlm_providers import ScriptedProvider, TransientError

LABELS = ["fees", "delay", "other"]
LABEL_ALL = f'llm_label(ctx_lines(), "What is it about?", {json.dumps(LABELS)})'


def truth(text):
    return LABELS[zlib.crc32(text.encode()) % len(LABELS)]


def tickets(count):
    return [f"ticket {number} from a customer" for number in range(count)]


def items_in(prompt):
    return re.findall(r"^\d+: (.*)$", prompt, re.MULTILINE)


def sent(provider):
    """Every item that reached the provider, in order."""
    return [item for request in provider.requests for item in items_in(request.messages[-1].content)]


def reply_to(prompt, label=truth):
    return "\n".join(f"{number}: {label(item)}" for number, item in enumerate(items_in(prompt), 1))


def garbled(prompt, rng):
    """A reply with one of the faults that models make."""
    labels = [truth(item) for item in items_in(prompt)]
    numbers, at = list(range(1, len(labels) + 1)), rng.randrange(len(labels))
    fault = rng.choice(FAULTS)
    fault(numbers, labels, at, rng)
    return "\n".join(f"{number}: {label}" for number, label in zip(numbers, labels, strict=False))


def drop(numbers, labels, at, rng):
    del numbers[at], labels[at]


def drop_and_renumber(numbers, labels, at, rng):
    del labels[at]


def drop_and_find_the_place_again(numbers, labels, at, rng):
    del labels[at], numbers[rng.randrange(at, len(numbers))]


def drop_and_fill_the_end(numbers, labels, at, rng):
    del labels[at]
    labels.append("n/a")


def double(numbers, labels, at, rng):
    numbers.insert(at, numbers[at])
    labels.insert(at, rng.choice(LABELS))


def invent_and_renumber(numbers, labels, at, rng):
    labels.insert(at, rng.choice(LABELS))
    numbers.append(len(labels))


def invent_a_line(numbers, labels, at, rng):
    numbers.insert(at, 999)
    labels.insert(at, rng.choice(LABELS))


def invent_a_label(numbers, labels, at, rng):
    labels[at] = "refunds"


def count_from_zero(numbers, labels, at, rng):
    numbers.insert(0, 0)


def reorder(numbers, labels, at, rng):
    numbers.reverse()
    labels.reverse()


def recase(numbers, labels, at, rng):
    labels[:] = map(str.upper, labels)


FAULTS = [
    *(drop, drop_and_renumber, drop_and_find_the_place_again, double, invent_and_renumber),
    *(drop_and_fill_the_end, invent_a_line, invent_a_label, count_from_zero, reorder, recase),
]


def labeller(label=truth, **options):
    return ScriptedProvider(lambda request: reply_to(request.messages[-1].content, label), **options)


def unreliable(seed):
    """It garbles a fifth of its replies and fails a tenth of its calls."""
    rng = random.Random(seed)

    def respond(request):
        if rng.random() < 0.1:
            raise TransientError("overloaded")
        prompt = request.messages[-1].content
        return garbled(prompt, rng) if rng.random() < 0.2 else reply_to(prompt)

    return ScriptedProvider(respond)


def obliging(request):
    """A valid reply to any request of a job: the first label, null fields, or the item itself."""
    prompt = request.messages[-1].content
    if labels := re.search(r"The labels are (.*)", request.messages[0].content):
        return reply_to(prompt, lambda _: json.loads(labels[1])[0])
    if not request.schema:
        return reply_to(prompt, str)
    fields = request.schema["properties"]
    if "items" not in fields:
        return json.dumps(dict.fromkeys(fields))
    nulls = dict.fromkeys(fields["items"]["items"]["properties"])
    return json.dumps({"items": [nulls | {"n": n + 1} for n in range(len(items_in(prompt)))]})


def coverage(seed, trials=200):
    """The share of estimates whose interval holds the truth, on sorted items with common and rare labels."""
    rng, held = random.Random(seed), 0
    for _ in range(trials):
        total = rng.randrange(1000, 50_000)
        yes = int(total * rng.choice([0.0005, 0.005, 0.03, 0.2, 0.5]))
        _, drawn = shares.draw(list(range(total)), shares.largest_sample(0.02))

        async def labels(count, drawn=drawn, yes=yes):
            return ["yes" if item < yes else "no" for _, item in drawn[:count]]

        found, _ = asyncio.run(shares.estimate(labels, ["yes", "no"], total, 0.02))
        assert found["yes"].error <= 0.02 * total
        held += found["yes"].low <= yes <= found["yes"].high
    return held / trials
