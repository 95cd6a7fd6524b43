"""Small files of every type, made by the libraries that people's programs use."""

import struct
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


def compound(**streams):
    """Office's older container: 512-byte sectors, and 64-byte ones inside them for streams under 4 kB."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF

    def store(table, area, content, size):
        start, count = len(table), -(-len(content) // size)
        table += [*range(start + 1, start + count), end][:count]
        area += content.ljust(count * size, b"\0")
        return start if count else end

    def entry(name, kind, right, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, none, right, child, start, size)

    def listed(table):
        return struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff")

    table, area, fine_table, fine_area, entries = [0xFFFFFFFD], bytearray(), [], bytearray(), b""
    for number, name in enumerate(sorted(streams, key=lambda name: (len(name), name.upper())), 1):
        data = streams[name]
        start = store(fine_table, fine_area, data, 64) if len(data) < 4096 else store(table, area, data, 512)
        entries += entry(name, 2, number + 1 if number < len(streams) else none, none, start, len(data))
    root = entry("Root Entry", 5, none, 1, store(table, area, fine_area, 512), len(fine_area))
    directory, fine = store(table, area, root + entries, 512), store(table, area, listed(fine_table), 512)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9I", 1, directory, 0, 4096, fine, 1, end, 0, 0)
    return header.ljust(512, b"\xff") + listed(table) + area


def doc(*runs, footer=""):
    """A Word 97 file of one paragraph. Each run is its text, or its text and its properties as bytes."""
    runs = [(run, b"") if isinstance(run, str) else run for run in [*runs, "\r" + footer]]
    text, edges, page, offsets = "".join(words for words, _ in runs), [1024], bytearray(512), b""
    for number, (words, properties) in enumerate(runs):
        edges.append(edges[-1] + 2 * len(words))
        at = 200 + 12 * number
        page[at : at + 1 + len(properties)] = bytes([len(properties)]) + properties
        offsets += bytes([at // 2])
    top = struct.pack(f"<{len(edges)}I", *edges) + offsets
    page[: len(top)], page[511] = top, len(runs)
    looks = struct.pack("<3I", edges[0], edges[-1], 4)
    pieces = struct.pack("<BI2IHIH", 2, 16, 0, len(text), 0, edges[0], 0)
    header = bytearray(1024)
    for at, form, *values in [
        (0, "<2H6xH", 0xA5EC, 0xC1, 0x1200),
        (0x20, "<H28xH12x3I", 14, 22, len(text) - len(footer), 0, len(footer)),
        (0x98, "<H", 93),
        (0xFA, "<2I", 0, len(looks)),
        (0x1A2, "<2I", len(looks), len(pieces)),
    ]:
        struct.pack_into(form, header, at, *values)
    body = bytes(header) + text.encode("utf-16-le").ljust(1024, b"\0") + page
    return compound(WordDocument=body, **{"1Table": looks + pieces})


def open_document(kind, body, styles="", extra=None):
    names = {name: name for name in ("office", "text", "style", "table", "presentation", "form")}
    names |= {"draw": "drawing", "fo": "xsl-fo-compatible"}
    spaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for short, name in names.items()
    )
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            **(extra or {}),
            "content.xml": f"<office:document-content {spaces}>"
            f"<office:automatic-styles>{styles}</office:automatic-styles>"
            f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
        }
    )
