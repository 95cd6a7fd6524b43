"""A zip of documents."""

from dataclasses import dataclass, field
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.text import decode_text
from greenroom.bot.features.documents import limits
from greenroom.bot.features.documents.limits import MAX_MEMBERS, MAX_UNPACKED, MEGABYTE, Archive, Unreadable
from greenroom.bot.features.documents.readers.detect import detect
from greenroom.bot.features.documents.tidy import one_line

MAX_ENTRIES = 10_000
LITTER = {"__MACOSX", "Thumbs.db", "desktop.ini"}
ENCRYPTED, UTF8_NAME = 0x1, 0x800  # an entry's flags


@dataclass
class Unpacked:
    members: list[tuple[str, bytes]] = field(default_factory=list)  # each path, with the file's bytes
    left_out: list[tuple[str, str]] = field(default_factory=list)  # each path, with the reason as a sentence


def unpack_archive(data: bytes) -> Unpacked:
    """The files that have a reader, in the order of their paths. For the pool. Raises Unreadable."""
    limits.check_size(len(data))
    try:
        archive = ZipFile(BytesIO(data))
    except Exception:
        raise limits.damaged(translatable("a zip")) from None
    if len(archive.infolist()) > MAX_ENTRIES:
        raise Unreadable(
            tr("It holds over {most:,} files, which is the limit. Send only those that you need.", most=MAX_ENTRIES)
        )
    entries = {path: entry for entry in archive.infolist() if (path := _path(entry))}
    if not entries:
        raise Unreadable(tr(limits.EMPTY))
    unpacked, room = Unpacked(), MAX_UNPACKED
    for path, entry in sorted(entries.items()):
        try:
            limits.check_size(entry.file_size)
            if len(unpacked.members) == MAX_MEMBERS:
                raise Unreadable(tr("Only {most} files are read from one zip.", most=MAX_MEMBERS))
            if entry.file_size > room:
                raise Unreadable(tr("Only {most} MB are unpacked from one zip.", most=MAX_UNPACKED // MEGABYTE))
            room -= entry.file_size
            content = _content(archive, entry)
            detect(path, content)
            unpacked.members.append((path, content))
        except Archive:
            unpacked.left_out.append((path, tr("It is a zip inside a zip. Send it by itself.")))
        except Unreadable as error:
            unpacked.left_out.append((path, str(error)))
    return unpacked


def _path(entry: ZipInfo) -> str:
    """Nothing for folders, and for what a file manager would not show."""
    name = entry.filename
    if not entry.flag_bits & UTF8_NAME and not name.isascii():
        # macOS writes UTF-8 without saying so. Western Windows writes what zipfile assumes, which gives Latin letters.
        raw = name.encode("cp437", "replace")
        if "\ufffd" not in raw.decode(errors="replace") or any(letter > "\xff" for letter in name):
            name = decode_text(raw)
    *folders, file = name.replace("\\", "/").split("/")
    parts = [one_line(part) for part in [*folders, file] if part not in ("", ".", "..")]
    return "" if not file or any(part in LITTER or part.startswith((".", "~$")) for part in parts) else "/".join(parts)


def _content(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.flag_bits & ENCRYPTED:
        raise Unreadable(tr(limits.ENCRYPTED))
    try:
        with archive.open(entry) as file:
            content = file.read(entry.file_size + 1)  # a false size gets no more than it declared
    except NotImplementedError:
        raise Unreadable(tr("It is packed in a way that I cannot unpack. Send it by itself.")) from None
    except MemoryError:
        raise
    except Exception:
        raise Unreadable(tr("It is damaged. Pack it again.")) from None
    if not content.strip():
        raise Unreadable(tr(limits.EMPTY))
    return content
