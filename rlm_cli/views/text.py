"""A run in the terminal. Data is only ever put in a `Text`, so markup in it stays text."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from rlm_cli.progress import totals
from rlm_cli.terminal import printable
from rlm_cli.views import phrases
from rlm_cli.views.highlight import coloured
from rlm_cli.views.listings import Entry, Listing, listings
from rlm_common.wording import byte_size, clip, plural
from rlm_core.trace import Call
from rlm_core.trace.nodes import AgentNode, TurnNode
from rlm_core.trace.outline import Outline

_STATES = {"answered": "green", "partial": "yellow", "interrupted": "yellow", "running": "cyan"}
_SHOWN_LINES, _SHOWN_CHARS, _SHOWN_CITATIONS = 12, 1500, 10
_SHOWN_ENTRIES = {"child": 2, "llm": 5, "batch": 2, "tool": 5}


def show_run(run: Outline, *, full: bool = False, stderr: bool = False) -> None:
    """Unless `full`, long output and long lists are cut."""
    console = Console(stderr=stderr, soft_wrap=True)
    console.print(Text("\n").join(_RunText(run, full).lines()))


def _lines(text: str, style: str = "") -> list[Text]:
    return [Text(line, style) for line in printable(text).split("\n")]


def _heading(name: str, facts: Iterable[str], style: str = "bold") -> Text:
    rest = "".join(f" · {fact}" for fact in facts)
    return Text.assemble((printable(name), style), (printable(rest), "dim"))


def _under(margin: str, lines: Iterable[Text]) -> Iterator[Text]:
    return (Text.assemble((margin, "dim"), line) for line in lines)


def _gist(entry: Entry, length: int) -> str:
    opening = phrases.one_line(entry.shared, 17)
    return phrases.one_line(f"{opening} {entry.own}", length)


class _RunText:
    """The lines of one run."""

    def __init__(self, run: Outline, full: bool) -> None:
        self._run = run
        self._full = full

    def lines(self) -> Iterator[Text]:
        run = self._run
        style = _STATES.get(run.state, "red")
        yield from self._block(phrases.title(run.started), "bold")
        yield _heading(run.state, phrases.run_facts(run), style)
        for turn in run.root().turns:
            yield Text()
            yield from self._turn(turn)
        yield Text()
        if answer := phrases.answer(run):
            yield Text(phrases.answer_name(run), "bold")
            yield from _lines(answer)
        yield from self._citations()
        for caveat in phrases.caveats(run):
            yield from _lines(f"caveat: {caveat}", "yellow")
        if ending := phrases.ending(run):
            yield from _lines(ending, style)
        if command := phrases.next_step(run):
            yield from _lines(f"To go on: {command}", style)
        has_spent = run.calls or run.spent.tokens
        yield Text(
            totals(run.usage) if has_spent else f"0 model calls · {phrases.duration(run.seconds)}", "dim"
        )

    def _citations(self) -> Iterator[Text]:
        citations = self._run.ended.citations if self._run.ended else []
        shown = citations if self._full else citations[:_SHOWN_CITATIONS]
        for number, citation in enumerate(shown, 1):
            yield from self._block(f'[{number}] {citation.place}: "{citation.quote}"', "dim")
        if more := len(citations) - len(shown):
            yield Text(f"… {plural(more, 'more citation')} (--full shows all)", "dim")

    def _turn(self, turn: TurnNode) -> Iterator[Text]:
        yield _heading(phrases.turn_name(turn, self._run.started), phrases.turn_facts(turn))
        if self._full or not turn.superseded:
            yield from _under("  ", self._turn_body(turn))

    def _turn_body(self, turn: TurnNode) -> Iterator[Text]:
        for problem in filter(None, map(phrases.problem_of, turn.calls)):
            yield from self._block(f"the call failed: {problem}", "red")
        if script := printable(phrases.turn_script(turn, self._run.started).strip()):
            yield from coloured(script).split("\n")
        for listing in listings(turn):
            yield from self._listing(listing)
        if turn.failed_attempts:
            yield from _lines(phrases.failed_attempts(turn.failed_attempts), "dim")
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

    def _listing(self, listing: Listing) -> Iterator[Text]:
        entries = listing.entries if self._full else listing.at_most(_SHOWN_ENTRIES[listing.kind])
        is_cut = len(entries) < len(listing.entries)
        if is_cut or listing.kind == "batch":
            failed = f", {listing.failed:,} failed" if listing.failed else ""
            shown = [f"{len(entries)} shown (--full shows all)"] if is_cut else []
            yield _heading(listing.title + failed, [*listing.facts, *shown], "cyan")
        if listing.tally:
            yield from _lines(" · ".join(listing.tally), "dim")
        for entry in entries:
            if isinstance(entry.item, AgentNode):
                yield from self._child(entry, entry.item)
            else:
                yield from self._call(entry, listing.kind)
        if listing.error:
            yield from self._block(listing.error, "red")

    def _child(self, entry: Entry, child: AgentNode) -> Iterator[Text]:
        question = " ".join(child.question.split()) if self._full else _gist(entry, 80)
        yield _heading(f"┌ child: {question}", [byte_size(child.context_bytes), *entry.facts], "bold cyan")
        for turn in child.turns:
            yield from _under("┆ ", self._turn(turn))
        yield Text(printable(f"└ {phrases.one_line(entry.outcome, 100)}"), "red" if entry.failed else "cyan")

    def _call(self, entry: Entry, kind: str) -> Iterator[Text]:
        if not self._full:
            exchange = f"{_gist(entry, 56)} → {phrases.one_line(entry.outcome, 30)}"
            yield _heading(f"• {kind}: {exchange}", entry.facts, "red" if entry.failed else "cyan")
            return
        call = entry.item if isinstance(entry.item, Call) else None
        yield _heading(f"• {kind}", entry.facts, "cyan")
        yield from _under("  < ", _lines(call.prompt if call else entry.own))
        if call and call.reply and entry.failed:
            yield from _under("  > ", _lines(call.reply))
        yield from _under("  > ", _lines(entry.outcome, "red" if entry.failed else ""))

    def _block(self, text: str, style: str = "") -> list[Text]:
        if self._full:
            return _lines(text, style)
        lines = text.split("\n")
        cut = lines[_SHOWN_LINES:]
        more = [Text(f"… {plural(len(cut), 'more line')}", "dim")] if cut else []
        return _lines(clip("\n".join(lines[:_SHOWN_LINES]), _SHOWN_CHARS), style) + more
