"""Terms that each of many leases puts in its own words, among clauses with other figures."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from statistics import fmean

from rlm_harness.sets.common import NUMBER_ONLY, Record, Site, case, commonest, word

_FOLDER = "leases"
_CLAUSES = 20
_PERIODS = {"one month": 1, "three (3) months": 3, "half a year": 6, "9 months": 9, "a full year": 12}
_NOTICES = {
    wording.format(period): str(months)
    for wording, (period, months) in product(
        (
            "Either party may end this lease on notice of {}.",
            "The Tenant is free to move out {} after saying so in writing.",
            "This lease runs until {} after one side tells the other that it is to stop.",
        ),
        _PERIODS.items(),
    )
}
_REPAIRS = {
    "The Landlord shall keep the roof in good repair.": "landlord",
    "The Tenant need never pay for work on the roof; that falls to the owner.": "landlord",
    "Should the roof leak, the occupier mends it at their own cost.": "tenant",
    "The Landlord has no duty to mend the roof, which the Tenant takes on.": "tenant",
}
_OTHERS = (
    "The rent may be reviewed on notice of {} months.",
    "The deposit is returned within {} weeks of the end of this lease.",
    "The Landlord may inspect the roof and the drains {} times a year.",
    "The Tenant shall redecorate the premises every {} years.",
    "No more than {} vehicles may be parked in the yard overnight.",
)
_NOTICE = ("How many months of notice end the lease?", '"int"', _NOTICES)
_REPAIR = ("Who pays for repairs to the roof?", '["landlord", "tenant"]', _REPAIRS)
_SCRIPT = """let rows = llm_extract({files}, "{task}", #{{value: {kind}}});
let values = rows.map(|row| row.value);
final_answer({answer});"""


def cases(site: Site) -> Iterator[Record]:
    random, count = site.random, site.count(68 * _CLAUSES, least=len(_PERIODS))
    first = random.randrange(10**6)
    months: dict[str, int] = {}
    payers: dict[str, str] = {}
    for number in range(count):
        name = word(first + number)
        # The first leases have every period and both payers, so that no question is about nothing.
        notice = random.choice(list(_NOTICES)[number :: len(_PERIODS)] if number < 5 else list(_NOTICES))
        repair = list(_REPAIRS)[number] if number < len(_REPAIRS) else random.choice(list(_REPAIRS))
        months[name], payers[name] = int(_NOTICES[notice]), _REPAIRS[repair]
        others = [random.choice(_OTHERS).format(random.randint(2, 12)) for _ in range(_CLAUSES - 2)]
        clauses = random.sample([notice, repair, *others], _CLAUSES)
        lines = (f"{place}. {clause}" for place, clause in enumerate(clauses, 1))
        site.write(f"{_FOLDER}/{name}.txt", [f"Lease of the premises at {name.title()} Street", "", *lines])

    def ask(
        query: str, expected: object, term: tuple[str, str, dict[str, str]], answer: str, files: str = "*.txt"
    ) -> Record:
        task, kind, labels = term
        script = _SCRIPT.format(files=json.dumps(files), task=task, kind=kind, answer=answer)
        scorer = "exact" if isinstance(expected, str) else "numeric"
        return case(_FOLDER, query, scorer, expected, script) | {"harness_labels": labels}

    one, other = random.sample(list(months), 2)
    query = f"How many months of notice end the lease at {one.title()} Street? {NUMBER_ONLY}"
    yield ask(query, months[one], _NOTICE, "values[0]", f"{one}.txt")
    query = f"Who pays for roof repairs at {other.title()} Street? Answer with landlord or tenant only."
    yield ask(query, payers[other], _REPAIR, "values[0]", f"{other}.txt")
    yield ask(
        f"How many leases need notice of more than three months to end? {NUMBER_ONLY}",
        sum(period > 3 for period in months.values()),
        _NOTICE,
        "values.filter(|months| months > 3).len()",
    )
    yield ask(
        f"How many months of notice end a lease on average, to one decimal? {NUMBER_ONLY}",
        round(fmean(months.values()), 2),
        _NOTICE,
        "mean(values).to_fixed(1)",
    ) | {"tolerance": 0.06}
    yield ask(
        f"Which period of notice to end a lease is the most common, in months? {NUMBER_ONLY}",
        commonest(Counter(map(str, months.values()))),
        _NOTICE,
        "top(count_by(values), 1)[0].key",
    )
    yield ask(
        f"Under how many leases does the tenant pay for roof repairs? {NUMBER_ONLY}",
        list(payers.values()).count("tenant"),
        _REPAIR,
        "count_by(values).tenant",
    )
    for words, period in (("one month", 1), ("twelve months", 12)):
        yield ask(
            f"Which leases end on notice of {words}? Answer with one file name a line, without its folder.",
            [f"{name}.txt" for name in months if months[name] == period],
            _NOTICE,
            f'rows.filter(|row| row.value == {period}).map(|row| row.file.split("/")[-1]).join("\\n")',
        ) | {"scorer": "set_f1"}
