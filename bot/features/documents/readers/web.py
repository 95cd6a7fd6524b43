"""HTML, and the EPUB books that are made of it."""

import posixpath
import re
from io import BytesIO
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree, html

from greenroom.bot.base.text import decode_text, plural
from greenroom.bot.features.documents.chunks import Chunk, Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable
from greenroom.bot.features.documents.outline import Block, outline
from greenroom.bot.features.documents.tidy import one_line, tidy

UNSEEN = {"head", "script", "style", "template", "noscript", "nav", "svg", "select", "iframe", "rt", "rp", "annotation"}
UNSEEN_ROLES = {"navigation", "banner", "search", "doc-pagebreak"}
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {
    *("p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "figcaption"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "td", "th", "hr", "details", "summary", "address"),
}


def read_html(data: bytes) -> Contents:
    chunks = outline(html_blocks(decode_text(data))).chunks
    return Contents("web page", sections(chunks), chunks)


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
            raise Unreadable(ENCRYPTED)
    parts = enumerate(dict.fromkeys(paths), 1)
    chunks = [
        chunk for n, path in parts for chunk in outline(html_blocks(decode_text(book.read(path))), f"part {n}").chunks
    ]
    return Contents("EPUB book", sections(chunks), chunks)


def sections(chunks: list[Chunk]) -> str:
    headed = len({chunk.heading for chunk in chunks} - {""})
    return plural(headed, "section") if headed else plural(sum(len(chunk.text.split()) for chunk in chunks), "word")


def parse_xml(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def html_blocks(markup: str) -> list[Block]:
    # An HTML parser takes XHTML's `<title/>` for an opening tag that swallows the page.
    markup = re.sub(r"<(title|script|style|textarea|iframe)\b[^<>]*/>", "", markup)
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="replace"), parser) if markup.strip() else None
    return [] if root is None else _Walker().blocks_of(root)


class _Walker:
    """Gathers what a browser would show."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.words: list[str] = []
        self.bullet = ""

    def blocks_of(self, element: Any) -> list[Block]:
        self._inside(element)
        self._end_block()
        return self.blocks

    def _end_block(self) -> None:
        if text := "\n".join(filter(None, map(one_line, "".join(self.words).split("\n")))):
            self.blocks.append(Block(self.bullet + text))
            self.bullet = ""
        self.words = []

    def _say(self, text: str | None) -> None:
        self.words.append((text or "").replace("\n", " "))

    def _inside(self, element: Any) -> None:
        self._say(element.text)
        start = element.get("start", "")
        number = int(start) if start.isdecimal() else 1
        for child in element:
            if child.tag == "li":
                self._end_block()
                self.bullet = f"{number}. " if element.tag == "ol" else "- "
                number += 1
            if not _unseen(child):
                self._visit(child)
            if child.tag == "li":
                self.bullet = ""
            self._say(child.tail)

    def _visit(self, element: Any) -> None:
        tag = element.tag
        if tag in BLOCKS or tag in HEADINGS or tag == "pre":
            self._end_block()
        if tag in HEADINGS:
            self.blocks.append(Block(_flat(element).rstrip("#¶ "), HEADINGS[tag]))
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            self.blocks.append(Block(tidy(element.text_content()).strip("\n").rstrip()))
        elif tag == "table" and (rows := _rows(element)):
            self.blocks += [*(Block(_flat(caption)) for caption in element.findall("caption")), Block(rows=rows)]
        elif tag == "br":
            self.words.append("\n")
        elif tag == "img":
            self._say(f" {element.get('alt', '')} ")
        elif tag == "math" and element.get("alttext"):
            self._say(element.get("alttext"))
        else:
            if tag == "sup" and re.fullmatch(r"[-−+]?\d+|[a-z]", element.text_content()):
                self._say("^")  # or 10² would read as 102
            self._inside(element)
            if tag in BLOCKS:
                self._end_block()


def _unseen(element: Any) -> bool:
    hidden = element.get("hidden") not in (None, "until-found") or element.get("role") in UNSEEN_ROLES
    return hidden or element.tag in UNSEEN


def _flat(element: Any) -> str:
    blocks = _Walker().blocks_of(element)
    return one_line(" ".join(block.text or " ".join(map(" ".join, block.rows or [])) for block in blocks))


def _rows(table: Any) -> list[list[str]]:
    """The cells on a grid, or nothing if the table only lays out a page."""
    rows = [row.xpath("./td|./th") for row in table.xpath("./tr|./*[not(self::table)]/tr")]
    if len(rows) < 2 or max(map(len, rows)) < 2 or table.xpath(".//td//table|.//td//h1|.//td//h2"):
        return []
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, cells in enumerate(rows):
        column = 0
        for cell in cells:
            while column in grid[top]:
                column += 1
            text, width = _flat(cell), _reach(cell, "colspan")
            for covered in grid[top : top + _reach(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(column, column + width), "") | {column: text})
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _reach(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(max(int(value), 1), 200) if re.fullmatch("[0-9]{1,6}", value) else 1
