"""/summarize: which pages are meant, and the job that takes notes on those too long for one prompt."""

import asyncio
import re
from collections.abc import Sequence
from hashlib import sha256
from time import monotonic

from greenroom.bot.base.messages import Message, Notice, Source, UserError
from greenroom.bot.base.text import plural
from greenroom.bot.chats.usage import Payer
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.condense import Excerpt, condense, excerpts, fits, joined
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.receipts import numbered, page_unit
from greenroom.bot.reply import Ask, Request, Services
from greenroom.bot.store import Store, Transaction, defer, job

PROGRESS_SECONDS = 3
LOOK_SECONDS = 0.5
FRAME_TOKENS = 350
SUMMARISE = (
    "Summarise the sources in your own voice, covering each from beginning to end. Use only what they say, and write "
    "no source numbers. Answer in the language of the conversation, or else of the sources."
)
_RANGE = re.compile(
    r"(?:^|[\s,:]+)(?:from )?(?:(?:pages?|slides?|pp?\.?) ?)?(\d{1,6})(?: ?(?:-|–|—|\.\.|to) ?(\d{1,6}))?"
    r"(?: (?:of|in|from) (?P<name>.+))?$",
    re.IGNORECASE,
)
Pages = tuple[int, int]
WHOLE: Pages = (0, 0)


def name_and_pages(text: str) -> tuple[str, Pages]:
    """From `notes.pdf 3-10` or `pages 3 to 10 of notes.pdf`."""
    if not (found := _RANGE.search(text)):
        return text, WHOLE
    first, last = sorted([int(found[1]), int(found[2] or found[1])])
    return found["name"] or text[: found.start()], (max(first, 1), max(last, 1))


async def summarise(request: Request, text: str, documents: Sequence[Document], pages: Pages) -> Ask | None:
    """None if the request has to wait for a job."""
    services = request.services
    model = request.setup.model(request.persona)
    spoken_for = services.models.count(services.settings.instructions + request.setup.instructions(request.persona))
    budget = services.models.budget(model, request.persona.max_tokens or 0)
    room = int(max(0.7 * (budget - spoken_for - FRAME_TOKENS), budget / 6) / len(documents))
    sources = []
    for document in documents:
        if (material := await _material(request, document, pages, room)) is None:
            return None
        sources.append(Source(document.name, material, _covered(document, pages), document=document.id))

    def conclude(words: str, fitted: Sequence[Source]) -> tuple[str, Notice]:
        lines = [f"Summarised: {source.title}, {source.place}." for source in fitted]
        cut = ["The model's window was too small for all of it, so the end was left out."] * (list(fitted) != sources)
        return words, Notice("\n".join(lines + cut))

    return Ask(text, sources, SUMMARISE, conclude=conclude)


def _covered(document: Document, pages: Pages) -> str:
    if pages == WHOLE:
        return f"all of it ({document.extent})"
    return numbered(page_unit(document), range(pages[0], min(pages[1], document.pages) + 1))


async def _read(redis: Store, document: str, pages: Pages) -> list[Excerpt]:
    chunks = library.chunks_of(redis, document)
    return excerpts([chunk async for chunk in chunks if pages == WHOLE or pages[0] <= chunk.page <= pages[1]])


async def _material(request: Request, document: Document, pages: Pages, room: int) -> str | None:
    services, notes = request.services, library.NOTES(document.id)
    if pages != WHOLE and not document.pages:
        raise UserError(f"{document.name} has no pages. Leave the range out to summarise all of it.")
    if pages[0] > document.pages:
        raise UserError(f"{document.name} has only {document.extent}.")
    ticket = f"summary {document.id} {request.message.id} {pages[0]}-{pages[1]}"  # an edit can change the pages
    done, failure = await services.redis.hmget(notes, [f"done {ticket}", f"failed {ticket}"])
    if failure:
        raise UserError(failure.decode())
    if done:
        return str(done.decode())
    if not (parts := await _read(services.redis, document.id, pages)):
        raise UserError(f"{document.name} has no text on {_covered(document, pages)}.")
    if await asyncio.to_thread(fits, parts, room, services.models.count):
        return joined(parts)
    await services.usage.check(request.payer)
    services.inbox.status(request.tx, request.message, ticket, f"Reading through {document.name}…")
    defer(request.tx, "take_notes", document.id, ticket, *pages, room, request.persona.id)
    request.effects.park(request.message, ticket)
    return None


@job("take_notes")
async def take_notes(
    services: Services, document: str, ticket: str, first: int, last: int, room: int, persona: str
) -> None:
    """Each note is kept for a day, so that a crash, or the same request again, pays for none twice."""
    if not (message := await services.inbox.first_parked(ticket)):
        return
    writer = _Writer(services, document, ticket, message, persona)
    try:
        parts = await _read(services.redis, document, (first, last))
        outcome = {f"done {ticket}": await condense(parts, room, writer.helper, writer)}
    except UserError as error:
        outcome = {f"failed {ticket}": str(error)}
    except _Unwanted:
        return
    await writer.keep(outcome, f"Took notes on {writer.written:,} parts." if writer.written > 1 else "")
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
            raise UserError("The model gave an empty answer for part of the file. Please try again.")
        self.written += 1
        due = monotonic() - self.shown >= PROGRESS_SECONDS
        self.shown = monotonic() if due else self.shown
        status = f"Took notes on {plural(self.written, 'part')} so far…"
        if not await self.keep({field: note}, status if due else ""):
            raise UserError("That file has been deleted.")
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
