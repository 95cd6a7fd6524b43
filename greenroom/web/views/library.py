"""The operator's library of files, and the index."""

import asyncio
import re

from aiohttp import web

from greenroom import db
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.documents import folders, intake, library
from greenroom.bot.features.documents.library import IN_LIBRARY, LIBRARY, Document
from greenroom.bot.features.documents.limits import FORMATS, MAX_BYTES, MEGABYTE, Unreadable, check_size
from greenroom.bot.features.documents.receipts import refusal
from greenroom.bot.memory.transcript import TURNS
from greenroom.bot.reply.services import Services
from greenroom.records import conversations
from greenroom.web.forms import Paging, Typed
from greenroom.web.rendering import redirect, render
from greenroom.web.state import CONSOLE, services_of

routes = web.RouteTableDef()

MOST_FILES = 200
START_SECONDS = 60


@routes.get("/memory/library")
async def files(request: web.Request) -> web.Response:
    services, sent = services_of(request), request.app[CONSOLE].uploads
    receipts = []
    for document, ended in list(sent.items()):
        outcome, words = ended or await folders.progress_of(services, document)
        if outcome != "reading":
            sent[document] = outcome, words
            receipts.append((outcome, words or f"Read {document.name}."))
    paging = Paging.of(request, await services.redis.zcard(IN_LIBRARY))
    documents = await conversations.files_of(services, LIBRARY, paging.start, paging.stop)
    reading = {one.id: await _progress(services, one) for one in documents if not one.ready}
    return render(
        request,
        "memory/library.html",
        documents=documents,
        reading=reading,
        busy=bool(reading) or len(receipts) < len(sent),
        receipts=receipts,
        paging=paging,
        formats=FORMATS.removeprefix("I read "),
        megabytes=MAX_BYTES // MEGABYTE,
    )


async def _progress(services: Services, document: Document) -> tuple[str, int | None]:
    """The job's own words, and the percentage in them if it has come to a step that it can count."""
    words = (await folders.progress_of(services, document))[1].removeprefix(f"Reading {document.name}: ") or "Reading…"
    found = re.search(r"(\d+)(?:%| of ([1-9]\d*))", words)
    return words, 100 * int(found[1]) // int(found[2] or 100) if found else None


@routes.post("/memory/library")
async def upload(request: web.Request) -> web.Response:
    services, sent = services_of(request), request.app[CONSOLE].uploads
    uploads = [file for files in (await Typed.read(request)).files.values() for file in files]
    if not 0 < len(uploads) <= MOST_FILES:
        raise UserError(f"Choose from 1 to {MOST_FILES} files. greenroom ingest reads whole folders.")
    request.app[CONSOLE].forget_finished_uploads()
    present = await library.in_chats(services.redis, [LIBRARY])
    for file in uploads:
        document = await intake.describe(file.name, file.data, LIBRARY)
        try:
            check_size(len(file.data))
            _, known = await folders.submit(services, document, file.data, present)
            sent[document] = ("unchanged", known) if known else None
        except Unreadable as error:
            sent[document] = "failed", refusal(document.name, error)
    return redirect(request, "/memory/library")


@routes.get("/memory/index")
async def index(request: web.Request) -> web.Response:
    services = services_of(request)
    status = await services.index.status()
    facts = await db.facts(services, status)
    return render(request, "memory/index.html", index=status, facts=facts, stored=await services.redis.hlen(TURNS))


@routes.post("/memory/index")
async def rebuild(request: web.Request) -> web.Response:
    try:
        await asyncio.wait_for(db.begin_rebuild(services_of(request)), START_SECONDS)
    except TimeoutError:
        raise UserError("The rebuild is asked for, but the process that holds the index has not begun it.") from None
    return redirect(request, "/memory/index", "The index is being rebuilt. The bot goes on answering meanwhile.")
