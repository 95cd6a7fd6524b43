"""Finding the files that hold conversations in an upload, a zip or a folder, within a limit on their size."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.transfer.limits import MEGABYTE

# Where one of these is present, the rest of the export is account details and media, and is never opened.
MAIN_FILE = re.compile(r"conversations(-\d+)?\.json|result\.json", re.I)
WHATSAPP_FILE = re.compile(r"(_chat( ?\(?\d+\)?)?|.*whatsapp.*)\.txt", re.I)  # every language's name has the app's
ACCOUNT_FILES = {"user.json", "export_manifest.json", "users.json", "projects.json", "memories.json"}


@dataclass
class Budget:
    limit: int
    advice: str
    spent: int = 0

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise UserError(
                tr("That is more than {limit:,} MB of conversations.", limit=self.limit // MEGABYTE)
                + " "
                + tr(self.advice)
            )


def unpack(source: File | Path, budget: Budget) -> Iterator[File]:
    if isinstance(source, File):
        yield from _opened(source.name, BytesIO(source.data), len(source.data), budget)
        return
    try:
        for path in _in_folder(source) if source.is_dir() else [source]:
            with path.open("rb") as stream:
                seekable = stream if stream.seekable() else BytesIO(stream.read(budget.limit + 1))
                yield from _opened(path.name, seekable, seekable.seek(0, 2), budget)
    except OSError as error:
        raise UserError(
            tr("{filename} cannot be read: {strerror}.", filename=error.filename or source, strerror=error.strerror)
        ) from None


def _in_folder(folder: Path) -> list[Path]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return [folder / name for name in _wanted(names, str(folder))]


def _opened(name: str, stream: BinaryIO, size: int, budget: Budget) -> Iterator[File]:
    stream.seek(0)
    zipped = stream.read(2) == b"PK"
    stream.seek(0)
    if zipped:
        yield from _in_zip(shorten(name, 80), stream, budget)
    else:
        budget.spend(size)
        yield File(name, stream.read())


def _in_zip(name: str, stream: BinaryIO, budget: Budget) -> Iterator[File]:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = [archive.getinfo(member) for member in _wanted(archive.namelist(), name)]
            budget.spend(sum(member.file_size for member in members))
            for member in members:
                if member.flag_bits & 1:
                    raise UserError(
                        tr("{name} is protected by a password. Unpack it, and import what is inside.", name=name)
                    )
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # Python unpacks the other methods without a bound on memory.
                    raise UserError(
                        tr("{name} uses an unusual compression. Unpack it, and import what is inside.", name=name)
                    )
                with archive.open(member) as packed:
                    inner = PurePosixPath(member.filename).name
                    if inner == "_chat.txt":  # an iPhone names the zip after the chat
                        inner = f"{PurePosixPath(name).stem}.txt"
                    yield File(inner, packed.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError):
        raise UserError(tr("{name} is a damaged or incomplete zip. Download it again.", name=name)) from None


def _wanted(names: Iterable[str], container: str) -> list[str]:
    paths = {name: PurePosixPath(name.replace("\\", "/")) for name in sorted(names)}
    paths = {name: path for name, path in paths.items() if not path.name.startswith(".")}
    json, text = (
        [name for name, path in paths.items() if main.fullmatch(path.name)] for main in (MAIN_FILE, WHATSAPP_FILE)
    )
    # Either may be a file that was sent in the other's chat, and those lie no higher than the chat itself.
    text = [name for name in text if paths[name].name == "_chat.txt"] or text
    if json or text:
        return min(filter(None, [text, json]), key=lambda names: min(len(paths[name].parts) for name in names))
    plain = {name: path.suffix.lower() for name, path in paths.items() if path.name.lower() not in ACCOUNT_FILES}
    for kinds in ((".json", ".jsonl"), (".txt",)):
        if found := [name for name, suffix in plain.items() if suffix in kinds]:
            return found
    suffixes = {path.suffix.lower() for path in paths.values()}
    if ".zip" in suffixes:
        raise UserError(
            tr("{container} holds no conversations, but it holds a zip. Import that one.", container=container)
        )
    hint = " " + tr("Export again, with JSON as the format in place of HTML.") if ".html" in suffixes else ""
    raise UserError(tr("{container} holds no JSON or text file of conversations.", container=container) + hint)
