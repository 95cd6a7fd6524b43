"""Erasing from the Memory pages. A GET shows what would go, and a POST to the same address erases it."""

from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import quote

from aiohttp import web

from greenroom.bot.base.text import listed, plural
from greenroom.bot.features.documents.library import LIBRARY
from greenroom.records import conversations, erasing
from greenroom.web.rendering import redirect, render
from greenroom.web.state import CONSOLE, services_of
from greenroom.web.views.memory import chat_in, talk_in

routes = web.RouteTableDef()

NOUNS = {"person": ("message", ""), "persona": ("reply", "replies"), "note": ("note", ""), "file": ("file", "")}


@routes.get("/memory/conversations/{number}/erase")
@routes.post("/memory/conversations/{number}/erase")
async def conversation(request: web.Request) -> web.Response:
    services, (stored, talk) = services_of(request), await talk_in(request)
    number, place = talk.conversation.number, _place(stored.chat.id)
    return await _ask_or_erase(
        request,
        partial(erasing.conversation, services, number),
        title="Erase this conversation?",
        what=f"“{await conversations.title_of(services, stored, talk)}”, in {stored.label}",
        also="That counts replies in other chats that repeat it. Its summaries and pictures go too; files stay.",
        back=f"/memory/conversations/{number}",
        then=place if stored.talks[1:] or stored.files else "/memory",
    )


@routes.get("/memory/chats/{chat}/erase")
@routes.post("/memory/chats/{chat}/erase")
async def chat(request: web.Request) -> web.Response:
    stored = await chat_in(request)
    others = not stored.readable and stored.chat.private
    return await _ask_or_erase(
        request,
        partial(erasing.chat, services_of(request), stored.chat),
        title="Erase this chat?",
        what=f"The private chat of {stored.label}" if others else stored.label,
        also="That counts replies in other chats that repeat it. Its threads, reminders and settings go too.",
        back=_place(stored.chat.id) if stored.readable else "/memory",
        wider=f"{_place(stored.chat.id)}/erase-person" if others else "",
    )


@routes.get("/memory/chats/{chat}/erase-person")
@routes.post("/memory/chats/{chat}/erase-person")
async def person(request: web.Request) -> web.Response:
    if not (stored := await chat_in(request)).chat.private:
        raise web.HTTPNotFound
    return await _ask_or_erase(
        request,
        partial(erasing.person, services_of(request), stored.chat.space),
        title="Erase all of this person's data?",
        what=f"{stored.label} ({stored.chat.space}), in every chat",
        also="As with their own /forget me, their reminders, personas and any linked account's data go too.",
        back="/memory",
    )


@routes.get("/memory/files/{id}/erase")
@routes.post("/memory/files/{id}/erase")
async def document(request: web.Request) -> web.Response:
    services = services_of(request)
    if not (found := await conversations.find_document(services, request.match_info["id"])):
        raise web.HTTPNotFound
    if request.method == "POST":
        request.app[CONSOLE].forget_finished_uploads()
    return await _ask_or_erase(
        request,
        partial(erasing.document, services, found),
        title="Remove this file?",
        what=found.name,
        also="Replies that drew on it go with it, in every chat.",
        back="/memory/library" if found.chat == LIBRARY else _place(found.chat),
        then="/memory/library" if found.chat == LIBRARY else "/memory",
    )


def _place(chat: str) -> str:
    return f"/memory/chats/{quote(chat, safe='')}"


async def _ask_or_erase(
    request: web.Request,
    erase: Callable[[bool], Awaitable[erasing.Tally]],
    then: str = "/memory",
    wider: str = "",
    **words: str,
) -> web.Response:
    tally = await erase(confirmed := request.method == "POST")
    counts = listed([plural(tally[kind], *nouns) for kind, nouns in NOUNS.items() if tally[kind]]) or "no messages"
    if confirmed:
        return redirect(request, then, f"Erased {counts}.")
    return render(request, "memory/erase.html", status=200, counts=counts, wider=wider, **words)
