"""Documents: converting a folder of PDFs, and asking about it a second time.

The folder holds ten copies each of a 16-page table and a 5-page essay. Each time is that of a whole process.
"""

import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.common import RLM, SCRATCH, Row, data, run_process, show

COPIES = 10
# Docling's fastest way with a PDF, which uses no models and finds no tables.
DOCLING = """
import pathlib, sys
from docling.datamodel.base_models import InputFormat
from docling.document_converter import DocumentConverter, NativePdfFormatOption
converter = DocumentConverter([InputFormat.PDF], {InputFormat.PDF: NativePdfFormatOption()})
for path in pathlib.Path(sys.argv[1]).iterdir():
    converter.convert(path).document.export_to_text()
"""


def _folder_of_pdfs() -> Path:
    """A comment after its end makes each copy a different file to the cache."""
    folder = SCRATCH / "pdfs"
    folder.mkdir(parents=True, exist_ok=True)
    for sample in data("documents").glob("*.pdf"):
        for copy in range(COPIES):
            (folder / f"{copy}-{sample.name}").write_bytes(sample.read_bytes() + b"\n%% copy %d\n" % copy)
    return folder


def measure() -> Iterator[Row]:
    folder, script, home = _folder_of_pdfs(), SCRATCH / "count.rhai", SCRATCH / "documents-home"
    script.write_text('print(ctx_count("Boeing"));', encoding="utf-8")
    shutil.rmtree(home, ignore_errors=True)
    command, env = [RLM, "run", script, "--context-file", folder], {"RLM_HOME": str(home)}
    work = f"{len(list(folder.iterdir()))} PDFs"
    first = run_process(command, runs=1, env=env)
    if find_spec("docling"):
        peer = run_process([sys.executable, "-c", DOCLING, folder], runs=1).seconds
        ours = f"{first.seconds:.1f} s"
        yield Row(
            f"{work}, the first time", ours, f"docling {peer:.1f} s", "2× as fast", 2 * first.seconds <= peer
        )
    else:
        yield Row(f"{work}, the first time", f"{first.seconds:.1f} s", "docling is not installed")
    second = run_process(command, env=env)
    assert second.stdout == first.stdout != "0\n"
    yield Row(f"{work}, again", f"{second.seconds:.2f} s", "", "1 s", second.seconds <= 1)


if __name__ == "__main__":
    show(measure())
