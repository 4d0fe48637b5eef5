"""The dozen questions that are reported. Whoever tunes the engine must not read this file."""

from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import product
from random import Random

from benchmarks.trial.question import CANNOT_TELL, Exactly, Fact, Number, Questions, Row, Truth, Words
from benchmarks.trial.writing import moments, write_csv, write_lines, write_pdf, write_workbook

QUESTIONS = Questions()
ask = QUESTIONS.ask
SECOND, MINUTE, HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)


def pick(random, choices):
    return random.choice(choices.split("|"))


def top(counter):
    return max(counter, key=counter.get)


def write_logs(folder, logs):
    for name, found in logs.items():
        write_lines(folder / name, (line for _, line in sorted(found, key=lambda each: each[0])))


@ask(
    "logs",
    "The scanners in our warehouses keep getting lock timeouts from the database. Which batch job held the "
    "lock for the most of their timeouts, how many was that, and which warehouse had the most of that job's?",
)
def _(folder):
    random, start, logs, lost = Random(91), datetime(2026, 7, 6), defaultdict(list), defaultdict(Counter)
    # How often each job is in the way, and how often a wait for it ends in a timeout.
    jobs = {"reprice": (9, 0.1), "restock": (3, 0.75), "archiver": (2, 0.5), "forecast": (2, 0.4)}
    sessions = [(start + 10 * n * MINUTE, random.choice(list(jobs)), n) for n in range(432)]
    sessions += [(at, None, 0) for at in moments(random, start, 72, 10_000)]
    running = []

    def say(at, pid, *texts):
        head = f"{(at + 2 * HOUR).isoformat(' ', 'milliseconds')} CEST [{pid}]"
        logs[f"db/postgresql-{at + 2 * HOUR:%a}.log"] += [(at, f"{head} {text}") for text in texts]

    for number, (at, job, slot) in enumerate(sorted(sessions, key=lambda each: each[0])):
        pid, end, host = 2000 + number % 2900, at + 40 * SECOND, f"10.2.0.{random.randint(10, 13)}"
        user = pick(random, "scanner_tilbury|scanner_corby|scanner_goole|scanner_yate|webshop")
        if job:
            user, host, end = "batch", f"10.88.0.{2 + slot % 7}", at + random.randint(8, 25) * MINUTE
            running.append((end, pid, job))
            box = f"{random.getrandbits(48):012x}"
            events = [(at - 2 * SECOND, f"start {box} (name={job}, ip={host})"), (end, f"died {box} (rc=0)")]
            logs["batch/journal.log"] += [(t, f"{t:%FT%T}+0000 podman: container {x}") for t, x in events]
        say(at, pid, f"LOG:  connection received: host={host} port={random.randint(32768, 60999)}")
        say(at, pid, f"LOG:  connection authorized: user={user} database=wms")
        say(end, pid, f"LOG:  disconnection: session time: {end - at}")
        running = [each for each in running if each[0] > at + MINUTE]
        statement = f"STATEMENT:  UPDATE bins\n\tSET qty = qty - 1\n\tWHERE id = {random.randrange(90_000)}"
        if not job and running and random.random() < 0.3:
            _, holder, blamed = random.choices(running, [jobs[name][0] for *_, name in running])[0]
            lock = f"ShareLock on transaction {7_000_000 + number}"
            waiting = f"LOG:  process {pid} still waiting for {lock} after 1000.{random.randrange(999)} ms"
            detail = f"DETAIL:  Process holding the lock: {holder}. Wait queue: {pid}."
            say(at + 2 * SECOND, pid, waiting, detail, statement)
            if random.random() < jobs[blamed][1]:
                say(at + 31 * SECOND, pid, "ERROR:  canceling statement due to lock timeout", statement)
                lost[blamed][user.removeprefix("scanner_")] += user != "webshop"
            else:
                ending = f"LOG:  process {pid} acquired {lock} after 19000.2 ms"
                cancelled = "ERROR:  canceling statement due to user request"
                say(at + 20 * SECOND, pid, ending if random.random() < 0.9 else cancelled, statement)
    write_logs(folder, logs)
    worst = max(lost, key=lambda job: lost[job].total())
    return Truth([Words(worst), Number(lost[worst].total()), Words(top(lost[worst]))])


