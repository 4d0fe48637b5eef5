"""The dozen questions that are reported. Whoever tunes the engine must not read this file."""

import json
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import product
from random import Random

from benchmarks.trial.question import CANNOT_TELL, Exactly, Fact, Number, Questions, Row, Truth, Words
from benchmarks.trial.writing import moments, write_csv, write_lines, write_pdf, write_workbook

QUESTIONS = Questions()
ask = QUESTIONS.ask


def mail_logs(folder):
    """An application that logs epoch milliseconds, two Postfix relays in summer time, and changes in UTC."""
    random, day = Random(21), datetime(2026, 9, 8, tzinfo=UTC)
    broken, mended = day + timedelta(hours=9, minutes=26), day + timedelta(hours=12, minutes=50)
    domains = ["postbox.example", "larkmail.example", "uni.example", "telco.example"]
    sent, grey = "2.0.0, status=sent (250 2.0.0 OK)", "4.7.1, status=deferred (451 4.7.1 Try again later)"
    unknown = "5.1.1, status=bounced (550 5.1.1 User unknown)"
    refused = "5.7.26, status=bounced (550 5.7.26 Unauthenticated mail is not accepted)"
    app, relays, mails = [], defaultdict(list), []
    for at in moments(random, day - timedelta(1), 72, 12_000):
        template, domain = random.choice(["receipt", "digest", "password_reset"]), random.choice(domains)
        name, queue = f"{random.getrandbits(56):014x}@tix.example", f"{random.getrandbits(40):010X}"
        app.append(json.dumps({"time": int(at.timestamp() * 1000), "template": template, "messageId": name}))
        ending = unknown if random.random() < 0.04 else sent
        tries = random.choices([1, 2, 3, 4], [16, 3, 4 if domain == "uni.example" else 2, 1])[0]
        if broken <= at < mended and domain != "uni.example":
            ending, tries = refused, 1
        delays = [wait + random.randint(1, 9) for wait in (0, 400, 1200, 2800)[:tries]]
        people = random.sample(range(9000), random.choice([1, 2]) if template == "receipt" else 1)
        steps = [(0, "cleanup", f"message-id=<{name}>")]
        steps.append((0, "qmgr", f"from=<hello@tix.example>, nrcpt={len(people)} (queue active)"))
        for delay, person in product(delays, people):
            result = ending if delay == delays[-1] else grey
            steps.append((delay, "smtp", f"to=<m{person}@{domain}>, delay={delay}, dsn={result}"))
        relay = random.choice(["relay1", "relay2"])
        for delay, part, text in [*steps, (delays[-1] + 1, "qmgr", "removed")]:
            stamp = f"{at + timedelta(hours=2, seconds=delay):%FT%T}+02:00"
            relays[relay].append(f"{stamp} {relay} postfix/{part}[{700 + at.hour}]: {queue}: {text}")
        mails.append((template, domain, ending.split(",")[0], delays[-1]))
    write_lines(folder / "app/mailer.ndjson", app)
    for relay, lines in relays.items():
        lines.sort(key=lambda line: line[:19])
        write_lines(folder / relay / "mail.log.1.gz", lines[:11_000])
        write_lines(folder / relay / "mail.log", lines[11_000:])
    changes = [
        "07T15:10|CHG-4402|ingrid|dns: edit TXT _dmarc (new address for reports)",
        "08T07:22|CHG-4409|tomasz|relay1, relay2: renew the TLS certificate",
        "08T09:24|CHG-4417|wanjiru|dns: delete 14 TXT records thought to be unused",
        "08T11:23|CHG-4421|ingrid|mailer: release 6.3.0 with a new signing library",
        "08T12:48|CHG-4426|tomasz|dns: restore the zone from last night's snapshot",
        "09T08:05|CHG-4433|wanjiru|relay2: raise message_size_limit",
    ]
    entry = "2026-09-{}:00Z applied {} by {}: {}"
    write_lines(folder / "changes.log", (entry.format(*change.split("|")) for change in changes))
    return mails


@ask(
    "logs",
    "A lot of our email bounced on 8 September. Which change set it off (give the ticket) and who made it, "
    "what DSN code did the bounces have, and how many different messages bounced with that code?",
)
def _(folder):
    bounced = sum(code == "5.7.26" for _, _, code, _ in mail_logs(folder))
    return Truth([Words(r"\b4417\b"), Words("wanjiru"), Words(r"5\.7\.26"), Number(bounced)])


