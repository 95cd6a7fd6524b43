"""The model is shown what a person who opened the file would see."""

import struct
from email.message import EmailMessage
from io import BytesIO

import pytest

from greenroom.bot.features.documents.readers import read
from greenroom.bot.features.documents.readers.pdf_glyphs import Glyph, _with_ligatures_in_order
from tests.features.documents import files

RUNS = [
    *(("Take 2", ""), ("n+1", "raised"), (" or 10", ""), ("0.5", "raised"), (" or 1011", ""), ("2", "lowered")),
    *((" on the 3", ""), ("rd", "raised"), (" for ", "bold"), ("$40", "struck"), (" $55", "italic")),
]
MARKED = "Take 2^(n+1) or 10^0.5 or 1011₂ on the 3rd for ~~$40~~ $55"
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
ODF_STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {properties}/></style:style>'
    for name, properties in {
        "raised": 'style:text-position="super 58%"',
        "lowered": 'style:text-position="-33% 58%"',
        "struck": 'style:text-line-through-style="solid"',
        "bold": 'fo:font-weight="bold" style:text-position="0% 100%"',
        "italic": 'fo:font-style="italic"',
    }.items()
)


def text(data, name="upload"):
    return "\n".join(chunk.text for chunk in read(name, data.encode() if isinstance(data, str) else data).chunks)


def spelt(**forms):
    return "".join(forms.get(look, forms.get("other", "{}")).format(words, look) for words, look in RUNS)


def docx():
    from docx import Document

    paragraph = (document := Document()).add_paragraph()
    for words, look in RUNS:
        name = {"raised": "superscript", "lowered": "subscript", "struck": "strike"}.get(look, look)
        font = paragraph.add_run(words).font
        if name:
            setattr(font, name, True)
    paragraph.add_run("secret").font.hidden = True
    return files.saved(document.save)


def doc():
    codes = {"raised": "482a01", "lowered": "482a02", "struck": "370801", "bold": "350801", "italic": "360881", "": ""}
    return files.doc(*((words, bytes.fromhex(codes[look])) for words, look in RUNS))


def rtf():
    words = {"raised": "super", "lowered": "sub", "struck": "strike", "bold": "b", "italic": "i"}
    return (
        r"{\rtf1 " + spelt(**{look: rf"{{{{\{word} {{}}}}}}" for look, word in words.items()}) + r"{\deleted 9}{\v x}}"
    )


def odf_paragraph():
    return "<text:p>" + spelt(other='<text:span text:style-name="{1}">{0}</text:span>') + "</text:p>"


def odt():
    return files.open_document("text", odf_paragraph(), ODF_STYLES)


def odp_page(paragraph):
    return f"<draw:page><draw:frame><draw:text-box>{paragraph}</draw:text-box></draw:frame></draw:page>"


def odp():
    return files.open_document("presentation", odp_page(odf_paragraph()), ODF_STYLES)


def ods():
    cell = f'<table:table-cell office:value-type="string">{odf_paragraph()}</table:table-cell>'
    sheet = f'<table:table table:name="S"><table:table-row>{cell}</table:table-row></table:table>'
    return files.open_document("spreadsheet", sheet, ODF_STYLES)


def text_box():
    from pptx import Presentation

    deck = Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text_frame


def pptx():
    deck, frame = text_box()
    looks = {"raised": {"baseline": "30000"}, "lowered": {"baseline": "-25000"}, "struck": {"strike": "sngStrike"}}
    for words, look in RUNS:
        (run := frame.paragraphs[0].add_run()).text = words
        run.font._element.attrib.update(looks.get(look, {}))
    return files.saved(deck.save)


def xlsx():
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    looks = {"raised": {"vertAlign": "superscript"}, "lowered": {"vertAlign": "subscript"}, "struck": {"strike": True}}
    return files.xlsx(
        S=[[CellRichText(*(TextBlock(InlineFont(**looks.get(look, {})), words) for words, look in RUNS))]]
    )


def xls():
    from xlwt import Workbook, easyfont

    looks = {"raised": "escapement superscript", "lowered": "escapement subscript", "struck": "struck_out on"}
    book = Workbook()
    book.add_sheet("S").write_rich_text(0, 0, [(words, easyfont(looks.get(look, "bold off"))) for words, look in RUNS])
    return files.saved(book.save)


def html():
    return "<p>" + spelt(raised="<sup>{}</sup>", lowered="<sub>{}</sub>", struck="<strike>{}</strike>") + "</p>"


