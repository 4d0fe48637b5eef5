"""An evaluation's report as plain tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from rlm_cli.terminal import printable, say
from rlm_common.wording import clip, dollars, plural
from rlm_core import Caveat
from rlm_harness import Attempt, Comparison, LabelledSample, LabellingScore, Report, Summary
from rlm_harness.report import SCRIPTED_NOTE, Spread

_ABSENT = "-"
_SHOWN_ANSWER_CHARS, _SHOWN_REASON_CHARS = 100, 400
_LISTED_CASES = 5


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
    _show_caveats([(each.id, caveat) for each in report.attempts for caveat in each.caveats])
    if report.skipped:
        say(f"Skipped, having no harness_responses: {', '.join(report.skipped)}")
    if report.stopped:
        say(f"Incomplete: the budget left no room for {plural(report.unfinished, 'attempt')}.")
    cost = "" if report.cost is None else f" and {dollars(report.cost)}"
    say(SCRIPTED_NOTE if report.scripted else f"{report.model} used {plural(report.tokens, 'token')}{cost}.")
    if report.uncertain_tokens:
        cost = "" if report.uncertain_cost is None else f" ({dollars(report.uncertain_cost)})"
        say(
            f"That includes {plural(report.uncertain_tokens, 'token')}{cost}, the worst case of calls that "
            "gave no reply but may have been billed."
        )


def show_labelling(model: str, sample: LabelledSample, scores: Sequence[LabellingScore]) -> None:
    items = len(sample.texts)
    say(f"{model} on {items:,} of {plural(sample.rows, 'row')}, with {plural(len(sample.labels), 'label')}\n")
    header = [
        "batch size",
        "accuracy (95% interval)",
        "calls",
        "tokens",
        "cost",
        "per 1,000 rows",
        "time",
        "run",
    ]
    rows = [
        [
            str(score.batch_size),
            "unfinished" if score.accuracy is None else _rate(score.accuracy, score.interval),
            f"{score.calls:,}",
            f"{score.tokens:,}",
            _ABSENT if score.cost is None else dollars(score.cost),
            _ABSENT if score.cost is None or score.error else dollars(score.cost * 1000 / items),
            f"{score.seconds:.1f} s",
            score.run_id or _ABSENT,
        ]
        for score in scores
    ]
    say("\n".join([*_aligned([header, *rows]), ""]))
    for score in scores:
        mistakes = ", ".join(f"{right} as {given} ({count})" for right, given, count in score.mistakes)
        if remark := score.error or (mistakes and f"most often mislabelled {mistakes}"):
            say(f"Batch size {score.batch_size}: {_one_line(remark)}")
    _show_caveats([(f"batch size {each.batch_size}", caveat) for each in scores for caveat in each.caveats])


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


def _show_caveats(caveats: Sequence[tuple[str, Caveat]]) -> None:
    """Each once, with the cases that have it: those about the inputs come with every attempt."""
    cases: dict[Caveat, dict[str, None]] = defaultdict(dict)
    for id, caveat in caveats:
        cases[caveat][id] = None
    for caveat, ids in cases.items():
        named = ", ".join(ids) if len(ids) <= _LISTED_CASES else plural(len(ids), "case")
        say(_one_line(f"Caveat ({named}): {caveat.message}"))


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
            has_answer = attempt.status in ("answered", "partial")
            got = f"; got {clip(attempt.answer, _SHOWN_ANSWER_CHARS)!r}" if has_answer else ""
            say(f"    {clip(_one_line(attempt.reason), _SHOWN_REASON_CHARS)}{got}")


def _figures(summary: Summary) -> dict[str, str]:
    return {
        "passed": f"{summary.passed}/{summary.attempts}",
        "pass rate (95% interval)": _rate(summary.pass_rate, summary.interval),
        "mean score": f"{summary.mean_score:.3f}",
        "partial": _figure(summary.partial or None, ","),
        "did not fit": _figure(summary.did_not_fit or None, ","),
        "failed calls": _figure(summary.errors or None, ","),
        "script error rate": _figure(summary.script_error_rate, ".0%"),
        "mean turns": _figure(summary.mean_turns, ".1f"),
        "mean tokens": _figure(summary.mean_tokens, ",.0f"),
        "cost: median, p95": _spread(summary.cost, dollars),
        "time: median, p95": _spread(summary.seconds, "{:.2f} s".format),
    }


def _rate(rate: float, interval: tuple[float, float] | None) -> str:
    return f"{rate:.0%}" + (f" ({interval[0]:.0%}-{interval[1]:.0%})" if interval else "")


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
