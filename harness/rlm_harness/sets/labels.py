"""Label each line by its meaning, then count: the kind of task in OOLONG. The context holds no label."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from rlm_core import InputError
from rlm_harness.formats import read_text
from rlm_harness.sets.common import Record, Site, case, commonest, day

_USERS = ("ada", "bo", "cy", "di")
_MONTHS = {"2024-01": "January", "2024-02": "February", "2024-03": "March"}
_DAYS = 91
_GOODS = ("kettle", "lamp", "tent", "printer", "blender", "backpack", "monitor", "drill", "heater", "radio")
_TICKETS = {
    "billing": (
        "I was charged twice for the {}.",
        "The invoice for my {} shows the wrong tax.",
        "Why did the {} cost more than the price on the page?",
        "My card statement lists a fee that I never agreed to for the {}.",
    ),
    "delivery": (
        "My {} has still not turned up after three weeks.",
        "The courier left the {} at the wrong house.",
        "Tracking for the {} has not moved since Monday.",
        "Can the {} be sent to my office instead?",
    ),
    "defect": (
        "The {} fell apart the first time I used it.",
        "There is a crack down the side of my new {}.",
        "The {} arrived on time, but it does not work.",
        "After two days the {} began to smell of burning.",
    ),
    "account": (
        "I cannot sign in to see my {} order.",
        "The password link never came, so I cannot review the {}.",
        "Please delete my profile; I only made it to buy the {}.",
        "How do I change the email address that I used for the {}?",
    ),
    "praise": (
        "The {} is the best thing that I have bought this year.",
        "No complaints at all about the {}, thank you.",
        "My whole family loves the {}.",
        "I feared that the {} would break, but it has been flawless.",
    ),
}
_TREC_LABELS = {
    "ABBR": "abbreviation",
    "DESC": "description",
    "ENTY": "entity",
    "HUM": "human",
    "LOC": "location",
    "NUM": "numeric",
}
_TALLY = r"""let lines = ctx_grep("{pattern}").split("\n");
let texts = lines.map(|line| regex_captures("^\S+ \S+ (.*)", line)[1]);
let tally = count_by(llm_label(texts, "Which label fits?", {labels}));
final_answer({answer});"""


def cases(site: Site) -> Iterator[Record]:
    tickets = {
        text.format(good): label for label, texts in _TICKETS.items() for text in texts for good in _GOODS
    }
    return _label_then_count(
        "tickets.txt", "a customer's message, to be labelled by its topic", tickets, site
    )


def over_trec(path: Path) -> Callable[[Site], Iterator[Record]]:
    """The same over TREC question classification (Li and Roth, 2002): a .label file, or a folder of them."""
    questions: dict[str, str] = {}
    for file in sorted(path.glob("*.label")) if path.is_dir() else [path]:
        for number, line in enumerate(read_text(file).split("\n"), 1):
            if not (words := line.split()):
                continue
            if not (label := _TREC_LABELS.get(words[0].partition(":")[0].upper())) or len(words) < 2:
                raise InputError(f"{file}, line {number}, is not of TREC's form `LOC:city Where is ... ?`")
            questions.setdefault(" ".join(words[1:]), label)
    if not questions:
        raise InputError(f"there are no labelled questions in {path}; name a file such as train_5500.label")
    about = "a question, to be labelled by the kind of answer that it asks for"
    return partial(_label_then_count, "questions.txt", about, questions)


def _label_then_count(file: str, about: str, pool: Mapping[str, str], site: Site) -> Iterator[Record]:
    random, texts = site.random, list(pool)
    lines = site.count(21 + sum(map(len, texts)) // len(texts), least=12)
    random.shuffle(texts)
    used: dict[str, str] = {}
    tallies: dict[str, Counter[str]] = {scope: Counter() for scope in ("", *_USERS, *_MONTHS)}

    def entries() -> Iterator[str]:
        for line in range(lines):
            # Every text is used once before any is used again, and every user and month has some.
            text = texts[line] if line < len(texts) else random.choice(texts)
            user = _USERS[line] if line < len(_USERS) else random.choice(_USERS)
            date = day(line * _DAYS // lines)
            used[text] = pool[text]
            for scope in ("", user, date[:7]):
                tallies[scope][pool[text]] += 1
            yield f"{date} user={user} {text}"

    site.write(file, entries())
    labels = sorted(set(pool.values()))
    intro = f"Each line holds a date, a user and {about}, as one of: {', '.join(labels)}."

    def ask(question: str, pattern: str, expected: object, answer: str) -> Record:
        script = _TALLY.format(pattern=pattern, labels=json.dumps(labels), answer=answer)
        return case(file, f"{intro} {question}", "oolong", expected, script) | {"harness_labels": used}

    scopes = [("", "lines", ".")] * 2
    scopes += [(user, f"lines from user {user}", f"^\\S+ user={user} ") for user in random.sample(_USERS, 2)]
    scopes += [
        (month, f"lines from {_MONTHS[month]}", f"^{month}") for month in random.sample(list(_MONTHS), 2)
    ]
    asked = set()
    for scope, which, pattern in scopes:
        found = sorted(tallies[scope])
        label = random.choice([label for label in found if (scope, label) not in asked] or found)
        asked.add((scope, label))
        question = f"How many {which} have the label {label}? Answer with the number only."
        yield ask(question, pattern, tallies[scope][label], f'tally["{label}"]')
    for scope, which, pattern in scopes[2::2]:
        question = f"Which label is the most common among the {which}? Answer with one label only."
        yield ask(question, pattern, commonest(tallies[scope]), "top(tally, 1)[0].key")
