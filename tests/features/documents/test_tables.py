"""Tables: where they are on a sheet, how their cells are shown, and the values that they hold."""

from datetime import date, timedelta

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.features.documents.readers import read
from greenroom.bot.features.documents.readers.number_formats import formatted
from greenroom.bot.features.documents.tables import table
from tests.features.documents import files


def tables(text):
    return [(found.header, list(found.rows)) for found in read("a.csv", text.encode()).tables]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,50 €", "-7,5 €", "1.200 €"], [1234.5, -7.5, 1200]),
        (["$1,200", "($3.50)", "n/a", ""], [1200, -3.5, None, None]),
        (["１２．５", "3"], [12.5, 3]),
        (["7.5%", "100 %"], [0.075, 1]),
        (["1 200,5", "1'000", "1,5E-3"], [1200.5, 1000, 0.0015]),
        (["12", "absent", "14"], [12, "absent", 14]),
        (["01234", "98765"], ["01234", "98765"]),
        (["01/02/2026", "13/02/2026"], ["2026-02-01", "2026-02-13"]),
        (["1/2/26", "2/13/26 1:05 PM"], ["2026-01-02", "2026-02-13 13:05:00"]),
        (["01/02/2026", "03/04/2026"], ["01/02/2026", "03/04/2026"]),
        (["5 Mar 2026", "March 6th, 2026"], ["2026-03-05", "2026-03-06"]),
    ],
)
def test_a_column_is_read_by_what_all_its_cells_say(cells, values):
    (found,) = table([["Name", "Value"], *(["x", cell] for cell in cells)]).tables
    assert [value for _, value in found.rows] == values


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("Firm,Sales\nA,1\nB,2\nTotal,3", (4,)),
        ("Firm,Sales\nA,1\nB,2\nSubtotal,3\nC,4\nD,5\nSubtotal,9\nGrand total,12", (4, 7, 8)),
        ("Firm,Sales\nA,1\nB,2\n\n,3", (5,)),
        ("Firm,Sales\nShell,5\nTotal,7\nBP,2\nEni,4", ()),
        ("Firm,Sales\nA,1\nB,2\nC,3", ()),
        ("Name,Mark\nA,1\nB,2\nTotal,3\nAverage,1.5", (4, 5)),
        ("Rating,Votes\nGood,5\nPoor,3\nAverage,9", ()),
        ("Film,Year\nAlien,1979\nHeat,1995\nTotal Recall,1990", ()),
    ],
)
def test_rows_that_sum_up_others_are_left_out_of_the_values(text, totals):
    (found,) = read("a.csv", text.encode()).tables
    assert (found.totals, len(found.rows)) == (totals, len(text.split("\n")) - text.count("\n\n") - 1 - len(totals))


PRICES = (("Item", "Price", "Stock"), [("nail", 1, 2), ("bolt", 3, 4)])
TRIPS = (("Driver", "Trips", "Hours"), [("Ana", 5, 6)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[
            (f"Item,Price,Stock\nnail,1,2\nbolt,3,4\n{between}Driver,Trips,Hours\nAna,5,6", [PRICES, TRIPS])
            for between in ("", "\n", ",,\nVans,,\n", "\nVans\n\n")
        ],
        ("Item,Price,Stock,,Driver,Trips,Hours\nnail,1,2,,Ana,5,6\nbolt,3,4", [PRICES, TRIPS]),
        ("Item,Price,Stock\nnail,1,2\n\nbolt,3,4\n\nSource: us", [PRICES]),
        ("Item,Price,Stock\nnail,1,2\nItem,Price,Stock\nbolt,3,4", [PRICES]),
        ("Budget,2026\nItem,Cost\ntea,2", [(("Item", "Cost"), [("tea", 2)])]),
        ("Made by,Ana\n\nItem,Cost\ntea,2", [(("Item", "Cost"), [("tea", 2)])]),
        ("Town,2025,2026\nOslo,1,2", [(("Town", "2025", "2026"), [("Oslo", 1, 2)])]),
        ("Name,Mark\nAna,absent\nBen,5", [(("Name", "Mark"), [("Ana", "absent"), ("Ben", 5)])]),
        ("a,A,\n1,2,3\n4,5,7", [(("a", "A 2", "column 3"), [(1, 2, 3), (4, 5, 7)])]),
        ("Gewicht\n12,5\n13\n9,1", [(("Gewicht",), [(12.5,), (13,), (9.1,)])]),
    ],
)
def test_each_row_is_under_its_own_header(text, expected):
    assert tables(text) == expected


@pytest.mark.parametrize("odd", ["Ana,sick,away", "Ana,2000,1950", "\nAna,2000,", "Ana,n/a,TBD", "\nNorth,,"])
def test_an_odd_row_does_not_cut_a_table_in_two(odd):
    ((_, rows),) = tables(f"Name,Mon,Tue\nBen,1,2\nCy,3,4\n{odd}\nDi,5,6\nEd,7,8")
    assert len(rows) == 5


