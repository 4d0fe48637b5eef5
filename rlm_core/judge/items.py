"""A job's items, each known by a key, so that equal ones are judged once."""

import hashlib
from collections.abc import Iterable

from rlm_common.wording import clip
from rlm_core.judge.forms import Form
from rlm_core.judge.lines import as_line
from rlm_core.lang import Fault, Value
from rlm_core.lang.runtime.meter import paced


class Items:
    """`keys` has one for each item, in order, and `lines` the text of each distinct one.

    Make it on the script's thread, where its time and memory count against the script's limits. `names`
    are what errors call the items, in place of their indexes.
    """

    def __init__(self, form: Form, items: Iterable[Value], names: list[str] | None = None) -> None:
        self.form = form
        self.keys: list[str] = []
        self.lines: dict[str, str] = {}
        self._names = names
        salted = hashlib.blake2b(form.key.encode(), digest_size=12)
        for line in map(as_line, paced(items)):
            hashed = salted.copy()
            hashed.update(line.encode(errors="surrogatepass"))
            self.keys.append(key := hashed.hexdigest())
            self.lines[key] = line

    def too_long(self, key: str, detail: str) -> Fault:
        advice = "Cut it into pieces, or give it to rlm_call"
        return Fault(f"{self.describe(key)} is too long for the model ({detail}). {advice}")

    def describe(self, key: str) -> str:
        index = self.keys.index(key)
        return f"{self._names[index] if self._names else f'items[{index}]'} ({clip(self.lines[key], 80)!r})"
