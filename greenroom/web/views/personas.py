"""The gallery of the operator's personas, with import and export."""

import asyncio
from datetime import UTC, datetime

from aiohttp import web

from greenroom.bot.base.messages import File, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.features.cast.cards.folder import NameTaken, NeedsPersona, import_found
from greenroom.bot.features.cast.cards.install import apart
from greenroom.bot.features.cast.cards.reading import read_file
from greenroom.bot.features.cast.cards.saving import Folder, Opened
from greenroom.bot.features.cast.cards.writing import write_file
from greenroom.bot.features.cast.characters import SHAPES
from greenroom.bot.personas import macros
from greenroom.bot.personas.made import STAMP
from greenroom.bot.personas.schema import Persona
from greenroom.web.forms import Paging, Typed
from greenroom.web.rendering import download, redirect, render
from greenroom.web.state import services_of

routes = web.RouteTableDef()

FILE = r"/personas/{file:[^/]+\.(?i:ya?ml)}"
BLURB = 1000


def folder_of(request: web.Request) -> Folder:
    services = services_of(request)
    return Folder.of(services.settings, services.personas)


def file_in(request: web.Request, folder: Folder) -> Opened:
    """The address only picks one of the listed files. It is never part of a path."""
    for path in folder.files:
        if path.name == request.match_info["file"]:
            return folder.open(path)
    raise web.HTTPNotFound


@routes.get("/personas")
async def gallery(request: web.Request) -> web.Response:
    return _gallery(request, Typed(), [])


def _gallery(request: web.Request, form: Typed, receipts: list[tuple[bool, list[str]]]) -> web.Response:
    folder, personas = folder_of(request), services_of(request).personas
    default = next(iter(personas.all()), None)
    files = sorted(folder.files.items(), key=lambda file: (file[1] is not default, file[0].name.casefold()))
    return render(
        request,
        "personas/gallery.html",
        status=200 if all(sound for sound, _ in receipts) else 422,
        folder=folder,
        files=files,
        default=default,
        blurb=_blurb,
        problems=personas.problems,
        paging=Paging.of(request, len(files), 24),
        form=form,
        receipts=receipts,
    )


def _blurb(persona: Persona) -> str:
    """A card has no line for lists, and its instructions are full of macros."""
    words = persona.description or persona.instructions[:BLURB]
    return macros.expand(words, char=persona.name, user="User", now=datetime.now(UTC), seed=persona.id)


@routes.post("/personas")
async def import_cards(request: web.Request) -> web.Response:
    form, receipts = await Typed.read(request), []
    if not (cards := [card for files in form.files.values() for card in files]):
        raise UserError("Choose a card to import.")
    for card in cards:
        try:
            receipts.append((True, await _import(request, card, form, form["name"].strip() * (len(cards) == 1))))
        except UserError as error:
            advice = {
                NameTaken: " Give it another name, or let it replace that one.",
                NeedsPersona: " Say whose it is.",
            }
            named = "" if str(error).startswith(card.name) else f"{shorten(card.name, 60)}: "
            receipts.append((False, [f"{named}{error}{advice.get(type(error), '')}"]))
    return _gallery(request, form, receipts)


async def _import(request: web.Request, card: File, form: Typed, name: str) -> list[str]:
    found = await apart(services_of(request).pool, read_file, card.data, card.name)
    # A voice may be a path on this machine, which no page sets.
    trusted = found.persona.model_copy(update={"voice": ""}) if found.persona and found.kind == "persona file" else None
    return await asyncio.to_thread(
        import_found, folder_of(request), found, trusted, into=form["into"], name=name, replace=bool(form["replace"])
    )


@routes.get(FILE + "/export")
async def export(request: web.Request) -> web.Response:
    opened = file_in(request, folder_of(request))
    if not (shape := SHAPES.get(request.query.get("format", "yaml"))):
        raise UserError("A persona is exported as yaml, json or png.")
    file = await asyncio.to_thread(lambda: write_file(opened.persona, opened.picture, shape))
    return download(file.name, file.data)


@routes.post(FILE + "/remove")
async def remove(request: web.Request) -> web.Response:
    opened = file_in(request, folder := folder_of(request))
    backup = folder.remove(opened)
    back = " The bundled version is back." if folder.original_of(opened.path) else ""
    return redirect(request, "/personas", f"{opened.path.name} is set aside as {backup.name}.{back}")


@routes.get("/personas/{id}/picture")
async def picture(request: web.Request) -> web.Response:
    """Of the operator's personas, and of those made in the operator's own chat."""
    services = services_of(request)
    for persona in await services.personas.of_space(
        services.redis, OPERATOR, await services.redis.get(STAMP(OPERATOR))
    ):
        wanted = persona.id == request.match_info["id"] and persona.picture
        if wanted and (png := await services.personas.picture(services.redis, persona.picture)):
            return web.Response(body=png, content_type="image/png")
    raise web.HTTPNotFound