CELLS = st.sampled_from(["", "", "Name", "Total", "x", "1", "2,5", "2026", "2025", "1/2/26", "n/a", "(", "9" * 400])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=6), max_size=12))
def test_any_sheet_gives_whole_rows_and_loses_no_text(cells):
    found = table(cells)
    assert all(len(row) == len(one.header) for one in found.tables for row in one.rows)
    text = "".join(chunk.text for chunk in found.chunks)
    assert all(cell[:50] in text for row in cells for cell in row)


def test_prose_with_even_commas_is_no_table():
    assert read("a.txt", b"We met at noon, ate well, and left. \n" * 4).kind == "text"


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.075, "0.0%", "7.5%"),
        (1250, '"€" #,##0.00', "€ 1,250.00"),
        (1250, "#,##0.00\\ [$€-407]", "1,250.00 €"),
        (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)', "$ (1,234.50)"),
        (0, '#,##0;-#,##0;"-"??', "-"),
        (-5, "0;[Red]0", "-5"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (123, "00000", "00123"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (2500000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (2.5, "# ?/?", "2 1/2"),
        (0.5, "?/8", "4/8"),
        (12, 'General" kg"', "12 kg"),
    ],
)
def test_a_number_is_shown_by_its_format(value, code, text):
    assert formatted(value, code) == text


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,%/8 ;"[]<E+-\\_@$', max_size=10))
def test_no_format_code_makes_a_workbook_unreadable(value, code):
    assert isinstance(formatted(value, code), str)


LOANS = [
    ("Rate", 0.075, "0.0%"),
    ("Hours", 1.5, "[h]:mm"),
    ("Hidden", 5, "0"),
    ("Due", date(2026, 3, 1), "dd/mm/yy"),
    ("Ratio", "#DIV/0!", "General"),
]


def xlsx():
    from openpyxl import Workbook

    sheet = (book := Workbook()).active
    sheet.append(["Item", "Value", "Code"])
    for row, (name, value, code) in enumerate(LOANS, 2):
        sheet.append([name, timedelta(value) if name == "Hours" else value])
        sheet.cell(row, 2).number_format = code
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    (old := book.create_sheet("Old")).append(["Secret"])
    old.sheet_state = "hidden"
    return files.saved(book.save)


def xls():
    from xlwt import Workbook, easyxf

    sheet = (book := Workbook()).add_sheet("Sheet")
    for column, name in enumerate(["Item", "Value", "Code"]):
        sheet.write(0, column, name)
    for row, (name, value, code) in enumerate(LOANS, 1):
        sheet.write(row, 0, name)
        if name == "Ratio":
            sheet.row(row).set_cell_error(1, value)
        else:
            sheet.write(row, 1, value, easyxf(num_format_str=code))
    sheet.row(3).hidden = sheet.col(2).hidden = True
    (old := book.add_sheet("Old")).write(0, 0, "Secret")
    old.visibility = 1
    return files.saved(book.save)


def ods():
    def cell(text, kind="string", value=""):
        return f'<table:table-cell office:value-type="{kind}" {value}><text:p>{text}</text:p></table:table-cell>'

    def row(*cells, hidden=False):
        visibility = "filter" if hidden else "visible"
        return f'<table:table-row table:visibility="{visibility}">{"".join(cells)}</table:table-row>'

    rows = [
        '<table:table-column table:number-columns-repeated="2"/><table:table-column table:visibility="collapse"/>',
        row(cell("Item"), cell("Value"), cell("Code")),
        row(cell("Rate"), cell("7.5%", "percentage", 'office:value="0.075"')),
        row(cell("Hours"), cell("36:00", "time", 'office:time-value="PT36H00M00S"')),
        row(cell("Hidden"), cell(5), hidden=True),
        row(cell("Due"), cell("01/03/26", "date", 'office:date-value="2026-03-01"')),
        row(cell("Ratio"), cell("#DIV/0!")),
    ]
    style = (
        '<style:style style:name="h" style:family="table"><style:table-properties table:display="false"/></style:style>'
    )
    old = f'<table:table table:name="Old" table:style-name="h">{row(cell("Secret"))}</table:table>'
    return files.open_document(
        "spreadsheet", f'{old}<table:table table:name="Sheet">{"".join(rows)}</table:table>', style
    )


@pytest.mark.parametrize("make", [xlsx, xls, ods])
def test_a_workbook_is_shown_as_it_looks_and_keeps_its_exact_values(make):
    contents = read("loans", make())
    (chunk,), (found,) = contents.chunks, contents.tables
    assert chunk.text == "Item | Value\nRate | 7.5%\nHours | 36:00\nDue | 2026-03-01\nRatio | #DIV/0!"
    assert found.rows == [("Rate", 0.075), ("Hours", 36), ("Due", "2026-03-01"), ("Ratio", None)]
    assert found.place == "sheet Sheet (without 1 hidden row and 1 hidden column), rows 2–6"
    assert "without 1 hidden sheet" in contents.extent
