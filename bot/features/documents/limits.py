"""What is too much to read, and the words for files that cannot be read."""

from greenroom.bot.base.messages import UserError

MEGABYTE = 1024 * 1024
MAX_BYTES = 50 * MEGABYTE
MAX_UNPACKED = 200 * MEGABYTE
MAX_PAGES = 2000
MAX_CHARACTERS = 60_000_000
MAX_SCANNED_PAGES = 300
READ_SECONDS = 300
MAX_MEMBERS = 100  # files read from one zip

FORMATS = (
    "PDF, DOCX, DOC, ODT, RTF, XLSX, XLS, ODS, CSV, TSV, PPTX, ODP, EML, MSG, HTML, EPUB, Markdown, text, JSON and "
    "source code"
)
ENCRYPTED = "It is encrypted. Send a copy without the password or copy protection."
EMPTY = "It is empty."


class Unreadable(UserError):
    """Why a file was not stored, in words that follow its name."""


class Unsupported(Unreadable):
    """It is no kind of file that has a reader."""


class Archive(Unsupported):
    """It is a zip of files, each of which is read by itself."""


def damaged(kind: str) -> Unreadable:
    return Unreadable(f"It is damaged, or is not really {kind}. Save it again and send the new copy.")


def unsupported(what: str, advice: str = f"I read {FORMATS}.") -> Unsupported:
    return Unsupported(f"It is {what}, which I cannot read. {advice}")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"It is too large: the limit is {MAX_BYTES // MEGABYTE} MB. Split it into smaller files.")


def check_pages(count: int, unit: str = "pages") -> None:
    if count > MAX_PAGES:
        raise Unreadable(f"It has {count:,} {unit}, and the limit is {MAX_PAGES:,}. Split it into smaller files.")


def check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise Unreadable(
            f"It holds over {MAX_CHARACTERS:,} characters, which is the limit. Split it into smaller files."
        )
