import json
from datetime import date

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.features.documents.chunks import SIZE, code_lines, passages
from greenroom.bot.features.documents.limits import MAX_BYTES, Unreadable
from greenroom.bot.features.documents.readers import read
from greenroom.bot.features.documents.tables import table
from tests.features.documents import files

quick = settings(derandomize=True, max_examples=40, deadline=None)
PRICES = [["Item", "Price", "Stock"], *([f"part {n}", n + 0.5, n] for n in range(1, 201))]


def chunks(name, data):
    return [(chunk.place, chunk.text) for chunk in read(name, data.encode() if isinstance(data, str) else data).chunks]


def test_a_pdf_keeps_its_pages_and_lists_the_blank_ones():
    reading = read("a.pdf", files.pdf("First page.", "", "Third page.", first_label=41))
    assert [(chunk.place, chunk.text) for chunk in reading.chunks] == [
        ("p. 1 (printed 41)", "First page."),
        ("p. 3 (printed 43)", "Third page."),
    ]
    assert (reading.extent, reading.blank, reading.scans) == ("3 pages", (2,), ())


def test_printed_page_numbers_are_taken_from_the_margin_when_none_are_declared():
    pages = ["Cover", *(f"Words of the book.\n{number}" for number in (1, 2, 3))]
    places = ["p. 1", "p. 2 (printed 1)", "p. 3 (printed 2)", "p. 4 (printed 3)"]
    assert [place for place, _ in chunks("a.pdf", files.pdf(*pages))] == places


@pytest.mark.parametrize("make", [files.pdf, str.encode])
def test_words_hyphenated_across_lines_are_joined_and_compounds_are_not(make):
    text = "A well-known fact about photo-\nsynthesis is well-\nknown to the Anglo-\nSaxon farmer."
    ((_, found),) = chunks("upload", make(text))
    assert found == "A well-known fact about photosynthesis is well-known to the Anglo-Saxon farmer."


def test_ligatures_become_letters_but_powers_stay():
    assert chunks("a.txt", "De\ufb01nition of e\ufb00ort: 10² cafe\u0301s") == [
        ("line 1", "Definition of effort: 10² cafés")
    ]


def test_a_word_document_keeps_headings_tables_and_equations():
    from docx import Document
    from docx.oxml import parse_xml

    document = Document()
    document.add_heading("Optics")
    document.add_paragraph("The angle is ")._p.append(
        parse_xml(
            '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"><f><num><r><t>550</t></r></num>'
            "<den><sSup><e><r><t>a</t></r></e><sup><r><t>2</t></r></sup></sSup></den></f></oMath>"
        )
    )
    document.add_heading("Lenses", 2)
    for cell, text in zip(document.add_table(2, 2)._cells, ["Lens", "Focus", "Convex", "12 cm"], strict=True):
        cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Reference QX-7"
    assert chunks("NOTES", files.saved(document.save)) == [
        ("§ Optics", "Optics\n\nThe angle is 550/(a^2)"),
        ("§ Lenses, table 1, row 2", "Lens | Focus\nConvex | 12 cm"),
        ("header and footer", "Reference QX-7"),
    ]


def test_slides_keep_their_numbers_tables_charts_and_notes():
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Up again"
    slide.notes_slide.notes_text_frame.text = "Thank Ben"
    grid = slide.shapes.add_table(2, 2, 0, 0, 9, 9).table
    for cell, text in zip(grid.iter_cells(), ["Region", "Units", "North", "7"], strict=True):
        cell.text = text
    figures = CategoryChartData()
    figures.categories = ["May"]
    figures.add_series("Profit", [12])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, figures)
    assert chunks("A.PPTX", files.saved(deck.save)) == [
        ("slide 2", "Sales\nUp again\nChart, Profit: May = 12\nNotes: Thank Ben"),
        ("slide 2", "Region | Units\nNorth | 7"),
    ]


@pytest.mark.parametrize("make", [files.xlsx, files.xls, files.ods])
def test_every_piece_of_a_sheet_repeats_its_header_and_has_the_sheets_own_row_numbers(make):
    title, *pieces = chunks("prices", make(Parts=[[], ["Price list"], [], *PRICES]))
    assert title == ("sheet Parts, row 2", "Price list")
    assert len(pieces) > 2
    for place, text in pieces:
        header, *rows = text.split("\n")
        first, last = (int(row.split(" | ")[2]) for row in (rows[0], rows[-1]))
        assert (header, place) == ("Item | Price | Stock", f"sheet Parts, rows {first + 4}–{last + 4}")
    assert pieces[0][1].split("\n")[1] == "part 1 | 1.5 | 1"


