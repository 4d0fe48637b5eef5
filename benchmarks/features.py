"""Each feature through the command, Python and MCP, at three sizes.

The inputs are generated. The three figures in a row are for a small input, a large one and ten times that,
each run once, with nothing cached. The model is scripted, on loopback, and answers at once. The command is a
whole process; Python and MCP figures are calls into a process that has already started. Every result is
checked. Ten times the size should take at most twelve times as long.

`python -m benchmarks.features FACTOR NAME...` multiplies the sizes, and times only the rows that are named.
"""

import csv
import shutil
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import RLM, SCRATCH, Row, run_process, show
from benchmarks.mcp_client import time_tool_calls
from rlm_core import Limits, run_script
from rlm_providers import choose_provider
from tests.judging import LABEL_ALL, reply_to, tickets
from tests.model_server import ModelServer

FOLDER = SCRATCH / "features"
MOST_TOKENS = 10**9
COUNT = 'final_answer(ctx_count("order [0-9]+ "));'
EXPORT = 'final_answer(sql("SELECT * FROM orders"));'


class Feature(NamedTuple):
    """`write` puts so many `units` in the file, and the script answers with their number."""

    name: str
    units: str
    large: int
    file: str
    write: Callable[[Path, int], object]
    script: str = COUNT
    output: str = ""


def _line(number: int) -> str:
    time = f"2024-03-01 {number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}"
    return f"{time} {'ERROR' if number % 7 else 'INFO'} order {number} {('paid', 'sent', 'lost')[number % 3]}"


def _log(path: Path, count: int, line: Callable[[int], str] = _line) -> None:
    path.write_text("".join(f"{line(number)}\n" for number in range(count)), encoding="utf-8")


def _secrets(path: Path, count: int) -> None:
    _log(path, count, lambda number: f"{_line(number)} with ghp_{number:036}")


def _tickets(path: Path, count: int) -> None:
    path.write_text("\n".join(tickets(count)), encoding="utf-8")


