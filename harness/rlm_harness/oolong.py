"""OOLONG (Bertsch and others, 2025) as it is published, scored by the rules of its own evaluation."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from rlm_core import InputError
from rlm_harness.cases import Case, select
from rlm_harness.scorers import Verdict

Row = dict[str, Any]

_TEXT = "context_window_text"
_COLUMNS = ("id", "dataset", "context_len", "question", "answer", "answer_type")
_COMPARISONS = ("more common", "less common", "same frequency")
_SHORT_ANSWER = 20


@dataclass(frozen=True)
class OolongCheck:
    """`answer_type` is the column of oolong-synth, and None for oolong-real."""

    expected: str
    answer_type: str | None

    def judge(self, answer: str, question: str = "") -> Verdict:
        score = self._synth(answer) if self.answer_type else self._real(answer)
        return Verdict(score == 1, score, "" if score == 1 else f"expected {self.expected} (OOLONG's rules)")

    def _synth(self, answer: str) -> float:
        given = _stated(answer)
        if given == self.expected or (given in _COMPARISONS and given in self.expected):
            return 1.0
        with suppress(ValueError, OverflowError):
            if self.answer_type == "ANSWER_TYPE.NUMERIC":
                return 0.75 ** abs(int(given) - int(self.expected))
            if self.answer_type == "ANSWER_TYPE.DATE":
                from dateutil.parser import parse

                return float(str(parse(given)) == self.expected)
        return 0.0

    def _real(self, answer: str) -> float:
        boxed = re.search(r"\\boxed\{\\text\{([^}]*)\}\}", answer) or re.search(
            r"\\boxed\{+([^}]*)\}", answer
        )
        match _typed(self.expected), _typed(boxed[1]) if boxed else answer:
            case int(wanted), int(given):
                return 0.75 ** min(abs(wanted - given), 10_000)
            case str(wanted), str(given):
                return float(wanted.strip().lower() == given.strip().lower())
            case list(wanted), list(given) if wanted:
                return len(set(wanted) & set(given)) / len(wanted)
        return 0.0


def _stated(answer: str) -> str:
    if ":" not in answer:
        return answer if len(answer) < _SHORT_ANSWER else "".join(answer.split()[-1:])
    stated = re.sub(r"[*\[\]]", "", answer.rpartition(":")[2].strip())
    if len(stated) < _SHORT_ANSWER:
        return stated
    return next((words for words in _COMPARISONS if words in stated), stated)


def _typed(text: str) -> int | str | list[str]:
    with suppress(ValueError):
        return int(text)
    return list(filter(None, map(str.strip, text.split(",")))) if "," in text else text


def oolong_files(path: Path) -> list[Path]:
    """The Parquet files at or below `path`, or else those of JSON Lines that have OOLONG's columns."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file for file in files if file.is_file()]
    return [file for file in files if file.suffix == ".parquet"] or list(filter(_is_oolong_lines, files))


def _is_oolong_lines(file: Path) -> bool:
    if file.suffix != ".jsonl":
        return False
    with file.open("rb") as lines, suppress(ValueError, RecursionError):
        first = json.loads(lines.readline())
        return isinstance(first, dict) and _TEXT in first and "query" not in first
    return False


def load_oolong(files: Sequence[Path], ids: Sequence[str]) -> list[Case]:
    """The files run to gigabytes, so only the chosen cases' contexts are read, and each is kept once."""
    listed: dict[str, tuple[Case, Path, int]] = {}
    for file in files:
        for number, row in _rows(file):
            case = _case(row, f"{file}, row {number + 1},")
            if case.id in listed:
                raise InputError(
                    f"{listed[case.id][1]} and {file} both hold the case {case.id}; name one file"
                )
            listed[case.id] = case, file, number
    if not listed:
        raise InputError(f"{files[0]} holds no cases")
    chosen = select([case for case, _, _ in listed.values()], ids or ["*"])
    texts: dict[str, str] = {}
    contexts: dict[str, str] = {}
    for file in files:
        wanted = {listed[case.id][2]: case.id for case in chosen if listed[case.id][1] == file}
        for number, row in _rows(file, list(wanted)) if wanted else ():
            if not isinstance(text := row.get(_TEXT), str):
                raise InputError(f"{file}, row {number + 1}, has no `{_TEXT}`")
            contexts[wanted[number]] = texts.setdefault(text, text)
    return [replace(case, context=contexts[case.id]) for case in chosen]


def _case(row: Row, where: str) -> Case:
    if missing := [name for name in ("id", "question", "answer") if row.get(name) is None]:
        raise InputError(f"{where} has no `{missing[0]}`")
    id = "-".join(str(row[name]) for name in ("dataset", "context_len", "id") if row.get(name) is not None)
    expected, answer_type = str(row["answer"]), row.get("answer_type")
    try:
        # oolong-synth writes a Python list, and only its first value counts.
        if answer_type and "datetime" in expected:
            expected = str(datetime(*map(int, re.findall(r"\d+", expected)[:3])))  # type: ignore[arg-type]
        elif answer_type:
            expected = str(ast.literal_eval(expected)[0])
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError):
        raise InputError(f"{where} has the answer {expected!r:.80}, and not a list such as [7]") from None
    return Case(id, str(row["question"]), [OolongCheck(expected, answer_type)])


def _rows(file: Path, numbers: list[int] | None = None) -> Iterator[tuple[int, Row]]:
    """Each row with its number. Only the rows in `numbers` need have their text."""
    return (_parquet_rows if file.suffix == ".parquet" else _json_rows)(file, numbers)


def _json_rows(file: Path, numbers: list[int] | None) -> Iterator[tuple[int, Row]]:
    wanted = set(numbers or ())
    with file.open("rb") as lines:
        for number, line in enumerate(lines):
            if line.strip() and (numbers is None or number in wanted):
                try:
                    yield number, dict(json.loads(line))
                except (ValueError, TypeError, RecursionError):
                    raise InputError(f"{file}, line {number + 1}, is not a JSON object") from None


def _parquet_rows(file: Path, numbers: list[int] | None) -> Iterator[tuple[int, Row]]:
    import duckdb

    # DuckDB reads a path as a glob.
    path = re.sub(r"[*?\[]", r"[\g<0>]", str(file.resolve()))
    try:
        with duckdb.connect(config={"threads": 1}) as database:
            table = database.read_parquet(path, file_row_number=True)
            if _TEXT not in table.columns:
                raise InputError(f"{file} has no column `{_TEXT}`; the only Parquet that is read is OOLONG's")
            if numbers is None:
                names = [name for name in _COLUMNS if name in table.columns]
                for number, *values in table.select("file_row_number", *names).fetchall():
                    yield number, dict(zip(names, values, strict=True))
                return
            table = table.filter(f"file_row_number IN ({', '.join(map(str, numbers))})")
            for text, sharing in table.aggregate(f"{_TEXT}, list(file_row_number)", _TEXT).fetchall():
                yield from ((number, {_TEXT: text}) for number in sharing)
    except duckdb.Error as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None