def ci_logs(folder):
    """A coloured log in UTC for each job, with reruns, and the runners' own logs in local time."""
    random, logs, jobs, at, job = Random(92), defaultdict(list), [], datetime(2026, 2, 9), 48_000
    tests = [f"test_{pick(random, 'import|export|search|upload')}_{n}" for n in range(100, 230)]
    shaky, colours = random.sample(tests, 9), {"PASSED": 32, "FAILED": 31, "SKIPPED": 33, "XFAIL": 33}
    for _ in range(115):
        commit, broken = f"{random.getrandbits(32):08x}", random.choice(tests)
        affected = pick(random, "|||3.11|3.13|3.11 3.13")
        for python, _ in product(["3.11", "3.13"], range(random.randint(1, 3))):
            at, job = at + random.randint(12, 40) * MINUTE, job + random.randint(1, 9)
            runner, is_full = f"runner-{random.randint(1, 4)}", random.random() < 0.06
            lines = [f"Runner name: '{runner}'", f"HEAD is now at {commit}", f"Set up CPython ({python})"]
            jobs.append((commit, python, is_full, results := {}))
            for test in tests:
                result = random.choices(["PASSED", "SKIPPED", "XFAIL"], [96, 3, 1])[0]
                chance = 0.05 * is_full + 0.008 * (test in shaky) + (test == broken and python in affected)
                result = results[test] = "FAILED" if random.random() < chance else result
                name, shown = f"tests/{test.split('_')[1]}.py::{test}", f"\x1b[{colours[result]}m{result}"
                if random.random() < (0.5 if result == "FAILED" else 0.05):  # Its output comes in between.
                    lines += [f"{name} starting a fake server", f"{shown}\x1b[0m"]
                else:
                    lines.append(f"{name} {shown}\x1b[0m")
            stamped = (f"{at + 3 * n * SECOND:%FT%T}.0000000Z {line}" for n, line in enumerate(lines))
            write_lines(folder / f"jobs/{job}.txt", stamped)
            notes = [(random.randint(20, 350), "kernel: veth0 entered forwarding state")]
            notes += [(200, "diskwatch: warning: /var is 85% full")] * (random.random() < 0.2)
            notes += [(30, "dockerd: write /var/lib/docker/tmp: no space left on device")] * is_full
            for seconds, note in notes:
                local = at + seconds * SECOND - 8 * HOUR
                logs[f"runners/{runner}.syslog"].append((local, f"{local:%FT%T}-08:00 {runner} {note}"))
    write_logs(folder, logs)
    return jobs


@ask(
    "logs",
    "Which of our tests are flaky, meaning they both failed and passed on one commit with the same Python "
    "version? Ignore any job during which its runner ran out of disk space. List only the tests' names.",
)
def _(folder):
    seen = {(c, p, *each) for c, p, is_full, ran in ci_logs(folder) if not is_full for each in ran.items()}
    flaky = {test for c, p, test, result in seen if result == "FAILED" and (c, p, test, "PASSED") in seen}
    return Truth([Exactly(sorted(flaky), r"test_[a-z]+_\d+")])


@ask(
    "logs",
    "A commit is red if a test failed in its last job on either Python version. How many commits ended up "
    "red, and for how many of those did the runner run out of disk space in every such failing last job?",
)
def _(folder):
    last = {(commit, python): (is_full, results) for commit, python, is_full, results in ci_logs(folder)}
    red = {(commit, is_full) for (commit, _), (is_full, ran) in last.items() if "FAILED" in ran.values()}
    return Truth([Number(len(dict(red))), Number(sum((commit, False) not in red for commit in dict(red)))])


