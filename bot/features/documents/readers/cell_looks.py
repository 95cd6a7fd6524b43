"""What calamine leaves out of a workbook: number formats, errors, marked text, and hidden rows and columns."""

import posixpath
from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO, StringIO
from typing import IO, Any
from zipfile import ZipFile

from lxml import etree

from greenroom.bot.features.documents.readers.grid import Grid
from greenroom.bot.features.documents.readers.marks import Look, Run, text_look, written
from greenroom.bot.features.documents.readers.number_formats import BUILT_IN
from greenroom.bot.features.documents.readers.package import attribute, is_on, local, parse_xml

Dress = Callable[[str, Grid], None]  # takes a sheet's name and cells
SCRIPTS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TRUE = ("1", "true")


def looks_of(data: bytes) -> Dress:
    if not data.startswith(b"PK"):
        return _xls(data)
    package = ZipFile(BytesIO(data))
    if "xl/workbook.xml" in package.namelist():
        return _xlsx(package)
    return _ods(package) if "content.xml" in package.namelist() else lambda name, grid: None


def _stream(file: IO[bytes], *tags: str) -> Iterator[Any]:
    """Each element, which is then dropped: a large sheet's whole tree would take a gigabyte."""
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
        yield element
        element.clear()


def _xlsx(package: ZipFile) -> Dress:
    names = {name.lower(): name for name in package.namelist()}
    links = parse_xml(package.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:] for link in links}
    sheets = parse_xml(package.read("xl/workbook.xml")).iter("{*}sheet")
    parts = {sheet.get("name"): paths[attribute(sheet, "id")].lower() for sheet in sheets}
    styles = _xlsx_styles(parse_xml(package.read(names["xl/styles.xml"]))) if "xl/styles.xml" in names else {}
    shared = names.get("xl/sharedstrings.xml")
    strings = _stream(package.open(shared), "{*}si") if shared else ()
    marked = {str(index): text for index, string in enumerate(strings) if (text := _marked(string))}

    def dress(name: str, grid: Grid) -> None:
        row = -1
        for element in _stream(package.open(names[parts[name]]), "{*}row", "{*}col"):
            hidden = element.get("hidden") in TRUE
            if local(element.tag) == "col":
                grid.hidden_columns.update(
                    range(int(element.get("min")) - 1, min(int(element.get("max")), grid.right) * hidden)
                )
                continue
            row, column = int(element.get("r", row + 2)) - 1, -1
            if hidden:
                grid.hidden_rows.add(row)
            for cell in element.iterchildren("{*}c"):
                column = _column(place.rstrip("0123456789")) if (place := cell.get("r")) else column + 1
                code, struck = styles.get(cell.get("s", "0"), ("", False))
                kind, text = cell.get("t"), None
                if kind == "e":
                    text = cell.findtext("{*}v")
                elif kind == "s" and marked:
                    text = marked.get(cell.findtext("{*}v"))
                elif kind == "inlineStr" and len(cell):
                    text = _marked(cell[0]) or None
                if code or struck or text:
                    grid.show(row, column, code, struck, text)

    return dress


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def _xlsx_styles(root: Any) -> dict[str, tuple[str, bool]]:
    """Each style's format code, and whether it strikes text out."""
    own = {int(one.get("numFmtId")): one.get("formatCode") for one in root.iterfind("{*}numFmts/{*}numFmt")}
    codes = {number: code for number, code in (BUILT_IN | own).items() if code != "General"}
    struck = {at for at, font in enumerate(root.iterfind("{*}fonts/{*}font")) if is_on(font.find("{*}strike"))}
    return {
        str(at): (codes.get(int(style.get("numFmtId", 0)), ""), int(style.get("fontId", 0)) in struck)
        for at, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    }


def _marked(string: Any) -> str:
    """The text of a string that is partly raised, lowered or struck out, and nothing for any other."""
    runs = [
        (
            run.findtext("{*}t", ""),
            _look(SCRIPTS.get(attribute(run.find("{*}rPr/{*}vertAlign"), "val")), is_on(run.find("{*}rPr/{*}strike"))),
        )
        for run in string.iterchildren("{*}r")
    ]
    return written(runs) if any(look for _, look in runs) else ""


def _look(script: Look | None, struck: bool) -> Look:
    return (script or Look.PLAIN) | (Look.STRUCK if struck else Look.PLAIN)


def _xls(data: bytes) -> Dress:
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    book = xlrd.open_workbook(file_contents=data, logfile=StringIO(), **options)
    looks = [_look({1: Look.RAISED, 2: Look.LOWERED}.get(font.escapement), font.struck_out) for font in book.font_list]

    def dress(name: str, grid: Grid) -> None:
        sheet = book.sheet_by_name(name)
        grid.hidden_rows = {at for at, row in sheet.rowinfo_map.items() if row.hidden}
        grid.hidden_columns = {at for at, column in sheet.colinfo_map.items() if column.hidden}
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                style = book.xf_list[cell.xf_index]
                look, struck, text = looks[style.font_index], Look.STRUCK in looks[style.font_index], None
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    text = xlrd.error_text_from_code.get(cell.value)
                elif changes := sheet.rich_text_runlist_map.get((row, column)):
                    starts = [(0, look), *((at, looks[font]) for at, font in changes)]
                    ends = [*(at for at, _ in changes), None]
                    text = written((cell.value[at:end], how) for (at, how), end in zip(starts, ends, strict=True))
                    struck = False
                grid.show(row, column, book.format_map[style.format_key].format_str or "", struck, text)
        book.unload_sheet(name)

    return dress


def _ods(package: ZipFile) -> Dress:
    """An ODS holds each cell's text as it is shown. Its sheets are in one stream, and are asked for in order."""
    looks: dict[str, Look] = {}
    elements = _stream(
        package.open("content.xml"), "{*}style", TABLE + "table-row", TABLE + "table-column", TABLE + "table"
    )

    def runs(element: Any, look: Look) -> Iterator[Run]:
        yield element.text or ("" if len(element) else " "), look
        for child in element:
            yield from runs(child, look | looks.get(attribute(child, "style-name"), Look.PLAIN))
            yield child.tail or "", look

    def show(grid: Grid, rows: range, line: Any) -> None:
        column = 0
        for cell in line:
            columns = range(column, column := column + int(cell.get(TABLE + "number-columns-repeated", 1)))
            if paragraphs := cell.findall("{*}p"):
                look = looks.get(cell.get(TABLE + "style-name"), Look.PLAIN) & Look.STRUCK
                text = " ".join(written(runs(paragraph, look)) for paragraph in paragraphs)
                for row in rows:
                    for at in range(columns.start, min(columns.stop, grid.right)):
                        grid.show(row, at, struck=bool(look), text=text)

    def dress(name: str, grid: Grid) -> None:
        row = column = 0
        for element in elements:
            tag, hidden = local(element.tag), element.get(TABLE + "visibility", "visible") != "visible"
            sheet = next(element.iterancestors(TABLE + "table"), element).get(TABLE + "name")
            if tag == "style":
                looks[attribute(element, "name")] = text_look(element.find("{*}text-properties"))
            elif sheet != name:
                continue
            elif tag == "table":
                return
            elif tag == "table-column":
                first, column = column, column + int(element.get(TABLE + "number-columns-repeated", 1))
                grid.hidden_columns.update(range(first, min(column, grid.right)) if hidden else ())
            else:
                first, row = row, row + int(element.get(TABLE + "number-rows-repeated", 1))
                rows = range(first, min(row, grid.bottom))
                grid.hidden_rows.update(rows if hidden else ())
                show(grid, rows, element)

    return dress
