"""A DataFrame labelled row by row."""

import pandas as pd

from rlm_core import Rlm
from rlm_providers import Request, ScriptedProvider

SCRIPT = """
    let rows = sql("SELECT id, text FROM tickets ORDER BY id");
    let topics = llm_label(rows.map(|row| row.text), "What is the complaint about?", ["fees", "delay"]);
    final_answer(rows.map(|row, i| #{id: row.id, topic: topics[i]}));
"""


def stand_in(request: Request) -> str:
    """Plays the model by keyword, so the example needs no key. Use OpenAIProvider() or another instead."""
    if request.turn:
        return SCRIPT
    items = [line.partition(": ") for line in request.messages[-1].content.splitlines()]
    return "\n".join(f"{n}: {'fees' if 'charge' in text else 'delay'}" for n, _, text in items if n.isdigit())


texts = ["I was charged twice.", "My parcel is a week late.", "Why is there a service charge?"]
tickets = pd.DataFrame({"id": [1, 2, 3], "text": texts})

result = Rlm(ScriptedProvider(stand_in)).run("Give each ticket's id and topic.", {"tickets": tickets})
print(tickets.merge(pd.DataFrame(result.value), on="id").to_string(index=False))
