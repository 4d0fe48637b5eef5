"""A second dozen questions on which the engine may be tuned."""

import json
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import product
from random import Random
from statistics import median

from benchmarks.trial.question import CANNOT_TELL, Exactly, Fact, Number, Questions, Row, Truth, Words
from benchmarks.trial.writing import moments, write_csv, write_lines, write_pdf, write_workbook

QUESTIONS = Questions()
ask = QUESTIONS.ask


def booking_logs(folder):
    """A gateway in UTC, three Java nodes in New York time with stack traces, and a database."""
    random, day = Random(11), datetime(2026, 5, 19)
    locked, freed = day + timedelta(hours=10, minutes=41), day + timedelta(hours=11, minutes=18)
    routes = {"/rooms": 60, "/quote": 140, "/book": 210, "/profile": 40, "/invoice": 90}
    gateway, nodes, requests = [], defaultdict(list), []
    for at in moments(random, day, 24, 60_000):
        route, node = random.choice(list(routes)), f"node{random.randint(1, 3)}"
        trace, tenant = f"{random.getrandbits(40):010x}", f"hotel-{int(random.random() ** 2 * 40) + 10}"
        slowdown = {"/invoice": 2.4, "/quote": 1.7}.get(route, 1) if at.hour >= 16 else 1
        took, error = int(routes[route] * slowdown * random.lognormvariate(0, 0.4)), ""
        if locked <= at < freed and route in ("/book", "/quote") and random.random() < 0.8:
            took, error = 30_000, "java.sql.SQLTransientConnectionException: pool exhausted after 30000ms"
        elif random.random() < 0.012:
            error = f"java.lang.IllegalStateException: stale session {random.randrange(9999)}"
        status = 500 if error else 200
        gateway.append(
            f"time={at:%FT%T}Z trace={trace} tenant={tenant} route={route} status={status} duration={took}ms"
        )
        head = f"{at - timedelta(hours=4):%F %T}.{at.microsecond // 1000:03}-04:00"
        if error:
            frames = [f"\tat com.inn.{part}.run({part}.java:{len(part) * 9})" for part in ("Dao", "Handler")]
            nodes[node] += [f"{head} ERROR [{trace}] c.i.Handler - request failed", error, *frames]
        else:
            nodes[node].append(f"{head} INFO  [{trace}] c.i.Handler - served {route}")
        requests.append((at, route, tenant, took, error))
    write_lines(folder / "gateway.log", gateway)
    for node, lines in nodes.items():
        write_lines(folder / node / "booking.log", lines)
    events = [
        (at, "app", f"checkpoint complete: wrote {at.second * 7} buffers")
        for at in moments(random, day, 24, 900)
    ]
    for at, user, statement in [
        (locked - timedelta(hours=4), "marta", "ALTER TABLE guests ADD COLUMN locale text"),
        (locked - timedelta(seconds=20), "etl_night", "VACUUM FULL reservations"),
        (locked + timedelta(hours=4), "marta", "REINDEX TABLE CONCURRENTLY rates"),
    ]:
        events.append((at, user, f"statement: {statement}"))
    waits = moments(random, locked, 0.6, 80)
    events += [(at, "app", "process still waiting for RowExclusiveLock on relation 16422") for at in waits]
    write_lines(
        folder / "postgresql.log",
        (f"{at:%F %T} UTC [{4000 + at.minute}] {user}@inn LOG:  {text}" for at, user, text in sorted(events)),
    )
    return requests


@ask(
    "logs",
    "We had an outage on 19 May. What set it off and who did that, which exception did it cause, and how "
    "many requests failed with that exception?",
)
def _(folder):
    failed = sum("pool" in error for *_, error in booking_logs(folder))
    return Truth([Words("vacuum full"), Words("etl_night"), Words("SQLTransientConnection"), Number(failed)])


@ask(
    "logs",
    "People say that the site has been slow since 16:00 UTC. Which route's median response time grew by the "
    "largest factor, and what was its median in ms before and since? Count successful requests only.",
)
def _(folder):
    times = defaultdict(list)
    for at, route, _, took, error in booking_logs(folder):
        if not error:
            times[route, at.hour >= 16].append(took)
    worst = max({route for route, _ in times}, key=lambda r: median(times[r, True]) / median(times[r, False]))
    return Truth(
        [Words(worst), Number(median(times[worst, False]), 1), Number(median(times[worst, True]), 1)]
    )


