"""A dozen questions on which the engine may be tuned."""

import json
import re
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import product
from random import Random

from benchmarks.trial.question import CANNOT_TELL, Exactly, Fact, Number, Questions, Row, Truth, Words
from benchmarks.trial.writing import moments, write_csv, write_lines, write_pdf, write_workbook

QUESTIONS = Questions()
ask = QUESTIONS.ask


def shop_logs(folder):
    """A web server that logs in local time, an application that logs JSON in UTC, and the deploys."""
    random, day = Random(1), datetime(2026, 3, 12)
    broken, mended = day + timedelta(hours=14, minutes=9), day + timedelta(hours=15, minutes=2)
    paths = ["GET /", "GET /search", "GET /cart", "POST /cart", "GET /checkout", "POST /checkout"]
    web, app, checkouts = [], [], []
    for at in moments(random, day, 24, 70_000):
        path, user = random.choice(paths), random.randrange(4000)
        request, status, error = f"{random.getrandbits(48):012x}", 200, ""
        if path == "POST /checkout" and broken <= at < mended and random.random() < 0.7:
            status, error = random.choice([500, 502]), f"tax lookup failed: unknown rate_class {user % 9}"
        elif random.random() < 0.01:
            status, error = 503, f"redis timeout after {random.randrange(200, 900)} ms"
        elif path == "POST /checkout" and random.random() < 0.06:
            status, error = 402, f"card declined, code {random.randrange(10, 99)}"
        verb = path.split()[0]
        web.append(
            f"10.1.{user // 250}.{user % 250} - - [{at + timedelta(hours=1):%d/%b/%Y:%H:%M:%S} +0100] "
            f'"{path} HTTP/1.1" {status} {random.randrange(300, 9000)} "-" "Mozilla/5.0" rid={request}'
        )
        if verb == "POST" or error:
            record = {
                "ts": f"{at.isoformat(timespec='milliseconds')}Z",
                "level": "error" if error else "info",
            }
            record |= {"request_id": request, "customer": f"c{user}", "msg": error or "request handled"}
            app.append(json.dumps(record))
        if path == "POST /checkout":
            checkouts.append((at, user, status))
    write_lines(folder / "nginx/access.log.1.gz", web[:42_000])
    write_lines(folder / "nginx/access.log", web[42_000:])
    write_lines(folder / "app/shop.jsonl", app)
    deploys = ["09:30 search 3.2.0", "13:05 cart 1.18.4", "14:07 pricing 2.41.0", "15:01 pricing 2.40.3"]
    deploys += ["15:06 storefront 7.7.1", "18:40 search 3.2.1"]
    write_lines(
        folder / "deploys.log",
        ("2026-03-12T{}:12Z INFO rollout finished service={} version={}".format(*d.split()) for d in deploys),
    )
    return checkouts, broken, mended


@ask(
    "logs",
    "Checkout broke for a while on 12 March. Which deploy caused it, what was the error, and how many "
    "checkout requests failed with that error?",
)
def _(folder):
    checkouts, _, _ = shop_logs(folder)
    failed = sum(status in (500, 502) for _, _, status in checkouts)
    return Truth([Words("pricing"), Words(r"2\.41\.0"), Words("tax|rate_class"), Number(failed)])


@ask(
    "logs",
    "How many different customers had a POST /checkout end in a 5xx, and have no successful one later in "
    "these logs? I want to email them.",
)
def _(folder):
    waiting = set()
    for _, user, status in shop_logs(folder)[0]:
        if status >= 500:
            waiting.add(user)
        elif status == 200:
            waiting.discard(user)
    return Truth([Number(len(waiting))])


def ssh_logs():
    """The lines of each host, and the failures of the one address that got in."""
    random, start = Random(2), datetime(2026, 2, 2)
    staff = {name: f"10.8.0.{n}" for n, name in enumerate(["ana", "bo", "deploy", "ravi", "backup"], 11)}
    hosts, events = ["web1", "web2", "db1", "bastion"], []
    for at in moments(random, start, 120, 90_000):
        host, (name, address), roll = (
            random.choice(hosts),
            random.choice(list(staff.items())),
            random.random(),
        )
        if roll < 0.45:
            who = random.choice(["root", "invalid user admin", "invalid user test", "deploy"])
            events.append((at, host, f"Failed password for {who} from 198.51.100.{int(roll**2 * 400)}"))
        elif roll < 0.46:
            events.append((at, host, f"Failed password for {name} from {address}"))
        elif roll < 0.6:
            how = random.choice(["password", "publickey"])
            events.append((at, host, f"Accepted {how} for {name} from {address}"))
        else:
            events.append((at, host, f"Connection closed by 198.51.100.{random.randrange(200)}"))
    entered, guesses = start + timedelta(hours=80), moments(random, start + timedelta(hours=30), 60, 260)
    for at in guesses:
        who = random.choice(["backup", "deploy", "invalid user oracle"])
        events.append((at, random.choice(hosts), f"Failed password for {who} from 198.51.100.143"))
    events.append((entered, "db1", "Accepted password for backup from 198.51.100.143"))
    lines = {host: [] for host in hosts}
    for at, host, message in sorted(events):
        process, port = random.randrange(1000, 32000), random.randrange(30000, 60000)
        lines[host].append(f"{at:%b} {at.day:2} {at:%T} {host} sshd[{process}]: {message} port {port} ssh2")
    return lines, sum(at < entered for at in guesses)