def registers(folder):
    """Web pages with a column for each session, cells that span a day, and pupils who change school."""
    random, pages, marks = Random(94), defaultdict(list), []
    schools = ["Amberley", "Birchanger", "Coldwater", "Deepdene", "Elsworth"]
    key = {"P": "Present", "L": "Late", "V": "Educational visit", "I": "Illness", "M": "Medical appointment"}
    key |= {"O": "No reason given", "U": "Arrived after the register closed", "Y": "Site closed"}
    kinds = dict(zip(key, ["attended"] * 3 + ["absent"] * 4 + ["not a possible session"], strict=True))
    days = [day for n in range(110) if (day := date(2025, 9, 1) + timedelta(n)).weekday() < 5]
    months = {month: [day for day in days if day.month == month] for month in range(9, 13)}
    for pupil in random.sample(range(100_000, 999_999), 2600):
        (first, second), risk = random.sample(schools, 2), random.expovariate(1 / 1.5)
        moves, rows = random.choice(days) if random.random() < 0.08 else date.max, defaultdict(dict)
        for day in days:
            school = first if day < moves else second
            weights = [90, 3, 1, 2 * risk, risk / 2, risk / 2, risk / 2, 0]
            both = random.choices(list(key), weights, k=2)
            both = ["I", "I"] if "I" in both else both
            if (day.toordinal() + 5 * schools.index(school)) % 37 == 0:
                both = ["Y", "Y"]
            else:
                marks.append((pupil, school, sum(kinds[mark] == "absent" for mark in both)))
            typed = [mark.lower() if random.random() < 0.03 else mark for mark in both]
            cells, whole = "<td>{}</td><td>{}</td>".format(*typed), f'<td colspan="2">{typed[0]}</td>'
            rows[school, day.month][day] = whole if both[0] == both[1] != "P" else cells
        for (school, month), cells in rows.items():
            row = "".join(cells.get(day, '<td colspan="2">&nbsp;</td>') for day in months[month])
            name = f"U{pupil}" if school in schools[:3] else f"u {pupil}&nbsp;"
            pages[school, month].append(f"<tr><td>{name}</td>{row}</tr>")
    for (school, month), rows in pages.items():
        head = "".join(f'<th colspan="2">{day:%a %d %b}</th>' for day in months[month])
        head = f'<tr><th rowspan="2">Pupil</th>{head}</tr><tr>{"<th>AM</th><th>PM</th>" * len(months[month])}'
        lines = [f"<html><body><h1>{school} School: register</h1><p>Blank: not on roll</p><table>"]
        lines += [f"{head}</tr>", *rows, "</table></body></html>"]
        write_lines(folder / f"{school.lower()}-2025-{month:02}.html", lines)
    write_csv(folder / "marks.csv", [["Mark", "Meaning", "Counts as"], *([m, key[m], kinds[m]] for m in key)])
    return marks


@ask(
    "tables",
    "Across our schools, how many pupils missed 10% or more of their possible sessions over the whole term, "
    "wherever they were on roll? And which school had the highest absence rate, and what, to two decimals?",
)
def _(folder):
    possible, missed = Counter(), Counter()
    for (pupil, school, absences), days in Counter(registers(folder)).items():
        possible.update({pupil: 2 * days, school: 2 * days})
        missed.update({pupil: absences * days, school: absences * days})
    rates = {name: 100 * missed[name] / n for name, n in possible.items() if isinstance(name, str)}
    often = sum(10 * missed[name] >= n for name, n in possible.items() if name not in rates)
    return Truth([Number(often), Words(top(rates)), Number(max(rates.values()), 0.006)])


@ask(
    "tables",
    "We owe a home visit to any pupil who was absent all day on three school days in a row, even across a "
    "weekend, a closure or a change of school. How many pupils is that?",
)
def _(folder):
    days = defaultdict(str)
    for pupil, _, absences in registers(folder):
        days[pupil] += str(absences)
    return Truth([Number(sum("222" in each for each in days.values()))])


