"""The one reader of CSV and Markdown tables: lines to rows, for `parse_csv` and for SQL alike."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, takewhile

from rlm_core.lang.errors import Fault

Row = list[str]
Rows = Iterator[tuple[int, Row]]
"""Each row, with the line that it starts on."""

SEPARATORS = "\t;,|"
SAMPLE_ROWS = 100
# Unicode's space separators, which DuckDB's `trim` removes too.
PADDING = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
MAX_COLUMNS = 100_000

_NO_SEPARATOR = "\x1f"  # for a table of one column
_FEW_COMMENTS = 10
_MAX_CELL = 128 << 20
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*+[\r\n]', re.IGNORECASE)
_QUOTED = re.compile(r' *+"((?:[^"]++|"")*+)"')
_OPEN_QUOTE = re.compile(r' *+"(?:[^"]++|"")*+')
_RULE = re.compile(r"\|(?: *+:?-++:? *+\|)++")
_PIPE_CELL = re.compile(r"((?:[^\\|]++|\\.)*+)\|")
_PIPE_ESCAPE = re.compile(r"\\([\\|<])|<br>")


def lines_of(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def find_separator(head: str) -> str:
    """The separator that a `sep=` line declares, or else the one that cuts the most rows to one width."""
    if declared := _DECLARED.match(head):
        return declared[1]

    def evenness(separator: str) -> tuple[int, bool, int]:
        rows = [row for _, row in sample_rows(head, separator)]
        width = usual_width(rows)
        return (sum(len(row) == width for row in rows) if width > 1 else 0), separator != ",", width

    starts = {tuple(each for each in SEPARATORS if each in line) for line in head.split("\n", 5)[:5] if line}
    if len(starts) == 1 and len(only := starts.pop()) == 1:
        return only[0]
    fits = {separator: evenness(separator) for separator in SEPARATORS if separator in head}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best][0] else _NO_SEPARATOR


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; 1 if only stray rows have more."""
    widths = [len(row) for row in rows if any(row)]
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    if usual == 1 or widths[0] > 1:
        return usual
    below = widths[widths.index(usual) :]
    return 1 if len(below) == 1 or below.count(1) >= counts[usual] else usual


def sample_rows(head: str, separator: str, count: int = SAMPLE_ROWS) -> list[tuple[int, Row]]:
    """The first rows, as far as they can be read: `head` may end inside a cell."""
    rows: list[tuple[int, Row]] = []
    with suppress(Fault):
        # Comments may fill pages above a table. The last of them may be its header.
        comments = sum(1 for _ in takewhile(lambda line: line.startswith("#"), lines_of(head)))
        skipped = comments - 1 if _FEW_COMMENTS < comments < head.count("\n") - 1 else 0
        below = dropwhile(lambda row: row[0] <= skipped, csv_rows(lines_of(head), separator))
        rows.extend(islice(below, count))
    return rows


def csv_rows(lines: Iterable[str], separator: str) -> Rows:
    # The limit is the whole process's, and its default refuses a cell of 128 KB.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    rest, number, fenced = iter(lines), 1, False
    held = next(rest, None)  # one line ahead
    taken: list[str] = []  # the lines of the row being read

    def quoted_lines() -> Iterator[str]:
        """Each row's first line is given once, and as many more as its quotes call for."""
        nonlocal held
        given = 0
        while given != number or held is not None:
            if given == number and held is not None:
                taken.append(held)
                held = next(rest, None)
            given = number
            yield taken[-1]

    row: Row
    reader = _reader(quoted_lines(), separator)
    while (line := held) is not None:
        held, taken = next(rest, None), [line]
        if line.startswith("```") and (number == 1 or fenced):
            row, fenced = [], not fenced
        elif number == 1 and _DECLARED.match(line):
            row = []
        elif '"' not in line:
            row = line.rstrip("\r\n").split(separator)
        elif separator == "\t" and _has_bare_quotes(cells := line.rstrip("\r\n").split("\t"), held):
            row = [_unquoted(cell) for cell in cells]
        else:
            try:
                row = next(reader)
            except csv.Error:
                row = _in_another_dialect("".join(taken), separator, number)
        if len(row) > MAX_COLUMNS:
            raise Fault(f"line {number} of the CSV has over {MAX_COLUMNS:,} cells; cut it up with `split`")
        yield number, [cell.strip(PADDING) for cell in row]
        number += len(taken)


def _reader(lines: Iterable[str], separator: str) -> Iterator[Row]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _in_another_dialect(text: str, separator: str, number: int) -> Row:
    """A row that is not standard CSV: it has spaces after a closing quote, or escapes with backslashes."""
    unpadded = re.sub(rf'" ++(?={re.escape(separator)}|\r?$)', '"', text)
    for standard in (unpadded, re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), text)):
        with suppress(csv.Error):
            return next(_reader([standard], separator))
    raise Fault(
        f"line {number} of the CSV has a quote that does not close at the end of its cell; "
        "double the quotes inside a cell, or read the lines with `split`"
    )


def _has_bare_quotes(cells: Row, next_line: str | None) -> bool:
    """Many files with tabs do no quoting, so that a quote is part of its cell."""
    odd = [
        cell for cell in cells if cell.lstrip(" ").startswith('"') and not _QUOTED.fullmatch(cell.rstrip(" "))
    ]
    if not odd or not _OPEN_QUOTE.fullmatch(odd[0]):
        return bool(odd)
    after = cells[cells.index(odd[0]) + 1 :]
    if any('"' in cell for cell in after):
        return False
    # The cell would go on in the next line, unless that is a row like this one.
    if next_line is None or not next_line.strip("\r\n"):
        return next_line is None
    following = next_line.split("\t")
    return len(following) == len(cells) > 1 and '"' not in following[0]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.rstrip(" "))
    return quoted[1].replace('""', '"') if quoted else cell


def is_pipe_table(head: str) -> bool:
    lines = head.lstrip().split("\n", 2)[:2]
    return len(lines) == 2 and lines[0].startswith("|") and bool(_RULE.fullmatch(lines[1].strip()))


def pipe_rows(lines: Iterable[str], first: int = 1) -> Rows:
    """The rows of a Markdown table, whose first line has the number `first`."""
    seen = 0
    for number, line in enumerate(map(str.strip, lines), first):
        seen += bool(line)
        if seen == 2 and _RULE.fullmatch(line) and ("--" in line or " " not in line):
            continue
        inner = line.removeprefix("|")
        if "\\" in inner or "<br>" in inner:
            cells = _PIPE_CELL.findall(inner if inner.endswith("|") else f"{inner} |")
            cells = [_PIPE_ESCAPE.sub(lambda escape: escape[1] or "\n", cell) for cell in cells]
        else:
            cells = inner.removesuffix("|").split("|")
        yield number, [cell.strip(PADDING) for cell in cells]
