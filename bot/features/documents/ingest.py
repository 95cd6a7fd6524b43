"""From waiting bytes to a searchable document. Each step is committed, so a crash repeats only the one it was in."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from greenroom.bot.base.messages import Message
from greenroom.bot.base.pool import Crashed
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.chunks import Chunk, Contents
from greenroom.bot.features.documents.indexed import indexed_chunks
from greenroom.bot.features.documents.intake import uploaded_bytes
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.limits import MAX_SCANNED_PAGES, READ_SECONDS, Unreadable
from greenroom.bot.features.documents.readers import ocr, read_within_memory
from greenroom.bot.features.documents.receipts import numbered, receipt, refusal
from greenroom.bot.index import IndexDown, reindex_document
from greenroom.bot.reply import Services
from greenroom.bot.store import Key, Store, Transaction, atomically, job, pack, unpack

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 3
SCAN_SECONDS = 180
STATUS = Key("document:{id}:status", seconds=600)  # for the command line, which watches it
# Watched, so that two versions of a file cannot appear at once.
PUBLISHED = Key("chat:{chat}:documents:published", seconds=600)
PUBLISHED_IN_LIBRARY = Key("library:published", seconds=PUBLISHED.seconds)
INDEX_DOWN = "the index cannot be reached. I have the text, and will keep trying."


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

    async def progress(self, text: str, urgent: bool = False) -> None:
        if urgent or monotonic() - self.shown >= PROGRESS_SECONDS:
            self.shown = monotonic()
            line = f"Reading {self.document.name}: {text}"
            if not await library.change(self.services.redis, self.document.id, lambda tx: self.say(tx, line)):
                raise Deleted

    def end(self, tx: Transaction, text: str) -> None:
        self.say(tx, text)
        tx.delete(library.SENT_IN(self.document.id))
        self.services.inbox.release(tx, self.document.ticket)


@job("ingest")
async def ingest_document(services: Services, document_id: str) -> None:
    """Raises IndexDown, so that the job is tried again."""
    redis = services.redis
    document = next(iter(await library.get(redis, [document_id])), None)
    if not document or document.ready:
        return
    sent_in = await redis.get(library.SENT_IN(document.id))
    report = Report(services, document, unpack(Message, sent_in) if sent_in else None)
    try:
        if document.state == "waiting":
            document = await _read(services, document, report)
        await _index(services, document, report)
        await _publish(services, document, report)
    except Unreadable as error:
        tx = redis.pipeline()
        library.remove(tx, document)
        report.end(tx, refusal(document.name, error))
        await tx.execute()
    except Deleted:
        tx = redis.pipeline()
        reindex_document(tx, document.id)
        report.end(tx, "That file was deleted before I had read it.")
        await tx.execute()


async def _read(services: Services, document: Document, report: Report) -> Document:
    data = await uploaded_bytes(services.redis, document.id)
    reading = await _parse(services, document.name, data)
    if reading.scans and ocr.available():
        reading = await _recognise(services, reading, data, report)
    note = _about_scans(reading)
    if not reading.chunks:
        raise Unreadable(f"No text was found in it: its pages are pictures. {note or 'OCR found no words in them.'}")
    read = replace(document, state="read", kind=reading.kind, extent=reading.extent, chunks=len(reading.chunks))
    read = replace(read, pages=reading.pages, blank=reading.blank, recognised=reading.recognised, note=note)
    staged = await library.stage_chunks(services.redis, document.id, reading.chunks)

    def keep(tx: Transaction) -> None:
        library.adopt_chunks(tx, document.id, staged)
        library.put(tx, read)
        tx.delete(library.UPLOAD(document.id), library.SCANS(document.id))

    if not await library.change(services.redis, document.id, keep):
        await services.redis.delete(staged)
        raise Deleted
    return read


async def _parse(services: Services, name: str, data: bytes) -> Contents:
    try:
        return await services.pool.run(read_within_memory, name, data, timeout=READ_SECONDS)
    except TimeoutError:
        raise Unreadable(f"Reading it took over {READ_SECONDS // 60} minutes. Split it into smaller files.") from None
    except (Crashed, MemoryError):
        raise Unreadable("It is damaged, or needs more memory than a reader may use. Try a smaller part.") from None


async def _recognise(services: Services, reading: Contents, data: bytes, report: Report) -> Contents:
    """One page a call, so that other files get their turn in the pool and a crash loses one page's work."""
    document, scans = report.document.id, reading.scans[:MAX_SCANNED_PAGES]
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
            await report.progress(f"scanned page {count} of {len(scans)}…", urgent=count == 1)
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
        return f"To read the pictures on {scanned}, the operator can install Greenroom's ocr extra."
    return f"OCR stops after {MAX_SCANNED_PAGES} pages." if reading.scans[MAX_SCANNED_PAGES:] else ""


async def _index(services: Services, document: Document, report: Report) -> None:
    if not (found := await indexed_chunks(services.redis, document.id)):
        raise Deleted

    async def progress(done: int) -> None:
        await report.progress(f"{document.extent}, {done * 100 // document.chunks}% indexed…")

    try:
        await services.index.store_chunks(document.id, *found, progress)
    except IndexDown:
        await report.progress(INDEX_DOWN, urgent=True)
        raise


async def _publish(services: Services, document: Document, report: Report) -> None:
    """The new version appears as the old one goes, in whichever order their jobs finish."""

    async def attempt(redis: Store, tx: Transaction) -> None:
        present = await library.in_chats(redis, [document.chat])
        versions = [other for other in present if other.is_version_of(document) and other.ready]
        if all(other.id != document.id for other in present):
            raise Deleted
        if any(other.at > document.at for other in versions):
            library.remove(tx, document)
            report.end(tx, refusal(document.name, "A newer version has been sent since."))
            return
        for old in versions:
            library.remove(tx, old)
        earlier = tuple(found for old in versions for found in (*old.replaces, old.id))
        library.put(tx, replace(document, state="ready", replaces=earlier))
        report.end(tx, receipt(document, replaced=bool(versions)))
        tx.incr(published).expire(published, PUBLISHED.seconds)

    published = PUBLISHED(document.chat) if document.chat else PUBLISHED_IN_LIBRARY
    await atomically(services.redis, [library.RECORD(document.id), published], attempt)
