"""Rewrite the reference in docs/language.md from the tables of built-ins: `python -m docs.generate`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rlm_core.host import SECTIONS
from rlm_core.lang import STANDARD, Builtin, Trait

PAGE = Path(__file__).with_name("language.md")
MARKER = "<!-- The rest of this page is written by `python -m docs.generate`. -->"

_STANDARD_SECTIONS = [
    "Output and memory",
    "Counting",
    "Regular expressions",
    "JSON and CSV",
    "Statistics",
    "Dates",
    "Strings",
    "Splitting strings",
    "Arrays",
    "Arrays and closures",
    "Order",
    "Maps",
    "Numbers",
    "Numbers and text",
    "Any value",
]
_MARKS = {Trait.STORED: " †", Trait.CHANGES: " ‡"}


def updated(page: str) -> str:
    """`page`, with the present reference after its marker."""
    sections = {title: [each for library in tables for each in library] for title, tables in SECTIONS.items()}
    sections |= {title: [] for title in _STANDARD_SECTIONS}
    for builtin in STANDARD:
        sections.setdefault(builtin.section, []).append(builtin)
    tables = ("\n".join(_table(title, builtins)) for title, builtins in sections.items() if builtins)
    return "\n\n".join([page[: page.index(MARKER)] + MARKER, *tables]) + "\n"


def _table(title: str, builtins: Iterable[Builtin]) -> Iterator[str]:
    yield f"### {title}\n\n| built-in | meaning | also called |\n|---|---|---|"
    for builtin in sorted(builtins, key=lambda each: (each.name.lower(), each.signature)):
        cells = (
            f"`{builtin.signature}`"
            + "".join(mark for trait, mark in _MARKS.items() if trait in builtin.traits),
            builtin.help,
            " ".join(f"`{alias}`" for alias in builtin.aliases),
        )
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
