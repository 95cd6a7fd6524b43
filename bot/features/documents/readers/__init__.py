"""From a file's bytes to its passages. Readers run in the parser pool, and each is imported only when it is needed.

To add a type, write `def read_x(data: bytes) -> Contents`, list it in READERS, and teach `detect` to recognise it.
"""

from dataclasses import replace
from importlib import import_module

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.features.documents import limits
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import Unreadable
from greenroom.bot.features.documents.readers.detect import detect

# kind -> its reader in this package, and what to call such a file
READERS = {
    "pdf": ("pdf.read_pdf", translatable("a PDF")),
    "docx": ("word.read_docx", translatable("a Word document")),
    "doc": ("old_word.read_doc", translatable("a Word document")),
    "rtf": ("old_word.read_rtf", translatable("an RTF document")),
    "odt": ("open_document.read_odt", translatable("an OpenDocument text")),
    "odp": ("open_document.read_odp", translatable("an OpenDocument presentation")),
    "eml": ("mail.read_eml", translatable("a mail message")),
    "msg": ("mail.read_msg", translatable("an Outlook message")),
    "pptx": ("slides.read_pptx", translatable("a PowerPoint file")),
    "workbook": ("workbook.read_workbook", translatable("a spreadsheet")),
    "csv": ("delimited.read_csv", translatable("a table")),
    "html": ("web.read_html", translatable("a web page")),
    "epub": ("web.read_epub", translatable("an EPUB book")),
    "markdown": ("plain.read_markdown", "Markdown"),
    "json": ("plain.read_json", "JSON"),
    "python": ("plain.read_python", "Python"),
    "code": ("plain.read_code", translatable("source code")),
    "text": ("plain.read_text", translatable("text")),
}


def read(name: str, data: bytes) -> Contents:
    """Raises Unreadable. The result has no chunks only if it has scans, which OCR may yet read."""
    limits.check_size(len(data))
    if not data.strip():
        raise Unreadable(tr(limits.EMPTY))
    where, called = READERS[detect(name, data)]
    module, _, function = where.partition(".")
    reader = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        reading: Contents = reader(data, read) if module == "mail" else reader(data)
    except (Unreadable, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # each parser fails in ways of its own, and a Rust panic is no Exception
        raise limits.damaged(called) from error
    chunks = [chunk for chunk in reading.chunks if chunk.text.strip()]
    limits.check_characters(sum(len(chunk.text) for chunk in chunks))
    if not chunks and not reading.scans:
        raise Unreadable(tr("It is empty: there is no text in it."))
    return replace(reading, chunks=chunks)
