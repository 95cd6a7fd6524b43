"""PDF, page by page."""

import re
import unicodedata
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import pypdfium2 as pdfium

from greenroom.bot.base.language import tr
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import SIZE, Chunk, Contents, page_prose
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable, check_characters, check_pages
from greenroom.bot.features.documents.readers.marks import with_symbols
from greenroom.bot.features.documents.readers.pdf_annotations import annotate
from greenroom.bot.features.documents.readers.pdf_glyphs import glyphs_of, mark_scripts, mark_struck, rules_of, upright
from greenroom.bot.features.documents.readers.pdf_tables import page_parts
from greenroom.bot.features.documents.tables import row_line, table
from greenroom.bot.features.documents.tidy import SOFT_BREAK, one_line, tidy, word_mender

STAMP = 80  # a page-sized picture with fewer letters than this is a scan with a page number or a watermark on it
# TeX's older fonts draw an accent and its letter apart, and keep ligatures among the control codes.
ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
LIGATURES = {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}


@dataclass
class Page:
    text: str = ""
    tables: list[list[list[str]]] = field(default_factory=list)  # those too long to stay in the text
    is_scan: bool = False  # whether its words may be in a picture instead


def read_pdf(data: bytes) -> Contents:
    with closing(_open(data)) as document:
        check_pages(len(document))
        document.init_forms()
        pages, size = [], 0
        for index in range(len(document)):
            pages.append(_page(document, index))
            check_characters(size := size + len(pages[-1].text))
        texts, pictured = (
            [page.text for page in pages],
            [number for number, page in enumerate(pages, 1) if page.is_scan],
        )
        labels = [one_line(document.get_page_label(index)) for index in range(len(texts))]
    places = _places(labels if any(labels) else _printed_numbers(texts))
    mend = word_mender(tidy("\n".join(texts).replace(SOFT_BREAK, " ")))
    chunks: list[Chunk] = []
    for number, (page, place) in enumerate(zip(pages, places, strict=True), 1):
        chunks += page_prose(mend(page.text), place, number)
        for grid in page.tables:
            found = table([list(map(mend, row)) for row in grid], page=number)
            chunks += [replace(chunk, place=place) for chunk in found.chunks]
    if len(pictured) == len(texts) > 1 and len({re.sub(r"[\W\d]", "", text) for text in texts} - {""}) <= 1:
        chunks = []  # nothing but the scanner's stamp
    read = {chunk.page for chunk in chunks}
    return Contents(
        "PDF",
        amount(len(texts), "page"),
        chunks,
        pages=len(texts),
        blank=tuple(page for page in range(1, len(texts) + 1) if page not in read),
        scans=tuple((page, places[page - 1]) for page in pictured),
    )


def _open(data: bytes) -> Any:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable(tr(ENCRYPTED)) from None
        if error.err_code == pdfium.raw.FPDF_ERR_SUCCESS:
            raise Unreadable(tr("It is empty: it has no pages.")) from None
        raise


def _page(document: Any, index: int) -> Page:
    try:
        page = document[index]
    except pdfium.PdfiumError:
        return Page()  # the receipt lists it, and the other pages are still worth having
    with closing(page), closing(page.get_textpage()) as layer:
        turn = upright(layer)
        glyphs, rules = glyphs_of(layer, turn), rules_of(page, turn)
        letters = sum(glyph.text.isalnum() for glyph in glyphs)
        mark_scripts(glyphs, rules)
        mark_struck(glyphs, rules)
        added = annotate(page, document.formenv, glyphs, turn)
        if not letters:
            return Page("\n".join(added), is_scan=any(True for _ in page.get_objects()))
        found = Page(is_scan=letters < STAMP and _mostly_picture(page))
    texts = []
    for part in [*page_parts(glyphs, rules), *added]:
        if isinstance(part, str):
            texts.append(_respell(part).strip("\n"))
            continue
        grid = [[_respell(cell) for cell in row] for row in part]
        # A line of text loses its leading space, after which a bar would look like the table's edge.
        if len(lines := "\n".join(row_line([row[0] or "(empty)", *row[1:]]) for row in grid)) < SIZE // 2:
            texts.append(lines)
        else:
            found.tables.append(grid)
    return replace(found, text="\n".join(filter(None, texts)))


def _mostly_picture(page: Any) -> bool:
    boxes = [picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > 0.6 * page.get_width() * page.get_height())


def _respell(text: str) -> str:
    text = with_symbols(text).replace("\r\n", "\n").replace("\x02", SOFT_BREAK)
    text = re.sub(r"[\x1b-\x1f](?=[a-z])|(?<=[a-z])\x1b", lambda found: LIGATURES[found[0]], text)
    return re.sub(
        r"([¨ˆ˜ˇ˚]|´(?=[aeiouAEIOU]))([A-Za-z])",
        lambda found: unicodedata.normalize("NFC", found[2] + ACCENTS[found[1]]),
        text,
    )


def _printed_numbers(texts: list[str]) -> list[str]:
    """Page numbers from the margins, for files that declare none: those that keep step with most pages."""
    offsets = []
    for page, text in enumerate(texts, 1):
        lines = text.strip().split("\n")
        ends = [word for line in (lines[0], lines[-1]) for word in line.split()[:1] + line.strip(" -–").split()[-1:]]
        offsets.append({int(word) - page for word in ends if re.fullmatch("[0-9]{1,4}", word)})
    ((offset, votes),) = Counter(offset for found in offsets for offset in found).most_common(1) or [(0, 0)]
    steady = votes >= max(3, len(texts) / 2)
    return [str(page + offset) if steady and page + offset > 0 else "" for page in range(1, len(texts) + 1)]


def _places(labels: list[str]) -> list[str]:
    return [
        f"p. {page}" if label in ("", str(page)) else f"p. {page} (printed {label[:20]})"
        for page, label in enumerate(labels, 1)
    ]
