"""One agent's calls to its model, fitted to the model's window and to the budget."""

from collections.abc import Callable
from dataclasses import replace

from rlm_common.errors import RlmError
from rlm_common.wording import clip
from rlm_core.calls.ledger import SHORTEST_REPLY, Amount
from rlm_core.calls.orders import Order, Origin
from rlm_core.calls.run_state import RunState
from rlm_core.digest import digest
from rlm_core.loop import prompt
from rlm_core.loop.transcript import Transcript
from rlm_providers import PromptTooLong, Reply, Request, Turn, window_of
from rlm_providers.base import ROOT_REPLY_TOKENS

# In a small window, this share is left for the reply.
_REPLY_SHARE_OF_WINDOW = 0.25
# How much of a prompt that was too long is tried next.
_SHARE_AFTER_OVERFLOW = 0.7
# Kept back for the last call: tokens for the newest output, and as many for the reply.
_LAST_CALL_TOKENS = 1024


class Dialogue:
    """`origin` names the agent and its present turn."""

    def __init__(self, state: RunState, origin: Origin, question: str, transcript: Transcript) -> None:
        self.origin = origin
        self.transcript = transcript
        self._state = state
        self._question = question
        self._is_root = not origin.depth
        self._model = state.model if self._is_root else state.sub_model
        self._room: int | None = None  # tokens for the prompt, as learnt from a refusal

    async def next_reply(self) -> Reply:
        """Begin a turn and call the model, with older turns shortened as far as its window demands."""
        self._begin_turn()
        return await self._call(self._order)

    async def _call(self, next_order: Callable[[], Order]) -> Reply:
        self._fit()
        while True:
            order = next_order()
            try:
                return await self._state.caller.call(order)
            except PromptTooLong:
                # The refusal may have told the provider its window, and so have lowered the reply's share.
                if self._reply_tokens < order.request.max_output_tokens:
                    self._fit()
                    continue
                self._room = int(self.transcript.likely_tokens * _SHARE_AFTER_OVERFLOW)
                if not self._fit():
                    raise

    def keep_room_for_last_call(self) -> None:
        if self._is_root:
            order = self._order("." * _LAST_CALL_TOKENS)
            self._state.ledger.set_aside(order.quote.amount(_LAST_CALL_TOKENS))

    async def last_reply(self, limit: RlmError) -> Reply:
        """Ask for the best answer so far, with as much of the newest output as the budget still pays for."""
        if self._is_root:
            self._state.ledger.set_aside(Amount())
        reply = await self._call(lambda: self._last_order(limit))
        self._begin_turn()  # A trace gives the last call the number of the turn before it.
        return reply

    def _last_order(self, limit: RlmError) -> Order:
        length = len(unsent := self.transcript.unsent)
        while True:
            order = self._order(prompt.last_call(clip(unsent, length), limit))
            if not length or self._state.ledger.left.covers(order.quote.amount(SHORTEST_REPLY)):
                return order
            length = length * 3 // 4

    def _begin_turn(self) -> None:
        self.origin = replace(self.origin, turn=self.origin.turn + 1)
        if self._is_root:
            self._state.root_turn = self.origin.turn

    def _fit(self) -> bool:
        window = window_of(self._model.provider)
        rooms = [room for room in (window and window - self._reply_tokens, self._room) if room]
        return bool(rooms) and self.transcript.shorten_to(min(rooms))

    @property
    def _reply_tokens(self) -> int:
        wanted = max(self._state.limits.max_reply_tokens, ROOT_REPLY_TOKENS if self._is_root else 0)
        window = window_of(self._model.provider)
        return min(wanted, int(window * _REPLY_SHARE_OF_WINDOW)) if window else wanted

    def _order(self, closing: str | None = None) -> Order:
        origin, (messages, input_tokens) = self.origin, self.transcript.next_request(closing)
        turn = Turn(self._question, origin.depth, 0 if closing else origin.turn)
        key = digest(origin.agent, self._question, self.transcript.history_key, closing)
        request = Request(messages, self._reply_tokens, turn, key)
        return Order(request, "last" if closing else "turn", origin, self._model, input_tokens)
