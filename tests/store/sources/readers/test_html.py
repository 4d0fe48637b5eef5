"""Web pages, and e-books, which are made of them."""

import random
import re

import pytest

from rlm_store.sources import Unreadable
from tests.store.sources.readers.samples import read, zipped

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("non<b>refund</b>able  <i>fee</i>\n due", "nonrefundable fee due"),
        ("may <s>not</s> <del>now</del> sublet", "may ~~not~~ ~~now~~ sublet"),
        (
            "<style>/* } */ .old{text-decoration: line-through}</style><span class=old>$9</span> $5",
            "~~$9~~ $5",
        ),
        ("<style>@media print{p{text-decoration:line-through}} a:nope{display:block}</style><p>x", "x"),
        ("10<sup>-6</sup> H<sub>2</sub>O x<span style='vertical-align:super'>2</span>", "10^-6 H_2O x^2"),
        ("a<span hidden>b</span><i style='DISPLAY: none'>c</i><script>d</script><!-- e -->f", "af"),
        ("2<sup>2<sup>n</sup></sup>", "2^(2^n)"),
        ("<div role=tabpanel hidden>tab</div>", "tab"),
        ("<input type=checkbox checked>a<input type=radio>b", "[x] a [ ] b"),
        (
            "<input value=Ann><input type=password value=x><select><option>1<option selected>2</select>",
            "[Ann] [2]",
        ),
        ("<ol start=3><li>a<ol type=a><li>b<li value=5>c</ol><li><p>d</ol>", "3. a\n  a. b\n  e. c\n4. d"),
        ("<ol reversed style='list-style:upper-roman'><li>a<li>b</ol>", "II. a\nI. b"),
        ("<ul><li>a</li><ul><li>b</ul></ul>", "- a\n- b"),
        ("<pre>if x:\n  <b>y</b></pre>", "```\nif x:\n  y\n```"),
        (f"<math><mn>2</mn>{HALF}</math> or 3<math>{HALF}</math>.", "2 1/2 or 3 1/2."),
        (f"<math><mrow>{HALF}</mrow><mi>x</mi><mo>=</mo>{HALF}</math>", "(1/2)x=1/2"),
        (f"<math><mn>2</mn>{HALF}<mi>x</mi><mo>+</mo>{HALF}{HALF}</math>", "(2 1/2)x+(1/2)(1/2)"),
        (f"<math><mn>2</mn><mo>&it;</mo>{HALF}</math>", "2\u2062(1/2)"),
        (f"<math><msup>{HALF}<mn>2</mn></msup><mn>3</mn></math>", "(1/2)^2 3"),
        (f"<math><mfrac>{HALF}<mn>3</mn></mfrac></math>", "(1/2)/3"),
        ("Terms: <iframe srcdoc='<p>30 <s>days'>no frames</iframe>", "Terms:\n\n30 ~~days~~"),
        ("a<iframe hidden srcdoc=b></iframe><iframe src=c>d</iframe>", "a"),
        ("<div>a</div><div>b<br>c</div>", "a\n\nb\nc"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"),
        (
            "<table><tr><td>a|b<td><p>c<p>d<tr><td>\\<td><img alt=yes></table>",
            "| a\\|b | c<br>d |\n| \\\\ | yes |",
        ),
        (
            "<table><tr><th>k<th>v<tr><td rowspan=2>a<td rowspan=2>5<tr></table>",
            "| k | v |\n| a | 5 |\n| a |  |",
        ),
        ("<table><tr><td>Hi<td><table><tr><td>a<td>1</table></table>", "Hi\n\n| a | 1 |"),
        ("<table><tr><td colspan=999>a<tr><td>b<td>c</table>", "| a |  |\n| b | c |"),
        ("<title>Invoice 7</title><p>due", "due\n\n[Page title: Invoice 7]"),
        (
            "<?xml version='1.0'?><html><head><title/><script src='x'/></head><body>a<br/>b</body></html>",
            "a\nb",
        ),
    ],
)
def test_a_page_keeps_its_meaning(page, expected):
    assert read("html", page.encode()).text == expected + "\n"


def test_no_word_is_lost_or_doubled_however_the_tags_are_jumbled():
    tags = re.findall(r"\w+", "p div b s sup ol ul li table tr td th caption thead h2 pre br span a")
    chance = random.Random(7)
    for _ in range(300):
        page = "".join(f"<{chance.choice(['', '', '/'])}{chance.choice(tags)}> w{n}w " for n in range(25))
        text = read("html", page.encode()).text
        assert [text.count(f"w{n}w") for n in range(25)] == [1] * 25, page


def book(spine, **extra):
    items = "".join(f'<item id="{name}" href="text/{name}%20x.xhtml"/>' for name in "abc")
    items += '<item id="css" href="main.css" media-type="text/css"/>'
    references = "".join(f'<itemref idref="{name}"/>' for name in spine)
    head = '<head><title/><link href="../main.css"/></head>'
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="OPS/book.opf"/></container>',
            "OPS/book.opf": f"<package><title>Tides</title>{items}<spine>{references}</spine></package>",
            "OPS/main.css": ".up {vertical-align: super}",
            "OPS/text/a x.xhtml": f"<html>{head}<body><h1>Flood</h1></body></html>",
            "OPS/text/b x.xhtml": f"<html>{head}<body><a id='x'/>Ebb&nbsp;m<i class='up'>3</i></body></html>",
            **extra,
        }
    )


def test_a_book_is_read_in_the_order_of_its_spine():
    document = read("epub", book("bac"))
    assert document.text == "Ebb m^3\n\n# Flood\n\n[The chapter OPS/text/c x.xhtml is missing]\n"
    assert (document.title, len(document.unread)) == ("Tides", 1)


def test_a_locked_book_is_refused():
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="OPS/text/a%20x.xhtml"/></e>'}
    with pytest.raises(Unreadable, match="DRM"):
        read("epub", book("a", **lock))
