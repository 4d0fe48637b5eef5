from datetime import date

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.store.sources.readers.samples import read, saved

PLACE = (0, 0, 900_000, 900_000)


@pytest.fixture
def deck():
    return Presentation()


def slide_of(deck, title, layout=5):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = title
    return slide


def test_slides_are_pages_in_the_order_of_the_show(deck):
    slide_of(deck, "Last").element.set("show", "0")
    slide = slide_of(deck, "First", layout=1)
    slide.placeholders[1].text = "point"
    slide.shapes.add_group_shape().shapes.add_textbox(*PLACE).text = "grouped"
    slide.notes_slide.notes_text_frame.text = "Say this"
    order = deck.element.sldIdLst
    order.insert(0, order[1])
    document = read("pptx", saved(deck))
    assert document.text == (
        "# First\n\n- point\n\ngrouped\n\n[Speaker notes: Say this]\n\n[Hidden slide]\n\n# Last\n"
    )
    assert document.pages == ((0, 1), (document.text.index("[Hidden"), 2))


def test_styles_and_numbers(deck):
    frame = slide_of(deck, "T").shapes.add_textbox(*PLACE).text_frame
    for text, style in [("10", {}), ("6", {"baseline": "30000"}), (" old", {"strike": "sngStrike"})]:
        run = frame.paragraphs[0].add_run()
        run.text = text
        run.font._element.attrib.update(style)
    frame.add_paragraph().text = "next"
    for paragraph in frame.paragraphs:
        own = paragraph._p.get_or_add_pPr()
        own.append(own.makeelement(own.tag.replace("pPr", "buAutoNum"), type="alphaLcParenR", startAt="3"))
    assert read("pptx", saved(deck)).text == "# T\n\nc) 10^6 ~~old~~\nd) next\n"


def test_a_merged_cell(deck):
    table = slide_of(deck, "T").shapes.add_table(3, 2, *PLACE).table
    table.cell(1, 0).merge(table.cell(2, 0))
    for place, text in {(0, 0): "k", (0, 1): "v", (1, 0): "a", (1, 1): "1", (2, 1): "2"}.items():
        table.cell(*place).text = text
    assert read("pptx", saved(deck)).text.endswith("| k | v |\n| a | 1 |\n| a | 2 |\n")


def test_charts_become_tables(deck):
    shapes = slide_of(deck, "T").shapes
    days = CategoryChartData()
    days.categories = [date(2024, 1, 31), date(2024, 2, 29)]
    days.add_series("in", [None, 4.4])
    days.add_series("out", [1, 0.1 + 0.2])
    shapes.add_chart(XL_CHART_TYPE.LINE, *PLACE, days).chart.chart_title.text_frame.text = "Flow"
    tiers = CategoryChartData()
    for year in ("2023", "2024"):
        category = tiers.add_category(year)
        category.add_sub_category("H1"), category.add_sub_category("H2")
    tiers.add_series("n", [1, 2, 3, 4])
    shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *PLACE, tiers)
    points = XyChartData()
    points.add_series("y").add_data_point(1.5, 7)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *PLACE, points)
    tables = read("pptx", saved(deck)).structure["tables"]
    assert tables[0]["caption"] == "Chart: Flow"
    assert [table["rows"][1:] for table in tables] == [
        [["2024-01-31", "", "1"], ["2024-02-29", "4.4", "0.3"]],
        [["2023 H1", "1"], ["2023 H2", "2"], ["2024 H1", "3"], ["2024 H2", "4"]],
        [["1.5", "7"]],
    ]