@ask(
    "logs",
    "Our password reset links expire after 15 minutes. How many reset emails did get delivered, but too late "
    "to be of use? Which recipient domain had the most of those, and how many?",
)
def _(folder):
    late = Counter(
        domain
        for template, domain, code, delay in mail_logs(folder)
        if template == "password_reset" and code == "2.0.0" and delay > 900
    )
    domain, count = late.most_common(1)[0]
    return Truth([Number(late.total()), Words(rf"\b{domain.split('.')[0]}\b"), Number(count)])


@ask(
    "logs",
    "We were warned that kitecdn.example and its subdomains serve malware. Whose devices on the campus wifi "
    "made requests to it? List only the usernames.",
)
def _(folder):
    random, start = Random(22), datetime(2026, 10, 12, tzinfo=UTC)
    owners = {random.randbytes(6): f"s{number}" for number in random.sample(range(200_000, 999_999), 900)}
    hosts = ["library.example", "video.example", "news.example", "kitecdn.example.org", "mykitecdn.example"]
    urls = [f"http://{host}/" for host in hosts] + ["http://search.example/?q=kitecdn.example&page="]
    logs, infected = defaultdict(list), set()
    for shift in range(24):
        # Addresses are handed out again every few hours.
        for number, mac in enumerate(random.sample(list(owners), 180), 20):
            at, ip = start + timedelta(hours=3 * shift, seconds=random.randrange(2400)), f"10.40.0.{number}"
            login = f"Auth: Login OK: [{owners[mac]}] (from client ap{number % 9} cli {mac.hex('-').upper()})"
            logs["radius.log"].append((at, f"{at:%a %b %d %T} UTC 2026 : {login}"))
            for event, then in [("DHCPACK", at), ("DHCPRELEASE", at + timedelta(minutes=135))]:
                stamp = f"{then - timedelta(hours=7):%FT%T}-07:00"
                logs["dhcp.log"].append((then, f"{stamp} dnsmasq-dhcp: {event}(wlan0) {ip} {mac.hex(':')}"))
            for then in moments(random, at + timedelta(minutes=1), 2.2, 14):
                request = f"GET {random.choices(urls, [300, 300, 300, 1, 1, 1])[0]}{random.randrange(999)}"
                if random.random() < 0.00015:
                    request = random.choice(
                        ["CONNECT a7.kitecdn.example:443", "GET http://kitecdn.example/u"]
                    )
                    infected.add(owners[mac])
                result = (
                    f"TCP_{'MISS' if request[0] == 'G' else 'TUNNEL'}/200 {random.randrange(300, 90_000)}"
                )
                line = f"{then.timestamp():.3f} {random.randrange(900):6} {ip} {result} {request}"
                logs["squid/access.log"].append((then, f"{line} - HIER_DIRECT/- -"))
    for name, lines in logs.items():
        write_lines(folder / name, (line for _, line in sorted(lines)))
    return Truth([Exactly(sorted(infected), r"\bs\d{6}\b")])


def timesheets(folder):
    """A time clock's UTF-16 export that keeps every revision, a staff list, and rates that change."""
    random, first, raised = Random(23), date(2025, 4, 7), date(2025, 6, 16)
    rates = {"Carer": (1220, 1288), "Senior": (1404, 1480), "Nurse": (2112, 2200), "Cook": (1300, 1352)}
    homes, staff, rows, shifts = ["Alderley", "Birchwood", "Cedars", "Dunmore", "Elmhurst"], [], [], []
    for badge in range(101, 801):
        home, grade = random.choice(homes), random.choice(list(rates))
        staff.append([badge, home, random.choices([grade, f"{grade.lower()} "], [9, 1])[0]])
        begins = random.choice([7, 8, 14, 20, 22]) * 60
        for day in (first + timedelta(n) for n in range(140) if random.random() < 0.42):
            shift, pause, last = f"SH{len(shifts) + 10_000}", random.choice([0, 30, 45]), 1
            last += random.random() < 0.07
            for revision in range(1, last + 1):
                length = 15 * random.randint(24, 42)
                status = "Void" if revision == last and random.random() < 0.03 else "Approved"
                clock = [f"{minute // 60 % 24:02}:{minute % 60:02}" for minute in (begins, begins + length)]
                rows.append([shift, revision, f"{badge:06}", f"{day:%d-%b-%y}", *clock, pause or "", status])
            minutes = 0 if status == "Void" else length - pause
            shifts.append((badge, home, day, minutes, rates[grade][day >= raised]))
    random.shuffle(rows)
    header = ["Shift", "Revision", "Badge", "Start date", "In", "Out", "Unpaid break (min)", "Status"]
    write_csv(folder / "timeclock.txt", [header, *rows], "\t", "utf-16")
    write_csv(folder / "staff.csv", [["badge_no", "home", "grade"], *staff])
    pay = [[grade, day, rates[grade][day == raised] / 100] for day in (first, raised) for grade in rates]
    header = [["Hourly pay"], ["A shift is paid at the rate in force on its start date."], []]
    write_workbook(folder / "pay.xlsx", {"Rates": [*header, ["Grade", "From", "GBP per hour"], *pay]})
    return shifts


