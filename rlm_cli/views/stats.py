"""Totals, and a list of runs, as lines of text."""

from collections.abc import Iterator, Mapping, Sequence

from rlm_cli.views.phrases import duration, local_time, one_line
from rlm_common.wording import byte_size, dollars, plural
from rlm_core.trace.summary import Summary, Totals

_ROW = "{:22}  {:16}  {:11}  {:>5}  {:>8}  {}"


def totals_lines(totals: Totals, by_status: Mapping[str, int]) -> Iterator[str]:
    statuses = ", ".join(f"{count:,} {status}" for status, count in by_status.items())
    cached = f", {totals.cached_tokens:,} cached" if totals.cached_tokens else ""
    unpriced = plural(totals.unpriced_runs, "run") + " with no known price" if totals.unpriced_runs else ""
    cost = "unknown" if totals.cost is None and unpriced else dollars(totals.cost or 0)
    rows = [
        ("Runs", f"{totals.runs:,}", statuses),
        ("Calls", f"{totals.calls:,}", plural(totals.subcalls, "sub-call") if totals.subcalls else ""),
        (
            "Tokens",
            f"{totals.total_tokens:,}",
            f"{totals.input_tokens:,} in, {totals.output_tokens:,} out{cached}",
        ),
        ("Cost", cost, unpriced),
        ("Time", duration(totals.seconds), ""),
    ]
    if totals.uncertain_calls:
        amount = plural(totals.uncertain_tokens, "token")
        amount += f", {dollars(totals.uncertain_cost)}" if totals.uncertain_cost else ""
        requests = plural(totals.uncertain_calls, "request")
        rows.insert(4, ("Uncertain", amount, f"counted above: the worst case for {requests} with no reply"))
    if totals.context_bytes:
        share = f"{totals.bytes_kept_out / totals.context_bytes:.2%} of {byte_size(totals.context_bytes)}"
        rows.append(("Kept out", byte_size(totals.bytes_kept_out), f"{share} never entered a model's window"))
    for name, value, remark in rows:
        yield f"{name:9} {value}" + (f" ({remark})" if remark else "")


def run_lines(summaries: Sequence[Summary], width: int) -> Iterator[str]:
    room = max(30, width - len(_ROW.format(*[""] * 6)))
    yield _ROW.format("run", "started", "status", "calls", "cost", "question")
    for each in summaries:
        asked = each.question if each.script is None else f"script: {each.script}"
        cost = "-" if each.usage.cost is None else dollars(each.usage.cost)
        cost = f"≤{cost}" if each.usage.uncertain_cost else cost
        time = local_time(each.time) if each.time else "-"
        yield _ROW.format(
            each.run_id, time, each.status, each.usage.calls, cost, one_line(asked, room)
        ).rstrip()
