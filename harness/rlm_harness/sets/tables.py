"""Sums and joins over exports as people save them: a title, decimal commas, repeated rows, mixed capitals."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

from rlm_harness.sets.common import NUMBER_ONLY, Record, Site, case, commonest, word

_FOLDER = "shop"
_REGIONS = ("North", "South", "East", "West")
_STATUSES = ("paid", "paid", "paid", "open", "cancelled")
_QUERY = """final_answer(sql(`WITH o AS (
    SELECT DISTINCT order_id, customer_id, ordered, lower(status) AS status, amount, region
    FROM orders JOIN customers USING (customer_id)
) {}`)[0].v);"""


def cases(site: Site) -> Iterator[Record]:
    random, count = site.random, site.count(43, least=len(_REGIONS) * len(_STATUSES))
    regions = {f"{number:07}": _REGIONS[number % len(_REGIONS)] for number in range(8 + count // 10)}
    customers = list(regions)
    statuses: Counter[str] = Counter()
    revenue: Counter[str] = Counter()  # in cents, by region
    months: Counter[str] = Counter()
    spending: Counter[str] = Counter()
    repeated: list[int] = []

    def orders() -> Iterator[str]:
        yield "order_id;customer_id;ordered;status;amount"
        for number in range(count):
            # The first rows have every region and status, and a day that cannot be a month.
            is_first = number < len(_REGIONS) * len(_STATUSES)
            customer = customers[number % len(_REGIONS)] if is_first else random.choice(customers[:-2])
            status = _STATUSES[number % len(_STATUSES)] if is_first else random.choice(_STATUSES)
            day = date(2024, 1, 1) + timedelta(random.randrange(366) if number else 20)
            cents = random.randrange(100, 400_000)
            statuses[status] += 1
            months[str(day.month)] += 1
            if status == "paid":
                revenue[regions[customer]] += cents
                spending[customer] += cents
            amount = f"{cents // 100:,}".replace(",", ".") + f",{cents % 100:02}"
            typed = random.choice((status, status, status.title(), status.upper()))
            row = f"{100_000 + number};{customer};{day:%d/%m/%Y};{typed};{amount}"
            yield row
            if not number or random.random() < 0.02:
                repeated.append(number)
                yield row

    site.write(f"{_FOLDER}/orders.csv", orders())
    first = random.randrange(10**6)
    names = {customer: word(first + int(customer)).title() for customer in customers}
    rows = (f"{customer},{names[customer]},{region}" for customer, region in regions.items())
    site.write(f"{_FOLDER}/customers.csv", ["Our customers", "", "customer_id,name,region", *rows])

    def ask(question: str, scorer: str, expected: object, select: str) -> Record:
        query = f"A few orders were exported twice, and count once. {question}"
        return case(_FOLDER, query, scorer, expected, _QUERY.format(select))

    paid, region = "FROM o WHERE status = 'paid'", random.choice(_REGIONS)
    yield ask(
        f"How many orders are cancelled? {NUMBER_ONLY}",
        "numeric",
        statuses["cancelled"],
        "SELECT count(*) AS v FROM o WHERE status = 'cancelled'",
    )
    yield ask(
        f"How many orders were exported twice? {NUMBER_ONLY}",
        "numeric",
        len(repeated),
        "SELECT count(*) - count(DISTINCT order_id) AS v FROM orders",
    )
    for which, cents, condition in (
        ("all paid orders", revenue.total(), ""),
        (f"the paid orders from the region {region}", revenue[region], f" AND region = '{region}'"),
    ):
        question = f"What is the sum of {which}? {NUMBER_ONLY} Write it with a decimal point."
        select = f"SELECT round(sum(amount), 2) AS v {paid}{condition}"
        yield ask(question, "numeric", cents / 100, select) | {"tolerance": 0.011}
    yield ask(
        "Which region's paid orders have the largest sum? Answer with its name only.",
        "exact",
        commonest(revenue),
        f"SELECT region AS v {paid} GROUP BY 1 ORDER BY sum(amount) DESC",
    )
    yield ask(
        "Which customer's paid orders have the largest sum? Answer with the name only.",
        "exact",
        [names[customer] for customer in commonest(spending)],
        "SELECT name AS v FROM customers WHERE customer_id = "
        f"(SELECT customer_id {paid} GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 1)",
    )
    yield ask(
        f"In which month, from 1 to 12, were the most orders placed? {NUMBER_ONLY}",
        "numeric",
        commonest(months),
        "SELECT month(ordered) AS v FROM o GROUP BY 1 ORDER BY count(*) DESC",
    )
    yield ask(
        f"How many customers have no paid order? {NUMBER_ONLY}",
        "numeric",
        len(customers) - len(spending),
        f"SELECT count(*) AS v FROM customers WHERE customer_id NOT IN (SELECT customer_id {paid})",
    )