def epub():
    sheet = ".raised{vertical-align:super} span.lowered {vertical-align: sub} .struck{text-decoration:line-through}"
    sheet += "@media print { .bold { text-decoration: line-through } }"
    return files.epub(spelt(other='<span class="{1}">{0}</span>'), extra={"book/style.css": sheet})


def pdf():
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    return files.saved(lambda file: SimpleDocTemplate(file).build([Paragraph(html())]))


def eml():
    (message := EmailMessage()).set_content("Take 2n+1")
    message.add_alternative(html(), "html", cte="base64")
    return message.as_bytes()


@pytest.mark.parametrize("make", [docx, doc, rtf, odt, odp, ods, pptx, xlsx, xls, html, epub, pdf, eml])
def test_raised_lowered_and_struck_text_keeps_its_meaning(make):
    assert text(make()) == MARKED


async def test_the_model_is_shown_the_marks(greenroom):
    ana = greenroom.person("Ana")
    assert (await ana.says(files=[("fees.odt", odt())], jobs=True)).startswith("Read fees.odt: OpenDocument text")
    await ana.says("/qa fees.odt: what do I take?", jobs=True)
    assert MARKED in greenroom.model.last_prompt


def test_a_word_list_has_the_numbers_that_word_shows_and_its_form_the_ticks():
    from docx import Document
    from docx.oxml import parse_xml

    document = Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{form}"/></w:lvl>'
        for at, (start, kind, form) in enumerate([(4, "decimal", "%1."), (1, "lowerLetter", "(%2)")])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {W} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    for words, level in [("Rent", 0), ("Aside", None), ("Notice", 0), ("In writing", 1)]:
        paragraph = document.add_paragraph(words)
        if level is not None:
            number = f'<w:numPr {W}><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>'
            paragraph._p.get_or_add_pPr().append(parse_xml(number))
    paragraph = document.add_paragraph("Parking ")
    box = "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"
    for part in (f'<w:fldChar w:fldCharType="begin">{box}</w:fldChar>', '<w:fldChar w:fldCharType="end"/>'):
        paragraph._p.append(parse_xml(f"<w:r {W}>{part}</w:r>"))
    document.add_comment(paragraph.runs[0], "Which bay?", "Ana")
    assert text(files.saved(document.save)).split("\n\n") == [
        *("4. Rent", "Aside", "5. Notice", "(a) In writing"),
        "Parking ☒ [Comment by Ana: Which bay?]",
    ]


def test_a_slides_list_is_numbered_level_by_level():
    deck, frame = text_box()
    for words, level, scheme in [
        ("Rinse", 0, "arabicPeriod"),
        ("Twice", 1, "alphaLcParenR"),
        ("Dry", 0, "arabicPeriod"),
    ]:
        paragraph = frame.add_paragraph()
        paragraph.text, paragraph.level = words, level
        properties = paragraph._p.get_or_add_pPr()
        properties.append(properties.makeelement(properties.tag.replace("pPr", "buAutoNum"), {"type": scheme}))
    assert text(files.saved(deck.save)) == "1. Rinse\na) Twice\n2. Dry"


def test_an_empty_slide_of_an_odp_still_counts():
    contents = read("a.odp", files.open_document("presentation", "<draw:page/>" + odp_page("<text:p>Hi</text:p>")))
    assert ([(chunk.place, chunk.text) for chunk in contents.chunks], contents.blank) == ([("slide 2", "Hi")], (1,))


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<ol type="i" start="4"><li>A<li value="9">B</ol>', "iv. A\n\nix. B"),
        ('<ol reversed style="list-style: upper-alpha"><li>A<li>B</ol>', "B. A\n\nA. B"),
        ('<input type="checkbox" checked>Tea <input type="radio">Milk', "☒ Tea ☐ Milk"),
        (
            'Days <input value="14"> <select><option>A<option selected>B</select><input type="hidden" value="x">',
            "Days 14 B",
        ),
        ('e<sup>x<sup>2</sup></sup><span style="display: none">no</span>', "e^(x^2)"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"),
        ("<del><p>One</p><p>Two</p></del>", "~~One~~\n\n~~Two~~"),
    ],
)
def test_a_web_pages_lists_forms_and_formulas(markup, shown):
    assert text(markup, "a.html") == shown


def test_a_doc_keeps_its_footer():
    assert text(files.doc("Dear Ana", footer="Reference QX-7\r\x13 PAGE \x141\x15\r")) == "Dear Ana\nReference QX-7"