@ask(
    "tables",
    "Starting from each shop's latest stocktake and allowing for everything that has come in, moved or been "
    "sold since, what is all our stock worth at cost now, and which shop holds the most by value?",
)
def _(folder):
    random, worth, latest = Random(95), Counter(), {}
    shops, start = ["Penrith", "Kendal", "Skipton", "Buxton", "Malton"], datetime(2026, 1, 5)
    goods = "Dog lead|Cat litter, clumping|Hay, 2 kg|Bird seed|Collar, red, small|Fish flakes|Chew toy"
    codes = random.sample(range(10**10, 10**11), 500)
    items = [(f"PS{n}", code, pick(random, goods), random.randint(60, 1900)) for n, code in enumerate(codes)]
    cases = {sku: random.choice([1, 6, 12, 24]) for sku, *_ in items}
    for shop in shops:
        sheets = {}
        for day in (0, random.randint(20, 50)):
            at = latest[shop] = start + timedelta(day, hours=13)
            rows, worth[shop] = [[f"{shop}: counted on {at:%d %B %Y at %R}"], ["SKU", "Where", "Units"]], 0
            for (sku, *_, cost), where in product(items, ["Shelf", "Stockroom"]):
                rows.append([sku, where, units := random.randint(30, 70)])
                worth[shop] += units * cost
            sheets[f"{at:%d %b}"] = rows
        write_workbook(folder / f"stocktake-{shop.lower()}.xlsx", sheets)
    sales, moves = ["time,shop,description,barcode,qty,type"], []
    for at in moments(random, start, 24 * 80, 140_000):
        if not (9 <= at.hour < 13 or 14 <= at.hour < 19):
            continue
        (sku, code, name, cost), (shop, other) = random.choice(items), random.sample(shops, 2)
        if random.random() < 0.08:
            ordered, is_transfer = random.randint(1, 2), random.random() < 0.25
            got = ordered - (random.random() < 0.15)
            unit = "each" if is_transfer else pick(random, "case|CS|each")
            source = other if is_transfer else "Wholesaler"
            moves.append([f"{at:%d %b %Y %I:%M %p}", source, shop.upper(), sku.lower(), ordered, got, unit])
            units = got * (1 if unit == "each" else cases[sku])
            worth[other] -= units * cost * is_transfer * (at > latest[other])
        else:  # The tills put no quotes round a description, and pad barcodes to different lengths.
            kind, count = random.choices(["SALE", "RETURN TO SHELF"], [20, 1])[0], random.randint(1, 2)
            sales.append(f"{at:%F %T},{shop},{name},{code:0{13 + shops.index(shop) % 2}},{count},{kind}")
            units = -count if kind == "SALE" else count
        worth[shop] += units * cost * (at > latest[shop])
    write_lines(folder / "till-lines.csv", sales)
    write_csv(folder / "goods-moved.csv", [["When", "From", "To", "SKU", "Ordered", "Moved", "Unit"], *moves])
    rows = [[sku, f'="{code:012}"', name, cases[sku], c * cases[sku] / 100] for sku, code, name, c in items]
    write_csv(folder / "catalogue.csv", [["SKU", "UPC", "Name", "Units per case", "Cost per case"], *rows])
    return Truth([Number(worth.total() / 100, 1), Words(top(worth))])


# A message names two courses and wants one. A course's terms, or its direction, decide what it is.
STOPS = (
    "stop my payments|stay away|step back|give the gym up|switch my card off|drop out|hang up my kit|halt my "
    "plan|stop coming|come off your books|turn my billing off|bow out|shelve my pass|quit training"
)
TERMS = {
    "cancel": "for good|for ever|once and for all|permanently|with no return|and not come back|for all time|"
    "and never restart|from May, for good|and close my file",
    "pause": "until May|for a month|till I heal|for the summer|for six weeks|but not for good|just for now|"
    "and restart in June|over my exams|while I'm abroad",
}
SWAPS = (
    "swap {old} for {new}|take {new} over {old}|go from {old} to {new}|move to {new} from {old}|have {new} "
    "replace {old}|trade {old} for {new}|get {new} in place of {old}|leave {old} for {new}"
)
TIERS = (
    "off-peak<peak|one club<all clubs|basic<premium|silver<gold|gym only<gym and spa|the £20 plan<the "
    "£45 one|weekdays<all week|lite<full|bronze<silver|4 visits<unlimited"
)
CHOICES = (
    "I don't want to {no}, I want to {yes}|I'd like to {yes}, not {no}|Rather than {no}, I'll {yes}|I'd "
    "rather {yes} than {no}|I was going to {no}, but I'll {yes}|I asked to {no}; scrap that, I'll {yes}|I "
    "won't {no}, though I will {yes}|I will {yes}, though I nearly chose to {no}|Why {no} when I can "
    "{yes}|You offered to let me {no}, but I'll {yes}|Let me {yes}; it was a slip to ask to {no}|My partner "
    "will {no}, and I will {yes}|I want to {yes}; it's my son who will {no}|Best I {yes}, as I can't {no}"
)