def _orders(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ((n, f"city {n % 50}", n % 1000 / 4, f"2024-03-{n % 28 + 1:02}") for n in range(count))
        csv.writer(file).writerows([("id", "city", "amount", "day"), *rows])


def _tables(path: Path, count: int) -> None:
    path.mkdir()
    for number in range(count):
        _orders(path / f"day{number}.csv", 20)


def _zip(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"{number % 40}/{number}.txt", f"{_line(number)}\n" + "and more\n" * 200)


def _mbox(path: Path, count: int) -> None:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "José <j@example.com>", "a@example.com", "Café"
    message.set_content(f"Voilà: {_line(1)}\n" + "and more\n" * 100, cte="quoted-printable")
    path.write_bytes((b"From j@example.com Fri Mar  1 10:00:00 2024\n" + bytes(message) + b"\n") * count)


def _html(path: Path, count: int) -> None:
    _log(path, count, lambda number: f"<h2>Part {number}</h2><p>It says <b>that</b> {_line(number)}.</p>")


def _docx(path: Path, count: int) -> None:
    body = "".join(f"<w:p><w:r><w:t>{_line(number)}</w:t></w:r></w:p>" for number in range(count))
    schemas = "http://schemas.openxmlformats.org"
    link = f'Id="main" Type="{schemas}/officeDocument/2006/relationships/officeDocument" Target="text.xml"'
    package = f"{schemas}/package/2006/relationships"
    links = f'<Relationships xmlns="{package}"><Relationship {link}/></Relationships>'
    text = f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", links)
        archive.writestr("text.xml", text)


def _folder(path: Path, count: int) -> None:
    path.mkdir()
    for number in range(count):
        (path / f"{number}.txt").write_text(f"{'text ' * 200}\n{_line(number)}\nend\n", encoding="utf-8")


def _citing(cite: str) -> str:
    hits = 'ctx_find("order", 10000, #{path: "*.txt", around: 1})'
    return f"let hits = {hits}; for hit in hits {{ {cite}; }} final_answer(hits.len());"


def _total(query: str) -> str:
    return f'final_answer(sql("{query}").map(|row| row.n).sum());'


BY_CITY = "SELECT count(*) AS n, avg(amount), max(day) FROM orders GROUP BY city"
FILES = "SELECT count(DISTINCT _file) AS n FROM orders"
BY_PATTERN = "SELECT count(*) AS n, min(time) FROM log GROUP BY pattern"
MASK = 'let n = 0; for part in ctx_split(200000) { n += parse_int(llm("Masks? " + part)); } final_answer(n);'
FEATURES = (
    Feature("`sql`", "rows", 100_000, "orders.csv", _orders, _total(BY_CITY)),
    Feature("`sql` on a folder", "files", 20, "orders", _tables, _total(FILES)),
    Feature("the `log` table", "lines", 30_000, "app.log", _log, _total(BY_PATTERN)),
    Feature("`llm_label`", "items", 1000, "tickets.txt", _tickets, f"final_answer({LABEL_ALL}.len());"),
    Feature("`--output` to CSV", "rows", 10_000, "orders.csv", _orders, EXPORT, "out.csv"),
    Feature("a zip file", "members", 1000, "logs.zip", _zip),
    Feature("an mbox", "messages", 200, "list.mbox", _mbox),
    Feature("HTML", "sections", 1000, "page.html", _html),
    Feature("DOCX", "paragraphs", 2000, "report.docx", _docx),
    Feature("`cite(hit)`, with `path` and `around`", "files", 500, "notes", _folder, _citing("cite(hit)")),
    Feature("`cite(quote)`", "files", 100, "notes", _folder, _citing("cite(hit.text)")),
    Feature("masking", "tokens", 3000, "app.log", _secrets, MASK),
)  # fmt: skip


def _reply(messages: list[dict]) -> str:
    prompt = messages[-1]["content"]
    return str(prompt.count("[secret:")) if prompt.startswith("Masks?") else reply_to(prompt)


def _command(feature: Feature, path: Path, options: Sequence[str]) -> tuple[float, str]:
    script, output = FOLDER / "script.rhai", FOLDER / feature.output
    script.write_text(feature.script, encoding="utf-8")
    command = [RLM, "run", script, "--context-file", path, *options]
    finished = run_process(command + ["--output", output] * bool(feature.output), runs=1)
    return finished.seconds, str(output.read_bytes().count(b"\n") - 1) if feature.output else finished.stdout


def _python(feature: Feature, path: Path, url: str) -> tuple[float, str]:
    provider, start = choose_provider(base_url=url), time.perf_counter()
    cell = run_script(feature.script, path, provider=provider, limits=Limits(max_tokens=MOST_TOKENS))
    return time.perf_counter() - start, cell.answer or str(cell.error)


def _row(feature: Feature, interface: str, sizes: Sequence[int], timed: Sequence[tuple[float, str]]) -> Row:
    for size, (_, answer) in zip(sizes, timed, strict=True):
        if answer.split()[:1] != [str(size)]:
            raise RuntimeError(f"{feature.name}, {interface}: {answer[:500]!r} for {size} {feature.units}")
    work = f"{feature.name}, {interface}: {', '.join(f'{size:,}' for size in sizes)} {feature.units}"
    times = ", ".join(f"{seconds * 1000:.0f}" for seconds, _ in timed)
    return Row(work, f"{times} ms", "", "at most 12×", timed[2][0] <= 12 * timed[1][0])


def measure(factor: float = 1, names: Sequence[str] = ("",)) -> Iterator[Row]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    with ModelServer(_reply) as server:
        options = ["--base-url", server.url, "--max-tokens", str(MOST_TOKENS), "--no-cache"]
        for number, feature in enumerate(FEATURES):
            if not any(name in feature.name for name in names):
                continue
            # The first input loads the modules that the feature needs, and is not counted.
            sizes = [9, 10, large := int(feature.large * factor), 10 * large]
            paths = [FOLDER / f"{number}-{size}" / feature.file for size in sizes]
            for path, size in zip(paths, sizes, strict=True):
                path.parent.mkdir(parents=True)
                feature.write(path, size)
            del sizes[0]
            yield _row(feature, "command", sizes, [_command(feature, path, options) for path in paths[1:]])
            if feature.output:
                continue
            yield _row(feature, "Python", sizes, [_python(feature, path, server.url) for path in paths][1:])
            calls = [("run_script", {"paths": [str(path)], "script": feature.script}) for path in paths]
            yield _row(feature, "MCP", sizes, time_tool_calls(FOLDER, calls, options)[1][1:])


if __name__ == "__main__":
    show(measure(float(sys.argv[1]), sys.argv[2:] or [""]) if sys.argv[1:] else measure())
