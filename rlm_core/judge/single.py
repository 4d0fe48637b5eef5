"""One prompt, answered with checked fields."""

from rlm_core.calls.orders import Order, Origin
from rlm_core.calls.run_state import RunState
from rlm_core.digest import digest
from rlm_core.judge.batches import reminder
from rlm_core.judge.fields import Fields
from rlm_core.judge.lines import Invalid
from rlm_core.lang import Fault, Value
from rlm_providers import CallFailed, Message, Request, most_tokens

_ATTEMPTS = 3


async def ask_for_fields(form: Fields, name: str, state: RunState, origin: Origin) -> dict[str, Value]:
    """The prompt is the form's task. `name` is the same for the same call in any script of the run."""
    ending = problem = ""
    attempt = fresh_attempts = 0
    while fresh_attempts < _ATTEMPTS:
        attempt += 1
        messages = (Message("user", f"{form.task}\n\n{form.how_to_reply(alone=True)}{ending}"),)
        key = digest(name, state.useless_replies[name], attempt)
        # A bad reply from the journal is not counted, so a resumed run asks afresh.
        fresh_attempts += not state.caller.is_sent(key)
        request = Request(messages, state.limits.max_reply_tokens, key=key, schema=form.schema(alone=True))
        try:
            reply = await state.caller.call(
                Order(request, "llm", origin, state.sub_model, most_tokens(messages))
            )
            return form.check(form.read_one(reply, loosely=attempt >= _ATTEMPTS), "")
        except CallFailed as error:
            raise Fault(f"llm failed: {error}") from error
        except Invalid as invalid:
            problem = str(invalid)
            ending = reminder(attempt + 1, problem)
    state.useless_replies[name] += 1
    raise Fault(f"llm got no valid reply in {_ATTEMPTS} attempts. The last could not be used: {problem}")
