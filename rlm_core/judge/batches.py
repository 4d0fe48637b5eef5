"""Cuts items into batches that fit the model, and words the request for one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rlm_core.calls.ledger import SHORTEST_REPLY
from rlm_core.judge.forms import Form
from rlm_core.judge.lines import numbered
from rlm_core.limits import Limits
from rlm_providers import Message, Request, Tokens, estimate_tokens
from rlm_providers.tokens import BYTES_PER_TOKEN

# Past these, models lose their place more often, and the shared prefix is already a small part of a call.
MOST_ITEMS, MOST_TOKENS = 100, 4000
# For a model whose window is not known; few take more.
_ASSUMED_WINDOW = 250_000
_HOPELESS, _PROBE_EVERY = 4, 16
_PREAMBLE_TOKENS = 100
_NUMBER_BYTES = len("00: \n")


@dataclass(frozen=True, slots=True)
class Batch:
    """The keys of some items. One that was asked in vain is halved; an item alone is asked again."""

    keys: list[str]
    halvings: int = 0
    attempt: int = 1
    problem: str = ""  # with the attempt before

    def halved(self, keys: list[str]) -> list["Batch"]:
        size = (len(self.keys) + 1) // 2
        return [Batch(keys[at : at + size], self.halvings + 1) for at in range(0, len(keys), size)]

    def again(self, problem: str) -> "Batch":
        return replace(self, attempt=self.attempt + 1, problem=problem)


class Sizes:
    """Learns which sizes of batch a model keeps failing at, so that they are halved without being sent."""

    def __init__(self) -> None:
        self._failures_in_a_row: Counter[int | None] = Counter()
        self._any_worked = False

    def note(self, batch: Batch, *, worked: bool) -> None:
        self._any_worked |= worked
        size = self._size(batch)
        self._failures_in_a_row[size] = 0 if worked else self._failures_in_a_row[size] + 1

    def skips(self, batch: Batch) -> bool:
        size = self._size(batch)
        if self._failures_in_a_row[size] < _HOPELESS:
            return False
        # The cause may pass, as an outage does, so one is still sent now and then.
        self._failures_in_a_row[size] += 1
        return self._failures_in_a_row[size] % _PROBE_EVERY != 0

    def _size(self, batch: Batch) -> int | None:
        """Until a batch has worked, all sizes count as one: a weak model can do none."""
        return batch.halvings if self._any_worked else None


class Batcher:
    def __init__(self, form: Form, lines: dict[str, str], limits: Limits, window: int | None) -> None:
        self._form = form
        self._lines = lines
        self._limits = limits
        self._window = window or _ASSUMED_WINDOW
        self._instructions = {alone: form.instructions(alone) for alone in (False, True)}
        self._schemas = {alone: form.schema(alone) for alone in (False, True)}
        self._prefix_tokens = estimate_tokens(self._instructions[False])
        self.longest_item = self._window - self._prefix_tokens - SHORTEST_REPLY

    def batches(self, keys: list[str]) -> Iterator[tuple[Batch, Tokens]]:
        """Each batch with the tokens that it is likely to take."""
        # Half of what the window and the reply allow, as the counts are estimates.
        room, reply_room = self.longest_item / 2, self._limits.max_reply_tokens / 2
        most_tokens = room if self._limits.batch_size else MOST_TOKENS
        most_items = self._limits.batch_size or MOST_ITEMS
        start, sent, written = 0, 0.0, 0.0
        for index, key in enumerate(keys):
            line = self._lines[key]
            size = len(line) if line.isascii() else len(line.encode(errors="replace"))
            tokens = (size + _NUMBER_BYTES) / BYTES_PER_TOKEN
            reply = self._form.reply_tokens(int(tokens))
            if index > start and (
                index - start == most_items
                or sent + tokens > most_tokens
                or written + reply > reply_room
                or sent + tokens + written + reply > room
            ):
                yield Batch(keys[start:index]), Tokens(self._prefix_tokens + int(sent), int(written))
                start, sent, written = index, 0.0, 0.0
            sent, written = sent + tokens, written + reply
        if keys:
            yield Batch(keys[start:]), Tokens(self._prefix_tokens + int(sent), int(written))

    def request(self, batch: Batch, key: str = "") -> Request:
        count = len(batch.keys)
        instructions = self._instructions[count == 1]
        items = numbered(self._lines[key] for key in batch.keys)
        room = self._limits.max_reply_tokens
        if batch.problem:
            instructions += reminder(batch.attempt, batch.problem)
        elif most := self._form.most_reply_tokens(count):
            room = min(room, most + _PREAMBLE_TOKENS)  # Weak models ramble to the limit.
        room = min(room, max(SHORTEST_REPLY, (self.longest_item - estimate_tokens(items)) // 2))
        messages = (Message("system", instructions), Message("user", items))
        return Request(messages, room, key=key, schema=self._schemas[count == 1], cache_system=True)


def reminder(attempt: int, problem: str) -> str:
    """It differs each time, as a model that is not sampled would only repeat itself."""
    return f"\nThis is attempt {attempt}. Your last reply could not be used: {problem}."
