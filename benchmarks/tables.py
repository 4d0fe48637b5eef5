"""SQL over CSV: a whole query beside `rlms`, further queries, and a join at two sizes.

The tables are generated, and no two of their lines are alike. A whole query is one process against a scripted
model on loopback, the median of three; `rlms` reads the same file with Python's csv, and must give the same
answer. Memory is the peak of the sum over `rlm` and its worker.
"""

import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.common import RLM, SCRATCH, Row, show
from benchmarks.rlms_peer import check_agreement, ours, theirs
from rlm_cli.commands.sql import run_query
from rlm_core.workspace import Workspace

ROW_BYTES = 115
CUSTOMERS = 50_000
THINKING_SECONDS = 3
MEAN = "SELECT round(avg(amount), 4) AS mean FROM orders WHERE region = 'north'"
MEAN_IN_PYTHON = """import csv, io
rows = csv.reader(io.StringIO(context))
header = next(rows)
region, amount = header.index("region"), header.index("amount")
amounts = [float(row[amount]) for row in rows if row[region] == "north"]
result = round(sum(amounts) / len(amounts), 4)"""
SAME_COLUMNS = "SELECT region, max(amount), count(*) FROM orders GROUP BY region"
OTHER_COLUMNS = (
    "SELECT status, sum(qty * amount) FROM orders GROUP BY status",
    "SELECT month(day), avg(discount) FROM orders GROUP BY 1",
    "SELECT customer, sum(amount) AS total FROM orders GROUP BY customer ORDER BY total DESC LIMIT 3",
    "SELECT count(*) FROM orders WHERE note LIKE '%777%'",
    "SELECT sku, max(weight) FROM orders WHERE shipped >= '2023-06-01' GROUP BY 1 ORDER BY 2 LIMIT 3",
)
JOIN = "SELECT segment, sum(amount * qty) FROM orders JOIN customers USING (customer) GROUP BY segment"


def shop(megabytes: int) -> Path:
    """A folder with customers.csv, and orders.csv of about this size."""
    folder = SCRATCH / f"shop-{megabytes}"
    if not (folder / "customers.csv").exists():
        import duckdb

        folder.mkdir(parents=True, exist_ok=True)
        orders = f"""
            SELECT i AS id, DATE '2023-01-01' + (hash(i) % 700)::INT AS day,
                'c' || hash(i, 1) % {CUSTOMERS} AS customer,
                ['north', 'south', 'east', 'west'][(hash(i, 2) % 4)::INT + 1] AS region,
                hash(i, 3) % 100000 / 100 AS amount, hash(i, 4) % 20 AS qty,
                hash(i, 5) % 1000 / 1000 AS discount,
                'SKU-' || hash(i, 6) % 9999 AS sku,
                ['paid', 'open', 'refunded'][(hash(i, 7) % 3)::INT + 1] AS status,
                TIMESTAMP '2023-01-01' + to_seconds((hash(i, 8) % 30000000)::INT) AS shipped,
                hash(i, 9) % 100000 AS weight, 'note, ' || hash(i, 10) AS note
            FROM range({megabytes * 10**6 // ROW_BYTES}) AS rows(i)"""
        customers = (
            f"SELECT 'c' || i AS customer, 's' || hash(i) % 12 AS segment FROM range({CUSTOMERS}) AS rows(i)"
        )
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            database.sql(orders).write_csv(str(folder / "orders.csv"))
            database.sql(customers).write_csv(str(folder / "customers.csv"))
    return folder


def whole_query() -> Row:
    path = shop(180) / "orders.csv"
    work = "`rlm query`, a filter and a mean over 180 MB of CSV"
    peer, mine = theirs(MEAN_IN_PYTHON, path), ours(f"final_answer(sql(`{MEAN}`)[0].mean);", path)
    check_agreement(work, mine, peer)
    ratio = peer.seconds / mine.seconds
    peer_figures = f"rlms: {peer.seconds:.2f} s, {peer.megabytes:.0f} MB"
    return Row(work, f"{mine.seconds:.2f} s ({ratio:.1f}× faster)", peer_figures, "4× faster", ratio >= 4)


def behind_the_model() -> Row:
    path = shop(180) / "orders.csv"
    script = "".join(f"sql(`{query}`);" for query in OTHER_COLUMNS) + f"final_answer(sql(`{MEAN}`)[0].mean);"
    seconds = ours(script, path, latency=THINKING_SECONDS).seconds - THINKING_SECONDS
    work = f"`rlm query` with all six of those queries, beyond the {THINKING_SECONDS} s that its model takes"
    return Row(work, f"{seconds:.2f} s")


def further_queries() -> Iterator[Row]:
    with Workspace.open([shop(180) / "orders.csv"]) as workspace:
        times = []
        for query in (MEAN, SAME_COLUMNS, *OTHER_COLUMNS):
            start = time.perf_counter()
            run_query(workspace, query, 60)
            times.append(time.perf_counter() - start)
    _, same, completing, *others = times
    slowest = max(same, *others)
    figures = f"{statistics.median([same, *others]):.3f} s, the slowest {slowest:.3f} s"
    yield Row("each of five further queries on it", figures, "", "0.1 s", slowest <= 0.1)
    work = "the one further query that first names other columns, and loads them all"
    yield Row(work, f"{completing:.2f} s", "", "0.1 s", completing <= 0.1)


def join(megabytes: int) -> tuple[float, float]:
    """The seconds and the megabytes that `rlm sql` takes."""
    command = [RLM, "sql", JOIN, "--context-file", shop(megabytes)]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.03)
        if process.returncode or len(process.stdout.readlines()) != 13:
            raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


def large_join() -> Row:
    (small, _), (large, megabytes) = join(200), join(2000)
    return Row(
        "`rlm sql`, a join and a group-by on 2 GB",
        f"{large:.1f} s, {megabytes:.0f} MB; {large / small:.1f}× the {small:.1f} s for 200 MB",
        "",
        "under 1 GB, and 12×",
        megabytes < 1000 and large <= 12 * small,
    )


def measure() -> Iterator[Row]:
    yield whole_query()
    yield from further_queries()
    yield behind_the_model()
    yield large_join()


if __name__ == "__main__":
    show(measure())
