"""/summarize: what the persona is given, and the job that takes notes on what is too long for one prompt."""

import asyncio
from collections.abc import Collection, Sequence
from hashlib import sha256
from time import monotonic

from greenroom.bot.base.language import speaking, tr, tr_count
from greenroom.bot.base.messages import Message, Notice, Source, UserError
from greenroom.bot.chats.usage import Payer
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.computing import by_code
from greenroom.bot.features.documents.condense import Excerpt, condense, excerpts, fits, joined
from greenroom.bot.features.documents.coverage import unread_pages
from greenroom.bot.features.documents.gathering import room_for_sources
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.pages import Pages, resolve
from greenroom.bot.features.documents.stored_tables import tables_of
from greenroom.bot.reply import Ask, Request, Services
from greenroom.bot.reply.invented import SEAL
from greenroom.bot.store import Store, Transaction, defer, job

PROGRESS_SECONDS = 3
LOOK_SECONDS = 0.5
TOTALLED = 3  # tables
SUMMARISE = (
    "Summarise the sources in your own voice, covering each from beginning to end. Use only what they say, and write "
    "no source numbers. If the newest message wishes for a length, a form, a language or a part, follow that. "
    "Otherwise answer in the language of the conversation, or else of the sources."
)
COMPUTED = " Take totals, counts and averages only from the computed results."


async def summarise(
    request: Request, text: str, documents: Sequence[Document], wanted: Pages, remark: str
) -> Ask | None:
    """None if the request has to wait for a job."""
    redis = request.services.redis
    tables = await tables_of(redis, [document for document in documents if document.tabular])
    totals = [one for table in tables[:TOTALLED] for one in await by_code(redis, "", table)]
    results = [source for computed in totals for source in computed.sources]
    room = room_for_sources(request)
    room = max(room - request.services.models.count("".join(one.text for one in results)), room // 2) // len(documents)
    sources, remarks = [], [remark]
    for document in documents:
        pages, covered = await resolve(redis, document, wanted)
        if (material := await _material(request, document, pages, covered, room)) is None:
            return None
        sources.append(Source(document.name, material, covered, document=document.id))
        remarks.append(unread_pages(document, pages))

    def conclude(words: str, fitted: Sequence[Source]) -> tuple[str, Notice]:
        read = [source for source in fitted if source not in results]
        lines = [
            f"{SEAL} " + tr("Summarised: {name}, {pages}.", name=source.title, pages=source.place) for source in read
        ]
        cut = [tr("The model's window was too small for all of it, so the end was left out.")] * (read != sources)
        return words, Notice("\n".join(filter(None, [*lines, *cut, *remarks])))

    return Ask(text, [*sources, *results], SUMMARISE + COMPUTED * bool(results), conclude=conclude)


async def _read(redis: Store, document: str, pages: Collection[int]) -> list[Excerpt]:
    """All of it for no pages."""
    return excerpts([chunk async for chunk in library.chunks_of(redis, document) if not pages or chunk.page in pages])


async def _material(request: Request, document: Document, pages: Sequence[int], covered: str, room: int) -> str | None:
    services, notes = request.services, library.NOTES(document.id)
    first, last = (pages[0], pages[-1]) if pages else (0, 0)
    skipped = sorted(set(range(first, last)) - set(pages))
    gaps = f" {sha256(repr(skipped).encode()).hexdigest()[:8]}" * bool(skipped)
    ticket = f"summary {document.id} {request.message.id} {first}-{last}{gaps}"  # an edit can change the pages
    done, failure = await services.redis.hmget(notes, [f"done {ticket}", f"failed {ticket}"])
    if failure:
        raise UserError(failure.decode())
    if done:
        return str(done.decode())
    if not (parts := await _read(services.redis, document.id, set(pages))):
        raise UserError(tr("{name} has no text on {covered}.", name=document.name, covered=covered))
    if await asyncio.to_thread(fits, parts, room, services.models.count):
        return joined(parts)
    await services.usage.check(request.payer)
    services.inbox.status(request.tx, request.message, ticket, tr("Reading through {name}…", name=document.name))
    defer(request.tx, "take_notes", document.id, ticket, first, last, room, request.persona.id, *skipped)
    request.effects.park(request.message, ticket)
    return None


@job("take_notes", gives_up=True)
async def take_notes(
    services: Services,
    document: str,
    ticket: str,
    first: int,
    last: int,
    room: int,
    persona: str,
    *skipped: int,
    hopeless: bool = False,
) -> None:
    """Each note is kept for a day, so that a crash, or the same request again, pays for none twice."""
    if not (message := await services.inbox.first_parked(ticket)):
        return
    writer = _Writer(services, document, ticket, message, persona)
    with speaking(message.locale):
        try:
            if hopeless:
                raise UserError(tr("That file kept bringing me down, so I have given up on it."))
            parts = await _read(services.redis, document, set(range(first, last + 1)) - {0, *skipped})
            outcome = {f"done {ticket}": await condense(parts, room, writer.helper, writer)}
        except UserError as error:
            outcome = {f"failed {ticket}": str(error)}
        except _Unwanted:
            return
        done = tr_count("Took notes on {count} part.", "Took notes on {count} parts.", writer.written)
    await writer.keep(outcome, done if writer.written > 1 else "")
    services.inbox.release(tx := services.redis.pipeline(), ticket)
    await tx.execute()


class _Unwanted(Exception):
    """The request was stopped, deleted or edited, so nobody should pay for more notes."""


class _Writer:
    def __init__(self, services: Services, document: str, ticket: str, message: Message, persona: str) -> None:
        self.services, self.document, self.ticket, self.message = services, document, ticket, message
        self.helper = services.helper(Payer(message.author.id, message.chat.space, persona), background=True)
        self.written, self.shown = 0, monotonic()

    async def __call__(self, instruction: str, material: str, tokens: int) -> str:
        field = sha256(f"{instruction}{material}".encode()).hexdigest()
        known = await self.services.redis.hget(library.NOTES(self.document), field)
        note: str = known.decode() if known else await self._write(instruction, material, tokens)
        if not note:
            raise UserError(tr("The model gave an empty answer for part of the file. Please try again."))
        self.written += 1
        due = monotonic() - self.shown >= PROGRESS_SECONDS
        self.shown = monotonic() if due else self.shown
        status = tr_count("Took notes on {count} part so far…", "Took notes on {count} parts so far…", self.written)
        if not await self.keep({field: note}, status if due else ""):
            raise UserError(tr("That file has been deleted."))
        return note

    async def _write(self, instruction: str, material: str, tokens: int) -> str:
        """A call under way is dropped too: on a local model it would hold up the chat for a minute."""
        call: asyncio.Future[str] | None = None
        try:
            while await self.services.inbox.first_parked(self.ticket):
                call = call or asyncio.ensure_future(self.helper.text(instruction, material, tokens))
                if call.done():
                    return call.result()
                await asyncio.wait([call], timeout=LOOK_SECONDS)
            raise _Unwanted
        finally:
            if call:
                call.cancel()

    async def keep(self, fields: dict[str, str], status: str) -> bool:
        notes = library.NOTES(self.document)

        def write(tx: Transaction) -> None:
            tx.hset(notes, mapping=fields).expire(notes, library.NOTES.seconds)
            if status:
                self.services.inbox.status(tx, self.message, self.ticket, status)

        return await library.change(self.services.redis, self.document, write)
