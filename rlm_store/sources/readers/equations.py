"""Equations, from Office's markup and from MathML, on one line: `(a+b)/2`, `x^2`, `sqrt(x)`.

The text has marks in it until it has been through `inline.joined`.
"""

import re
from collections.abc import Sequence

from rlm_store.sources.readers.inline import FRACTION_END, FRACTION_START, SCRIPT_END, settled
from rlm_store.sources.readers.package import Element, attribute, find, tag_of

_ONE_TERM = re.compile(r"[\d.]+|[^\W\d]|\([^()]*\)")


def office_equation(element: Element | None) -> str:
    if element is None or (tag := tag_of(element)).endswith("Pr") or tag == "del":
        return ""

    def part(name: str) -> str:
        return office_equation(find(element, name))

    def setting(name: str, default: str) -> str:
        return attribute(find(element, f"{tag}Pr", name), default=default)

    def each(name: str) -> list[str]:
        return [office_equation(child) for child in element.iterchildren("{*}" + name)]

    match tag:
        case "t":
            return element.text or ""
        case "f":
            bar = " choose " if setting("type", "") == "noBar" else "/"
            return _fraction(part("num"), part("den"), bar)
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + _scripts(part("sub"), part("sup"))
        case "sPre":
            return _scripts(part("sub"), part("sup")) + part("e")
        case "limLow":
            return part("e") + _scripts(part("lim"), "")
        case "limUpp":
            return part("e") + _scripts("", part("lim"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "nary":
            return f"{setting('chr', '∫')}{_scripts(part('sub'), part('sup'))} {part('e')}"
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(each("e")) + setting("endChr", ")")
        case "func":
            return f"{part('fName')} {part('e')}"
        case "acc":
            return _term(part("e")) + setting("chr", "\u0302")
        case "bar":
            return f"bar({part('e')})"
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(each("mr") + each("e") + each("oMath"))
        case "mr":
            return ", ".join(each("e"))
    return "".join(map(office_equation, element))


def mathml(tag: str, parts: Sequence[str]) -> str:
    """One element, given the text of its children."""
    match tag, parts:
        case "mfrac", [above, below]:
            return _fraction(above, below)
        case "msup" | "mover", [base, above]:
            return base + _scripts("", above)
        case "msub" | "munder", [base, below]:
            return base + _scripts(below, "")
        case "msubsup" | "munderover", [base, below, above]:
            return base + _scripts(below, above)
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "msqrt", _:
            return _root("".join(parts), "")
        case "mfenced", _:
            return f"({', '.join(parts)})"
        case "mtable" | "mtr", _:
            return ("; " if tag == "mtable" else ", ").join(parts)
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
    return "".join(parts)


def _term(text: str) -> str:
    text = settled(text)
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _fraction(above: str, below: str, bar: str = "/") -> str:
    return FRACTION_START + _term(above) + bar + _term(below) + FRACTION_END


def _scripts(below: str, above: str) -> str:
    scripts = (below and f"_{_term(below)}") + (above and f"^{_term(above)}")
    return scripts and scripts + SCRIPT_END


def _root(base: str, degree: str) -> str:
    return f"({base})^(1/{_term(degree)})" if degree else f"sqrt({base})"
