"""An outage, seen in logs of three formats and two time zones, among errors that were always there."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from rlm_harness.sets.common import NUMBER_ONLY, Record, Site, case, commonest

_FOLDER = "incident"
_DAY = datetime(2024, 3, 5)
_SERVICES = ("pricing", "search", "ledger", "mailer", "catalog", "gateway")
_PATHS = ("/cart", "/checkout", "/orders", "/help")
_USUAL, *_NEW = ("SessionExpiredError", "PoolExhaustedError", "SchemaMismatchError", "CertificateError")
# The web server logs in local time.
_OFFSET = timedelta(hours=2)
_QUERY = r"""final_answer(sql(`WITH errors AS (
    SELECT time, regexp_extract(text, 'id=(\w+)', 1) AS id, regexp_extract(text, '\w+Error') AS kind
    FROM log WHERE level = 'ERROR'
), outage AS (
    FROM errors WHERE kind = (SELECT kind FROM errors GROUP BY 1 ORDER BY min(time) DESC LIMIT 1)
), web AS (
    SELECT time, regexp_extract(text, 'id=(\w+)', 1) AS id, split_part(text, ' ', 3) AS who,
        split_part(text, ' ', 7) AS path, split_part(text, ' ', 9) AS status
    FROM log WHERE file LIKE '%access.log'
), deploys AS (
    SELECT time, regexp_extract(text, 'service=(\w+)', 1) AS service FROM log WHERE file LIKE '%deploys.log'
) {}`)[0].v);"""


class _Request(NamedTuple):
    id: str
    time: datetime
    user: str
    path: str
    error: str


def _requests(seed: int, count: int, start: int, new: str) -> Iterator[_Request]:
    """The same on each call, so that no log need be held in memory. The outage takes a tenth of the day."""
    random = Random(seed)
    for number in range(count):
        error = _USUAL if not number or random.random() < 0.03 else ""
        if number == start or (start < number < start + count // 10 and random.random() < 0.7):
            error = new
        time = _DAY + timedelta(seconds=number * 86_400 // count)
        yield _Request(f"r{number:07}", time, f"user{random.randrange(300)}", random.choice(_PATHS), error)


def _web_line(request: _Request) -> str:
    stamp, status = f"{request.time + _OFFSET:%d/%b/%Y:%H:%M:%S} +0200", 500 if request.error else 200
    return f'10.0.0.1 - {request.user} [{stamp}] "GET {request.path} HTTP/1.1" {status} 512 id={request.id}'


def _app_record(request: _Request) -> str:
    head = f"{request.time:%Y-%m-%dT%H:%M:%S}Z"
    if not request.error:
        return f"{head} INFO request served id={request.id}"
    trace = (
        f'Traceback (most recent call last):\n  File "app.py", line 41, in handle\n{request.error}: gave up'
    )
    return f"{head} ERROR request failed id={request.id}\n{trace}"


def cases(site: Site) -> Iterator[Record]:
    random, count = site.random, site.count(152, least=40)
    start, new = random.randrange(count // 4, count * 3 // 4), random.choice(_NEW)
    recipe = (random.getrandbits(32), count, start, new)
    site.write(f"{_FOLDER}/access.log", map(_web_line, _requests(*recipe)))
    site.write(f"{_FOLDER}/app.log", map(_app_record, _requests(*recipe)))
    failed = [request for request in _requests(*recipe) if request.error]
    outage = [request for request in failed if request.error == new]
    began, hour = outage[0].time, (outage[0].time + timedelta(hours=1)).hour

    # One deploy comes just before the outage's local time, for a reader who overlooks the zones.
    services, minutes = random.sample(_SERVICES, 5), (-200, -45, -2, 118, 260)
    site.write(
        f"{_FOLDER}/deploys.log",
        (
            f"{began + timedelta(minutes=shift):%Y-%m-%d %H:%M:%S} UTC deployed service={service}"
            for service, shift in zip(services, minutes, strict=True)
        ),
    )

    def ask(question: str, scorer: str, expected: object, select: str) -> Record:
        query = f"An outage began when a kind of error appeared that had not been seen before. {question}"
        return case(_FOLDER, query, scorer, expected, _QUERY.format(select))

    joined = "FROM outage JOIN web USING (id)"
    yield ask("Which error is it? Answer with its name only.", "exact", new, "SELECT kind AS v FROM outage")
    yield ask(
        "When did it first appear, in UTC? Answer with the time only, as HH:MM:SS.",
        "exact",
        f"{began:%H:%M:%S}",
        "SELECT strftime(min(time), '%H:%M:%S') AS v FROM outage",
    )
    yield ask(
        "Which service was the last to be deployed before that? Answer with its name only.",
        "exact",
        services[2],
        "SELECT arg_max(service, time) AS v FROM deploys WHERE time < (SELECT min(time) FROM outage)",
    )
    yield ask(
        f"How many requests failed with that error? {NUMBER_ONLY}",
        "numeric",
        len(outage),
        "SELECT count(*) AS v FROM outage",
    )
    yield ask(
        f"How many seconds passed from the first such error to the last? {NUMBER_ONLY}",
        "numeric",
        (outage[-1].time - began).seconds,
        "SELECT date_diff('second', min(time), max(time)) AS v FROM outage",
    )
    yield ask(
        f"How many different users had a request fail with that error? {NUMBER_ONLY}",
        "numeric",
        len({request.user for request in outage}),
        f"SELECT count(DISTINCT who) AS v {joined}",
    )
    yield ask(
        "Which path had the most requests fail with that error? Answer with one path only.",
        "exact",
        commonest(Counter(request.path for request in outage)),
        f"SELECT path AS v {joined} GROUP BY 1 ORDER BY count(*) DESC",
    )
    yield ask(
        f"How many requests got status 500, for any reason, from {hour:02}:00 to {hour:02}:59:59 UTC? "
        + NUMBER_ONLY,
        "numeric",
        sum(request.time.hour == hour for request in failed),
        f"SELECT count(*) AS v FROM web WHERE status = '500' AND hour(time) = {hour}",
    )
