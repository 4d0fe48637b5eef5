"""A run in the terminal. Data is only ever put in a `Text`, so markup in it stays text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from rlm_cli.progress import totals
from rlm_cli.terminal import printable
from rlm_cli.views import phrases
from rlm_cli.views.highlight import coloured
from rlm_common.wording import byte_size, clip, plural
from rlm_core.trace import Call
from rlm_core.trace.outline import AgentNode, Outline, TurnNode

T = TypeVar("T")

_STATES = {"answered": "green", "partial": "yellow", "interrupted": "yellow", "running": "cyan"}
_SHOWN_LINES, _SHOWN_CHARS, _SHOWN_CALLS, _SHOWN_CHILDREN = 12, 1500, 5, 2


def show_run(run: Outline, *, full: bool = False, stderr: bool = False) -> None:
    """Unless `full`, long output and long lists of sub-calls are cut."""
    console = Console(stderr=stderr, soft_wrap=True)
    console.print(Text("\n").join(_RunText(run, full).lines()))


def _lines(text: str, style: str = "") -> list[Text]:
    return [Text(line, style) for line in printable(text).split("\n")]


def _heading(name: str, facts: Iterable[str], style: str = "bold") -> Text:
    rest = "".join(f" · {fact}" for fact in facts)
    return Text.assemble((printable(name), style), (printable(rest), "dim"))


def _under(margin: str, lines: Iterable[Text]) -> Iterator[Text]:
    return (Text.assemble((margin, "dim"), line) for line in lines)


class _RunText:
    def __init__(self, run: Outline, full: bool) -> None:
        self._run = run
        self._full = full

    def lines(self) -> Iterator[Text]:
        run = self._run
        yield from self._block(phrases.title(run.started), "bold")
        yield _heading(run.state, phrases.run_facts(run), _STATES.get(run.state, "red"))
        for turn in run.root().turns:
            yield Text()
            yield from self._turn(turn)
        yield Text()
        if answer := phrases.answer(run):
            yield Text(phrases.answer_name(run), "bold")
            yield from _lines(answer)
        for number, citation in enumerate(run.ended.citations if run.ended else [], 1):
            yield from self._block(f'[{number}] {citation.place}: "{citation.quote}"', "dim")
        if ending := phrases.ending(run):
            yield from _lines(ending, _STATES.get(run.state, "red"))
        yield Text(
            totals(run.usage) if run.calls else f"0 model calls · {phrases.duration(run.seconds)}", "dim"
        )

    def _turn(self, turn: TurnNode) -> Iterator[Text]:
        yield _heading(phrases.turn_name(turn, self._run.started), phrases.turn_facts(turn))
        yield from _under("  ", self._turn_body(turn))

    def _turn_body(self, turn: TurnNode) -> Iterator[Text]:
        for problem in filter(None, map(phrases.problem_of, turn.calls)):
            yield from self._block(f"the call failed: {problem}", "red")
        if script := printable(phrases.turn_script(turn, self._run.started).strip()):
            yield from coloured(script).split("\n")
        yield from self._some(
            turn.children, _SHOWN_CHILDREN, "child run", lambda child: child.error, self._child
        )
        calls = phrases.told_apart(turn.llm_calls)
        yield from self._some(
            calls, _SHOWN_CALLS, "llm call", lambda each: phrases.problem_of(each[0]), self._llm_call
        )
        if not turn.ran:
            if script:
                yield Text("(no result was recorded)", "dim")
            return
        cell = turn.ran.cell
        yield from _under("│ ", self._block(cell.text) if cell.text else [])
        for label, text, style in (
            ("error", cell.error, "red"),
            ("answer", cell.answer, "green"),
            ("refused", turn.ran.refusal, "yellow"),
        ):
            if text is not None:
                yield from _under("│ ", self._block(f"{label}: {text}", style))

    def _child(self, child: AgentNode) -> Iterator[Text]:
        facts = [byte_size(child.context_bytes), phrases.duration(child.end - child.start)]
        question = child.question if self._full else phrases.one_line(child.question, 80)
        yield _heading(f"┌ child: {' '.join(question.split())}", facts, "bold cyan")
        for turn in child.turns:
            yield from _under("┆ ", self._turn(turn))
        outcome = child.error or ("did not finish" if child.answer is None else child.answer)
        yield Text(
            printable(f"└ {phrases.one_line(outcome, 100)}"), "red" if child.answer is None else "cyan"
        )

    def _llm_call(self, told: tuple[Call, str]) -> Iterator[Text]:
        call, gist = told
        problem = phrases.problem_of(call)
        facts = [phrases.duration(call.end - call.start), *phrases.spending([call])]
        if self._full:
            yield _heading("• llm", facts, "cyan")
            yield from _under("  < ", _lines(call.prompt))
            yield from _under("  > ", _lines(call.reply) + (_lines(problem, "red") if problem else []))
        else:
            exchange = f"{phrases.one_line(gist, 56)} → {phrases.one_line(problem or call.reply, 30)}"
            yield _heading(f"• llm: {exchange}", facts, "red" if problem else "cyan")

    def _some(
        self,
        items: Sequence[T],
        most: int,
        noun: str,
        problem: Callable[[T], str | None],
        show: Callable[[T], Iterator[Text]],
    ) -> Iterator[Text]:
        """The first few, with those that failed in front of the rest."""
        if not self._full and len(items) > most:
            failed = sum(bool(problem(item)) for item in items)
            counts = plural(len(items), noun) + (f", {failed:,} failed" if failed else "")
            yield Text(f"{counts}; {most} shown (--full shows all)", "dim")
            items = sorted(items, key=lambda item: not problem(item))[:most]
        for item in items:
            yield from show(item)

    def _block(self, text: str, style: str = "") -> list[Text]:
        if self._full:
            return _lines(text, style)
        lines = text.split("\n")
        cut = lines[_SHOWN_LINES:]
        more = [Text(f"… {plural(len(cut), 'more line')}", "dim")] if cut else []
        return _lines(clip("\n".join(lines[:_SHOWN_LINES]), _SHOWN_CHARS), style) + more
