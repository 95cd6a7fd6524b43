"""The Chat page: showing it, keeping it current, and taking what is sent from it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from time import monotonic

import orjson
from aiohttp import web
from redis.exceptions import RedisError

from greenroom.adapters.files import PICTURES, extension
from greenroom.adapters.web import uploads
from greenroom.adapters.web.outbox import PRESSED, TYPED
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.features.console import board
from greenroom.bot.features.remembering.why import account
from greenroom.bot.memory.photos import PHOTO
from greenroom.bot.reply import menu
from greenroom.web.chat_parts import ChatParts
from greenroom.web.forms import Typed, whole_number
from greenroom.web.rendering import download, html, redirect, render
from greenroom.web.state import CONSOLE, chat_of, services_of

routes = web.RouteTableDef()

LOOK_SECONDS = 1.5  # for what nobody announces, such as a turn in the terminal or an erasure
MOST_CHARACTERS, MOST_FILES, MOST_COMPLETIONS = 200_000, 20, 60
FIELD = "field:"


@routes.get("/chat")
async def page(request: web.Request) -> web.Response:
    await (parts := ChatParts(request)).read()
    return render(request, "chat/page.html", paging=parts.paging, lines=parts.lines(), parts=parts.frame)


@routes.get("/chat/events")
async def events(request: web.Request) -> web.StreamResponse:
    """Each event has the order of the lines, and the parts that changed. The first has them all."""
    parts, console = ChatParts(request), request.app[CONSOLE]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(request)
    sent: dict[str, str] = {}
    order, read_at, version = None, 0.0, -1
    with parts.chat.watching() as changed, suppress(RedisError, ConnectionError):  # the browser connects again
        await response.write(b"retry: 1000\n\n")
        while console.chat is parts.chat and request.transport and request.method == "GET":
            changed.clear()
            if version != (version := parts.chat.version) or monotonic() - read_at >= LOOK_SECONDS:
                await parts.read()
                read_at = monotonic()
            now = (lines := parts.lines()) | parts.frame
            new = {id: part for id, part in now.items() if sent.get(id) != part.version}
            if new or order != list(lines):
                sent, order = {id: part.version for id, part in now.items()}, list(lines)
                await response.write(b"data: %s\n\n" % orjson.dumps({"order": order, "parts": new}))
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await changed.wait()
    return response


@routes.post("/chat/send")
async def send(request: web.Request) -> web.Response:
    """A command that has a dialog is answered with that, and sent when the dialog is."""
    chat, form = chat_of(request), await Typed.read(request)
    fields = {name.removeprefix(FIELD): value for name, value in form.values.items() if name.startswith(FIELD)}
    text = " ".join(filter(None, [form["command"], form["text"].strip()]))
    files = [(file, name == "voice") for name in ("files", "voice") for file in form.files.get(name, ())]
    if not (text or files):
        raise UserError("Write something first.")
    if len(text) + sum(map(len, fields.values())) > MOST_CHARACTERS:
        raise UserError(f"A message can have {MOST_CHARACTERS:,} characters. Send anything longer as a file.")
    if len(files) > MOST_FILES:
        raise UserError(f"A message can have {MOST_FILES} files. Send the rest with another, or as one ZIP file.")
    route = PRESSED if form["command"] else TYPED
    message = replace(
        chat.message(text, _language(request), route, fields),
        reply_to=await chat.quoted(whole_number(form["reply_to"])),
    )
    if re.fullmatch(r"[0-9a-f]{16}", form["id"]):  # sent again after a lost answer, it is still one message
        message = replace(message, id=form["id"])
    if not (fields or files) and (dialog := await chat.core.form(message)):
        return render(
            request, "chat/dialog.html", dialog=dialog, form=Typed({FIELD + f.key: f.value for f in dialog.fields})
        )
    saved = [await uploads.save(chat.services, file, spoken) for file, spoken in files]
    await chat.send(replace(message, attachments=tuple(saved)))
    return web.Response(status=204) if "HX-Request" in request.headers else redirect(request, "/chat")


@routes.get("/chat/complete")
async def complete(request: web.Request) -> web.Response:
    """What could stand in place of the typed text: each with its label and a hint."""
    chat, typed = chat_of(request), request.query.get("text", "")
    name, space, _ = typed.partition(" ")
    if space:
        found = [(f"{name} {choice}", choice, "") for choice in await chat.core.suggest(chat.message(typed))]
    else:
        commands = [command for command in menu() if f"/{command.name}".startswith(name.lower())]
        found = [(f"/{one.name}{' ' * bool(one.argument)}", one.usage, one.summary) for one in commands]
    return web.json_response(found[:MOST_COMPLETIONS])


@routes.get(r"/chat/why/{turn:\d{1,18}}")
async def why(request: web.Request) -> web.Response:
    turn = request.match_info["turn"]
    whole, _ = await account(await chat_of(request).look(f"/why {turn}"), turn)
    return web.Response(text=html(request, "chat/why.html", notice=Notice(whole)), content_type="text/html")


@routes.get(r"/chat/files/{folder:\w+}/{place:\d{1,3}}/{name}")
async def file(request: web.Request) -> web.Response:
    folder, place, name = (request.match_info[part] for part in ("folder", "place", "name"))
    if (data := await board.file(services_of(request).redis, folder, int(place))) is None:
        raise UserError("That file is no longer kept. The chat keeps its files for a week.")
    response = download(name, data)
    response.content_type = (PICTURES | {"ogg": "audio/ogg"}).get(extension(name), response.content_type)
    return response


@routes.get(r"/chat/photos/{id:\w+}")
async def photo(request: web.Request) -> web.Response:
    """Only those of this chat's turns."""
    chat, id = chat_of(request), request.match_info["id"]
    turn = await chat.turn(whole_number(request.query.get("turn", "")))
    return _picture(await chat.services.redis.get(PHOTO(id)) if turn and id in turn.pictures else None)


@routes.get("/chat/avatar")
async def avatar(request: web.Request) -> web.Response:
    return _picture(await chat_of(request).core.picture(request.query.get("id", "")))


def _picture(data: bytes | None) -> web.Response:
    if not data:
        raise web.HTTPNotFound
    return web.Response(body=data, content_type="image/jpeg" if data.startswith(b"\xff\xd8") else "image/png")


def _language(request: web.Request) -> str:
    first = re.match(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", request.headers.get("Accept-Language", ""))
    return first[0] if first else ""