def test_an_odt_keeps_its_formulas_and_comments():
    formula = '<math xmlns="http://www.w3.org/1998/Math/MathML"><msup><mi>b</mi><mn>2</mn></msup></math>'
    link = 'xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="./Object 1"'
    comment = "<office:annotation><text:p>Why?</text:p></office:annotation>"
    body = f"<text:p>Take {comment}<draw:frame><draw:object {link}/></draw:frame> now</text:p>"
    found = text(files.open_document("text", body, extra={"Object 1/content.xml": formula}))
    assert found.replace("{", "").replace("}", "") == "Take b^2 now [Comment by someone: Why?]"


def test_an_rtf_form_shows_what_was_chosen():
    field = r"{\field{\*\fldinst %s {\*\formfield{%s}}}{\fldrslt}}"
    ticked, chosen = (
        field % ("FORMCHECKBOX", r"\ffres25\ffdefres1"),
        field % ("FORMDROPDOWN", r"\ffres1{\*\ffl A}{\*\ffl B}"),
    )
    assert text(rf"{{\rtf1 {ticked} Tea, size {chosen}}}") == "☒ Tea, size B"


def canvas():
    from reportlab.pdfgen.canvas import Canvas

    return Canvas(BytesIO())


def test_a_pdf_form_has_each_value_beside_its_label():
    page = canvas()
    page.drawString(50, 700, "Days:")
    page.acroForm.textfield(name="Text1", value="14", x=100, y=695, height=18)
    page.drawString(70, 600, "Paid")
    page.acroForm.checkbox(name="Box1", checked=True, x=50, y=598, size=14)
    page.acroForm.choice(name="Reason", value="m", options=[("Illness", "i"), ("Moving", "m")], x=50, y=300)
    page.showPage()
    assert text(page.getpdfdata()).split() == ["Days:", "14", "☒", "Paid", "Reason:", "Moving"]


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize("align", ["drawString", "drawRightString"])
def test_each_value_of_a_pdf_table_is_under_its_column(align, sideways):
    rows = [["Desk", "Mon", "Tue", "Wed"], ["Front", "8", "", "6"], ["Back", "", "7"], ["Phone", "4", "5", "3"]]
    page = canvas()
    if sideways:
        page.translate(590, 0)
        page.rotate(90)
    for top, row in enumerate(rows):
        for left, cell in enumerate(row):
            right = align == "drawRightString" and cell.isdecimal()
            getattr(page, align if right else "drawString")(50 + 90 * left + 60 * right, 500 - 18 * top, cell)
    assert text(page.getpdfdata()) == "\n".join(map(" | ".join, rows))


def test_a_pdfs_list_and_underlining_are_no_table_and_no_strike():
    page = canvas()
    for number in (1, 2, 3):
        page.drawString(50, 700 - 15 * number, f"{number}.")
        page.drawString(90, 700 - 15 * number, "Rinse")
    page.line(90, 683, 120, 683)
    assert text(page.getpdfdata()) == "1. Rinse\n2. Rinse\n3. Rinse"


def test_the_letters_of_an_arabic_ligature_are_in_the_order_of_reading():
    """As PDFium gives them: lam and alef share a place, and are swapped."""
    glyphs = [Glyph(letter, "", left, left + 8, 0, 14) for letter, left in zip("سالم", (30, 20, 20, 10), strict=True)]
    assert "".join(glyph.text for glyph in _with_ligatures_in_order(glyphs)) == "سلام"


def test_mail_is_decoded_and_its_attachments_are_read():
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Für März"
    message.set_content("Grüße!", charset="iso-8859-1", cte="quoted-printable")
    message.add_attachment(b"Item,Cost\nTea,2\n", "text", "csv", filename="costs.csv")
    message.add_attachment(b"\xff\xd8\xff\xe0" + bytes(40), "image", "jpeg", filename="me.jpg")
    contents = read("mail", message.as_bytes())
    letter, attached = contents.chunks
    assert letter.text.startswith("From: Zoë <zoe@example.org>\nSubject: Für März\nAttached: costs.csv\n")
    assert "not read: me.jpg. It is a picture" in letter.text and letter.text.endswith("Grüße!")
    assert (attached.place, contents.tables[0].rows) == ("attachment costs.csv, row 2", [("Tea", 2)])


def test_an_outlook_message_is_read_like_any_mail():
    strings = {0x001A: "IPM.Note", 0x0037: "Für März", 0x1000: "Room B12."}
    listed = b"".join(struct.pack("<2H3I", 0x1F, key, 6, 2 * len(words) + 2, 0) for key, words in strings.items())
    streams = {f"__substg1.0_{key:04X}001F": words.encode("utf-16-le") for key, words in strings.items()}
    data = files.compound(**streams, **{"__properties_version1.0": bytes(32) + listed})
    assert text(data) == "Subject: Für März\n\nRoom B12."
