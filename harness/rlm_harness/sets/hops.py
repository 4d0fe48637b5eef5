"""Look-ups in which each fact leads to the next."""

from collections.abc import Iterator

from rlm_harness.sets.common import CASES, Record, Site, case, word

_FILE = "directory.txt"
_FOLLOW = r"""fn follow(name, link) { regex_captures("(\w+)\.$", ctx_grep(`^${name} ${link} `))[1] }"""
_CLIMB = 'let at = "{}";\nfor level in 0..{} {{ at = follow(at, "reports to"); }}'
_CHILD = r"""final_answer(regex_captures("(\w+)\.$", ctx_grep("is based in"))[1]);"""


def cases(site: Site) -> Iterator[Record]:
    random, count = site.random, site.count(80, least=2 * CASES)
    names = [word(number).title() for number in random.sample(range(20_000_000), count + count // 2)]
    people, teams, towns = names[:count], names[count::2], names[count + 1 :: 2]
    manager = {person: people[index - random.randrange(1, count)] for index, person in enumerate(people)}
    team = {person: random.choice(teams) for person in people}
    town = {name: random.choice(towns) for name in teams}
    links = {"reports to": manager, "works in team": team, "is based in": town}
    facts = [
        f"{name} {link} {target}." for link, targets in links.items() for name, target in targets.items()
    ]
    random.shuffle(facts)
    site.write(_FILE, facts)

    for index, person in enumerate(random.sample(people, CASES)):
        levels, reached = 1 + index % 4, person
        for _ in range(levels):
            reached = manager[reached]
        who = person + "'s manager" * levels
        climb = f"{_FOLLOW}\n{_CLIMB.format(person, levels)}\n"
        if index < CASES // 2:
            query = f"In which team does {who} work? Answer with its name only."
            yield case(
                _FILE, query, "exact", team[reached], climb + 'final_answer(follow(at, "works in team"));'
            )
        else:
            query = f"In which town is the team of {who} based? Answer with its name only."
            delegate = (
                'final_answer(rlm_call("Where is this team based?", ctx_grep(follow(at, "works in team"))));'
            )
            yield case(_FILE, query, "exact", town[team[reached]], climb + delegate, _CHILD)
