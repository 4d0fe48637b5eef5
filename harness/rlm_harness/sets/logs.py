"""Counts, sums and rankings over every line of a web server's log."""

from collections import Counter
from collections.abc import Iterator

from rlm_harness.sets.common import NUMBER_ONLY, Record, Site, case, commonest

_FILE = "access.log"
_PATHS = ("/login", "/cart", "/search", "/checkout", "/orders", "/help")
_STATUSES = (200,) * 12 + (304, 401, 401, 404, 500, 503)
_FIELD = r"""fn field(pattern, name) {
    ctx_grep(pattern).split("\n").map(|line| regex_captures(name + "=(\S+)", line)[1])
}"""


def cases(site: Site) -> Iterator[Record]:
    random, lines = site.random, site.count(76, least=len(_STATUSES))
    addresses = [f"10.{random.randrange(256)}.{random.randrange(256)}.{host}" for host in range(1, 61)]
    by_status: Counter[int] = Counter()
    bytes_sent: Counter[int] = Counter()
    milliseconds: Counter[int] = Counter()
    slowest: Counter[int] = Counter()
    denied: Counter[str] = Counter()
    failing_paths: Counter[str] = Counter()
    failing_hours: Counter[str] = Counter()
    failing_addresses: set[str] = set()

    def requests() -> Iterator[str]:
        for line in range(lines):
            # The first lines go through every status, so that no question is about nothing.
            status = _STATUSES[line] if line < len(_STATUSES) else random.choice(_STATUSES)
            address, path = random.choice(addresses), random.choice(_PATHS)
            sent, taken = random.randrange(100, 50_000), int(random.lognormvariate(5, 1))
            hour, second = divmod(line * 86_400 // lines, 3600)
            by_status[status] += 1
            bytes_sent[status] += sent
            milliseconds[status] += taken
            slowest[status] = max(slowest[status], taken)
            if status == 401:
                denied[address] += 1
            if status >= 500:
                failing_paths[path] += 1
                failing_hours[str(hour)] += 1
            if status == 503:
                failing_addresses.add(address)
            time = f"2024-03-05T{hour:02}:{second // 60:02}:{second % 60:02}"
            yield f"{time} ip={address} path={path} status={status} bytes={sent} ms={taken}"

    site.write(_FILE, requests())

    def ask(query: str, scorer: str, expected: object, answer: str) -> Record:
        return case(_FILE, query, scorer, expected, f"{_FIELD}\nfinal_answer({answer});")

    yield ask(
        f"How many requests ended in a server error, a status of 500 or above? {NUMBER_ONLY}",
        "numeric",
        by_status[500] + by_status[503],
        'field("status=5", "status").len()',
    )
    yield ask(
        "Which IP address got status 401 most often? Answer with one address only.",
        "exact",
        commonest(denied),
        'top(count_by(field("status=401", "ip")), 1)[0].key',
    )
    yield ask(
        "Which path had the most server errors? Answer with one path only.",
        "exact",
        commonest(failing_paths),
        'top(count_by(field("status=5", "path")), 1)[0].key',
    )
    yield ask(
        f"How many bytes were sent in all with status 404? {NUMBER_ONLY}",
        "numeric",
        bytes_sent[404],
        'field("status=404", "bytes").map(|text| parse_int(text)).sum()',
    )
    yield ask(
        f"How many ms did requests with status 500 take on average, to one decimal? {NUMBER_ONLY}",
        "numeric",
        round(milliseconds[500] / by_status[500], 2),
        'mean(field("status=500", "ms").map(|text| parse_int(text))).to_fixed(1)',
    ) | {"tolerance": 0.06}
    yield ask(
        f"How many ms did the slowest request with status 304 take? {NUMBER_ONLY}",
        "numeric",
        slowest[304],
        'field("status=304", "ms").map(|text| parse_int(text)).max()',
    )
    yield ask(
        f"How many different IP addresses got status 503? {NUMBER_ONLY}",
        "numeric",
        len(failing_addresses),
        'field("status=503", "ip").unique().len()',
    )
    yield ask(
        f"In which hour of the day, from 0 to 23, were there the most server errors? {NUMBER_ONLY}",
        "numeric",
        commonest(failing_hours),
        'top(count_by(ctx_grep("status=5").split("\\n"), |line| line.sub_string(11, 2)), 1)[0].key',
    )
