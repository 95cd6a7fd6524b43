"""HTML, and the EPUB books that are made of it."""

import posixpath
import re
from io import BytesIO
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree, html

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.text import decode_text
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable
from greenroom.bot.features.documents.outline import Block, flat, outline, sections
from greenroom.bot.features.documents.readers.css import Styles, look_of, numerals_of
from greenroom.bot.features.documents.readers.equations import linear_mathml
from greenroom.bot.features.documents.readers.marks import Look, Run, box, numeral, with_symbols, written
from greenroom.bot.features.documents.readers.package import parse_xml
from greenroom.bot.features.documents.tables import Found
from greenroom.bot.features.documents.tidy import one_line, tidy

UNSEEN = {
    "head",
    "script",
    "style",
    "template",
    "noscript",
    "nav",
    "svg",
    "datalist",
    "iframe",
    "rt",
    "rp",
    "annotation",
}
UNSEEN_ROLES = {"navigation", "banner", "search", "doc-pagebreak"}
UNSEEN_INPUTS = {"hidden", "password", "submit", "reset", "button", "image", "file", "search"}
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {
    *("p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "figcaption"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "td", "th", "hr", "details", "summary", "address"),
}


def read_html(data: bytes) -> Contents:
    found = outline(html_blocks(decode_text(data)))
    return Contents(translatable("web page"), sections(found.chunks), found.chunks, tables=found.tables)


def read_epub(data: bytes) -> Contents:
    book = ZipFile(BytesIO(data))
    package = parse_xml(book.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
    contents = parse_xml(book.read(package))
    items = {item.get("id"): item for item in contents.iterfind(".//{*}item")}
    spine = [items[entry.get("idref")] for entry in contents.iterfind(".//{*}itemref") if entry.get("idref") in items]
    paths = [
        posixpath.normpath(posixpath.join(posixpath.dirname(package), unquote(item.get("href"))))
        for item in spine
        if "html" in item.get("media-type", "html")
    ]
    if "META-INF/encryption.xml" in book.namelist():  # books without copy protection list their fonts there
        locked = parse_xml(book.read("META-INF/encryption.xml")).iterfind(".//{*}CipherReference")
        if {unquote(entry.get("URI", "")) for entry in locked} & set(paths):
            raise Unreadable(tr(ENCRYPTED))
    sheet = "".join(book.read(name).decode(errors="replace") for name in book.namelist() if name.endswith(".css"))
    found = Found()
    for number, path in enumerate(dict.fromkeys(paths), 1):
        found.add(outline(html_blocks(decode_text(book.read(path)), sheet), f"part {number}"))
    return Contents(translatable("EPUB book"), sections(found.chunks), found.chunks, tables=found.tables)


def html_blocks(markup: str, sheet: str = "") -> list[Block]:
    # An HTML parser takes XHTML's `<title/>` for an opening tag that swallows the page.
    markup = re.sub(r"<(title|script|style|textarea|iframe)\b[^<>]*/>", "", markup)
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="replace"), parser) if markup.strip() else None
    if root is None:
        return []
    return _Walker(Styles(sheet + "".join(style.text or "" for style in root.iter("style")))).blocks_of(root)


