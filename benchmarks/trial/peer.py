"""Asks `rlms` about a folder, as a careful user of it would. It runs in the peer's own environment."""

import csv
import gzip
import io
import sys
from pathlib import Path

import openpyxl
import pypdf
from rlm import RLM


def texts(path: Path, name: str) -> dict[str, str]:
    if path.suffix == ".pdf":
        pages = enumerate(pypdf.PdfReader(path).pages, 1)
        return {name: "\n".join(f"[page {number}]\n{page.extract_text()}" for number, page in pages)}
    if path.suffix == ".xlsx":
        sheets = {}
        for sheet in openpyxl.load_workbook(path, read_only=True):
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(sheet.values)
            sheets[f"{name}/{sheet.title}.csv"] = text.getvalue()
        return sheets
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    try:
        return {name: data.decode("utf-8-sig").replace("\r\n", "\n")}
    except UnicodeDecodeError:
        return {name: data.decode("cp1252").replace("\r\n", "\n")}


def main(url: str, folder: str, question: str, answer_file: str) -> None:
    context = {}
    for path in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
        name = str(path.relative_to(folder))
        try:
            context |= texts(path, name)
        except Exception as error:
            context[name] = f"[This file could not be read: {error}]"
    backend = {"model_name": "m", "base_url": url, "api_key": "none", "timeout": 3600, "max_retries": 0}
    prompt = f"{question}\n(The context maps each file's name to its text. pandas is installed.)"
    answer = RLM(backend="openai", backend_kwargs=backend).completion(context, root_prompt=prompt).response
    Path(answer_file).write_text(answer, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
