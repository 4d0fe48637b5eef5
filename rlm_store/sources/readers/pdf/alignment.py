"""The lines of one column as paragraphs, and as tables wherever their gaps align."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from rlm_store.sources.readers.blocks import Table, is_figure
from rlm_store.sources.readers.pdf.columns import LEADER, Line, with_signs_attached
from rlm_store.sources.readers.pdf.geometry import Grid, Passage, Span
from rlm_store.sources.readers.pdf.hyphens import unwrapped

Columns = list[tuple[float, float]]


def parts_of(lines: list[Line]) -> Iterator[Passage | Grid]:
    lines = [with_signs_attached(line) for line in lines]
    done = at = 0
    while at < len(lines):
        rows, columns = _aligned(lines, at)
        if rows:
            yield from _passages(lines[done:at])
            yield _grid(rows, columns)
            done = at + len(rows)
        at += len(rows) or 1
    yield from _passages(lines[done:])


def _aligned(lines: list[Line], first: int) -> tuple[list[Line], Columns]:
    """The lines from `first` that keep to the same columns."""
    if len(lines[first]) < 2:
        return [], []
    columns: Columns = []
    found: tuple[list[Line], Columns] = [], []
    for at in range(first, len(lines)):
        line, above = lines[at], lines[max(at - 1, first)]
        drop = (line[0].baseline - above[0].baseline) / line[0].size
        widened = _widened(columns, line)
        if drop > 3.2 or widened is None or any(LEADER.search(span.text) for span in line):
            break
        # Two spans in one column show that a title spans several. Further down, it is only a wide space.
        if len({_place(span, widened) for span in line}) < len(line) and at - first < 3:
            break
        if len(line) == 1 and at - first - len(found[0]) >= 4:
            break
        columns = widened
        if len(line) > 1 or (drop < 1.5 and line[0].left > columns[0][1]):
            found = lines[first : at + 1], columns
    return found


def _widened(columns: Columns, line: Line) -> Columns | None:
    """The columns with this line added, or None if it bridges two of them."""
    columns = list(columns)
    for span in line:
        met = [(left, right) for left, right in columns if span.left < right and left < span.right]
        if len(met) > 1:
            return None
        left, right = met[0] if met else (span.left, span.right)
        columns = [column for column in columns if column not in met]
        columns.append((min(left, span.left), max(right, span.right)))
    return sorted(columns)


def _place(span: Span, columns: Columns) -> int:
    return next(at for at, (left, right) in enumerate(columns) if left <= span.left <= right)


def _grid(lines: list[Line], columns: Columns) -> Grid:
    # A title that is set to the left over figures that are set to the right is still their title.
    for at in reversed(range(1, len(columns))):
        filled = [
            {y for y, line in enumerate(lines) for span in line if _place(span, columns) == x}
            for x in (at - 1, at)
        ]
        if filled[0] == {0} and 0 not in filled[1]:
            columns[at - 1 : at + 1] = [(columns[at - 1][0], columns[at][1])]
    # Lines that are closer together than any two with figures belong to one row.
    figured = [line[0].baseline for line in lines if any(is_figure(span.text) for span in line)]
    steps = [(a[0].baseline, b[0].baseline) for a, b in pairwise(lines)]
    pitch = (
        min((b - a for a, b in pairwise(figured)), default=0) if set(pairwise(figured)) & set(steps) else 0
    )
    rows: list[list[str]] = []
    for line, above in zip(lines, [lines[0], *lines], strict=False):
        row = [""] * len(columns)
        for span in line:
            at = _place(span, columns)
            row[at] = f"{row[at]} {span.text}".lstrip()
        drop = line[0].baseline - above[0].baseline
        pairs = zip(row, rows[-1], strict=True) if rows else ()
        is_close = drop < 0.85 * pitch and not any(
            is_figure(one) and is_figure(other) for one, other in pairs
        )
        if rows and drop < 1.5 * line[0].size and (is_close or _is_wrapped(row, rows[-1])):
            rows[-1] = [unwrapped(pair) for pair in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    full = sum(len(line) > 1 for line in lines)
    has_figures = any(is_figure(text) for row in rows for text in row[1:])
    # Court papers and listings number their lines.
    is_numbered = len(columns) == 2 and all(row[0].isdigit() for row in rows) and not has_figures
    is_sure = (
        len(columns) > 1
        and not is_numbered
        and (full >= 3 or (full == 2 and len(columns) > 2 and has_figures))
    )
    top, bottom = lines[0][0].baseline - lines[0][0].size, lines[-1][0].baseline
    return Grid(Table.of_rows(rows).cells, columns, top, bottom, [] if is_sure else list(_passages(lines)))


def _is_wrapped(row: list[str], above: list[str]) -> bool:
    """Whether a line only carries on the text of cells above it."""
    pairs = [(text, upper) for text, upper in zip(row, above, strict=True) if text]
    if any(upper[-2:-1].isalpha() and upper[-1] == "-" and text[0].islower() for text, upper in pairs):
        return True
    if any(not upper or is_figure(text) or is_figure(upper) for text, upper in pairs):
        return False
    if any(len(upper.split()) > 5 and upper[0].isupper() and text[0].islower() for text, upper in pairs):
        return True
    return len(pairs) < sum(map(bool, above)) and (not row[0] or row[0][0].islower())


def _passages(lines: list[Line]) -> Iterator[Passage]:
    spans = [
        line[0] if len(line) == 1 else Span([word for span in line for word in span.words]) for line in lines
    ]
    drops = [below.baseline - above.baseline for above, below in pairwise(spans)]
    usual = median(drops) if len(drops) > 2 else 0
    passage = None
    for span in spans:
        widest = max(1.5 * span.size, min(1.2 * usual, 2.6 * span.size))
        if passage and span.baseline - passage.bottom < widest and 0.9 < span.size / passage.size < 1.1:
            passage.lines.append(span.text)
            passage.bottom = span.baseline
            continue
        if passage:
            yield passage
        passage = Passage([span.text], span.baseline - span.size, span.baseline, span.size)
    if passage:
        yield passage