class _Walker:
    """Gathers what a browser would show."""

    def __init__(self, styles: Styles, look: Look = Look.PLAIN) -> None:
        self.styles, self.look = styles, look
        self.blocks: list[Block] = []
        self.runs: list[Run] = []
        self.bullet = ""

    def blocks_of(self, element: Any) -> list[Block]:
        self._inside(element)
        self._end_block()
        return self.blocks

    def _end_block(self) -> None:
        if text := "\n".join(filter(None, map(one_line, with_symbols(written(self.runs)).split("\n")))):
            self.blocks.append(Block(self.bullet + text))
            self.bullet = ""
        self.runs = []

    def _say(self, text: str | None) -> None:
        self.runs.append(((text or "").replace("\n", " "), self.look))

    def _flat(self, *around: Any) -> str:
        """The last element's text, struck out if any of them is."""
        look = self.look
        for element in around:
            look |= look_of(element.tag, self.styles.of(element))
        return flat(_Walker(self.styles, look & Look.STRUCK).blocks_of(around[-1]))

    def _inside(self, element: Any) -> None:
        self._say(element.text)
        step = 1 if element.get("reversed") is None else -1
        number = _integer(element, "start", 1 if step > 0 else len(element.findall("li")))
        for child in element:
            style = self.styles.of(child)
            if not _unseen(child) and style.get("display") != "none":
                if child.tag == "li":
                    self._end_block()
                    number = _integer(child, "value", number)
                    kind = numerals_of(element, self.styles.of(element) | style)
                    self.bullet = f"{numeral(number, kind)}. " if kind else "- "
                    number += step
                self._styled(child, look_of(child.tag, style))
                if child.tag == "li":
                    self.bullet = ""
            self._say(child.tail)

    def _styled(self, element: Any, look: Look) -> None:
        outer = self.look
        if look & ~Look.STRUCK and outer & ~Look.STRUCK:  # a power of a power
            self._say(written([(" ", Look.PLAIN), (self._flat(element), look)])[1:])
        else:
            self.look |= look
            self._visit(element)
            self.look = outer

    def _visit(self, element: Any) -> None:
        tag = element.tag
        if tag in BLOCKS or tag in HEADINGS or tag == "pre":
            self._end_block()
        if tag in HEADINGS:
            self.blocks.append(Block(self.bullet + self._flat(element).rstrip("#¶ "), HEADINGS[tag]))
            self.bullet = ""
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            self.blocks.append(Block(tidy(element.text_content()).strip("\n").rstrip()))
        elif tag == "table" and (rows := self._rows(element)):
            self.blocks += [*(Block(self._flat(title)) for title in element.findall("caption")), Block(rows=rows)]
        elif tag == "br":
            self.runs.append(("\n", Look.PLAIN))
        elif tag == "img":
            self._say(f" {element.get('alt', '')} ")
        elif tag in ("input", "select", "textarea"):
            self._say(f" {_filled_in(element)} ")
        elif tag == "math":
            self._say(element.get("alttext") or linear_mathml(element))
        else:
            self._inside(element)
            if tag in BLOCKS:
                self._end_block()

    def _rows(self, table: Any) -> list[list[str]]:
        """The cells on a grid, or nothing if the table only lays out a page."""
        lines = table.xpath("./tr|./*[not(self::table)]/tr")
        rows = [
            row.xpath("./td|./th") for row in lines if not _unseen(row) and self.styles.of(row).get("display") != "none"
        ]
        if len(rows) < 2 or max(map(len, rows)) < 2 or table.xpath(".//td//table|.//td//h1|.//td//h2"):
            return []
        grid: list[dict[int, str]] = [{} for _ in rows]
        for top, cells in enumerate(rows):
            column = 0
            for cell in cells:
                while column in grid[top]:
                    column += 1
                text, width = self._flat(cell.getparent(), cell), _reach(cell, "colspan")
                for covered in grid[top : top + _reach(cell, "rowspan")]:
                    covered.update(dict.fromkeys(range(column, column + width), "") | {column: text})
        return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _unseen(element: Any) -> bool:
    hidden = element.get("hidden") not in (None, "until-found") or element.get("role") in UNSEEN_ROLES
    return hidden or element.tag in UNSEEN


def _filled_in(field: Any) -> str:
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return box(field.get("checked") is not None)
    if field.tag == "select":
        return ", ".join(option.text_content() for option in field.xpath(".//option[@selected]"))
    return "" if kind in UNSEEN_INPUTS else str(field.get("value") or field.text_content())


def _integer(element: Any, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if re.fullmatch("-?[0-9]{1,6}", value) else default


def _reach(cell: Any, attribute: str) -> int:
    return min(max(_integer(cell, attribute, 1), 1), 200)