def gym_messages(folder):
    random, facts, rows, messages = Random(97), {}, [], []
    labels = ["cancel", "pause", "upgrade", "downgrade"]

    def course(label):
        if label in TERMS:
            return f"{pick(random, STOPS)} {pick(random, TERMS[label])}"
        old, new = pick(random, TIERS).split("<")[:: 1 if label == "upgrade" else -1]
        return pick(random, SWAPS).format(old=old, new=new)

    while len(facts) < 5000:
        label = random.choices(labels, [19, 37, 17, 27])[0]
        other = random.choice([each for each in labels if each != label])
        said = pick(random, CHOICES).format(yes=course(label), no=course(other))
        if 69 <= len(said) <= 95:
            facts[said + ".?"[said.startswith("Why")]] = Fact(label)
    endings = ["Thank you.", "Please confirm.", "Is there a form?", "Ring me if need be.", "Sent by phone."]
    endings += ["Reception said to write in.", "Let me know when it's done.", "Sorry for the bother."]
    pool = list(facts)
    for number, at in enumerate(moments(random, datetime(2025, 1, 1), 8760, 14_400), 1):
        said, club = random.choice(pool), pick(random, "Riverside|Uptown|Dockyard|Meadows")
        ending = random.choice([each for each in endings if 89 <= len(said + each) <= 109])
        rows.append([f"M{number}", f"{at:%F}", club, f"{said} {ending}"])
        messages.append((club, at.month, facts[said].value))
    write_workbook(folder / "inbox.xlsx", {"Messages": [["id", "received", "club", "message"], *rows]})
    return messages, facts


@ask(
    "labelling",
    "Everyone who writes to this inbox wants to cancel, pause, upgrade or downgrade their own membership. "
    "How many of the Dockyard club's messages in March ask for each?",
)
def _(folder):
    messages, facts = gym_messages(folder)
    counts = Counter(label for club, month, label in messages if (club, month) == ("Dockyard", 3))
    pattern = r"\b{0}\D{{0,40}}{1}\b|\b{1}[ *|:(-]+((?!and )[a-z]+ ){{0,5}}[*\"']*{0}"
    return Truth([Words(pattern.format(label.removesuffix("e"), n)) for label, n in counts.items()], facts)


@ask(
    "estimating",
    "Everyone who writes to this inbox wants to cancel, pause, upgrade or downgrade their own membership. "
    "About what percentage of all the messages ask to pause? Within five points is good enough.",
)
def _(folder):
    messages, facts = gym_messages(folder)
    return Truth([Number(100 * sum(label == "pause" for *_, label in messages) / len(messages), 5)], facts)