def test_cells_read_as_they_are_shown():
    book = files.xlsx(S=[["When", "Paid", "Sum", "Code"], [date(2024, 3, 1), True, 0.1 + 0.2, "007"]])
    assert chunks("a.xlsx", book)[0][1].endswith("2024-03-01 | TRUE | 0.3 | 007")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", 'Name,Price\nZoë,"1,5"\nBen,"2,5"\n'.encode()),
        ("A.CSV", "Name;Price\r\nZoë;1,5\r\nBen;2,5\r\n".encode("cp1252")),
        ("a.csv", "sep=;\nName;Price;;\nZoë;1,5;;\nBen;2,5;;\n;;;\n".encode("utf-8-sig")),
        ("a.tsv", "Name\tPrice\rZoë\t1,5\rBen\t2,5".encode()),
        ("a.txt", "Name\tPrice\r\nZoë\t1,5\r\nBen\t2,5".encode("utf-16")),
        ("a.xls", "Name\tPrice\nZoë\t1,5\nBen\t2,5".encode()),
        ("export", "Name;Price\nZoë;1,5\nBen;2,5".encode()),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(name, data):
    assert chunks(name, data) == [("rows 2–3", "Name | Price\nZoë | 1,5\nBen | 2,5")]


@pytest.mark.parametrize("top", ["Item,Size,Mass,Mass\n,,net,gross", "Item,Size,Mass,\n,,net,Mass gross"])
def test_a_header_of_two_rows_is_repeated_whole(top):
    assert chunks("a.csv", f"{top}\nnail,2,3,4") == [("row 3", "Item | Size | Mass net | Mass gross\nnail | 2 | 3 | 4")]


def test_a_saved_terminal_log_loses_its_colours():
    assert chunks("a.log", "\x1b[32mok\x1b[0m") == [("line 1", "ok")]


def test_a_stray_quote_does_not_swallow_the_rows_after_it():
    assert chunks("a.csv", 'Item,Size\nnail,"2\nbolt,3\n') == [("rows 2–3", "Item | Size\nnail | 2\nbolt | 3")]


def test_a_first_row_of_data_is_not_repeated_as_a_header():
    pieces = chunks("a.csv", "\n".join(f"part {n},{n},{n}.5" for n in range(200)))
    assert sum("part 0 " in text for _, text in pieces) == 1


def test_a_web_page_is_read_as_a_browser_shows_it():
    page = """<html><head><meta charset="koi8-r"><style>p {}</style></head><body><nav>Home</nav><script>x()</script>
    <h1>Чай</h1><p>Brew <b>10</b><sup>2</sup>
    leaves.<!-- no --></p><ol start="3"><li><p>Pour</p></li></ol><p hidden>Secret</p>
    <table><tr><th>Kind<th>Cup<th>Heat<tr><td rowspan="2">Green<td>S<td>70<tr><td>L<td>80</table>"""
    assert chunks("saved page", page.encode("koi8_r")) == [
        ("§ Чай", "Чай\n\nBrew 10^2 leaves.\n\n3. Pour"),
        ("§ Чай, table 1, rows 2–3", "Kind | Cup | Heat\nGreen | S | 70\nGreen | L | 80"),
    ]


def test_a_book_follows_its_spine():
    assert chunks("a.epub", files.epub("<p>For Ana.</p>", "<h1>One</h1><p>It began.</p>")) == [
        ("part 1", "For Ana."),
        ("§ One", "One\n\nIt began."),
    ]


def test_markdown_is_placed_by_heading_and_code_is_no_heading():
    text = "---\ntitle: Guide\n---\n# Guide\n## Setup\n```sh\n# not a heading\n```\n\n"
    text += "Use\n---\n| a | b |\n|-|-|\n| x | y |\n"
    assert chunks("a.md", text) == [
        ("paragraph 1", "title: Guide"),
        ("§ Setup", "Guide\n\nSetup\n\n```sh\n# not a heading\n```"),
        ("§ Use, table 1, row 2", "a | b\nx | y"),
    ]


def test_python_splits_at_definitions():
    methods = "".join(f"    def step{n}(self):\n        return '{'x' * 600}'\n" for n in (1, 2))
    source = f"import os\n\n# Cached.\n@cache\ndef load():\n    return 1\n\nLIMIT = 3\nclass Big:\n{methods}"
    assert [place for place, _ in chunks("a.py", source)] == [
        *("line 1", "lines 3–6 (load)", "line 8", "line 9 (Big)"),
        *("lines 10–11 (Big.step1)", "lines 12–13 (Big.step2)"),
    ]
    assert chunks("old.py", "print 'two'") == [("line 1", "print 'two'")]