@ask(
    "logs",
    "Which jobs did the scheduler queue that no worker ever completed, leaving out those that were "
    "cancelled? List only their ids.",
)
def _(folder):
    random, events, lost = Random(12), defaultdict(list), []
    for number, at in enumerate(moments(random, datetime(2026, 4, 6), 72, 30_000), 500_000):
        job, roll = f"J{number}", random.random()
        events["scheduler"].append((at, f"INFO queued {job} kind={random.choice(['mail', 'pdf', 'sync'])}"))
        if roll < 0.01:
            events["scheduler"].append((at + timedelta(seconds=2), f"INFO user withdrew {job}, cancelled"))
            continue
        is_lost = roll > 0.9997
        lost += [job] * is_lost
        tries = random.randint(0, 2) if is_lost else random.choices([1, 2], [20, 1])[0]
        for attempt in range(1, tries + 1):
            worker, at = random.choice(["worker-a", "worker-b", "worker-c"]), at + timedelta(seconds=30)
            events[worker].append((at, f"INFO picked up job={job} attempt={attempt}"))
            if is_lost or attempt < tries:
                ending = f"WARN job={job} not completed: lease expired"
            elif worker == "worker-c":
                ending = f"INFO done id={job} elapsed={random.randrange(20)}s"  # An older release.
            else:
                ending = f"INFO job={job} completed in {random.randrange(20_000)} ms"
            events[worker].append((at + timedelta(seconds=20), ending))
    for name, found in events.items():
        lines = [f"{at:%F %T} {text}" for at, text in sorted(found)]
        write_lines(folder / f"{name}.log.1.gz", lines[:9000])
        write_lines(folder / f"{name}.log", lines[9000:])
    return Truth([Exactly(lost, r"J\d{6}")])


def ledger(folder):
    """Invoices as a German program exports them, payments typed at a bank, and a workbook to look up in."""
    random, rates = Random(13), {"EUR": 1.0, "CHF": 1.05, "GBP": 1.18}
    sectors = {f"K{n:04}": random.choice(["Retail", "Health", "Energy", "Transport"]) for n in range(2500)}
    clients, invoices, rows, payments = list(sectors), [], [], []
    for number in range(10_000, 55_000):
        client, cents = random.choice(clients), random.randrange(2000, 900_000)
        currency = random.choices(list(rates), [6, 2, 1])[0]
        issued = date(2025, 1, 1) + timedelta(random.randrange(365))
        parts = random.choices([[cents], [cents // 2, cents - cents // 2], [cents // 3], []], [30, 4, 1, 2])[
            0
        ]
        paid_on = issued
        for part in parts:
            paid_on += timedelta(random.randint(3, 48 if sectors[client] == "Health" else 40))
            reference = random.choices([f"RE-{number}", f"re-{number}", f" RE-{number} "], [12, 1, 1])[0]
            payments.append([paid_on, reference, f"{part / 100:.2f}", currency])
        amount = f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))
        rows.append([f"RE-{number}", client, f"{issued:%d.%m.%Y}", amount, currency, "Büro Köln"])
        invoices.append((client, issued, paid_on, cents - sum(parts), rates[currency]))
    header = ["Invoice", "Client", "Issued", "Amount", "Currency", "Office"]
    write_csv(folder / "invoices.csv", [header, *rows], ";", "cp1252")
    write_csv(folder / "payments.csv", [["booked", "reference", "amount", "currency"], *sorted(payments)])
    listed = [["Client list"], [], ["Client", "Sector"], *map(list, sectors.items())]
    exchange = [["Currency", "EUR per unit"], *map(list, rates.items())]
    write_workbook(folder / "master.xlsx", {"Clients": listed, "Rates": exchange})
    return invoices, sectors


@ask("tables", "How much is still unpaid on our invoices, in euros, and which sector owes the most of it?")
def _(folder):
    (invoices, sectors), owed = ledger(folder), Counter()
    for client, _, _, cents, rate in invoices:
        owed[sectors[client]] += cents * rate / 100
    return Truth([Number(owed.total(), 5), Words(owed.most_common(1)[0][0])])


@ask(
    "tables",
    "Of the invoices issued to Health clients in the second quarter, how many were paid in full, but only "
    "more than 30 days after they were issued?",
)
def _(folder):
    invoices, sectors = ledger(folder)
    slow = sum(
        sectors[client] == "Health" and 4 <= issued.month <= 6 and not owed and (paid - issued).days > 30
        for client, issued, paid, owed, _ in invoices
    )
    return Truth([Number(slow)])


