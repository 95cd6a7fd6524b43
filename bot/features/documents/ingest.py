"""From waiting bytes to a searchable document. Each step is committed, so a crash repeats only the one it was in."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from time import monotonic
from typing import Any, TypeVar

from greenroom.bot.base.language import speaking, tr, translatable
from greenroom.bot.base.messages import Message
from greenroom.bot.base.pool import Crashed
from greenroom.bot.features.documents import intake, library, quotas
from greenroom.bot.features.documents.amounts import shown
from greenroom.bot.features.documents.chunks import Chunk, Contents
from greenroom.bot.features.documents.database import read_with_tables
from greenroom.bot.features.documents.indexed import indexed_chunks
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.limits import MAX_SCANNED_PAGES, READ_SECONDS, Archive, Unreadable
from greenroom.bot.features.documents.readers import ocr
from greenroom.bot.features.documents.readers.archive import unpack_archive
from greenroom.bot.features.documents.receipts import archive_receipt, duplicate, numbered, receipt, refusal
from greenroom.bot.features.documents.versions import is_new_version
from greenroom.bot.index import IndexDown
from greenroom.bot.reply import Services
from greenroom.bot.store import Key, Store, Transaction, atomically, job, pack, unpack

T = TypeVar("T")
log = logging.getLogger(__name__)

PROGRESS_SECONDS = 3
SCAN_SECONDS = 180
STATUS = Key("document:{id}:status", seconds=600)  # for the command line, which watches it
# Watched, so that two versions of a file cannot appear at once.
PUBLISHED = Key("chat:{chat}:documents:published", seconds=600)
PUBLISHED_IN_LIBRARY = Key("library:published", seconds=PUBLISHED.seconds)
INDEX_DOWN = translatable("Reading {name}: the index cannot be reached. I have the text, and will keep trying.")


class Deleted(Exception):
    """Someone deleted the document while it was being read."""


@dataclass(frozen=True)
class Scan:
    chunks: Sequence[Chunk] = ()


@dataclass
class Report:
    """Tells the chat that sent the file, or the command line that is watching."""

    services: Services
    document: Document
    message: Message | None
    shown: float = field(default_factory=monotonic)

    def say(self, tx: Transaction, text: str) -> None:
        if self.message:
            self.services.inbox.status(tx, self.message, self.document.ticket, text)
        else:
            tx.set(STATUS(self.document.id), text, ex=STATUS.seconds)

    async def progress(self, text: str, urgent: bool = False, **values: object) -> None:
        """`text` is translatable, with the file's `{name}`."""
        if urgent or monotonic() - self.shown >= PROGRESS_SECONDS:
            self.shown = monotonic()
            line = tr(text, name=self.document.name, **values)
            if not await library.change(self.services.redis, self.document.id, lambda tx: self.say(tx, line)):
                raise Deleted

    def end(self, tx: Transaction, text: str) -> None:
        self.say(tx, text)
        tx.delete(library.SENT_IN(self.document.id))
        self.services.inbox.release(tx, self.document.ticket)


@dataclass
class MemberReport(Report):
    """For a file of a zip, which has one receipt for them all. `document` is the zip."""

    ticket: str = ""
    said: str = ""

    def end(self, tx: Transaction, text: str) -> None:
        self.said = text
        self.services.inbox.release(tx, self.ticket)


@job("ingest", gives_up=True)
async def ingest_document(services: Services, document_id: str, hopeless: bool = False) -> None:
    """Raises IndexDown, so that the job is tried again."""
    redis = services.redis
    document = next(iter(await library.get(redis, [document_id])), None)
    if not document:
        await _drop_unread_members(services, document_id)
    if not document or document.ready:
        return
    sent_in = await redis.get(library.SENT_IN(document.id))
    report = Report(services, document, unpack(Message, sent_in) if sent_in else None)
    with speaking(report.message.locale if report.message else ""):
        if hopeless:
            reason = tr("I could not read {name}: it kept bringing me down.", name=document.name)
            await _refuse(services, document, report, reason)
        else:
            await _ingest(services, document, report)


async def _ingest(services: Services, document: Document, report: Report) -> None:
    try:
        try:
            await _store(services, document, report)
        except Archive:
            await _store_members(services, document, report)
    except Unreadable as error:
        await _refuse(services, document, report, refusal(document.name, error))
    except Deleted:
        await _drop_unread_members(services, document.id)
        await _refuse(services, document, report, tr("That file was deleted before I had read it."))


async def _store(services: Services, document: Document, report: Report) -> None:
    if document.state == "waiting":
        document = await _read(services, document, report)
    await _index(services, document, report)
    await _publish(services, document, report)


