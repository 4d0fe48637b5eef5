import io

import openpyxl


def workbook_of(sheets, merged=()):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data)
    return data.getvalue()


def workbook(rows, *merged):
    return workbook_of({"Sheet": rows}, merged)


def test_a_merged_key_stands_in_each_row_and_a_merged_figure_counts_once(tables):
    rows = [["year", "fee", "n"], [2023, 5, 1], [None, None, 2], [2024, 7, 3], [None, None, 4]]
    shop = tables({"t.xlsx": workbook(rows, "A2:A3", "A4:A5", "B2:B3", "B4:B5")})
    assert shop.rows("SELECT year, sum(fee) AS fee, sum(n) AS n FROM t GROUP BY year") == [
        {"year": 2023, "fee": 5, "n": 3},
        {"year": 2024, "fee": 7, "n": 7},
    ]
    assert "'year' are taken for labels" in shop.notes[0]
    assert "'fee' count once" in shop.notes[1]


def test_text_stays_text_where_numbers_would_merge_it(tables):
    shop = tables({"t.xlsx": workbook([["version", "price"], ["1.10", "2.50"], ["1.1", "3.10"]])})
    assert shop.rows("FROM t") == [{"version": "1.10", "price": 2.5}, {"version": "1.1", "price": 3.1}]


def test_tiers_that_may_hold_a_row_of_data_are_pointed_out(tables):
    rows = [["Sales", None, "Costs", None], ["plan", "real", "plan", "real"], [1, 2, 3, 4]]
    shop = tables({"t.xlsx": workbook(rows, "A1:B1", "C1:D1")})
    assert shop.column("SELECT #4 FROM t") == [4]
    assert "part of the columns' names" in shop.notes[0]


MONTHS = {month: [["item", "sold"], ["tea", n]] for n, month in enumerate(["Jan", "Feb", "Mar"], 2)}


def test_like_sheets_also_form_one_table(tables):
    shop = tables({"sales.xlsx": workbook_of(MONTHS | {"Staff": [["name", "age"], ["Ann", 30]]})})
    assert list(shop.catalog.tables) == ["sales_jan", "sales_feb", "sales_mar", "sales_staff", "sales"]
    assert shop.rows("FROM sales")[1] == {"item": "tea", "sold": 3, "_file": "sales.xlsx", "_sheet": "Feb"}
    assert shop.column("SELECT sum(sold) FROM sales") == [9]


def test_like_sheets_of_several_workbooks_are_named_after_the_folder_if_that_name_is_free(tables):
    books = {"north.xlsx": workbook_of(MONTHS), "south.xlsx": workbook_of(MONTHS)}
    assert tables(books).column("SELECT sum(sold) FROM shop GROUP BY _file") == [9, 9]
    shop = tables({"shop.csv": "sold\n100\n"})
    assert shop.column("SELECT sum(sold) FROM shop") == [100]
    assert shop.column("SELECT sum(sold) FROM shop_2") == [18]


def test_a_sheet_that_sums_up_the_others_is_not_added_to_them_unannounced(tables):
    total = [["item", "sold"], ["tea", 9]]
    shop = tables({"a.xlsx": workbook_of(MONTHS | {"Year total": total})})
    assert shop.column("SELECT sum(sold) FROM a") == [9]
    assert "Year total may sum up the others" in shop.notes[0]
    shop = tables({"a.xlsx": workbook_of(MONTHS | {"Q1": total})})
    assert shop.column("SELECT count(*) FROM a") == [4]
    assert shop.notes == [
        "a.xlsx: the sums of the sheet Q1 equal those of all the others, so it may be their total"
    ]