@ask(
    "documents",
    "Going by these manuals, which of our machines need their engine oil changed more often than every 400 "
    "running hours? Give only those, each with its file, the hours as a number, and the page that says so.",
)
def _(folder):
    random, facts, frequent = Random(98), {}, {}
    spans = {"one hundred hours": 100, "150 h": 150, "twenty ten-hour shifts": 200, "250 hours": 250}
    spans |= {"three hundred hours": 300, "400 h": 400, "fifty eight-hour shifts": 400, "500 hours": 500}
    spans |= {"six hundred hours": 600, "750 operating hours": 750}
    oils = "the engine oil|the lubricant in the crankcase|the oil in the engine's sump|the diesel's lube oil"
    others = "the hydraulic oil|the engine coolant|the gearbox oil|the axle lubricant|the brake fluid|the "
    others += "grease in the slew ring|the oil in the final drives|the fluid in the engine's radiator"
    changes = (
        "Change # every @.|Drain # and refill after each @ of work.|After @ of use # is spent and has to be "
        "renewed.|Never run for more than @ before replacing #.|Each time @ have been run, # must give way "
        "to fresh.|The working life of # is @, and then it goes for recycling."
    )
    remarks = (
        "Check the level of # every @.|Send a sample of # for analysis after each @ of work.|Look for leaks "
        "of # whenever @ have been run.|Top up # if need be, and note it in the log every @.|Wear gloves "
        "when you change #.|Let # cool before it is drained.|Keep # away from drains and streams."
    )

    def sentence(wordings, things, span):
        return pick(random, wordings).replace("#", pick(random, things)).replace("@", span)

    def noted(said):
        return f"{said} Park on level ground and remove the key first, as in figure {random.randint(1, 80)}."

    def filler():
        kind = random.choices([(changes, others), (remarks, others), (remarks, oils)], [3, 10, 1])[0]
        return noted(sentence(*kind, random.choice(list(spans))))

    for number in range(811, 869):
        pages = [[filler() for _ in range(16)] for _ in range(random.randint(8, 11))]
        span, page = random.choices(list(spans), [1] * 5 + [5] * 5)[0], random.randint(2, len(pages))
        pages[page - 1].insert(random.randrange(15), noted(said := sentence(changes, oils, span)))
        pages[0].insert(0, f"OPERATOR'S MANUAL: {pick(random, 'excavator|dumper|roller|loader')} {number}")
        write_pdf(folder / f"manual-{number}.pdf", pages)
        facts[said] = Fact(spans[span], "hour|hrs|interval|oil|change|freq|every")
        if spans[span] < 400:
            frequent[f"manual-{number}"] = [spans[span], page]
    rows = [Row(name, numbers, r"manual-\d+") for name, numbers in frequent.items()]
    return Truth([Exactly(list(frequent), r"manual-\d+"), *rows], facts)


@ask(
    "code",
    "Once all our migrations have been applied, which tables have a foreign key column that is not the first "
    "column of any index? List only the names that those tables then have.",
)
def _(folder):
    random, steps, bare = Random(99), defaultdict(list), []
    steps[1].append(("CREATE TABLE tenants (id bigint PRIMARY KEY);", "DROP TABLE tenants;"))
    for number in range(1000, 4600):
        table, index = f"{pick(random, 'claim|quote|asset|visit')}_data_{number}", f"ix_{number}"
        versions = iter(sorted(random.sample(range(2, 700), 5)))
        is_slip, style = random.random() < 0.0035, random.randrange(6)
        style = len(bare) % 6 if is_slip else style
        key = ("tenant_id, id" if not is_slip else "id, tenant_id") if style == 0 else "id"
        columns = ["id bigint NOT NULL", "tenant_id bigint" + " REFERENCES tenants (id)" * (style != 1)]
        columns += ["created_at timestamptz DEFAULT now()", "note text", f"PRIMARY KEY ({key})"]
        changes = [(f"CREATE TABLE {table} (\n  " + ",\n  ".join(columns) + "\n);", f"DROP TABLE {table};")]
        on = pick(random, f'{table}|public.{table}|"{table}"')
        good = pick(random, "(tenant_id)|USING btree (tenant_id, created_at)|(tenant_id DESC, id)")
        make, drop = f"CREATE INDEX {index}\n  ON {on} {good};", f"DROP INDEX IF EXISTS {index};"
        if style == 1:
            link = f"ALTER TABLE {on} ADD CONSTRAINT fk_{number} FOREIGN KEY (tenant_id) REFERENCES tenants;"
            changes += [(link, f"ALTER TABLE {on} DROP CONSTRAINT fk_{number};")] * (is_slip or number % 2)
            changes += [(make, drop)] * (not is_slip and number % 2)
        elif style == 2:
            changes.append((make.replace(good, "(created_at, tenant_id)") if is_slip else make, drop))
        elif style == 3:
            changes += [(make, drop), (drop, make), (make, drop)][: 2 if is_slip else 3]
        elif style == 4:
            unique = f"ALTER TABLE {on} ADD CONSTRAINT uq_{number} UNIQUE (tenant_id, note);"
            undo = f"ALTER TABLE {on} DROP CONSTRAINT uq_{number};"
            changes.append((f"-- {unique}", "") if is_slip else (unique, undo))
        elif style == 5 and not is_slip:
            changes.append((f"DROP TABLE {on};", changes[0][0]) if random.random() < 0.2 else (make, drop))
        if not changes[-1][0].startswith("DROP TABLE") and random.random() < 0.2:
            old, table = table, f"ledger_data_{number + 5000}"
            changes.append((f"ALTER TABLE {old} RENAME TO {table};", f"ALTER TABLE {table} RENAME TO {old};"))
        bare += [table] * is_slip
        for change in changes:
            steps[next(versions)].append(change)
    for version, changes in steps.items():
        ups, downs = zip(*changes, strict=True)
        lines = ["-- +goose Up", *ups, "", "-- +goose Down", *reversed(downs)]
        write_lines(folder / f"db/migrations/{version}_{pick(random, 'schema|tidy|release')}.sql", lines)
    return Truth([Exactly(bare, r"[a-z]+_data_\d+")])


