"""A run as one HTML page. It loads nothing, and its policy allows only its own style and script."""

import base64
import hashlib
import os
import re
import tempfile
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from rlm_cli.terminal import printable
from rlm_cli.views import charts, phrases
from rlm_cli.views.highlight import pieces
from rlm_cli.views.listings import listings
from rlm_common import wording
from rlm_common.errors import InputError
from rlm_core.trace.outline import Outline
from rlm_core.trace.spending import Spending

_TEMPLATES = Path(__file__).with_name("templates")
# The line of a script that an error quotes, and the caret under it.
_EXCERPT = re.compile(r"\n  (?P<line>.*)\n  (?P<indent> *)\^$", re.MULTILINE)


class _Anchors:
    """Ids for the items that the call tree shows. They hold nothing from the trace."""

    def __init__(self) -> None:
        self._ids: dict[int, str] = {}

    def place(self, item: object) -> str:
        return self._ids.setdefault(id(item), f"at{len(self._ids)}")

    def find(self, item: object) -> str | None:
        return self._ids.get(id(item))


def _with_caret(error: str) -> Markup:
    """An error with its caret fixed to the character that it points at, so that the line may wrap."""
    if not (found := _EXCERPT.search(error)):
        return Markup.escape(error)
    line, column = found["line"] + " ", len(found["indent"])
    marked = Markup('{}<code class="excerpt">{}<mark>{}</mark>{}</code>{}')
    before, after = error[: found.start()], error[found.end() :].lstrip("\n")
    return marked.format(before, line[:column], line[column : column + 1], line[column + 1 :], after)


def _inline(name: str) -> tuple[Markup, Markup]:
    """A file of ours to put in the page, and the hash by which the policy allows it."""
    text = (_TEMPLATES / name).read_text(encoding="utf-8")
    return Markup(text), Markup(base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())


def render_page(run: Outline) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES, encoding="utf-8"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "phrases": phrases,
        "charts": charts,
        "wording": wording,
        "pieces": pieces,
        "listings": listings,
        "spending_of": Spending.of,
        "anchors": _Anchors(),
        "started": run.started,
    }
    environment.filters |= {"commas": "{:,}".format, "with_caret": _with_caret}
    root = run.root()
    page = environment.get_template("page.html.jinja").render(
        run=run,
        root=root,
        timeline=charts.Timeline(root),
        costs=charts.Costs(root.charges()),
        style=_inline("page.css"),
        script=_inline("lists.js"),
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
