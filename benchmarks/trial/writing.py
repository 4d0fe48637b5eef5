"""Writes the kinds of file that the questions are about."""

import csv
import gzip
import textwrap
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from random import Random


def moments(random: Random, start: datetime, hours: float, count: int) -> list[datetime]:
    return sorted(start + timedelta(seconds=random.uniform(0, hours * 3600)) for _ in range(count))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    data = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)


def write_csv(path: Path, rows: Iterable, delimiter: str = ",", encoding: str = "utf-8") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)


def write_workbook(path: Path, sheets: dict[str, list]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_pdf(path: Path, pages: list[list[str]]) -> None:
    """Each page is a list of paragraphs."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path), invariant=True)
    for paragraphs in pages:
        text = canvas.beginText(60, 780)
        text.setFont("Helvetica", 10)
        for paragraph in paragraphs:
            for line in [*textwrap.wrap(paragraph, 100, break_on_hyphens=False), ""]:
                text.textLine(line)
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()
