"""The text of a page, a PDF or a plain file. It runs in the pool, since the content is anyone's."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import NotText, decode_text, shorten

PASSAGE = 1200  # characters
MOST_CHARACTERS = 1_000_000
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)", re.I)


@dataclass(frozen=True)
class Extracted:
    title: str
    passages: list[tuple[str, str]]  # each with its place, such as `p. 6`
    whole: bool


def extract(data: bytes, content_type: str, charset: str) -> Extracted:
    from semantic_text_splitter import TextSplitter

    if data.lstrip().startswith(b"%PDF-") or (content_type == "application/pdf" and b"%PDF-" in data[:1024]):
        title, pages = "", _pdf(data)  # the title in its metadata is seldom the real one
    else:
        text = _decoded(data, charset)
        is_page = "html" in content_type or (content_type != "text/plain" and _HTML.match(text))
        title, text = _web_page(text) if is_page else ("", text)
        pages = [("", text)]
    split = TextSplitter(PASSAGE).chunks
    passages = [(place, passage) for place, text in pages for passage in split(text[:MOST_CHARACTERS])]
    if not passages:
        raise UserError(tr("I found no text there. It may be a scan, or a page that needs JavaScript or a login."))
    return Extracted(shorten(title, 120), passages, sum(len(text) for _, text in pages) <= MOST_CHARACTERS)


def _decoded(data: bytes, charset: str) -> str:
    # Servers often declare Latin-1 whatever they send, and other text is seldom valid UTF-8 by chance.
    for encoding in ("utf-8-sig", "cp1252" if charset.lower() == "iso-8859-1" else charset):
        with suppress(LookupError, ValueError):
            if "\0" not in (text := data.decode(encoding)):
                return text
    try:
        return decode_text(data)
    except NotText:
        raise UserError(tr("That link is not a web page, a PDF or text, so I cannot read it.")) from None


def _web_page(html: str) -> tuple[str, str]:
    with warnings.catch_warnings(action="ignore"):  # of SOCKS, for a downloader that we do not use
        import trafilatura

    # It takes a fragment for something other than HTML.
    if (tree := trafilatura.load_html(html if "<html" in html[:5000].lower() else f"<html>{html}</html>")) is None:
        return "", ""
    return tree.findtext(".//title") or "", trafilatura.extract(tree, include_comments=False) or ""


def _pdf(data: bytes) -> list[tuple[str, str]]:
    import pypdfium2

    pages, size = [], 0
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            for number, page in enumerate(pdf, 1):
                # PDFium leaves a control character for the hyphen of a word that is broken over two lines.
                text = re.sub("[\x02\ufffe\r]", "", page.get_textpage().get_text_bounded())
                pages.append((f"p. {number}", text))
                page.close()
                if (size := size + len(text)) > MOST_CHARACTERS:
                    break
            return pages
    except pypdfium2.PdfiumError:
        raise UserError(tr("That PDF is damaged, or needs a password.")) from None