async def _refuse(services: Services, document: Document, report: Report, reason: str) -> None:
    tx = services.redis.pipeline()
    library.remove(tx, document)
    report.end(tx, reason)
    await tx.execute()


async def _store_members(services: Services, archive: Document, report: Report) -> None:
    """Each file of a zip becomes a document, and then the zip itself goes."""
    unpacked = await _parse(
        services, unpack_archive, await library.read_bytes(services.redis, library.UPLOAD(archive.id))
    )
    stored, left_out = [], list(unpacked.left_out)
    for count, (path, data) in enumerate(unpacked.members, 1):
        await report.progress(
            translatable("Reading {name}: file {number} of {total}…"), number=count, total=len(unpacked.members)
        )
        try:
            stored.append(await _store_member(services, archive, path, data, report))
        except Unreadable as error:
            left_out.append((path, str(error)))

    def finish(tx: Transaction) -> None:
        library.remove(tx, archive)
        tx.delete(members := library.MEMBERS(archive.id))
        if stored:
            tx.rpush(members, *(document.id for document, _ in stored)).expire(members, library.MEMBERS.seconds)
        report.end(tx, archive_receipt(archive.name, stored, left_out))

    if not await library.change(services.redis, archive.id, finish):
        raise Deleted


async def _store_member(
    services: Services, archive: Document, path: str, data: bytes, outer: Report
) -> tuple[Document, str]:
    """The document and its receipt. Its id follows from its path, so that after a crash it is found again."""
    redis, members = services.redis, library.MEMBERS(archive.id)
    described = await intake.describe(path, data, archive.chat)
    id, origin = _member_id(archive.id, described.name), _member_id(archive.origin, described.name)
    member = replace(archive, id=id, name=described.name, digest=described.digest, size=len(data), origin=origin)
    present = [other for other in await library.in_chats(redis, [archive.chat]) if other.id != archive.id]
    if begun := next((other for other in present if other.id == member.id), None):
        if begun.ready:
            return begun, receipt(begun, bool(begun.replaces))
        member = begun
    elif same := intake.already_stored(member, present):
        return same, duplicate(member.name, same)
    else:
        await quotas.admit(services, member, instead_of=[archive])
        await library.stage_bytes(redis, upload := library.UPLOAD(member.id), data)

        def begin(tx: Transaction) -> None:
            library.put(tx, member)
            tx.persist(upload).rpush(members, member.id).expire(members, library.MEMBERS.seconds)

        if not await library.change(redis, archive.id, begin):
            await redis.delete(upload)
            raise Deleted
    report = MemberReport(services, archive, outer.message, ticket=member.ticket)
    try:
        with suppress(Deleted):  # if it is the zip that has gone, the next step finds that out
            await _store(services, member, report)
        if not (done := await library.get(redis, [member.id])) or not done[0].ready:
            raise Unreadable(tr("It was deleted before I had read it."))
    except Unreadable:
        await _refuse(services, member, report, "")
        raise
    return done[0], report.said


async def _drop_unread_members(services: Services, archive: str) -> None:
    """Nothing would finish a file whose zip has been deleted, and questions would wait for it for ever."""
    for member in await library.get(services.redis, await services.redis.lrange(library.MEMBERS(archive), 0, -1)):
        if not member.ready and member.id == _member_id(archive, member.name):
            await _refuse(services, member, MemberReport(services, member, None, ticket=member.ticket), "")


def _member_id(archive: str, name: str) -> str:
    return archive and sha256(f"{archive}/{name}".encode()).hexdigest()[:12]


async def _read(services: Services, document: Document, report: Report) -> Document:
    redis = services.redis
    data = await library.read_bytes(redis, library.UPLOAD(document.id))
    reading, schemas, tables = await _parse(services, read_with_tables, document.name, data)
    if reading.scans and ocr.available():
        reading = await _recognise(services, reading, data, document, report)
    note = _about_scans(reading)
    if not reading.chunks:
        raise Unreadable(
            tr("No text was found in it: its pages are pictures.") + " " + (note or tr("OCR found no words in them."))
        )
    characters = sum(len(chunk.text) for chunk in reading.chunks)
    read = replace(document, state="read", kind=reading.kind, extent=reading.extent, chunks=len(reading.chunks))
    read = replace(read, pages=reading.pages, blank=reading.blank, recognised=reading.recognised, note=note)
    read = replace(read, characters=characters, size=max(len(data), characters), tables=len(schemas.tables))
    staged = await library.stage_chunks(redis, document.id, reading.chunks)
    await library.stage_bytes(redis, library.TABLES(document.id), tables)

    def keep(tx: Transaction) -> None:
        library.adopt_chunks(tx, document.id, staged)
        library.put(tx, read)
        if read.tables or read.tabular:
            tx.set(library.SCHEMAS(document.id), pack(schemas)).persist(library.TABLES(document.id))
        tx.delete(library.UPLOAD(document.id), library.SCANS(document.id))

    if not await library.change(redis, document.id, keep):
        await redis.delete(staged, library.TABLES(document.id))
        raise Deleted
    return read


