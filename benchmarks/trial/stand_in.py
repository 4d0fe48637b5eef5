"""Answers bulk sub-calls, for either engine, from what the generated sentences are known to say."""

import json
import re
from typing import NamedTuple

from benchmarks.trial.question import Fact

_GAP = r"(?:\s|\\n)+"
_ID = re.compile(r'^[\s\[(#*=-]*(?:\{"\w+": ?"?)?([A-Za-z]{0,2}\d+|[\w/-]+\.pdf)(?=[:\])|\t,"]|\.? |$)', re.M)
_FILE = re.compile(r"[\w/-]+\.pdf")
_PAGE = re.compile(r"\[page (\d+)\]")


class Found(NamedTuple):
    fact: Fact
    start: int
    sentence: str


class StandIn:
    def __init__(self, facts: dict[str, Fact]) -> None:
        self._facts = facts
        self._labels = {str(fact.value) for fact in facts.values() if not fact.topic}
        self._topic = next((fact.topic for fact in facts.values()), "")
        spaced = (_GAP.join(map(re.escape, sentence.split())) for sentence in facts)
        self._sentences = re.compile("|".join(spaced) or "(?!)")

    def reply(self, prompt: str) -> str | None:
        """None where it cannot tell what is wanted."""
        sentences = ((m.start(), re.sub(_GAP, " ", m[0])) for m in self._sentences.finditer(prompt))
        found = [Found(self._facts[sentence], start, sentence) for start, sentence in sentences]
        if self._topic:
            return self._extract(prompt, found)
        return self._label(prompt, found) if found else None

    def _label(self, prompt: str, found: list[Found]) -> str | None:
        asked = self._sentences.sub("", prompt).lower()
        named = sorted((label for label in self._labels if label in asked), key=asked.index)
        if not named:
            return None
        labels = [str(each.fact.value) for each in found]
        heads = [_ID.match(prompt[prompt.rfind("\n", 0, each.start) + 1 : each.start]) for each in found]
        ids = [head[1] if head else str(number) for number, head in enumerate(heads, 1)]
        if re.search(r"only the (ids|numbers)", asked):
            return ", ".join(id_ for id_, label in zip(ids, labels, strict=True) if label == named[0])
        if re.search(r"\byes\b", asked) and re.search(r"\bno\b", asked):
            labels = ["yes" if label == named[0] else "no" for label in labels]
        else:
            codes = {label: code for code, label in re.findall(r"\b(\w) ?= ?(\w+)", prompt)}
            labels = [codes.get(label, label) if label in named else "other" for label in labels]
        if fields := _listed_fields(prompt):
            items = [{"n": int(id_), fields[0]: label} for id_, label in zip(ids, labels, strict=True)]
            return json.dumps({"items": items})
        if re.search(r"json (array|list)", asked):
            return json.dumps(labels)
        if "json object" in asked:
            return json.dumps(dict(zip(ids, labels, strict=True)))
        if len(labels) == 1:
            return labels[0]
        if not any(heads):
            return "\n".join(labels)
        return "\n".join(f"{id_}: {label}" for id_, label in zip(ids, labels, strict=True))

    def _extract(self, prompt: str, found: list[Found]) -> str | None:
        listed = _listed_fields(prompt)
        fields = listed or list(dict.fromkeys(re.findall(r'"(\w+)"', prompt)))
        if "json" not in prompt.lower() or not any(re.search(self._topic, name) for name in fields):
            return None
        if '{"items": [...]}' in prompt:
            items = []
            for line in re.finditer(r"^(\d+): .*", prompt, re.M):
                here = next((each for each in found if line.start() <= each.start < line.end()), None)
                items.append({"n": int(line[1])} | self._row(prompt, here, fields))
            return json.dumps({"items": items})
        if not listed and (len(found) > 1 or re.search(r"json (array|list)", prompt, re.I)):
            return json.dumps([self._row(prompt, each, fields) for each in found])
        return json.dumps(self._row(prompt, found[0] if found else None, fields))

    def _row(self, prompt: str, found: Found | None, fields: list[str]) -> dict[str, object]:
        if not found:
            return dict.fromkeys(fields)
        before = prompt[: found.start]
        values = {
            "quote|sentence|clause|evidence|text": found.sentence,
            "page": next(map(int, reversed(_PAGE.findall(before))), None),
            "file": next(reversed(_FILE.findall(before)), None),
            "^(id|n)$": next(reversed(_ID.findall(before)), None),
            self._topic: found.fact.value,
        }
        return {name: next((v for key, v in values.items() if re.search(key, name)), None) for name in fields}


def _listed_fields(prompt: str) -> list[str]:
    """The fields of a request that `rlm` has worded."""
    return re.findall(r'^"(\w+)": (?:an? |one of|the sentence|true or)', prompt, re.M)
