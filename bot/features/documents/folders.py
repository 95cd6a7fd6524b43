"""Ingesting the operator's files and folders, through the same job that reads a chat's uploads."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.documents import intake, library
from greenroom.bot.features.documents.ingest import INDEX_DOWN, STATUS
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.limits import Unreadable, Unsupported, check_size
from greenroom.bot.features.documents.readers.detect import detect, is_archive
from greenroom.bot.features.documents.receipts import refusal
from greenroom.bot.reply import Services

Outcome = Literal["reading", "read", "unchanged", "skipped", "failed"]
FILES_AT_ONCE = 4
POLL_SECONDS = 0.05
NOT_DOCUMENTS = {"__pycache__", "node_modules", "__MACOSX", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class FileOnDisk:
    path: Path
    name: str
    named: bool  # given by name, not met in a folder


def find_files(paths: Sequence[Path]) -> list[FileOnDisk]:
    """A file in a folder is called by its path from that folder. Raises UserError."""
    found: dict[Path, FileOnDisk] = {}
    for given in paths:
        path = Path(os.path.abspath(given.expanduser()))
        if path.is_dir():
            found |= {file: FileOnDisk(file, file.relative_to(path.parent).as_posix(), False) for file in _walk(path)}
        elif path.is_file():
            found[path] = FileOnDisk(path, path.name, True)
        else:
            raise UserError(f"There is no file or folder at {given}.")
    if not found:
        raise UserError("There are no files in that folder.")
    files = list(found.values())
    while shared := {name for name, count in Counter(file.name.casefold() for file in files).items() if count > 1}:
        longer = [_with_its_folder(file) if file.name.casefold() in shared else file for file in files]
        if longer == files:
            break
        files = longer
    return files


def _with_its_folder(file: FileOnDisk) -> FileOnDisk:
    return replace(file, name="/".join(file.path.parts[1:][-file.name.count("/") - 2 :]))


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files are left out, since `.env` and `.git` must not be opened to every chat. So are Office's locks."""

    def wanted(name: str) -> bool:
        return not name.startswith((".", "~$")) and name not in NOT_DOCUMENTS

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(filter(wanted, folders))
        yield from (path for name in sorted(filter(wanted, names)) if (path := Path(parent, name)).is_file())


async def chat_named(services: Services, chat: str) -> str:
    """The id under which a chat's documents are kept; the library's if none is given."""
    chat = chat.strip().lower()
    if chat and not re.fullmatch(r"terminal|[a-z]+:-?\d+(:\d+)?", chat):
        raise UserError(f"{chat} is not a chat. Write the platform, a colon and the chat's id, or terminal.")
    return chat and await services.chats.first_id(chat)


async def ingest_files(
    services: Services, files: Sequence[FileOnDisk], chat: str
) -> AsyncIterator[tuple[Outcome, str]]:
    """One outcome for each file, as it becomes searchable, with `reading` lines between them."""
    present = await library.in_chats(services.redis, [chat])
    events: asyncio.Queue[tuple[Outcome, str] | Exception] = asyncio.Queue()
    waiting = iter(files)

    async def work() -> None:
        try:
            for file in waiting:
                events.put_nowait(
                    await _ingest(services, file, chat, present, lambda s: events.put_nowait(("reading", s)))
                )
        except Exception as error:
            events.put_nowait(error)

    workers = [asyncio.create_task(work()) for _ in range(FILES_AT_ONCE)]
    try:
        left = len(files)
        while left:
            if isinstance(event := await events.get(), Exception):
                raise event
            left -= event[0] != "reading"
            yield event
    finally:
        for worker in workers:
            worker.cancel()


async def _ingest(
    services: Services, file: FileOnDisk, chat: str, present: list[Document], show: Callable[[str], None]
) -> tuple[Outcome, str]:
    name = intake.display_name(file.name)
    try:
        data = await asyncio.to_thread(_load, file)
    except Unsupported as error:
        return ("failed", refusal(name, error)) if file.named else ("skipped", f"Skipped {name}: not a document.")
    except (Unreadable, OSError) as error:
        return "failed", refusal(name, f"{error.strerror}." if isinstance(error, OSError) else error)
    origin = sha256(os.fsencode(file.path)).hexdigest()[:24]
    document, known = await submit(
        services, replace(await intake.describe(name, data, chat), origin=origin), data, present
    )
    if known:
        if not document.ready and (ended := await _watch(services, document, show))[0] == "failed":
            return ended
        return "unchanged", known
    show(f"Reading {name}…")
    return await _watch(services, document, show)


async def submit(services: Services, document: Document, data: bytes, present: list[Document]) -> tuple[Document, str]:
    """Have the file read. If it is among those `present`, return that one instead, and a sentence that says so."""
    if stored := intake.already_stored(document, present):
        how = "unchanged" if stored.name == document.name else f"already stored, as {stored.name}"
        return stored, f"{document.name} is {how}."
    present.append(document)
    await intake.enqueue(services.redis, tx := services.redis.pipeline(), document, data, None)
    await tx.execute()
    return document, ""


def _load(file: FileOnDisk) -> bytes:
    try:
        check_size(file.path.stat().st_size)
    except Unreadable:
        with file.path.open("rb") as large:
            start = large.read(4096)
        if not start.startswith(b"PK"):
            detect(file.name, start)  # a film in a folder is no document, rather than one that is too large
        raise
    data = file.path.read_bytes()
    if data and not is_archive(file.name, data):
        detect(file.name, data)
    return data


async def progress_of(services: Services, document: Document) -> tuple[Outcome, str]:
    """How far the job has come, whichever process runs it."""
    stored = await library.get(services.redis, [document.id])
    status = (await services.redis.get(STATUS(document.id)) or b"").decode()
    if stored:
        return "read" if stored[0].ready else "reading", status
    if await services.redis.exists(library.MEMBERS(document.id)):
        return "read", status
    return "failed", status or refusal(document.name, "It was deleted meanwhile.")


async def _watch(services: Services, document: Document, show: Callable[[str], None]) -> tuple[Outcome, str]:
    shown = ""
    while (now := await progress_of(services, document))[0] == "reading":
        if (status := now[1]).endswith(INDEX_DOWN):
            raise UserError(f"{status} It becomes searchable once the index is back and Greenroom runs.")
        if status != shown:
            show(shown := status)
        await asyncio.sleep(POLL_SECONDS)
    return now
