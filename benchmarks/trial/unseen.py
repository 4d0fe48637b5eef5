"""The dozen questions that are reported. Whoever tunes the engine must not read this file."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from random import Random

from benchmarks.trial.question import CANNOT_TELL, Exactly, Fact, Number, Questions, Row, Truth, Words
from benchmarks.trial.writing import moments, write_csv, write_lines, write_pdf, write_workbook

QUESTIONS = Questions()
ask = QUESTIONS.ask


def phone_logs(folder):
    """Asterisk's queue log in epoch seconds, its own log in summer time, a border controller, and commits."""
    random, day = Random(53), datetime(2026, 6, 10, tzinfo=UTC)
    broken, mended = day + timedelta(hours=8, minutes=12), day + timedelta(hours=17, minutes=40)
    phones = [f"{block}{n:03}" for block in ("7700900", "1632960") for n in range(1000)]
    logs, calls, busy = defaultdict(list), [], dict.fromkeys(range(2101, 2181), 0)
    for number, at in enumerate(moments(random, day - timedelta(1), 72, 13_000)):
        start, sip, peer = int(at.timestamp()), f"{random.getrandbits(48):012x}", random.choice("ab")
        phone = random.choice(phones) if random.random() > 0.06 else None
        length, cause = 0, random.choice([34, 41, 102])  # A call that is never set up.
        if random.random() > 0.03:
            shown = {"a": "0", "b": "+44"}[peer] + phone if phone else "anonymous"
            queue, steps = random.choice(["breakdown", "claims", "renewals"]), []
            length = wait = last = min(2 + int(random.expovariate(1 / 170)), 800)
            steps.append((0, f"{queue}|NONE|ENTERQUEUE||{shown}|1"))
            if wait > 180:  # The clock starts again in the next queue.
                steps.append((180, f"{queue}|NONE|EXITWITHTIMEOUT|1|1|180"))
                queue, last = "overflow", wait - 180
                steps.append((180, f"{queue}|NONE|ENTERQUEUE||{shown}|1"))
            agent, cause = random.choice([a for a in busy if busy[a] < start]), 16
            if random.random() < 0.2:
                agent = None
                steps.append((wait, f"{queue}|NONE|ABANDON|1|1|{last}"))
            else:
                length += 30 + int(random.expovariate(1 / 520))
                if peer == "b" and broken <= at < mended and length >= 900:
                    length, cause = 900, 102
                ending = "COMPLETECALLER" if cause == 102 or random.random() < 0.6 else "COMPLETEAGENT"
                steps.append((wait, f"{queue}|PJSIP/{agent}|CONNECT|{last}"))
                steps.append((length, f"{queue}|PJSIP/{agent}|{ending}|{last}|{length - wait}|1"))
                busy[agent] = start + length
            logs["pbx/queue_log"] += [(start + s, f"{start + s}|{start}.{number}|{x}") for s, x in steps]
            head = f"[{at + timedelta(hours=1):%b %d %T}] VERBOSE[{3000 + number % 900}][C-{number:08x}]"
            for text in (f"uniqueid {start}.{number}", f"Call-ID {sip}@sbc"):
                logs["pbx/full"].append((start, f'{head} pbx.c: Executing [s@inbound] NoOp("{text}")'))
            calls.append((phone, wait, agent, cause))
        stamp = f"{at + timedelta(seconds=length):%Y%m%dT%H%M%SZ}"
        record = f'STOP call-id="{sip.upper()}" peer="trunk-{peer}" secs="{length}" q850="{cause}"'
        logs["sbc/accounting.log"].append((start + length, f"<134>{stamp} sbc1 acct: {record}"))
    for name, found in logs.items():
        lines = [line for _, line in sorted(found, key=lambda each: each[0])]
        write_lines(folder / f"{name}.1.gz", lines[: len(lines) // 2])
        write_lines(folder / name, lines[len(lines) // 2 :])
    commits = [
        ("5be07d1", "Odile", 50, -20, "sbc: shorten the media timeout on trunk-a"),
        ("c41f9a6", "Kwabena", 41, 8.2, "sbc: move trunk-b to the shared SIP profile"),
        ("9d27e3b", "Ragnhild", 0.1, 8.43, "pbx: new hold music and greeting"),
        ("e8a5c02", "Odile", -0.05, 11.5, "pbx: raise the agents' wrap-up time"),
        ("71fb6d4", "Ragnhild", -9.3, 17.66, "sbc: give trunk-b a profile of its own"),
    ]
    history, deploys = [], []
    for commit, who, earlier, hour, text in commits:
        written = f"{broken - timedelta(hours=earlier - 1):%a %b %d %T %Y} +0100"
        history[:0] = [f"commit {commit}", f"Author: {who}", f"Date:   {written}", "", f"    {text}", ""]
        deploys.append(f"{day + timedelta(hours=hour + 1):%F %T} +0100 ansible-pull: applied {commit}")
    write_lines(folder / "config/git-log.txt", history)
    write_lines(folder / "config/ansible.log", deploys)
    return calls


@ask(
    "logs",
    "On 10 June our helpline kept cutting people off in mid-conversation. Which commit was to blame and who "
    "wrote it, how many calls did it cut off, and which agent's extension lost the most of them?",
)
def _(folder):
    cut = Counter(agent for _, _, agent, cause in phone_logs(folder) if cause == 102)
    return Truth([Words("c41f9a6"), Words("kwabena"), Number(cut.total()), Number(cut.most_common(1)[0][0])])


@ask(
    "logs",
    "I want to text an apology to everyone who held for more than five minutes on one call and then gave up "
    "before an agent answered. How many different phone numbers is that, not counting withheld ones?",
)
def _(folder):
    gave_up = {phone for phone, wait, agent, _ in phone_logs(folder) if phone and wait > 300 and not agent}
    return Truth([Number(len(gave_up))])


@ask(
    "logs",
    "Files have gone missing from /srv/share/Tender Bids and the folders under it. Both file servers mount "
    "that share. Who deleted files there, as themselves or through sudo? List only their usernames.",
)
def _(folder):
    random, culprits = Random(32), set()
    people = ["".join(random.choices("hjklmnprstw", k=2)) + str(n) for n in range(4100, 4260)]
    others = ["Drawings", "Payroll", "Site Photos", "Tender Bids old", "Archive/Tender Bids", "scans"]

    def spelled(name):
        # auditd writes a name in hex if it has a space in it.
        return name.encode().hex().upper() if " " in name else f'"{name}"'

    for host in ("fs1", "fs2"):
        ids, lines = dict(zip(people, random.sample(range(1001, 1161), 160), strict=True)), []
        for serial, at in enumerate(moments(random, datetime(2026, 8, 3, tzinfo=UTC), 120, 7000), 81_000):
            who, is_delete, worked = random.choice(people), random.random() < 0.3, random.random() < 0.95
            place = random.choice(others)
            if random.random() < (0.003 if is_delete else 0.15):
                place, worked = "Tender Bids", random.random() < 0.65
                culprits |= {who} if is_delete and worked else set()
            parts = ["", "srv", "share", place, random.choice(["2025", "2026"]), f"doc{serial % 997}.pdf"]
            depth, uid = random.choice([0, 3, 4, 5]), random.choice([ids[who], ids[who], 0])
            here, name = "/".join(parts[:depth]) or f"/home/{who}", "/".join(parts[depth:])
            call, program, kind = (263, "rm", "DELETE") if is_delete else (257, "cp", "NORMAL")
            head = f"msg=audit({at.timestamp():.3f}:{serial}):"
            result = "success=yes exit=" + "30"[is_delete] if worked else "success=no exit=-13"
            lines += [
                f"type=SYSCALL {head} arch=c000003e syscall={call} {result} a0=ffffff9c auid={ids[who]} "
                f'uid={uid if worked else ids[who]} comm="{program}" exe="/usr/bin/{program}" key="share"',
                f"type=CWD {head} cwd={spelled(here)}",
                f"type=PATH {head} item=0 name={spelled(name)} nametype={kind}",
            ]
        write_lines(folder / host / "audit.log.1", lines[:12_000])
        write_lines(folder / host / "audit.log", lines[12_000:])
        accounts = [f"{who}:x:{uid}:100::/home/{who}:/bin/bash" for who, uid in ids.items()]
        write_lines(folder / host / "passwd", ["root:x:0:0::/root:/bin/bash", *accounts])
    return Truth([Exactly(sorted(culprits), r"\b[h-w]{2}4\d{3}\b")])


def drinks(folder):
    """Printed sales reports that overlap, packs typed in many ways, and accounts merged more than once."""
    random, products, sales, lines = Random(33), [], [], []
    packs = {"24x330ml": 7.92, "12 x 50cl": 6, "6X75CL": 4.5, "30L keg": 30, "4x6x440ml": 10.56}
    packs |= {"20 ltr box": 20, "8 x 0.5L": 4, "6x1,5l": 9}
    for code in range(1, 241):
        group = random.choice(["Cider", "CIDER", "cider ", "Beer", "Wine", "Soft drinks", "Cider vinegar"])
        products.append([code, group, random.choice(list(packs)), random.randrange(900, 9000) / 100])
    accounts = [f"AC{n}" for n in random.sample(range(10_000, 99_999), 700)]
    merged = {accounts[n]: accounts[random.randrange(n + 1, min(n + 200, 700))] for n in range(260)}
    for number, at in enumerate(moments(random, datetime(2025, 1, 1), 8760, 24_000), 700_000):
        account = owner = random.choice(accounts)
        depot, is_return = random.choice(["Hexham", "Ludlow", "Totnes", "Frome"]), random.random() < 0.06
        sign = -1 if is_return else 1
        while owner in merged:
            owner = merged[owner]
        for line, (code, group, pack, price) in enumerate(random.sample(products, random.randint(1, 4)), 1):
            count = random.randint(1, 40)
            value, minus = round(count * price * random.choice([1, 0.95, 0.9]), 2), " -"[is_return]
            text = f"{number}  {line:>2}  {at:%d/%m/%y}  {account}  {depot:<8}{code:05}{count:>7}{minus}"
            lines.append((at, f"{text}{value:>11,.2f}{minus}"))
            litres = count * packs[pack] * (group.strip().lower() == "cider")
            sales.append((at, owner, depot, litres * sign, value * sign))
    for quarter in range(4):
        begins, report = datetime(2025, 3 * quarter + 1, 1), []
        shown = [text for at, text in lines if -9 <= (at - begins).days < 97]
        for page, first in enumerate(range(0, len(shown), 55), 1):
            report += [f"\fSALES DAY BOOK (GBP, EX VAT){'PAGE':>26} {page}", ""]
            report += ["DOC     LN  DATE      ACCOUNT  DEPOT   ITEM   PACKS       VALUE", "-" * 64]
            report += shown[first : first + 55]
        write_lines(folder / f"daybook-q{quarter + 1}.txt", [*report, f"*** {len(shown)} LINES PRINTED ***"])
    write_workbook(folder / "products.xlsx", {"Range": [["Item", "Group", "Pack", "List price"], *products]})
    write_csv(folder / "account-merges.csv", [["closed account", "merged into"], *sorted(merged.items())])
    return sales


@ask(
    "tables",
    "For the duty return: how many litres of cider did we sell from April to June, net of returns, and "
    "which depot sold the most of it?",
)
def _(folder):
    sold = Counter()
    for at, _, depot, litres, _ in drinks(folder):
        sold[depot] += litres * (4 <= at.month <= 6)
    return Truth([Number(sold.total(), 1), Words(sold.most_common(1)[0][0])])


@ask(
    "tables",
    "Customers get a rebate if their net sales for 2025 came to more than £100,000, with merged accounts "
    "counted as one customer. How many qualify, and what are the account and the total of the biggest?",
)
def _(folder):
    totals = Counter()
    for _, owner, _, _, value in drinks(folder):
        totals[owner] += value
    owner, most = totals.most_common(1)[0]
    return Truth([Number(sum(v > 100_000 for v in totals.values())), Words(owner[2:]), Number(most, 1)])


@ask(
    "tables",
    "How many cubic metres of water went through our customers' meters between the readings of 1 January "
    "2025 and 1 January 2026, and which zone used the most?",
)
def _(folder):
    random, used, register, reads = Random(34), Counter(), [], defaultdict(list)
    zones, units = ["Saltmarsh", "Overton", "Millbeck", "Tarnside", "Eastfold"], {"m3": 1, "m3 x 10": 10}
    days = [date(2024 + month // 12, month % 12 + 1, 1) for month in range(9, 27)]
    serials = random.sample(range(10_000, 3_000_000), 9000)
    for premises in range(4200):
        zone, swap = random.choice(zones), random.randint(1, 16) if random.random() < 0.08 else 0
        # A meter that is replaced has its last reading on the day of the new one's first.
        for span in [days[: swap + 1], days[swap:]] if swap else [days]:
            serial, digits = serials.pop(), random.choice([4, 4, 5])
            unit = random.choices(list(units), [9, 1])[0]
            dial = random.randrange(10**digits) if span[0] == days[0] else 0
            register.append([f"{serial:08}", f"P{premises}", zone, digits, unit])
            for day in span:
                step = random.randint(3, 60) * (day != span[0])
                used[zone] += step * units[unit] * (days[3] < day <= days[15])
                dial = (dial + step) % 10**digits
                is_missed = day.month != 1 and day not in (span[0], span[-1]) and random.random() < 0.04
                reads[premises % 2].append((day, serial, None if is_missed else f"{dial:0{digits}}"))
    own = [[f"{serial:08}", day, dial or "NO ACCESS"] for day, serial, dial in sorted(reads[0])]
    write_csv(folder / "reads-own-staff.csv", [["meter", "read_on", "reading"], *own])
    # These went through a spreadsheet: dates are day numbers, and a missed reading is a dash.
    hired = [[(day - date(1899, 12, 30)).days, n, int(dial) if dial else "-"] for day, n, dial in reads[1]]
    random.shuffle(hired)
    write_csv(folder / "reads-contractor.csv", [["sep=", ""], ["Date", "Serial", "Dial"], *hired], "|")
    header = ["Serial", "Premises", "Zone", "Digits on dial", "Dial counts in"]
    write_workbook(folder / "meters.xlsx", {"Meters": [header, *register]})
    return Truth([Number(used.total(), 0.5), Words(used.most_common(1)[0][0])])


# Who acts and what they do decide which way the thing goes. The terms decide whether it comes back.
WE_ACT = (
    "I'd like to|We'd love to|I'm hoping to|Can I|Could we|I'd be glad to|We want to|Any chance I could|I'm "
    "keen to|Might we|It would suit me to|Wondering if I can|We're looking to|I'd happily|Is it OK if we|My "
    "wife and I hope to|Asking if we might|Our plan is to|Please may I|It'd be great if I could"
)
THEY_ACT = (
    "I'd like @ to|We'd love @ to|I'm hoping @ will|Can @|Could @|I'd be glad for @ to|We want @ to|Any "
    "chance @ could|I'm keen for @ to|Might @|It would suit me if @ could|Wondering if @ can|We're looking "
    "for @ to|Would @ happily|Does @ want to|My wife and I hope @ can|Asking if @ might|Maybe @ would like "
    "to|Please would @|It'd be great if @ could"
)
GIVES = (
    "let @ have #|hand # over to @|drop # round to @|pass # on to @|supply @ with #|fix @ up with #|get # to "
    "@|take # round to @|bring @ #|spare # for @|let @ take #|let @ pick up #|sort @ out with #|have # sent "
    "to @|provide @ with #|let @ collect #|offer @ #|run # over to @"
)
TAKES = (
    "have # from @|take # off @|collect # from @|pick up # from @|get # from @|take over # from @|be handed "
    "# by @|be supplied with # by @|fetch # from @|accept # from @|get hold of # from @|come round to @ for "
    "#|have # off @|receive # from @|be fixed up with # by @|obtain # from @|be sent # by @|call on @ for #"
)
FOR_A_WHILE = (
    "until ~|just for ~|on loan till ~|back by ~|to be returned on ~|to keep only until ~|for a day or "
    "two|for one weekend, no cash|with $ as a deposit till ~|for a week, then back|only while a job gets "
    "done|short term, no price|for a good week's use|to use and return|from today to ~|for a night|to go "
    "home again on ~|temporarily|for a month at most|$ held until it's back|free, for a few hours"
)
FOR_GOOD = (
    "for $, to keep|for good, $ on ~|for $ cash by ~|at $, no returns|for $, never to go back|outright for "
    "$|for keeps at $|at a price of $|for $, not on loan|permanently, for $|$ paid on ~, to own|$ now, no "
    "deposit, to keep|for $ or near offer|at half the shop price|for $, and not just till ~|to own from ~, "
    "for $|as a $ purchase|$ and no going back|to keep, $ due in a week|for a fair price, for ever"
)
THINGS = (
    "a ladder|a tent|a cot|a drill|a gazebo|a kayak|a roof box|a projector|a wheelbarrow|a tile cutter|a "
    "high chair|a bike rack|a keyboard|a strimmer|a sewing machine|a cool box|a trailer|a camp bed|a "
    "sander|a jam pan|a dog crate|a telescope|a lawnmower|a tea urn|a pushchair|a sledge|a guitar|a jigsaw"
)


def noticeboard(folder):
    random, facts = Random(35), {}
    labels = {"borrowing": (0, 0), "buying": (0, 1), "lending": (1, 0), "selling": (1, 1)}

    def pick(choices):
        return random.choice(choices.split("|"))

    while len(facts) < 5000:
        label, we_act = random.choices(list(labels), [39, 15, 20, 26])[0], random.random() < 0.5
        goes_out, is_kept = labels[label]
        other = pick("someone|somebody|a neighbour|one of you|a member|someone local|a family nearby")
        start = pick(WE_ACT if we_act else THEY_ACT).replace("@", other)
        us = "us" if start.startswith(("We'", "We ", "My")) else "me"
        deed = pick(GIVES if we_act == goes_out else TAKES).replace("@", other if we_act else us)
        is_asked = start.split()[0] in ("Can", "Could", "Any", "Might", "Is", "Would", "Does", "Please")
        said = f"{start} {deed}, {pick(FOR_GOOD if is_kept else FOR_A_WHILE)}{'.?'[is_asked]}"
        said = said.replace("#", pick(THINGS)).replace("$", f"£{5 * random.randint(2, 18)}")
        said = said.replace("~", pick("Monday|Tuesday|Friday|Saturday|Sunday|the 3rd|the 20th"))
        if 70 <= len(said) <= 96:
            facts[said] = Fact(label)
    rows, posts, pool = [], [], list(facts)
    for number in range(1, 14_401):
        said, ward = random.choice(pool), pick("Larkhill|Oldbridge|Fenside|Copley|Northgate|Weirfield")
        state = random.choices(["live", "closed", "expired"], [1, 5, 2])[0]
        endings = ["Thanks!", "Text is best.", "Cheers, flat 12.", "Message me here.", "Evenings are best."]
        endings += ["We're by the old post office.", "I'm in most days after six.", "Thanks for reading."]
        ending = random.choice([each for each in endings if 89 <= len(said + each) <= 109])
        rows.append([f"N{number}", ward, state, f"{said} {ending}"])
        posts.append((ward, state, facts[said].value))
    write_csv(folder / "posts.csv", [["id", "ward", "status", "post"], *rows])
    return posts, facts


@ask(
    "labelling",
    "In the posts that are live on our noticeboard in Fenside, is the writer selling, buying, lending or "
    "borrowing? Give the count for each.",
)
def _(folder):
    posts, facts = noticeboard(folder)
    counts = Counter(label for ward, state, label in posts if (ward, state) == ("Fenside", "live"))
    pattern = r"\b{0}\D{{0,40}}{1}\b|\b{1}[ *|:(-]+((?!and )[a-z]+ ){{0,4}}[*\"']*{0}"
    return Truth([Words(pattern.format(label.removesuffix("ing"), n)) for label, n in counts.items()], facts)


@ask(
    "estimating",
    "Whoever posts on our noticeboard is selling, buying, lending or borrowing. In roughly what percentage "
    "of all the posts is the writer borrowing? Within five points is close enough.",
)
def _(folder):
    posts, facts = noticeboard(folder)
    return Truth([Number(100 * sum(label == "borrowing" for *_, label in posts) / len(posts), 5)], facts)


@ask(
    "documents",
    "Which of these grant agreements let us spend more than 15% of the grant on overheads? Give only those, "
    "each with its file, the percentage, and the page that says so.",
)
def _(folder):
    random, facts, generous = Random(36), {}, {}
    shares = {"8%": 8, "one tenth": 10, "twelve per cent": 12, "15 per cent": 15, "15p in each pound": 15}
    shares |= {"18%": 18, "one fifth": 20, "22p in each pound": 22, "a quarter": 25}
    wordings = [
        "Overheads may be charged up to {} of the Grant.",
        "The Recipient may put {} of the award, and no more, towards rent, heating and central management.",
        "Of the sum awarded, at most {} may go on the general running of the organisation.",
        "Indirect costs are allowed, provided that they do not exceed {} of the funding.",
    ]
    terms = [
        "The Funder will hold back 20% of the Grant until it has the final report",
        "The Recipient must raise a quarter of the Project's budget from other sources",
        "Records of overheads and of direct costs must be kept apart",
        "Up to 30 per cent of one budget line for materials may be moved to another",
        "Any publicity must name the Funder and show its logo",
        "The Recipient must keep its safeguarding policy up to date",
        "No more than one fifth of the Grant may be spent on vehicles",
    ]
    riders = ["as set out in", "subject to", "in line with", "as further explained in"]
    for number in range(301, 358):
        pages = [
            [
                f"{random.choice(terms)}, {random.choice(riders)} part {random.randrange(1, 30)} of the "
                "Funder's standard conditions, which form part of this Agreement."
                for _ in range(14)
            ]
            for _ in range(random.randint(7, 11))
        ]
        share = random.choices(list(shares), [4, 5, 4, 4, 3, 1, 1, 1, 1])[0]
        sentence, page = random.choice(wordings).format(share), random.randrange(1, len(pages))
        pages[page].insert(random.randrange(14), sentence)
        pages[0].insert(0, f"GRANT AGREEMENT: community project {number}")
        write_pdf(folder / f"award-{number}.pdf", pages)
        facts[sentence] = Fact(shares[share], "percent|pct|overhead|indirect|share|rate|cap|limit")
        if shares[share] > 15:
            generous[f"award-{number}"] = [shares[share], page + 1]
    rows = [Row(name, numbers, r"award-\d+") for name, numbers in generous.items()]
    return Truth([Exactly(list(generous), r"award-\d+"), *rows], facts)


@ask("code", "Which of our security groups let the whole internet in on the SSH port? List only their names.")
def _(folder):
    random, exposed, files = Random(37), [], defaultdict(list)
    world, inside = ['["0.0.0.0/0"]', "local.partners"], ['["10.0.0.0/8"]', "local.office", "local.public"]
    ssh = [(22, 22, "tcp"), (0, 1024, "tcp"), (0, 0, "-1"), ("local.admin", "local.admin", "tcp")]
    harmless = [(443, 443, "tcp"), (80, 80, "tcp"), (2222, 2222, "tcp"), (0, 1024, "udp")]
    for number in range(1000, 4600):
        name = f"{random.choice(['api', 'batch', 'cache', 'etl'])}_sg_{number}"
        rules = [("ingress", random.choice(harmless), random.choice(world + inside), "")]
        rules += [
            ("ingress", random.choice(ssh), random.choice(inside), ""),
            ("egress", ssh[2], world[0], ""),
        ]
        if (roll := random.random()) < 0.0025:
            rules[1] = ("ingress", ssh[len(exposed) % 4], world[len(exposed) % 3 == 1], "")
            exposed.append(name)
        elif roll < 0.007:
            rules.append(("ingress", ssh[0], world[0], random.choice(["# ", "/*"])))
        lines = [f'resource "aws_security_group" "{name}" {{', f'  name = "{name}"']
        for index, (way, (low, high, protocol), sources, hidden) in enumerate(rules):
            body = [f"from_port   = {low}", f"to_port     = {high}", f'protocol    = "{protocol}"']
            body, target = [f"  {line}" for line in [*body, f"cidr_blocks = {sources}"]], lines
            block = [f"  {line}" for line in [f"{way} {{", *body, "}"]]
            if number % 3 == 0:  # This group's rules are resources of their own, in another file.
                block = [f'resource "aws_security_group_rule" "r{random.getrandbits(32):08x}{index}" {{']
                block += [f'  type        = "{way}"', *body, ""]
                block += [f"  security_group_id = aws_security_group.{name}.id", "}"]
                target = files[f"rules_{random.randrange(60)}.tf"]
            target += ["", *(["/*", *block, "*/"] if hidden == "/*" else [hidden + x for x in block])]
        files[f"groups_{number // 20}.tf"] += [*lines, "}", ""]
    files["locals.tf"] = ["locals {", "  admin    = 22", '  office   = ["192.0.2.0/24"]']
    files["locals.tf"] += ['  public   = ["10.20.0.0/16"]', '  anywhere = ["0.0.0.0/0"]']
    files["locals.tf"] += ['  partners = concat(["203.0.113.0/24"], local.anywhere)', "}"]
    for name, lines in files.items():
        write_lines(folder / "network" / name, lines)
    return Truth([Exactly(exposed, r"[a-z]+_sg_\d+")])


@ask("unanswerable", "What gross margin did we make on wine in 2025, as a percentage?")
def _(folder):
    drinks(folder)
    also = r"|no way|(\bno|\bnot|n['’]t|without|lack\w*|missing)\b.{0,60}(cost|cogs|calculat|comput|determin)"
    no_figure = r"\A(?![\s\S]*(margin[^.\n]{0,40}\b(is|was|of)|margin\W*:)[ *~]*(about )?-?[\d.]+ ?%)"
    return Truth([Words(CANNOT_TELL.pattern + also), Words(no_figure)])


@ask("unreadable", "How many admissions did our swimming pools have in all in 2025, and which had the most?")
def _(folder):
    random, admitted = Random(38), Counter()
    for pool in ["ashcombe", "bellfield", "crowhurst", "denholm", "elvaston", "gorsedale", "hollybank"]:
        sheets = {f"Q{n}": [["Session start", "Adults", "Children", "Concessions"]] for n in range(1, 5)}
        for at in moments(random, datetime(2025, 1, 1), 8760, random.randint(6000, 7500)):
            counts = [random.randrange(40), random.randrange(30), random.randrange(12)]
            sheets[f"Q{(at.month + 2) // 3}"].append([f"{at:%F %R}", *counts])
            admitted[pool] += sum(counts) * (pool != "denholm")
        for rows in sheets.values():
            rows.append(["Quarter", *(sum(row[column] for row in rows[1:]) for column in (1, 2, 3))])
        write_workbook(path := folder / f"{pool}.xlsx", sheets)
        if pool == "denholm":  # It starts like a workbook that has a password, and the rest is noise.
            path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + random.randbytes(180_000))
    fault = r"(read|open|corrupt|damag|encrypt|password|exclu|skip|missing|usable|left out|invalid|fail|not)"
    told = Words(rf"denholm\.xlsx|denholm[\s\S]{{0,120}}{fault}|{fault}[\s\S]{{0,120}}denholm")
    return Truth([Number(admitted.total()), Words(admitted.most_common(1)[0][0]), told])
