"""An evaluation's report as plain tables."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len

from rlm_cli.terminal import printable, say
from rlm_common.wording import clip, dollars, plural
from rlm_harness import Attempt, Comparison, Report, Summary
from rlm_harness.report import SCRIPTED_NOTE, Spread

_ABSENT = "-"
_SHOWN_ANSWER_CHARS, _SHOWN_REASON_CHARS = 100, 400


def verdict(attempt: Attempt) -> str:
    if attempt.status == "answered":
        return "pass" if attempt.passed else "wrong"
    return attempt.status.replace("_", " ")


def show_report(report: Report) -> None:
    if report.attempts:
        _show_attempts(report.attempts)
        columns = [_figures(summary) for summary in report.arms.values()]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        shown = [row for row in rows if set(row[1:]) != {_ABSENT}]
        say("\n".join(["", *_aligned([["", *report.arms], *shown]), ""]))
    if report.skipped:
        say(f"Skipped, having no harness_responses: {', '.join(report.skipped)}")
    if report.stopped:
        say(f"Incomplete: the budget left no room for {plural(report.unfinished, 'attempt')}.")
    cost = "" if report.cost is None else f" and {dollars(report.cost)}"
    say(SCRIPTED_NOTE if report.scripted else f"{report.model} used {plural(report.tokens, 'token')}{cost}.")


def show_comparisons(comparisons: Sequence[Comparison], earlier: Report) -> None:
    say(f"\nCompared with the earlier report ({earlier.model}):")
    if not comparisons:
        say("no case was run by the same arm in both")
    for each in comparisons:
        before, after = _figures(each.before), _figures(each.after)
        rows = [
            [name, before[name], after[name]] for name in before if {before[name], after[name]} != {_ABSENT}
        ]
        say("\n".join(_aligned([[f"{each.arm}, {plural(each.cases, 'case')}", "before", "now"], *rows])))
        lists = {"worse": each.worse, "better": each.better, "question, answer or data changed": each.changed}
        for title, ids in lists.items():
            if ids:
                say(f"{title}: {', '.join(ids)}")


def _show_attempts(attempts: Sequence[Attempt]) -> None:
    repeated = any(attempt.repeat > 1 for attempt in attempts)
    rows = [
        [
            _one_line(attempt.id) + (f" #{attempt.repeat}" if repeated else ""),
            attempt.arm,
            verdict(attempt),
            f"{attempt.score:.2f}",
            attempt.run_id or _ABSENT,
        ]
        for attempt in attempts
    ]
    header, *lines = _aligned([["case", "arm", "result", "score", "run"], *rows])
    say(header)
    for attempt, line in zip(attempts, lines, strict=True):
        say(line)
        if attempt.reason:
            got = (
                f"; got {clip(attempt.answer, _SHOWN_ANSWER_CHARS)!r}" if attempt.status == "answered" else ""
            )
            say(f"    {clip(_one_line(attempt.reason), _SHOWN_REASON_CHARS)}{got}")


def _figures(summary: Summary) -> dict[str, str]:
    low, high = summary.interval
    return {
        "passed": f"{summary.passed}/{summary.attempts}",
        "pass rate (95% interval)": f"{summary.pass_rate:.0%} ({low:.0%}-{high:.0%})",
        "mean score": f"{summary.mean_score:.2f}",
        "did not fit": _figure(summary.did_not_fit or None, ","),
        "failed calls": _figure(summary.errors or None, ","),
        "script error rate": _figure(summary.script_error_rate, ".0%"),
        "mean turns": _figure(summary.mean_turns, ".1f"),
        "mean tokens": _figure(summary.mean_tokens, ",.0f"),
        "cost: median, p95": _spread(summary.cost, dollars),
        "time: median, p95": _spread(summary.seconds, "{:.2f} s".format),
    }


def _figure(value: float | None, style: str) -> str:
    return _ABSENT if value is None else format(value, style)


def _spread(spread: Spread | None, show: Callable[[float], str]) -> str:
    return f"{show(spread.median)}, {show(spread.p95)}" if spread else _ABSENT


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Never wrapped or cut, so that a run id can be copied from a narrow terminal or a log."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