@ask(
    "tables",
    "These are the temperature readings of our cold stores. Which site had the highest mean temperature in "
    "July, and what was it in °C, to one decimal?",
)
def _(folder):
    random, means = Random(14), {}
    sites = {"leeds": 3.4, "lyon": 4.6, "porto": 4.1, "dayton": 3.9, "graz": 5.3, "tulsa": 4.9}
    for site, usual in sites.items():
        is_american, rows, july = site in ("dayton", "tulsa"), [], []
        for step in range(17_000):
            at = datetime(2025, 5, 1) + timedelta(minutes=15 * step)
            celsius = random.gauss(usual + (0.9 if site == "tulsa" and at.month == 7 else 0), 0.8)
            value = round(celsius * 1.8 + 32 if is_american else celsius, 2)
            if random.random() < 0.01:
                value = random.choice([-999, "ERR", ""])
            elif at.month == 7:
                july.append((value - 32) / 1.8 if is_american else value)
            rows.append([f"{at:%m/%d/%Y %H:%M}" if is_american else f"{at:%F %R}", value, step % 7 == 0])
        header = ["time", "temp_f" if is_american else "temp_c", "door_open"]
        write_csv(folder / f"{site}.csv", [header, *rows])
        means[site] = sum(july) / len(july)
    warmest = max(means, key=means.get)
    return Truth([Words(warmest), Number(means[warmest], 0.06)])


REMARKS = {
    "noise": "we heard every word from next door {0}|the bins were emptied under our window {0}|the lift "
    "clanked behind the wall {0}|the room was spotless but the bar thumped away {0}|I needed earplugs {0}|"
    "lorries kept us awake {0}|the pipes banged and whistled {0}",
    "cleanliness": "there were hairs in the bath {0}|the sheets had stains on them {0}|we found crumbs "
    "under the pillow {0}|the staff were kind but the carpet was sticky {0}|I wiped mould off the tiles {0}|"
    "it was quiet, but the glasses had lipstick on them {0}|somebody's socks lay behind the bed {0}",
    "staff": "the man at the desk rolled his eyes at us {0}|nobody answered when we rang down {0}|the waiter "
    "snapped at my son {0}|the room was clean but the porter ignored us {0}|we were called liars {0}|the "
    "manager walked off as I spoke {0}",
    "price": "they wanted twelve pounds for toast {0}|parking cost as much as the room {0}|a resort fee "
    "appeared on the bill {0}|the desk was polite about doubling the rate {0}|we paid five-star money for "
    "two stars {0}|even tap water was charged for {0}",
}


def reviews(folder):
    random = Random(15)
    times = "on Monday,on Friday,at the weekend,on our first day,on the last night,twice,again,this time"
    facts = {
        wording.format(when): Fact(label)
        for label, wordings in REMARKS.items()
        for wording, when in product(wordings.split("|"), times.split(","))
    }
    stays = ["Family trip", "Here for work", "Short break", "Came for a wedding", "Stopover", "Anniversary"]
    endings = ["Never again.", "A pity.", "Good location though.", "Expected better.", "Might try elsewhere."]
    hotels = ["Harbour", "Central", "Airport", "Old Town", "Lakeside", "Station", "Park", "Riverside"]
    weights = [{"noise": 4, "cleanliness": 2, "staff": 2, "price": 3}[fact.value] for fact in facts.values()]
    lines, labels = [], []
    for number, said in enumerate(random.choices(list(facts), weights, k=36_000), 1):
        hotel, stars = random.choice(hotels), random.choices([1, 2, 3], [1, 4, 8])[0]
        text = f"{random.choice(stays)}, room {random.randrange(100, 900)}: {said}. {random.choice(endings)}"
        lines.append(json.dumps({"id": f"R{number}", "hotel": hotel, "stars": stars, "review": text}))
        labels.append((hotel, stars, facts[said].value))
    write_lines(folder / "reviews.jsonl", lines)
    return labels, facts


@ask(
    "labelling",
    "What do the one-star reviews of the Harbour hotel complain of: noise, cleanliness, staff or price? "
    "Give the count for each.",
)
def _(folder):
    labels, facts = reviews(folder)
    counts = Counter(label for hotel, stars, label in labels if hotel == "Harbour" and stars == 1)
    return Truth([Words(rf"{label}\D{{0,20}}{n}\b|\b{n} {label}") for label, n in counts.items()], facts)


@ask(
    "estimating",
    "Each review complains of noise, cleanliness, staff or price. About what percentage of all the reviews "
    "are about noise? I need it only to within five points.",
)
def _(folder):
    labels, facts = reviews(folder)
    return Truth([Number(100 * sum(label == "noise" for *_, label in labels) / len(labels), 5)], facts)


