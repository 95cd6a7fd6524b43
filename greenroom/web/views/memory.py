"""Memory: the stored chats, a conversation to read, search, and export."""

from collections.abc import AsyncIterator

import regex
from aiohttp import web

from greenroom import db
from greenroom.bot.base.messages import Source, UserError
from greenroom.bot.base.text import fold
from greenroom.bot.features.documents import library
from greenroom.bot.features.transfer.bundle import FORMATS, Tally
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import WORD
from greenroom.records import conversations
from greenroom.records.conversations import StoredChat, Talk
from greenroom.transfer import as_file, zone_of
from greenroom.web.forms import Paging, whole_number
from greenroom.web.rendering import render
from greenroom.web.state import services_of

routes = web.RouteTableDef()

TURNS_A_PAGE, HITS_A_PAGE, RELATED = 50, 20, 5
LONGEST_SEARCH, EXCERPT = 300, 280


async def chat_in(request: web.Request) -> StoredChat:
    if not (stored := await conversations.find_chat(services_of(request), request.match_info["chat"])):
        raise web.HTTPNotFound
    return stored


async def readable_chat_in(request: web.Request) -> StoredChat:
    if not (stored := await chat_in(request)).readable:
        raise web.HTTPNotFound
    return stored


async def talk_in(request: web.Request) -> tuple[StoredChat, Talk]:
    if not (found := await conversations.find_talk(services_of(request), whole_number(request.match_info["number"]))):
        raise web.HTTPNotFound
    return found


@routes.get("/memory")
async def chats(request: web.Request) -> web.Response:
    every = await conversations.all_chats(services_of(request))
    readable = sorted((one for one in every if one.readable), key=lambda one: (-one.last_at, one.chat.id))
    private = sorted((one for one in every if not one.readable), key=lambda one: (fold(one.label), one.chat.id))
    if who := request.query.get("who", "").strip():
        found = [one for one in private if fold(who) in fold(f"{one.label} {one.chat.id} {one.chat.space}")]
    else:
        found = private
    return render(
        request,
        "memory/chats.html",
        every=every,
        readable=readable,
        private=private,
        found=found,
        who=who,
        paging=Paging.of(request, len(readable), 15),
        private_paging=Paging.of(request, len(found), 10, "private"),
    )


@routes.get("/memory/chats/{chat}")
async def chat(request: web.Request) -> web.Response:
    services, stored = services_of(request), await readable_chat_in(request)
    paging, file_paging = Paging.of(request, len(stored.talks)), Paging.of(request, stored.files, 10, "files")
    talks = [(talk, await conversations.title_of(services, stored, talk)) for talk in paging.slice(stored.talks)]
    files = await conversations.files_of(services, stored.chat.id, file_paging.start, file_paging.stop)
    return render(
        request, "memory/chat.html", stored=stored, talks=talks, paging=paging, files=files, file_paging=file_paging
    )


@routes.get("/memory/conversations/{number}")
async def conversation(request: web.Request) -> web.Response:
    services, (stored, talk) = services_of(request), await talk_in(request)
    paging, marked = Paging.of(request, talk.size, TURNS_A_PAGE), whole_number(request.query.get("turn", ""))
    if marked and "page" not in request.query:
        before = min(await conversations.turns_before(services, talk, marked), talk.size - 1)
        paging = Paging(before // TURNS_A_PAGE + 1, TURNS_A_PAGE, talk.size)
    return render(
        request,
        "memory/conversation.html",
        stored=stored,
        talk=talk,
        title=await conversations.title_of(services, stored, talk),
        turns=await conversations.turns_of(services, stored, talk, paging.start, paging.stop),
        paging=paging,
        marked=marked,
    )


@routes.get("/memory/search")
async def search(request: web.Request) -> web.Response:
    services, words = services_of(request), request.query.get("q", "").strip()
    only, before = request.query.get("chat", ""), whole_number(request.query.get("before", ""))
    every = await conversations.all_chats(services)
    within = {one.chat.id: one for one in every if one.readable and only in ("", one.chat.id)}
    audience, sound = conversations.audience_of(within.values()), 0 < len(words) <= LONGEST_SEARCH
    hits = await conversations.saying(services, audience, words, HITS_A_PAGE + 1, before) if sound else []
    related: list[Turn] = []
    passages: list[Source] = []
    if sound and not before:
        documents = await library.in_chats(services.redis, [library.LIBRARY, *within])
        related, passages = await db.find(services, words, audience, documents, services.settings.zone, HITS_A_PAGE)
    exact = {turn.id for turn in hits}
    return render(
        request,
        "memory/search.html",
        words=words,
        problem=f"Search for at most {LONGEST_SEARCH} characters." * (len(words) > LONGEST_SEARCH),
        only=within.get(only),
        chats=within,
        hits=hits[:HITS_A_PAGE],
        older=hits[HITS_A_PAGE - 1].id if len(hits) > HITS_A_PAGE else 0,
        related=[] if len(hits) > HITS_A_PAGE else [turn for turn in related if turn.id not in exact][:RELATED],
        passages=passages[:RELATED],
        excerpt=lambda text: _excerpt(text, words),
    )


def _excerpt(text: str, words: str) -> list[str]:
    """The text around the first of the words, in pieces of which every second one is a word that was sought."""
    text = " ".join(text.split())
    sought = sorted(WORD.findall(words), key=len, reverse=True) or [words]
    pattern = regex.compile(rf"((?<![\p{{Latin}}\d])(?:{'|'.join(map(regex.escape, sought))}))", regex.I)
    start = max(0, found.start() - EXCERPT // 3) if (found := pattern.search(text)) and len(text) > EXCERPT else 0
    cut = "…" * bool(start) + text[start : start + EXCERPT] + "…" * (start + EXCERPT < len(text))
    return list(pattern.split(cut))


@routes.get("/memory/export")
async def export_all(request: web.Request) -> web.StreamResponse:
    services = services_of(request)
    return await _export(request, conversations.exportable(services, await conversations.all_chats(services)), "")


@routes.get("/memory/chats/{chat}/export")
async def export_chat(request: web.Request) -> web.StreamResponse:
    stored = await readable_chat_in(request)
    return await _export(request, conversations.exportable(services_of(request), [stored]), stored.chat.id)


@routes.get("/memory/conversations/{number}/export")
async def export_conversation(request: web.Request) -> web.StreamResponse:
    stored, talk = await talk_in(request)
    return await _export(request, conversations.exportable(services_of(request), [stored], talk), stored.chat.id)


async def _export(request: web.Request, pages: AsyncIterator[Exported], chat: str) -> web.StreamResponse:
    if not (kind := FORMATS.get(request.query.get("format", "json"))):
        raise UserError("An export is json or markdown.")
    name = "-".join(["greenroom", *regex.findall("[a-z0-9]+", chat), *request.match_info.get("number", "").split()])
    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.{kind}"'})
    async for piece in as_file(pages, kind, await zone_of(services_of(request), chat), Tally()):
        if not response.prepared:
            await response.prepare(request)
        await response.write(piece)
    if not response.prepared:
        raise UserError("There is nothing to export.")
    return response
