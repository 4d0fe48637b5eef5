"""`format`: values set into a template, as Rust, Python and printf spell it."""

import re
from itertools import count

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.display import debug, display, join_text, preview
from rlm_core.lang.runtime.meter import reserve, tick
from rlm_core.lang.runtime.values import NUMBERS, Value, text_bytes, type_name

builtin = Section("Numbers and text")

_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>\w{0,99})(?::(?P<spec>[^{}]{0,40}))?\}")
_PERCENT = re.compile(r"%%|%(?P<left>-?)(?P<spec>\+?\d{0,4}(?:\.\d{1,3})?[dfesx])")
_SPEC = re.compile(r"(.?[<>^])?\+?#?\d{0,4},?(?P<precision>\.\d{1,3})?(?P<kind>[?bdefosxX%]?)", re.ASCII)


@builtin(
    "format(template: string, values...: any) -> string",
    "Fill in each `{}`, `{0}`, `{:.2}`, `{:>8}`, `{:,}` or `{:?}`; or, with no braces, `%d`, `%.2f` or `%s`.",
)
def format_(template: str, *values: Value) -> str:
    reserve(text_bytes(template))
    uses_percent = bool(values) and not _BRACES.search(template)
    following, pieces, end = count(), [], 0
    unused = set(range(len(values)))
    for slot in (_PERCENT if uses_percent else _BRACES).finditer(template):
        tick()
        pieces.append(template[end : slot.start()])
        end = slot.end()
        if slot[0] in ("{{", "}}", "%%"):
            pieces.append(slot[0][0])
            continue
        name, spec = ("", ("<" if slot["left"] else "") + slot["spec"]) if uses_percent else slot.groups("")
        if name and not name.isdecimal():
            raise Fault(f"`format` cannot see variables; write `${{{name}}}` in backticks, or pass the value")
        index = int(name) if name else next(following)
        if index >= len(values):
            raise Fault(f"the template has more places than its {plural(len(values), 'value')}")
        unused.discard(index)
        pieces.append(formatted(values[index], spec))
    if unused:
        raise Fault("the template has no place for a value; write `{}` for each")
    return join_text([*pieces, template[end:]])


@builtin("format(x: number, spec: string) -> string", 'One number, as in `format(x, ".2f")`.')
def formatted(value: Value, spec: str) -> str:
    if not spec:
        return display(value)
    parts = _SPEC.fullmatch(spec)
    try:
        if not parts:
            raise ValueError
        if type(value) in NUMBERS and parts["kind"] not in ("?", "s"):
            return format(value, spec + ("f" if parts["precision"] and not parts["kind"] else ""))
        text = debug(value) if parts["kind"] == "?" else display(value)
        reserve(4 * len(text))
        return format(text, spec.removesuffix("?").replace("#", "") if parts["kind"] == "?" else spec)
    except ValueError:
        raise Fault(
            f"cannot format {type_name(value)} as {preview(spec)}; try `{{}}`, `{{:.2}}` or `{{:>8}}`"
        ) from None
