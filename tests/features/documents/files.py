"""Small files of every type, made by the libraries that people's programs use."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def saved(save):
    buffer = BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(*pages, password=None, first_label=None):
    """Each page is its lines of text, or a picture."""
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(BytesIO(), encrypt=password, invariant=True)
    if first_label:
        canvas.addPageLabel(0, "ARABIC", start=first_label)
    for page in pages:
        if isinstance(page, str):
            text = canvas.beginText(40, 800)
            text.textLines(page)
            canvas.drawText(text)
        else:
            canvas.drawImage(ImageReader(page), 0, 0, 595, 842)
        canvas.showPage()
    return canvas.getpdfdata()


def scan(words=""):
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.new("RGB", (850, 1200), "white")
    ImageDraw.Draw(picture).text((60, 100), words, "black", ImageFont.load_default(36))
    return picture


def xlsx(**sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def xls(**sheets):
    from xlwt import Workbook

    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for top, row in enumerate(rows):
            for left, value in enumerate(row):
                sheet.write(top, left, value)
    return saved(book.save)


def ods(**sheets):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import Table, TableCell, TableRow
    from odf.text import P

    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(table := Table(name=name))
        for row in rows:
            table.addElement(line := TableRow())
            for value in row or [""]:
                typed = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
                line.addElement(cell := TableCell(**typed if value else {}))
                cell.addElement(P(text=str(value)))
    return saved(book.write)


def zipped(entries):
    def write(buffer):
        with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
            for name, content in entries.items():
                archive.writestr(name, content)

    return saved(write)


def epub(*chapters, extra=None):
    """The archive holds the chapters backwards: only the spine gives their order."""
    numbers = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="part%20{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    page = '<?xml version="1.0" encoding="utf-8"?><html><head><title/></head><body>{}</body></html>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
            "book/content.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"book/part {n}.xhtml": page.format(chapters[n]) for n in reversed(numbers)},
            **(extra or {}),
        }
    )
