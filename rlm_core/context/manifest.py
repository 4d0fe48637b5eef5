"""What the model is told of a context before it reads any: short, however large the context is."""

from collections import Counter
from collections.abc import Callable

from rlm_common.wording import plural
from rlm_core.context.layout import FileInfo, Layout

WHOLE_BYTES = 5 * 1024
MAX_LISTED = 20
MAX_GROUPS = 10
MAX_NAME = 100
MAX_LINE = 240
START_BYTES = 800
OTHER_BYTES = 400


def describe(layout: Layout) -> str:
    files = layout.files
    if len(files) == 1:
        lines = [_sized(files[0].path, layout.size, layout.lines)]
    else:
        lines = [_sized(f"{len(files):,} files", layout.size, layout.lines), *_listing(files)]
    lines += _whole(layout) if layout.size <= WHOLE_BYTES else _preview(layout)
    return "\n".join(lines)


def _sized(name: str, size: int, lines: int) -> str:
    return f"{_short(name)}: {size} bytes, {plural(lines, 'line')}"


def _short(name: str) -> str:
    return name if len(name) <= MAX_NAME else "…" + name[-MAX_NAME:]


def _listing(files: list[FileInfo]) -> list[str]:
    if len(files) <= MAX_LISTED:
        return [f"  {_sized(file.path, file.bytes, file.lines)}" for file in files]
    paths = [file.path for file in files]
    first, last = min(paths), max(paths)
    shared = max(end for end in range(len(first) + 1) if first[:end] == last[:end])
    shared = first.rfind("/", 0, shared) + 1
    largest = sorted(files, key=lambda file: -file.bytes)[:5]
    return [
        "By folder: " + _groups(files, lambda path: path[: max(shared, path.find("/", shared) + 1)] or "./"),
        "By extension: " + _groups(files, _extension),
        "Largest: " + ", ".join(f"{_short(file.path)} ({file.bytes} bytes)" for file in largest),
    ]


def _extension(path: str) -> str:
    dot = path.rfind(".")
    return path[dot:] if dot > path.rfind("/") + 1 else "none"


def _groups(files: list[FileInfo], group_of: Callable[[str], str]) -> str:
    counts = Counter([group_of(file.path) for file in files])
    shown = [f"{_short(name)} ({count})" for name, count in counts.most_common(MAX_GROUPS)]
    return ", ".join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _whole(layout: Layout) -> list[str]:
    if not layout.size:
        return ["It is empty."]
    if not 1 < len(layout.files) <= MAX_LISTED:
        return ["", "The whole text:", layout.read(0, layout.size).decode().removesuffix("\n")]
    lines = []
    for file in layout.files:
        text = layout.read(file.offset, file.offset + file.bytes).decode()
        lines += ["", f"The whole of {_short(file.path)}:", text.removesuffix("\n")]
    return lines


def _preview(layout: Layout) -> list[str]:
    middle, end = layout.size // 2, layout.size - OTHER_BYTES
    return [
        *_excerpt(layout, "Start", 0, START_BYTES),
        *_excerpt(layout, "Middle", middle, middle + OTHER_BYTES),
        *_excerpt(layout, "End", end, layout.size),
    ]


def _excerpt(layout: Layout, label: str, start: int, end: int) -> list[str]:
    """The whole lines in a range or, if there are none, the part of a line. It keeps to one file."""
    file = layout.file_at(end - 1 if end == layout.size else start)
    start, end = max(start, file.offset), min(end, file.offset + file.bytes)
    starts_inside, ends_inside = start > file.offset, end < file.offset + file.bytes
    text = layout.read(start, end)
    head = text.find(b"\n", 0, -1) + 1 if starts_inside else 0
    tail = text.rfind(b"\n", head) if ends_inside or text.endswith(b"\n") else -1
    lines = text[head : tail if tail > head else None].decode(errors="ignore").split("\n")
    where = f"{_short(file.path)}, " if len(layout.files) > 1 else ""
    number = layout.line_at(start + head) - file.first_line + 1
    if len(lines) > 1:
        lines = [line if len(line) <= MAX_LINE else line[:MAX_LINE] + "…" for line in lines]
    elif tail <= head and ends_inside:
        lines[0] += "…"
    return ["", f"{label} ({where}line {number}):", *lines]
