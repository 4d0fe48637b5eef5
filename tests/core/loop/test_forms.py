"""The forms of lines in the first message: what they say must hold for every line."""

import random
import re

import pytest

from rlm_core.loop.overview import overview
from rlm_core.workspace import Workspace

LINES = 900


def forms(files):
    with Workspace.open(files) as workspace:
        return re.findall(r"(?m)^ *([\d,]+×.*)", overview(workspace).partition("these forms:")[2])


def log(messages):
    return "".join(
        f"2026-03-0{1 + n % 2} 10:{n // 60 % 60:02}:{n % 60:02} {m}\n" for n, m in enumerate(messages)
    )


def test_a_field_lists_its_values_even_one_that_occurs_once():
    statuses = [503 if n == 700 else (200, 404)[n % 7 == 0] for n in range(LINES)]
    text = log(f"GET /{('cart', 'pay', 'pay')[n % 3]} status={s} in {n} ms" for n, s in enumerate(statuses))
    assert forms({"web.log": text}) == [
        "900× 2026-03-01 10:00:00 GET /{pay|cart} status={200|404|503} in 0 ms"
    ]


def test_different_messages_with_the_same_delimiters_stay_apart():
    text = log(f"INFO job {n} started" if n % 3 else f"WARN lease {n} expired" for n in range(LINES))
    assert forms({"a.log": text}) == [
        "600× 2026-03-02 10:00:01 INFO job 1 started",
        "300× 2026-03-01 10:00:00 WARN lease 0 expired",
    ]


def test_a_field_of_many_values_shows_each_way_of_writing_them():
    callers = (f"0{7000 + n}" if n % 5 else f"+44{7000 + n}" if n else "withheld" for n in range(LINES))
    [form] = forms({"a.log": log(f"call from={caller}" for caller in callers)})
    assert form.endswith("from={withheld|07001|+447005|...}")


def test_printed_reports_keep_their_spacing_and_say_that_they_overlap():
    rows = [f"{n:<6}{('North', 'East')[n % 2]:<8}{n * 3:>7} GBP net" for n in range(LINES)]
    pages = [
        [line for at in range(0, 500, 50) for line in ["DOC   DEPOT     VALUE", *some[at : at + 50]]]
        for some in (rows, rows[400:])
    ]
    found = forms({f"sales-q{n}.txt": "\n".join(lines) for n, lines in enumerate(pages)})
    assert found == [
        "1,000× (900 distinct; some are in several files) 0     {North|East}         0 GBP net",
        "20× DOC   DEPOT     VALUE",
    ]


def test_a_large_log_has_the_forms_of_a_sample():
    with Workspace.open({"a.log": log(f"served {n}" for n in range(LINES)) * 500}) as workspace:
        assert "The lines of a sample have these forms:" in overview(workspace)


def test_prose_has_no_forms():
    chance, words = random.Random(0), [a + b for a in "klmnprst" for b in ("ay", "ow", "in")]
    assert not forms({"story.txt": "\n".join(" ".join(chance.choices(words, k=9)) for _ in range(LINES))})


@pytest.mark.parametrize(
    "message",
    [
        "connect host=db;password={}",
        "login user=ann api_key={}",
        '"Authorization": "Bearer {}"',
        '"name": "Authorization",\n"value": "Bearer {}"',
    ],
)
def test_secrets_are_not_listed_as_values(message):
    secrets = ["q7Zr81mK2xV9w3Lp0aB4", "H5n2Vb8Ws1Yc6Tj3Kd9e"]
    assert not forms({"a.log": log(message.format(secrets[n % 2]) for n in range(LINES))})


def as_regex(form):
    """What a form claims of its lines."""

    def pattern(part):
        if not part.startswith("{"):
            return re.sub(r"\d+", r"\\d+", re.escape(part))
        return r"\S*" if part.endswith("...}") else f"(?:{'|'.join(map(re.escape, part[1:-1].split('|')))})"

    return re.compile("".join(map(pattern, re.split(r"(\{.*?\})", form))))


@pytest.mark.parametrize("seed", range(30))
def test_every_line_fits_a_form(seed):
    chance = random.Random(seed)
    fields = [
        lambda: chance.choice(["red", "green", "grün"]),
        lambda: chance.choices(["ok", "lost"], [200, 1])[0],
        lambda: str(chance.randrange(10_000)),
        lambda: f"u{chance.randrange(500)}",
        lambda: f"id={chance.getrandbits(40):x}",
    ]
    layouts = [
        [
            (chance.choice([" ", " k=", "; ", " ["]), chance.choice(fields))
            for _ in range(chance.randint(1, 5))
        ]
        for _ in range(chance.randint(1, 3))
    ]
    lines = [
        "event" + "".join(f"{mark}{make()}" for mark, make in chance.choice(layouts)) for _ in range(LINES)
    ]
    found = [form.split("× ", 1) for form in forms({"events.txt": "\n".join(lines)})]
    patterns = [as_regex(form) for _, form in found]
    assert sum(int(count) for count, _ in found) == LINES
    assert all(any(pattern.fullmatch(line) for pattern in patterns) for line in lines)


def test_a_line_that_is_like_no_other_is_counted_but_not_quoted():
    filler = "".join(f"Line {n} of the filler.\n" for n in range(LINES))
    with Workspace.open({"a.txt": f"{filler}The word is pineapple.\n{filler * 3}"}) as workspace:
        message = overview(workspace)
    assert "and 1 line like no other" in message and "pineapple" not in message


def test_quoted_strings_are_one_field_where_their_words_would_make_too_many_forms():
    chance = random.Random(0)
    agents = [" ".join(chance.choices(["Foo/1.0", "(x; y)", "like", "k=v"], k=3 + n % 6)) for n in range(90)]
    [form] = forms({"a.log": log(f'{(200, 404)[n % 9 == 0]} "{agents[n % 90]}"' for n in range(LINES))})
    assert form.endswith(f'{{200|404}} "{{{agents[0]}|...}}"')


@pytest.mark.parametrize("seed", range(40))
def test_any_text_can_be_described(seed):
    chance = random.Random(seed)
    alphabet = chance.sample([*"ab1é \t\f\r\"'`|;=(){}<>\n\n\u2028", "  ", "10:00"], chance.randint(2, 9))
    lines = ["".join(chance.choices(alphabet, k=chance.randrange(12))) for _ in range(chance.randint(1, 40))]
    files = {f"part{n}.rpt": "\n".join(chance.choices(lines, k=2000)) for n in range(chance.randint(1, 3))}
    assert len("".join(forms(files))) <= 2700


def test_words_beside_a_time_or_like_a_month_are_listed():
    text = log(
        f"2026-01-01/{('ok', 'failed')[n % 3 == 0]} by {('May', 'Jan')[n % 5 == 0]}" for n in range(LINES)
    )
    assert forms({"a.log": text})[0].endswith(" 2026-01-01/{ok|failed} by {May|Jan}")