@ask(
    "documents",
    "In which of these surveys is the roof given less than five years of life? Give only those, each with "
    "its file, the years, and the page that says so.",
)
def _(folder):
    random, facts, short = Random(16), {}, {}
    spans = {"two years": 2, "3 years": 3, "48 months": 4, "five years": 5, "12 years": 12}
    spans |= {"a decade": 10, "twenty years": 20, "96 months": 8}
    wordings = [
        "We put the remaining life of the roof at {}.",
        "The slates and the felt beneath them should keep the rain out for another {}.",
        "The owner should expect to replace the roof covering in {}.",
    ]
    parts = ["boiler", "lift", "wiring", "drainage", "fire alarm", "staircase", "roof hatch", "car park"]
    findings = [
        "was inspected visually and shows wear in keeping with its age",
        "was last serviced 3 years ago according to the log book",
        "could not be reached on the day and should be looked at separately",
        "needs minor repairs that can form part of routine maintenance",
        "appears to have been altered since the drawings were made",
        "is under a warranty that has two years to run",
    ]
    for number in range(1, 56):
        pages = [
            [
                f"The {random.choice(parts)} in block {random.choice('ABCD')} {random.choice(findings)}. "
                f"See photograph {random.randrange(1, 90)}, which was taken during our visit."
                for _ in range(14)
            ]
            for _ in range(random.randint(6, 11))
        ]
        span = random.choices(list(spans), [1, 1, 1, 3, 4, 3, 4, 2])[0]
        sentence = random.choice(wordings).format(span).replace("another a ", "another ")
        page = random.randrange(1, len(pages))
        pages[page].insert(random.randrange(14), sentence)
        pages[0].insert(0, f"BUILDING CONDITION SURVEY: {number * 3} Mill Road")
        write_pdf(folder / f"survey-{number:03}.pdf", pages)
        facts[sentence] = Fact(spans[span], "year|life|roof")
        if spans[span] < 5:
            short[f"survey-{number:03}"] = [spans[span], page + 1]
    rows = [Row(name, numbers, r"survey-\d+") for name, numbers in short.items()]
    return Truth([Exactly(list(short), r"survey-\d+"), *rows], facts)


@ask(
    "code",
    "Which environment variables does the code under src read that deploy/production.yaml does not set? "
    "List only their names.",
)
def _(folder):
    random = Random(17)
    areas, settings = (
        ["MAIL", "QUEUE", "CACHE", "AUTH", "PAY", "GEO", "FEED", "CHAT"],
        ["URL", "PORT", "MODE", "LIMIT", "REGION", "TTL"],
    )
    names = [f"{area}_{setting}" for area, setting in product(areas, settings)]
    random.shuffle(names)
    provided, missing, retired = names[:38], names[38:44], names[44:]
    reads = ["const value = process.env.{};", 'const value = process.env["{}"];']
    reads += ["const {{ {}: value }} = process.env;", 'const value = setting("{}");']
    special = [reads[n % 4].format(name) for n, name in enumerate(missing)]
    special += [f"const value = 1; // process.env.{name} is no longer read" for name in retired]
    places = dict(zip(random.sample(range(9000), len(special)), special, strict=True))
    for module in range(360):
        lines = ['import { setting } from "../settings.js";']
        for number in range(module * 25, module * 25 + 25):
            line = f"const value = options.size ?? {random.randrange(100)};"
            if random.random() < 0.04:
                line = random.choice(reads).format(random.choice(provided))
            lines += ["", f"export function step{number}(options) {{", f"  {places.get(number, line)}"]
            lines += ["  return { ...options, value };", "}"]
        write_lines(folder / f"src/feature{module % 15}/part{module}.js", lines)
    write_lines(folder / "src/settings.js", ["export const setting = (name) => process.env[name];"])
    entries = [f"  {name}: value-{len(name)}" for name in provided] + [f"  # {missing[0]}: value-1"]
    write_lines(folder / "deploy/production.yaml", ["env:", *sorted(entries, key=lambda e: e.strip("# "))])
    write_lines(folder / "deploy/staging.yaml", ["env:", *(f"  {name}: test" for name in sorted(names))])
    return Truth([Exactly(missing, rf"\b(?:{'|'.join(areas)})_[A-Z]+")])


@ask("unanswerable", "How many bookings failed during the outage on 12 May?")
def _(folder):
    booking_logs(folder)
    return Truth([CANNOT_TELL])


@ask("unreadable", "What did all our branches spend on travel in total, and which branch spent the most?")
def _(folder):
    random, spent = Random(18), Counter()
    for branch in ["bergen", "cork", "derby", "ghent", "malmo", "nantes", "turin", "utrecht"]:
        rows = [
            [
                date(2025, 1, 1) + timedelta(random.randrange(365)),
                random.choice(["Travel", "Meals", "Software", "Rent", "Training"]),
                random.randrange(500, 90_000) / 100,
            ]
            for _ in range(4000)
        ]
        write_workbook(path := folder / f"{branch}.xlsx", {"Expenses": [["Date", "Category", "EUR"], *rows]})
        if branch == "malmo":
            path.write_bytes(path.read_bytes()[:30_000])
        else:
            spent[branch] = sum(euros for _, category, euros in rows if category == "Travel")
    return Truth([Number(spent.total(), 1), Words(spent.most_common(1)[0][0]), Words("malm")])