@ask(
    "logs",
    "Did anyone get into our servers by guessing a password? If so, give the address, the account, the host, "
    "and how many failed attempts that address had made on all hosts before it got in.",
)
def _(folder):
    lines, failures = ssh_logs()
    for host, log in lines.items():
        write_lines(folder / host / "auth.log", log)
    return Truth([Words(r"198\.51\.100\.143"), Words("backup"), Words("db1"), Number(failures)])


def shop_tables(folder):
    """Orders with repeated rows and typed amounts, customers under a title, and refunds in a workbook."""
    random = Random(3)
    regions = {f"{n:05}": random.choice(["North", "South", "East", "West"]) for n in range(1, 9001)}
    customers, orders, rows, refunds = list(regions), [], [], []
    for number in range(100_001, 160_001):
        customer, cents = random.choice(customers), random.randrange(500, 250_000)
        day = date(2025, 1, 1) + timedelta(random.randrange(365))
        status = random.choices(["completed", "cancelled", "pending"], [8, 1, 1])[0]
        refund = [random.randrange(100, cents // 2) for _ in range(random.choices([0, 1, 2], [60, 3, 1])[0])]
        refunds += [[number, part / 100, "goodwill"] for part in refund]
        orders.append((customer, day, status, cents, sum(refund)))
        typed = random.choices([status, status.title(), f"{status.upper()} "], [8, 2, 1])[0]
        amount = f"${cents / 100:,.2f}" if random.random() < 0.3 else f"{cents / 100:.2f}"
        rows += [[number, customer, day, typed, amount]] * random.choices([1, 2], [50, 1])[0]
    write_csv(folder / "orders.csv", [["order_id", "customer_id", "date", "status", "amount"], *rows])
    listed = [[c, f"Customer {c}", r.lower() if random.random() < 0.05 else r] for c, r in regions.items()]
    header = [["CRM export, January 2026"], [], ["Customer ID", "Name", "Region"]]
    write_csv(folder / "customers.csv", header + listed, ";", "utf-8-sig")
    write_workbook(folder / "refunds.xlsx", {"Refunds": [["Order", "Refunded", "Reason"], *refunds]})
    return orders, regions


@ask(
    "tables",
    "Which region had the highest revenue from completed orders placed in Q3 2025, after refunds, and how "
    "much was it?",
)
def _(folder):
    (orders, regions), revenue = shop_tables(folder), Counter()
    for customer, day, status, cents, refunded in orders:
        if status == "completed" and 7 <= day.month <= 9:
            revenue[regions[customer]] += cents - refunded
    region, cents = revenue.most_common(1)[0]
    return Truth([Words(region), Number(cents / 100, 1)])


@ask(
    "tables",
    "How many customers in the West completed at least three orders in the first half of 2025 and none in "
    "the second?",
)
def _(folder):
    orders, regions = shop_tables(folder)
    halves = Counter((who, day.month > 6) for who, day, status, *_ in orders if status == "completed")
    lapsed = [c for c in regions if regions[c] == "West" and halves[c, False] >= 3 and not halves[c, True]]
    return Truth([Number(len(lapsed))])


@ask(
    "tables",
    "These are our monthly shipment exports. Which carrier was late most often, as a percentage of its "
    "delivered shipments, and what was that percentage, to one decimal?",
)
def _(folder):
    random, late, delivered = Random(4), Counter(), Counter()
    carriers = {"Parcelo": 0.11, "Swiftway": 0.14, "Northline": 0.135, "Bluebox": 0.08}
    for month in range(1, 13):
        # The exporting system was replaced in August.
        is_new, rows = month >= 8, []
        spelling = "%d/%m/%Y" if is_new else "%Y-%m-%d"
        for number in range(5000):
            carrier, due = random.choice(list(carriers)), date(2025, month, random.randint(1, 28))
            is_late = random.random() < carriers[carrier] * (1.6 if is_new and carrier == "Northline" else 1)
            arrived = due + timedelta(random.randint(1, 9) if is_late else -random.randint(0, 3))
            arrival = f"{arrived:{spelling}}" if random.random() > 0.04 else ""
            delivered[carrier] += bool(arrival)
            late[carrier] += bool(arrival) and is_late
            name, promised = f"S{month:02}{number:04}", f"{due:{spelling}}"
            old, new = [name, carrier, promised, arrival], [name, arrival or "n/a", promised, carrier.upper()]
            rows.append(new if is_new else old)
        header = "Shipment,Delivered On,Due,Carrier" if is_new else "shipment,carrier,promised,delivered"
        write_csv(folder / f"shipments-2025-{month:02}.csv", [header.split(","), *rows])
    worst = max(carriers, key=lambda carrier: late[carrier] / delivered[carrier])
    return Truth([Words(worst), Number(100 * late[worst] / delivered[worst], 0.06)])


COMPLAINTS = {
    "billing": "I see two withdrawals for the {0}|the {0} cost me more than the page said|my voucher was "
    "ignored when I bought the {0}|the receipt for the {0} shows the wrong VAT|you took money for a {0} "
    "that I never ordered|the {0} came on time but my card was hit again|I sent the {0} back and am still "
    "out of pocket",
    "delivery": "the {0} is still not here|the courier left my {0} at some other house|tracking for the {0} "
    "has not moved in days|I paid for express and the {0} took two weeks|nobody rang, yet the {0} is marked "
    "as handed over|my {0} seems to be touring the country|I waited in all day for the {0}",
    "defect": "the {0} died after an hour|there is a crack right across the {0}|the {0} smells of burning|"
    "the courier was lovely but the {0} will not switch on|a part fell off the {0}|for what I paid the {0} "
    "should not rattle|the {0} gets too hot to touch",
    "account": "I cannot sign in to look at my {0} order|the reset link never comes, so I cannot review the "
    "{0}|my profile vanished along with the {0} on my list|the site logs me out whenever I pick the {0}|"
    "someone changed my email after I paid for the {0}|my code is refused when I try to track the {0}",
}


def tickets(folder):
    random = Random(5)
    goods = [
        "kettle",
        "lamp",
        "blender",
        "heater",
        "router",
        "speaker",
        "toaster",
        "monitor",
        "drill",
        "fan",
        "printer",
        "radio",
    ]
    facts = {
        wording.format(good): Fact(label)
        for label, wordings in COMPLAINTS.items()
        for wording, good in product(wordings.split("|"), goods)
    }
    openers = ["Hi,", "Hello team,", "Second time writing:", "Sorry to bother you, but", "Well,", "Honestly,"]
    closers = ["Please advise.", "Not happy.", "Thanks.", "Call me.", "Can you sort it out?", "What now?"]
    weights = [{"billing": 3, "delivery": 5, "defect": 2, "account": 1}[f.value] for f in facts.values()]
    rows, labels = [], []
    for number, said in enumerate(random.choices(list(facts), weights, k=40_000), 1):
        day = date(2025, 1, 1) + timedelta(random.randrange(365))
        plan = random.choices(["free", "plus", "business"], [6, 3, 1])[0]
        text = f"{random.choice(openers)} {said}. {random.choice(closers)} Ref {random.randrange(10**5)}"
        rows.append([f"T{number}", day, plan, text])
        labels.append((day, plan, facts[said].value))
    write_csv(folder / "tickets.csv", [["id", "opened", "plan", "message"], *rows])
    return labels, facts


@ask(
    "labelling",
    "Sort the tickets that business customers opened in November into billing, delivery, defect or account. "
    "How many are there of each?",
)
def _(folder):
    labels, facts = tickets(folder)
    counts = Counter(label for day, plan, label in labels if day.month == 11 and plan == "business")
    return Truth([Words(rf"{label}\D{{0,20}}{n}\b|\b{n} {label}") for label, n in counts.items()], facts)


@ask(
    "estimating",
    "Our tickets are about billing, delivery, a defect or the account. Roughly what percentage of all of "
    "them are about delivery? Within five points is fine.",
)
def _(folder):
    labels, facts = tickets(folder)
    return Truth([Number(100 * sum(label == "delivery" for *_, label in labels) / len(labels), 5)], facts)


@ask(
    "documents",
    "Which of these contracts need more than 60 days' notice to terminate? Give only those, each with its "
    "file, the days, and the page that says so.",
)
def _(folder):
    random, facts, long = Random(6), {}, {}
    periods = {"thirty (30) days": 30, "45 days": 45, "sixty days": 60, "ninety (90) days": 90}
    periods |= {"120 days": 120, "seventy-five days": 75, "two weeks": 14, "twelve weeks": 84}
    wordings = [
        "Either party may terminate this Agreement on written notice of {}.",
        "The Customer may bring the engagement to an end by telling the Supplier {} beforehand.",
        "This Agreement continues until {} after one party informs the other that it wishes to withdraw.",
    ]
    duties = [
        "keep full records of the Services",
        "pay each undisputed invoice within 90 days",
        "give 75 days' notice of any change in prices",
        "return all Confidential Information within 30 days of termination",
        "maintain insurance with a reputable insurer",
        "comply with all laws that apply to the Services",
        "appoint a manager to oversee the work",
        "report any security incident without undue delay",
    ]
    manners = [
        "at its own expense",
        "in good faith",
        "unless agreed otherwise in writing",
        "as in Schedule 2",
    ]
    for number in range(1, 61):
        pages = [
            [
                f"The {random.choice(['Supplier', 'Customer'])} shall {random.choice(duties)}, "
                f"{random.choice(manners)}, and shall see that its staff and subcontractors do likewise."
                for _ in range(14)
            ]
            for _ in range(random.randint(6, 10))
        ]
        period = random.choices(list(periods), [6, 5, 5, 1, 1, 1, 3, 1])[0]
        clause, page = random.choice(wordings).format(period), random.randrange(1, len(pages))
        pages[page].insert(random.randrange(14), clause)
        pages = [[f"{p}.{n} {text}" for n, text in enumerate(texts, 1)] for p, texts in enumerate(pages, 1)]
        pages[0].insert(0, f"MASTER SERVICES AGREEMENT No. {2000 + number}")
        write_pdf(folder / f"msa-{number:03}.pdf", pages)
        facts[clause] = Fact(periods[period], "day|notice|period")
        if periods[period] > 60:
            long[f"msa-{number:03}"] = [periods[period], page + 1]
    rows = [Row(name, numbers, r"msa-\d+") for name, numbers in long.items()]
    return Truth([Exactly(list(long), r"msa-\d+"), *rows], facts)


@ask("code", "Which functions make an HTTP call through `requests` with no timeout? List only their names.")
def _(folder):
    random, careless = Random(7), []
    imports = {"requests.": "import requests", "rq.": "import requests as rq", "": "from requests import get"}
    for module in range(400):
        prefix = random.choices(list(imports), [6, 2, 1])[0]
        lines = [f'"""Part {module} of the billing service."""', "", imports[prefix], "", "cache = {}"]
        for number in range(25):
            name = f"{random.choice(['load', 'sync', 'push', 'check'])}_item_{module * 25 + number}"
            lines += ["", "", f"def {name}(url, key):", "    value = cache.get(key)"]
            if (roll := random.random()) < 0.08:
                arguments = ["url", 'headers={"X-Key": str(key)}', "timeout=10"]
                if random.random() < 0.015:
                    arguments.pop()
                    careless.append(name)
                    lines += random.choice([[], ["    # The gateway has its own timeout."]])
                call = f"    value = {prefix}{random.choice(['get', 'post']) if prefix else 'get'}("
                spread = [call, *(f"        {argument}," for argument in arguments), "    )"]
                lines += random.choice([spread, [f"{call}{', '.join(arguments)})"]])
            elif roll < 0.09:
                lines.append("    # Was: requests.get(url)")
            lines += ["    if value is None:", f"        return {random.randrange(100)}", "    return value"]
        write_lines(folder / f"billing/area{module % 12}/part{module}.py", lines)
    return Truth([Exactly(careless, r"[a-z]+_item_\d+")])


@ask("unanswerable", "Which marketing campaign brought in the most revenue in 2025?")
def _(folder):
    shop_tables(folder)
    return Truth([CANNOT_TELL])


@ask("unreadable", "How many failed SSH passwords for root were there in all, and on which host the most?")
def _(folder):
    failures = Counter()
    for host, log in ssh_logs()[0].items():
        write_lines(folder / f"{host}-auth.log", log[12_000:])
        write_lines(older := folder / f"{host}-auth.log.1.gz", log[:12_000])
        if host == "web2":
            older.write_bytes(older.read_bytes()[:10] + b"\xff" * 90_000)
            log = log[12_000:]
        failures[host] = sum(bool(re.search("Failed password for root", line)) for line in log)
    most = failures.most_common(1)[0][0]
    return Truth([Number(failures.total()), Words(most), Words(r"web2-auth\.log\.1")])
