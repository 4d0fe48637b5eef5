"""Runs the demo on a terminal and saves what it showed as docs/demo.svg."""

import io
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
COMMAND = (
    'rlm query "What broke first, and what followed?" -f examples/incident'
    " --replay examples/replays/incident.jsonl -v"
)
WIDTH = 116


def shown_by(command: str) -> str:
    screen, terminal = pty.openpty()
    program, *arguments = shlex.split(command)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": str(WIDTH)}
    arguments = [Path(sys.executable).with_name(program), *arguments, "--no-history"]
    subprocess.run(arguments, cwd=ROOT, stdout=terminal, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    written = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            written += chunk
    # Apply what the live line does to the screen: erase a line, or go up one and erase that.
    text = re.sub(r"\x1b\[\?25[hl]|\r", "", written.decode())
    return re.sub(r"[^\n]*(\n\x1b\[1A)?\x1b\[2K", "", text).rstrip()


def main() -> None:
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text(f"$ {COMMAND}", "bold"))
    console.print(Text.from_ansi(shown_by(COMMAND)))
    picture = console.export_svg(title="make demo", theme=MONOKAI, unique_id="demo")
    without_web_fonts = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    (ROOT / "docs" / "demo.svg").write_text(without_web_fonts, encoding="utf-8")


if __name__ == "__main__":
    main()
