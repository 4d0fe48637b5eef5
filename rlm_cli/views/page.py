"""A run as one HTML page. It has no script and loads nothing, and its policy forbids both."""

import base64
import hashlib
import os
import tempfile
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from rlm_cli.terminal import printable
from rlm_cli.views import charts, phrases
from rlm_cli.views.highlight import pieces
from rlm_core import InputError, wording
from rlm_core.trace.outline import Outline

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(run: Outline) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES, encoding="utf-8"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"phrases": phrases, "charts": charts, "wording": wording, "pieces": pieces}
    environment.filters |= {"commas": "{:,}".format, "problem": phrases.problem_of}
    style, root = (_TEMPLATES / "page.css").read_text(encoding="utf-8"), run.root()
    page = environment.get_template("page.html.jinja").render(
        run=run,
        root=root,
        timeline=charts.Timeline(root),
        costs=charts.Costs(run.calls),
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )
    return printable(page)


def write_page(run: Outline, path: Path) -> None:
    """The page holds the user's text, so only its owner may read it, even where it replaces another."""
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{path} exists and is not an .html file; name another, such as run.html")
    page = render_page(run).encode("utf-8", "backslashreplace")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rlm-") as folder:
            draft = Path(folder, "page")
            draft.touch(mode=0o600)
            draft.write_bytes(page)
            os.replace(draft, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; check its folder") from None
