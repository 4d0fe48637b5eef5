"""Tables that run on from one page to the next."""

from rlm_store.sources.readers.blocks import Table, is_figure
from rlm_store.sources.readers.pdf.geometry import Grid
from rlm_store.sources.readers.pdf.pages import Page, Part

_FULL_PAGE = 0.65
_MOST_HEADER_ROWS = 3


def join_tables(pages: list[Page], bodies: list[list[Part]]) -> None:
    """Move the rest of each table to its first part, and off its own page."""
    table, last_depth = None, 0.0
    for page, body in zip(pages, bodies, strict=True):
        first, last = (body[0], body[-1]) if body else (None, None)
        is_joined = False
        if table and isinstance(first, Grid):
            is_joined = _joined(table, first, page.number, last_depth > _FULL_PAGE)
        if is_joined:
            page.parts.remove(body.pop(0))
        if not (is_joined and first is last):
            table = last if isinstance(last, Grid) else None
        last_depth = page.depth(last.bottom) if last else 0


def _joined(table: Grid, more: Grid, page: int, is_page_full: bool) -> bool:
    """Add `more` if it has the table's columns, under the same header or none."""
    if (places := _places(more, table)) is None:
        return False
    width = len(table.columns)
    cells = [cell._replace(column=places[cell.column]) for cell in more.cells]
    upper = _rows(Table([cell for cell in table.cells[: 20 * width] if cell.row < 20]), width)
    lower = _rows(Table(cells), width)
    repeated = 0
    for one, other in zip(upper[:_MOST_HEADER_ROWS], lower, strict=False):
        # Below the first row, an equal row with figures may be a true duplicate.
        if one != other or (repeated and any(map(is_figure, other))):
            break
        repeated += 1
    if not repeated and (not is_page_full or _is_header(lower[0], upper[1:])):
        return False
    height = max(cell.row + cell.row_span for cell in table.cells[-width:])
    table.page_starts[height] = page
    table.otherwise = []
    table.cells += [
        cell._replace(row=cell.row - repeated + height, header=False)
        for cell in cells
        if cell.row >= repeated
    ]
    return True


def _rows(table: Table, width: int) -> list[list[str]]:
    return [row + [""] * (width - len(row)) for row in table.rows()]


def _places(more: Grid, table: Grid) -> list[int] | None:
    """The table's column above each of these. Without rules, a column that is empty on a page is not seen."""
    above = [
        [at for at, (left, right) in enumerate(table.columns) if start < right and left < end]
        for start, end in more.columns
    ]
    if len(above) == len(table.columns):
        return list(range(len(above))) if all(at in met for at, met in enumerate(above)) else None
    places = [met[0] for met in above if len(met) == 1]
    return places if len(set(places)) == len(above) > len(table.columns) / 2 else None


def _is_header(row: list[str], body: list[list[str]]) -> bool:
    """Whether it has words in every column that has held only numbers or dates."""

    def has_digit(text: str) -> bool:
        return any(map(str.isdigit, text))

    numeric = [at for at, column in enumerate(zip(*body, strict=True)) if all(map(has_digit, column))]
    return bool(numeric) and all(len(row[at]) > 1 and not has_digit(row[at]) for at in numeric)