@ask(
    "tables",
    "What is the wage bill for the approved shifts that started in June, and which of our care homes had "
    "the largest share of it?",
)
def _(folder):
    wages = Counter()
    for _, home, day, minutes, pence in timesheets(folder):
        wages[home] += (day.month == 6) * minutes * pence / 6000
    return Truth([Number(wages.total(), 2), Words(wages.most_common(1)[0][0])])


@ask(
    "tables",
    "How many of our staff had more than 48 paid hours in at least one week, Monday to Sunday? Go by "
    "approved shifts, and count each in the week in which it started.",
)
def _(folder):
    weeks = Counter()
    for badge, _, day, minutes, _ in timesheets(folder):
        weeks[badge, day.isocalendar().week] += minutes
    return Truth([Number(len({badge for (badge, _), minutes in weeks.items() if minutes > 48 * 60}))])


@ask(
    "tables",
    "These are the weighbridge reports of our grain stores and the lab's results. How many tonnes of wheat "
    "did we take in with a moisture above 16%, and which farm brought the most of that?",
)
def _(folder):
    random, wet, lab, ticket = Random(24), Counter(), [], 300_000
    farms = ["Ashgrove", "Brackenfield", "Coldharbour", "Foxholes", "Highmoor", "Longacre", "Thornby"]
    crops = ["Wheat", "WHEAT", "wheat ", "Barley", "Oats", "Buckwheat"]
    for store, unit, scale in [("north", "kg", 1), ("quay", "t", 1000), ("south", "kg", 1)]:
        header = ["Farm", "Date", "Ticket", "Crop", f"Gross lorry weight ({unit})", f"Tare ({unit})"]
        rows = []
        for farm in farms:
            # A printed report: each farm is named once, and has its own headings and total.
            loads = []
            for at in moments(random, datetime(2025, 7, 14), 1800, random.randint(1700, 2100)):
                ticket, crop, tenths = ticket + 1, random.choice(crops), round(random.gauss(150, 14))
                tare, net = 20 * random.randint(400, 750), 20 * random.randint(400, 1400)
                weights = [(tare + net) / scale, tare / scale]
                loads.append([None if loads else farm, at.date(), ticket, crop, *weights])
                typed = random.choices(["{}.{}", "{}.{}%", "{},{}"], [6, 2, 2])[0].format(*divmod(tenths, 10))
                lab += [[f"WB-{ticket}", typed, at.date()]] * random.choices([1, 2], [30, 1])[0]
                wet[farm] += net * (crop.strip().lower() == "wheat" and tenths > 160)
            totals = [round(sum(load[column] for load in loads), 2) for column in (4, 5)]
            rows += [header, *loads, [f"Total {farm}", None, None, None, *totals], []]
        write_workbook(folder / f"intake-{store}.xlsx", {"Intake": [["Harvest intake 2025"], [], *rows]})
    write_csv(folder / "lab.csv", [["ticket", "moisture", "tested"], *sorted(lab, key=lambda row: row[2])])
    return Truth([Number(wet.total() / 1000, 1), Words(wet.most_common(1)[0][0])])


FAULTS = {
    "heating": "the radiators have been stone cold {0}|we have been sleeping in our coats {0}|the boiler "
    "has been locking out {0}|the taps run fine but the flat has not warmed up {0}|the thermostat has made "
    "no difference {0}|we have seen our breath indoors {0}",
    "plumbing": "the toilet has not flushed {0}|the sink has refused to empty {0}|a bucket has been "
    "catching drips under the basin {0}|the flat is warm but the bath tap has been running {0}|sewage has "
    "been coming up in the shower {0}|the cistern has been overflowing {0}|the stopcock has been weeping {0}",
    "electrical": "the sockets in the hall have been dead {0}|the fuse box has kept tripping {0}|the light "
    "switch by the radiator has been sparking {0}|we have been cooking by torchlight {0}|every bulb has "
    "been flickering {0}|a bare wire has been hanging from the ceiling {0}",
    "pests": "something has been scratching in the loft {0}|we have been finding droppings behind the "
    "boiler {0}|the children have been waking up with bites {0}|cockroaches have been living under the sink "
    "{0}|wasps have been pouring out of the vent {0}|our cereal boxes have been getting gnawed {0}",
}