def test_json_is_the_same_on_one_line_or_many():
    value = {"people": [{"name": f"Zoë {n}", "note": "x" * 400} for n in range(3)]}
    found = chunks("a.json", json.dumps(value))
    assert found == chunks("data", json.dumps(value, indent=2, ensure_ascii=False))
    assert [place for place, _ in found] == ["$.people[0] to $.people[1]", "$.people[2]"]
    assert '"name": "Zoë 2"' in found[1][1]


LOCKED = {"META-INF/encryption.xml": '<encryption><CipherReference URI="book/part%200.xhtml"/></encryption>'}


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.pdf", lambda: files.pdf("Hi", password="secret"), "encrypted"),
        ("a.docx", lambda: files.compound(EncryptedPackage=b"x"), "encrypted"),
        ("a.epub", lambda: files.epub("x", extra=LOCKED), "encrypted"),
        ("a.txt", lambda: b"", "empty"),
        ("a.txt", lambda: " \r\n".encode("utf-16"), "empty"),
        ("a.xlsx", lambda: files.xlsx(Sheet=[]), "empty"),
        ("a.pdf", lambda: files.pdf(""), "empty"),
        ("a.pdf", lambda: files.pdf("Hi")[:300], "damaged"),
        ("a.pdf", lambda: b"<html>Please log in</html>", "not really a PDF"),
        ("a.xlsx", lambda: files.xlsx(S=PRICES)[:2000], "damaged"),
        ("a.docx", lambda: files.zipped({"word/document.xml": "<cut"}), "damaged"),
        ("a.ppt", lambda: files.compound(**{"PowerPoint Document": b"x"}), "Save it as PPTX"),
        ("a.doc", lambda: files.compound(WordDocument=b"\xec\xa5\x68" + bytes(99)), "Word 95"),
        ("a.doc", lambda: files.doc("Hi")[:700], "damaged"),
        ("a.odt", lambda: files.open_document("text", "<cut"), "damaged"),
        ("a.eml", lambda: b"Content-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        ("a.zip", lambda: files.zipped({"a.txt": "Hi"}), "Unpack it"),
        ("a.exe", lambda: b"MZ" + bytes(range(256)), "cannot read"),
        ("a.txt", lambda: b"x" * (MAX_BYTES + 1), "limit is 50 MB"),
        ("a.pdf", lambda: files.pdf(*[""] * 2001), "2,001 pages, and the limit is 2,000"),
        (
            "a.docx",
            lambda: files.zipped(dict.fromkeys(["word/document.xml", *"abcdefghijklmnopqrst"], bytes(10**7))),
            "200 MB",
        ),
    ],
)
def test_each_bad_file_gets_its_own_reason(name, make, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, make())


@quick
@given(st.sampled_from(["a.csv", "a.html", "a.md", "a.json", "a.py", "a"]), st.binary() | st.text().map(str.encode))
def test_no_text_file_is_called_damaged(name, data):
    try:
        assert read(name, data).chunks
    except Unreadable as error:
        assert "damaged" not in str(error)


TEXTS = st.lists(st.sampled_from(["word ", "Stop. ", "\n", "\n\n", "語" * 90, "x" * 700, "😀"]), max_size=200).map(
    "".join
)


@quick
@given(TEXTS)
def test_passages_are_exact_and_cover_the_text(text):
    covered = set()
    for offset, piece in passages(text):
        assert text.startswith(piece, offset) and len(piece.strip()) <= SIZE * 1.2
        covered.update(range(offset, offset + len(piece)))
    assert all(index in covered for index, letter in enumerate(text) if not letter.isspace())


@quick
@given(TEXTS)
def test_a_chunk_is_on_the_lines_that_it_names(text):
    for chunk in code_lines(text):
        numbers = [int(number) for number in chunk.place.split()[1].split("–")]
        assert chunk.text.strip() in "\n".join(text.split("\n")[numbers[0] - 1 : numbers[-1]])


@quick
@given(st.lists(st.lists(st.sampled_from([0, 1, 5, 200]), max_size=6), max_size=30))
def test_no_cell_of_a_table_is_lost(sizes):
    cells = [[f"r{top}c{left}x " * size for left, size in enumerate(row)] for top, row in enumerate(sizes)]
    text = " ".join(chunk.text for chunk in table(cells).chunks)
    assert all(cell.split()[0] in text for row in cells for cell in row if cell)
