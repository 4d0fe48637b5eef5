"""The charts and diagrams that Word and PowerPoint keep in parts of their own."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from rlm_store.sources.readers.blocks import Block, Paragraph, Table
from rlm_store.sources.readers.package import Element, Link, Package, attribute, find, link_id, tag_of

_DATE_FORMAT = re.compile(r"(?:\[[^]]*\])*[dmy][-dmy/\\., ]+(?:;@)?", re.IGNORECASE)

Points = dict[int, str]


def graphic(element: Element, package: Package, links: dict[str, Link]) -> Iterator[Block]:
    """The content of a `chart`, or of a diagram's `relIds`."""
    link = links.get(link_id(element) or attribute(element, "dm"))
    if link is None or link.target not in package:
        yield Paragraph("[A chart or diagram that is kept in another file]")
    elif tag_of(element) == "chart":
        yield from _chart(package.xml(link.target))
    else:
        for point in package.xml(link.target).iter("{*}pt"):
            if text := _words(point):
                yield Paragraph(f"- {text}", is_item=True)


def _chart(root: Element) -> Iterator[Block]:
    """A row for each category, and a column for each series. Series with other categories start a table."""
    title = _words(find(root, "chart", "title"))
    axes = [_words(label) for label in root.iterfind(".//{*}plotArea/*/{*}title")]
    caption = f"Chart: {title}" if title else "Chart"
    caption += f" (axes: {', '.join(filter(None, axes))})" if any(axes) else ""
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, Points]]] = {}
    for name, categories, values in _series(root):
        tables.setdefault(tuple(categories.items()), []).append((name, values))
    for labels, columns in tables.items():
        categories = dict(labels)
        places = sorted({*categories, *(place for _, values in columns for place in values)})
        rows = [
            [categories.get(at, str(at + 1)), *(values.get(at, "") for _, values in columns)] for at in places
        ]
        yield Table.of_rows([["Category", *(name for name, _ in columns)], *rows], caption)
    if not tables:
        yield Paragraph(f"[{caption}, saved without its values]")


def _series(root: Element) -> Iterator[tuple[str, Points, Points]]:
    epoch = date(1904, 1, 1) if attribute(find(root, "date1904")) in ("1", "true") else date(1899, 12, 30)
    for number, series in enumerate(root.iter("{*}ser"), 1):
        points = {tag_of(child): _points(child, epoch) for child in series}
        name = " ".join(points.get("tx", {}).values()) or series.findtext("{*}tx/{*}v") or f"Series {number}"
        categories = points.get("cat") or points.get("xVal", {})
        yield name, categories, points.get("val") or points.get("yVal", {})
        if "bubbleSize" in points:
            yield f"{name} size", categories, points["bubbleSize"]
    # Waterfalls, funnels and other newer charts keep their data apart from their series.
    data = {each.get("id"): each for each in root.iterfind("{*}chartData/{*}data")}
    for series in root.iter("{*}series"):
        if (own := data.get(attribute(find(series, "dataId")))) is not None:
            name = series.findtext("{*}tx//{*}v") or "Value"
            yield name, _points(find(own, "strDim"), epoch), _points(find(own, "numDim"), epoch)


def _points(holder: Element | None, epoch: date) -> Points:
    if holder is None:
        return {}
    is_date = _DATE_FORMAT.fullmatch(holder.findtext(".//{*}formatCode") or "")
    points: Points = {}
    # Categories may be in tiers, innermost first; an outer label is saved only where it starts.
    for tier in holder.findall(".//{*}lvl") or [holder]:
        labels = {int(pt.get("idx", 0)): pt.findtext("{*}v") or pt.text or "" for pt in tier.iter("{*}pt")}
        outer = ""
        for place in sorted(points):
            outer = labels.get(place, outer)
            points[place] = f"{outer} {points[place]}".strip()
        points = points or labels
    return {place: _value(text, epoch if is_date else None) for place, text in points.items()}


def _value(text: str, epoch: date | None) -> str:
    if epoch and re.fullmatch(r"\d{1,6}(\.0)?", text):
        return str(epoch + timedelta(float(text)))
    # Office saves 4.4 as 4.4000000000000004.
    return f"{float(text):.15g}" if re.fullmatch(r"-?\d+\.\d{12,}(E-?\d+)?", text) else text


def _words(element: Element | None) -> str:
    if element is None:
        return ""
    lines = ["".join(text.text or "" for text in line.iter("{*}t")) for line in element.iter("{*}p")]
    return " ".join(filter(None, lines)) or element.findtext(".//{*}v") or ""