def repairs(folder):
    random = Random(25)
    times = "since Sunday,for days,all week,for a fortnight,since we moved in,since your last visit,lately"
    facts = {
        wording.format(when): Fact(label)
        for label, wordings in FAULTS.items()
        for wording, when in product(wordings.split("|"), times.split(","))
    }
    callers = ["Tenant rang", "Left on voicemail", "From the web form", "Told to the caretaker", "By text"]
    access = ["Key is next door.", "Mornings only.", "Ring first.", "Dog at home.", "Any time suits."]
    estates = ["Maltings", "Ropewalk", "Kiln Court", "Tanyard", "Wharfside", "Glebe", "Foundry", "Orchard"]
    weights = [{"heating": 4, "plumbing": 4, "electrical": 2, "pests": 2}[f.value] for f in facts.values()]
    rows, labels = [], []
    for number, said in enumerate(random.choices(list(facts), weights, k=38_000), 1):
        estate, state = random.choice(estates), random.choices(["open", "done", "withdrawn"], [1, 14, 1])[0]
        note = f"{random.choice(callers)}, flat {random.randrange(1, 400)}: {said}. {random.choice(access)}"
        rows.append([f"W{number}", estate, state, note])
        labels.append((estate, state, facts[said].value))
    write_csv(folder / "repairs.tsv", [["id", "estate", "status", "note"], *rows], "\t")
    return labels, facts


@ask(
    "labelling",
    "I have to book trades for the repairs that are still open on the Ropewalk estate. How many are "
    "heating, plumbing, electrical and pests? Give the count for each.",
)
def _(folder):
    labels, facts = repairs(folder)
    counts = Counter(label for estate, state, label in labels if (estate, state) == ("Ropewalk", "open"))
    pattern = r"{0}\D{{0,40}}{1}\b|\b{1}[ *|]+((?!and )[a-z]+ ){{0,3}}{0}"
    return Truth([Words(pattern.format(label.rstrip("s"), n)) for label, n in counts.items()], facts)


@ask(
    "estimating",
    "Every repair request is about heating, plumbing, electrical or pests. Roughly what percentage of all "
    "the requests are plumbing? Within five points will do.",
)
def _(folder):
    labels, facts = repairs(folder)
    return Truth([Number(100 * sum(label == "plumbing" for *_, label in labels) / len(labels), 5)], facts)


@ask(
    "documents",
    "Which of these study protocols keep the interview recordings for longer than 24 months? Give only "
    "those, each with its file, the number of months, and the page that says so.",
)
def _(folder):
    random, facts, long = Random(26), {}, {}
    spans = {"six months": 6, "one year": 12, "18 months": 18, "two years": 24, "twenty-four months": 24}
    spans |= {"thirty months": 30, "three years": 36, "42 months": 42, "5 years": 60}
    wordings = [
        "Interview recordings will be retained for {}.",
        "The audio of each conversation will be wiped {} after it was captured.",
        "What participants say on tape stays on our server for {} and is then erased.",
    ]
    topics = ["recruitment", "consent", "travel costs", "the interview guide", "recordings", "publication"]
    rules = [
        "signed consent forms will be retained for ten years",
        "the steering group will review its practice every 36 months",
        "any departure from this protocol will be reported to the ethics committee",
        "participants may raise a concern at any time without giving a reason",
        "staff must have been trained within the last three years",
        "the lead researcher will keep a written log of all decisions",
    ]
    for number in range(1, 59):
        pages = [
            [
                f"As regards {random.choice(topics)}, {random.choice(rules)}. This follows section "
                f"{random.randrange(1, 20)} of the faculty's code of conduct."
                for _ in range(14)
            ]
            for _ in range(random.randint(7, 11))
        ]
        span = random.choices(list(spans), [4, 5, 4, 4, 3, 1, 1, 1, 1])[0]
        sentence, page = random.choice(wordings).format(span), random.randrange(1, len(pages))
        pages[page].insert(random.randrange(14), sentence)
        pages[0].insert(0, f"RESEARCH PROTOCOL: interview study {700 + number}")
        write_pdf(folder / f"protocol-{700 + number}.pdf", pages)
        facts[sentence] = Fact(spans[span], "month|retention|retain|period|duration|kept|keep")
        if spans[span] > 24:
            long[f"protocol-{700 + number}"] = [spans[span], page + 1]
    rows = [Row(name, numbers, r"protocol-\d+") for name, numbers in long.items()]
    return Truth([Exactly(list(long), r"protocol-\d+"), *rows], facts)


