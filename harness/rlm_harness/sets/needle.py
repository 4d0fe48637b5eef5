"""One fact in a haystack, among others that look like it."""

from collections.abc import Iterator

from rlm_harness.sets.common import CASES, Record, Site, case, word

_FILE = "notes.txt"
_FILLER = (
    "The {} vault was inspected, and nothing was amiss.",
    "A courier left two crates at the {} depot.",
    "Someone asked who keeps the access code of {}.",
    "Rain held up the repairs to the {} bridge.",
    "The night shift at {} has moved to Thursdays.",
)


def cases(site: Site) -> Iterator[Record]:
    random, lines = site.random, site.count(52, least=4 * CASES)
    names = [word(number).title() for number in random.sample(range(10**6), 200)]
    codes = [str(code) for code in random.sample(range(10**6, 10**7), 3 * CASES)]
    # One needle in each eighth of the text; its two decoys may be anywhere.
    band = lines // CASES
    planted = {
        index * band + random.randrange(band): f"The access code of the {name} vault is {codes[index]}."
        for index, name in enumerate(names[:CASES])
    }
    free = (line for line in random.sample(range(lines), 3 * CASES) if line not in planted)
    for name in names[:CASES]:
        planted[next(free)] = f"The access code of the {name} vault used to be {codes.pop()}."
        planted[next(free)] = f"The access code of the {name} annex is {codes.pop()}."
    site.write(
        _FILE,
        (planted.get(line) or random.choice(_FILLER).format(random.choice(names)) for line in range(lines)),
    )
    for name, code in zip(names, codes, strict=False):
        yield case(
            _FILE,
            f"What is the current access code of the {name} vault? Answer with the code only.",
            "numeric",
            code,
            f'print(ctx_grep("access code of the {name}"));',
            rf'final_answer(regex_captures("(\d+)", ctx_grep("{name} vault is"))[1]);',
        )
