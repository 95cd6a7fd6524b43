"""What is too much to read, and the words for files that cannot be read."""

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.documents.amounts import UNITS

MEGABYTE = 1024 * 1024
MAX_BYTES = 50 * MEGABYTE
MAX_UNPACKED = 200 * MEGABYTE
MAX_PAGES = 2000
MAX_CHARACTERS = 60_000_000
MAX_SCANNED_PAGES = 300
READ_SECONDS = 300
MAX_MEMBERS = 100  # files read from one zip

FORMATS = translatable(
    "I read PDF, DOCX, DOC, ODT, RTF, XLSX, XLS, ODS, CSV, TSV, PPTX, ODP, EML, MSG, HTML, EPUB, Markdown, text, JSON "
    "and source code."
)
ENCRYPTED = translatable("It is encrypted. Send a copy without the password or copy protection.")
EMPTY = translatable("It is empty.")


class Unreadable(UserError):
    """Why a file was not stored, in words that follow its name."""


class Unsupported(Unreadable):
    """It is no kind of file that has a reader."""


class Archive(Unsupported):
    """It is a zip of files, each of which is read by itself."""


def damaged(kind: str) -> Unreadable:
    return Unreadable(tr("It is damaged, or is not really {kind}. Save it again and send the new copy.", kind=tr(kind)))


def unsupported(kind: str) -> Unsupported:
    return Unsupported(tr("It is {kind}, which I cannot read.", kind=tr(kind)) + " " + tr(FORMATS))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(
            tr("It is too large: the limit is {most} MB. Split it into smaller files.", most=MAX_BYTES // MEGABYTE)
        )


def check_pages(count: int, unit: str = "page") -> None:
    if count > MAX_PAGES:
        raise Unreadable(
            tr(
                "It has {pages}, and the limit is {most:,}. Split it into smaller files.",
                pages=tr_count(*UNITS[unit], count),
                most=MAX_PAGES,
            )
        )


def check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise Unreadable(
            tr(
                "It holds over {most:,} characters, which is the limit. Split it into smaller files.",
                most=MAX_CHARACTERS,
            )
        )