async def _parse(services: Services, reader: Callable[..., T], *arguments: Any) -> T:
    try:
        return await services.pool.run(reader, *arguments, timeout=READ_SECONDS)
    except TimeoutError:
        raise Unreadable(
            tr("Reading it took over {most} minutes. Split it into smaller files.", most=READ_SECONDS // 60)
        ) from None
    except Crashed:
        raise Unreadable(tr("It is damaged, or needs more memory than a reader may use. Try a smaller part.")) from None


async def _recognise(services: Services, reading: Contents, data: bytes, file: Document, report: Report) -> Contents:
    """One page a call, so that other files get their turn in the pool and a crash loses one page's work."""
    document, scans = file.id, reading.scans[:MAX_SCANNED_PAGES]
    saved = library.SCANS(document)
    done = {int(page): unpack(Scan, raw) for page, raw in (await services.redis.hgetall(saved)).items()}

    async def recognise(page: int, place: str) -> Scan:
        try:
            scan = Scan(await services.pool.run(ocr.read_scan, data, page, place, timeout=SCAN_SECONDS))
        except Exception as error:  # the receipt lists the page as having no text
            log.warning("OCR failed on a page (%s).", type(error).__name__)
            scan = Scan()
        if not await library.change(services.redis, document, lambda tx: tx.hset(saved, page, pack(scan))):
            raise Deleted
        return scan

    for count, (page, place) in enumerate(scans, 1):
        if page not in done:
            await report.progress(
                translatable("Reading {name}: scanned page {number} of {total}…"),
                urgent=count == 1,
                number=count,
                total=len(scans),
            )
            done[page] = await recognise(page, place)
    found = {page: scan.chunks for page, scan in sorted(done.items()) if scan.chunks}
    chunks = sorted(
        [*reading.chunks, *(chunk for page in found.values() for chunk in page)], key=lambda chunk: chunk.page
    )
    blank = tuple(page for page in reading.blank if page not in found)
    return replace(reading, chunks=chunks, blank=blank, recognised=tuple(found))


def _about_scans(reading: Contents) -> str:
    if reading.scans and not ocr.available():
        scanned = numbered("page", [page for page, _ in reading.scans])
        return tr("To read the pictures on {scanned}, the operator can install Greenroom's ocr extra.", scanned=scanned)
    return tr("OCR stops after {most} pages.", most=MAX_SCANNED_PAGES) if reading.scans[MAX_SCANNED_PAGES:] else ""


async def _index(services: Services, document: Document, report: Report) -> None:
    if not (found := await indexed_chunks(services.redis, document.id)):
        raise Deleted

    async def progress(done: int) -> None:
        await report.progress(
            translatable("Reading {name}: {extent}, {percent}% indexed…"),
            extent=shown(document.extent),
            percent=done * 100 // document.chunks,
        )

    try:
        await services.index.store_chunks(document.id, *found, progress)
    except IndexDown:
        await report.progress(INDEX_DOWN, urgent=True)
        raise


async def _publish(services: Services, document: Document, report: Report) -> None:
    """The new version appears as the old one goes, in whichever order their jobs finish."""

    async def attempt(redis: Store, tx: Transaction) -> None:
        present = await library.in_chats(redis, [document.chat])
        if all(other.id != document.id for other in present):
            raise Deleted
        namesakes = [other for other in present if other.is_namesake_of(document) and other.ready]
        later = [other for other in namesakes if other.at > document.at]
        if any([await is_new_version(redis, other, document) for other in later]):
            raise Unreadable(tr("A newer version has been sent since."))
        versions = [old for old in namesakes if old not in later and await is_new_version(redis, document, old)]
        await quotas.confirm(services, document, instead_of=versions)
        for old in versions:
            library.remove(tx, old)
        earlier = tuple(found for old in versions for found in (*old.replaces, old.id))
        library.put(tx, replace(document, state="ready", replaces=earlier))
        others = [] if versions or document.pasted else namesakes
        report.end(tx, receipt(document, bool(versions), others[-1] if others else None))
        tx.incr(published).expire(published, PUBLISHED.seconds)

    published = PUBLISHED(document.chat) if document.chat else PUBLISHED_IN_LIBRARY
    await atomically(services.redis, [library.RECORD(document.id), published], attempt)