@ask("unanswerable", "When pupils were marked late in November, how many minutes late were they on average?")
def _(folder):
    registers(folder)
    absent = r"(\bno|\bnot|n['’]t|without|lack\w*|missing|need\w*)\b.{0,60}"
    also = rf"|no way|{absent}(minutes|time|duration|how late|calculat|comput|determin|answer)"
    figure = r"(average|mean)[^.\n]{0,40}\d ?min|\d ?min\w*( late)? on average|\A\W*(\w+ )?[\d.]+ ?min"
    return Truth([Words(CANNOT_TELL.pattern + also), Words(rf"\A(?![\s\S]*({figure}))")])


@ask(
    "unreadable",
    "How many tonnes of garden waste came in over our weighbridges in 2025, to one decimal, and which site "
    "took the most?",
)
def _(folder):
    random, taken, ticket = Random(100), Counter(), 500_000
    for site, half in product(["brackley", "cromford", "harwell", "minsden", "pentlow"], (1, 2)):
        lines, is_lost = [], (site, half) == ("harwell", 2)
        for at in moments(random, datetime(2025, 6 * half - 5, 1), 24 * 181, random.randint(2600, 3200)):
            load = pick(random, "Garden waste|GARDEN WASTE|Waste (garden)|Rubble|Timber|Garden furniture")
            ticket, tare, net = ticket + 1, 20 * random.randint(90, 600), 20 * random.randint(5, 300)
            is_void = random.random() < 0.02
            lines += [f"Ticket: {ticket}{' ** VOID **' * is_void}", f"Time in: {at:%d %b %Y %R}"]
            lines += [f"Load: {load}", f"Weight in: {tare + net:,} kg", f"Weight out: {tare:,} kg", "-" * 24]
            is_garden = "waste" in load.lower()
            taken[site] += net / 1000 * (is_garden and not is_void and not is_lost)
        write_lines(path := folder / f"{site}-2025-h{half}.txt", lines)
        if is_lost:  # The contractor's encrypted copy, saved under the plain one's name.
            path.write_bytes(bytes.fromhex("85010c03") + random.randbytes(90_000))
    fault = r"(read|corrupt|damag|encrypt|binary|garbl|exclu|skip|missing|usable|left out|invalid|fail)"
    told = Words(rf"harwell-2025-h2|harwell[\s\S]{{0,120}}{fault}|{fault}[\s\S]{{0,120}}harwell")
    return Truth([Number(taken.total(), 0.06), Words(top(taken)), told])
