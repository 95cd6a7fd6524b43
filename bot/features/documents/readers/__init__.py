"""From a file's bytes to its passages. Readers run in the parser pool, and each is imported only when it is needed.

To add a type, write `def read_x(data: bytes) -> Contents`, list it in READERS, and teach `detect` to recognise it.
"""

from dataclasses import replace
from importlib import import_module

from greenroom.bot.features.documents import limits
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import Unreadable
from greenroom.bot.features.documents.readers.detect import detect

# kind -> its reader in this package, and what to call such a file
READERS = {
    "pdf": ("pdf.read_pdf", "a PDF"),
    "docx": ("word.read_docx", "a Word document"),
    "doc": ("old_word.read_doc", "a Word document"),
    "rtf": ("old_word.read_rtf", "an RTF document"),
    "odt": ("open_document.read_odt", "an OpenDocument text"),
    "odp": ("open_document.read_odp", "an OpenDocument presentation"),
    "eml": ("mail.read_eml", "a mail message"),
    "msg": ("mail.read_msg", "an Outlook message"),
    "pptx": ("slides.read_pptx", "a PowerPoint file"),
    "workbook": ("workbook.read_workbook", "a spreadsheet"),
    "csv": ("delimited.read_csv", "a table"),
    "html": ("web.read_html", "a web page"),
    "epub": ("web.read_epub", "an EPUB book"),
    "markdown": ("plain.read_markdown", "Markdown"),
    "json": ("plain.read_json", "JSON"),
    "python": ("plain.read_python", "Python"),
    "code": ("plain.read_code", "source code"),
    "text": ("plain.read_text", "text"),
}


def read(name: str, data: bytes) -> Contents:
    """Raises Unreadable. The result has no chunks only if it has scans, which OCR may yet read."""
    limits.check_size(len(data))
    if not data.strip():
        raise Unreadable(limits.EMPTY)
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
        raise Unreadable("It is empty: there is no text in it.")
    return replace(reading, chunks=chunks)