@ask(
    "code",
    "Which of our POST, PUT or DELETE handlers are not covered by any @PreAuthorize check, direct or "
    "indirect? List only the method names.",
)
def _(folder):
    random, exposed, check = Random(27), [], "@PreAuthorize(\"hasRole('STAFF')\")"
    verbs = ["Get", "Post", "Put", "Delete"]
    mappings = ['@{0}Mapping("/{2}")', '@RequestMapping(value = "/{2}",\n        method = RequestMethod.{1})']
    for module in range(340):
        is_guarded = random.random() < 0.3
        lines = [f"package fleet.area{module % 14};", "", "import fleet.meta.*;", "", "@RestController"]
        lines += [check] * is_guarded + [f"public class Part{module}Controller {{"]
        for number in range(module * 22, module * 22 + 22):
            verb, name = random.choice(verbs), f"handle{random.choice(['Van', 'Trip', 'Depot'])}{number}"
            notes = [random.choices(mappings, [3, 1])[0].format(verb, verb.upper(), number)]
            notes += ["@Audited"] * (random.random() < 0.2)
            if not is_guarded and verb != "Get" and random.random() < 0.002:
                notes += [[], [f"// {check}"], [f"/* {check} */"]][len(exposed) % 3]
                exposed.append(name)
            elif not (is_guarded or verb == "Get") or random.random() < 0.3:
                notes.append(random.choices([check, "@ManagersOnly"], [4, 1])[0])
            random.shuffle(notes)
            lines += ["", *(f"    {note}" for note in notes), f"    public Reply {name}(Form form) {{"]
            lines += [f"        return Service.run(form, {random.randrange(100)});", "    }"]
        write_lines(folder / f"src/fleet/area{module % 14}/Part{module}Controller.java", [*lines, "}"])
    for name, meaning in [("ManagersOnly", check.replace("STAFF", "MANAGER")), ("Audited", "@Documented")]:
        lines = ["package fleet.meta;", "", "@Retention(RetentionPolicy.RUNTIME)", meaning]
        write_lines(folder / f"src/fleet/meta/{name}.java", [*lines, f"public @interface {name} {{}}"])
    return Truth([Exactly(exposed, r"handle[A-Z][a-z]+\d+")])


@ask("unanswerable", "What percentage of the digest emails that we sent on 7 September were opened?")
def _(folder):
    mail_logs(folder)
    also = r"|no way|(\bno|\bnot|n['’]t)\b.{0,60}(track|record|show|captur|contain|includ|determin|availab)"
    return Truth([Words(CANNOT_TELL.pattern + also)])


@ask("unreadable", "How many kWh did our car chargers deliver in all, and which site delivered the most?")
def _(folder):
    random, delivered = Random(28), Counter()
    for site in ["abbeygate", "brookside", "castlehill", "ferrybank", "kingsmead", "quarryfield", "westmoor"]:
        times = moments(random, datetime(2025, 1, 1), 8760, random.randint(7000, 9000))
        rows = [[f"{at:%FT%T}", random.randint(1, 12), random.randrange(900, 60_000)] for at in times]
        write_csv(path := folder / f"{site}.csv", [["started", "connector", "energy_wh"], *rows])
        if site == "ferrybank":
            path.write_bytes(bytes(path.stat().st_size))  # All zeros, as after a power cut.
        else:
            delivered[site] = sum(energy for *_, energy in rows) / 1000
    fault = r"(read|corrupt|damag|\bnul|zero|binary|empty|blank|exclu|skip|missing|usable|left out|no data)"
    told = Words(rf"ferrybank\.csv|ferrybank[\s\S]{{0,120}}{fault}|{fault}[\s\S]{{0,120}}ferrybank")
    return Truth([Number(delivered.total(), 1), Words(delivered.most_common(1)[0][0]), told])
