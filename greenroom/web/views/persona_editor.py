"""Editing one persona, in fields or as YAML, and trying it out before it is saved."""

import asyncio
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import NotText, decode_text, fold, well_formed
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.usage import NAMES
from greenroom.bot.features.cast.cards import containers, editing
from greenroom.bot.features.cast.cards.folder import remarks
from greenroom.bot.features.cast.cards.install import apart
from greenroom.bot.features.cast.cards.saving import NO_PICTURE, ChangedOnDisk, Folder, Opened, Unfit
from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.lore import Entry
from greenroom.bot.personas.schema import Persona
from greenroom.rehearsal import tryout
from greenroom.rehearsal.tryout import Line
from greenroom.web import persona_form
from greenroom.web.forms import Paging, Typed
from greenroom.web.rendering import redirect, render
from greenroom.web.state import services_of
from greenroom.web.views.personas import FILE, file_in, folder_of

routes = web.RouteTableDef()

ENTRIES_A_PAGE = 10
TALK = TypeAdapter(list[Line])


async def _opened(request: web.Request) -> tuple[Folder, Opened | None, Persona | None]:
    """The persona is None for a new one, and for a file that is broken."""
    folder, persona = folder_of(request), None
    if opened := file_in(request, folder) if "file" in request.match_info else None:
        with suppress(UserError):
            persona = await asyncio.to_thread(lambda: opened.persona)
    return folder, opened, persona


@routes.get("/personas/new")
@routes.get(FILE)
async def editor(request: web.Request) -> web.Response:
    folder, opened, persona = await _opened(request)
    if opened and not persona:
        return redirect(request, f"{_address(opened.path)}/yaml")
    form = Typed(persona_form.as_typed(Persona, persona) | {"version": opened.version if opened else ""})
    entries, paging = _entries(request, persona)
    for row, entry in paging.slice(entries):
        form.values |= persona_form.as_typed(Entry, entry, f"lore.entries.{row}.")
    return _editor(request, folder, opened, persona, form)


def _entries(request: web.Request, persona: Persona | None) -> tuple[list[tuple[int, Entry]], Paging]:
    words, every = fold(request.query.get("lore", "").strip()), enumerate(persona.lore.entries if persona else ())
    found = [(row, one) for row, one in every if words in fold(" ".join([one.name, *one.keys, one.content]))]
    return found, Paging.of(request, len(found), ENTRIES_A_PAGE)


def _editor(
    request: web.Request, folder: Folder, opened: Opened | None, persona: Persona | None, form: Typed
) -> web.Response:
    controls, stored = persona_form.controls_of(Persona), len(persona.lore.entries) if persona else 0
    entry, rows = controls["lore"].parts["entries"], persona_form.rows_in(form.values, "lore.entries")
    rows = [row for row in rows if row < stored or not persona_form.is_blank(entry, form, f"lore.entries.{row}")]
    spare = max([stored, *(row + 1 for row in rows)])
    form.values |= persona_form.as_typed(Entry, None, f"lore.entries.{spare}.")
    return render(
        request,
        "personas/editor.html",
        status=(409 if "version" in form.errors else 422) if form.errors else 200,
        folder=folder,
        opened=opened,
        persona=persona,
        loaded=folder.files[opened.path] if opened else None,
        remarks=remarks(persona)[:5] if persona else [],
        form=form,
        controls=controls,
        rows=lambda name: persona_form.rows_in(form.values, name),
        pick=lambda keys: [controls[key] for key in keys],
        faults=lambda prefix: [name.removeprefix(prefix) for name in form.errors],
        entry_rows=rows,
        spare=spare,
        paging=_entries(request, persona)[1],
        models=services_of(request).models.choices,
    )


def _require_version(opened: Opened | None, form: Typed) -> None:
    if opened and form["version"] != opened.version:
        raise ChangedOnDisk(opened.path)


def _require_allowed(persona: Persona, before: Persona | None) -> None:
    """The operator may choose any model. But a voice may be a path on this machine, which no page sets."""
    for key, reason in editing.forbidden(persona, before, [persona.model]).items():
        raise Unfit(key, f"That will not do for {key}: {reason}.")


@routes.post("/personas/new")
@routes.post(FILE)
async def save(request: web.Request) -> web.Response:
    (folder, opened, before), form = await _opened(request), await Typed.read(request)
    draft, picture = await _draft(opened, before, form), NO_PICTURE if form["no_picture"] else None
    with form.checking("picture"):
        for upload in form.files.get("picture", [])[:1]:
            picture = await apart(services_of(request).pool, containers.avatar, upload.data)
    try:
        _require_version(opened, form)
        if opened and not before:
            raise UserError(f"{opened.path.name} is broken. Mend its YAML first.")
        if draft and not form.errors:
            _require_allowed(draft, before)
            if opened:
                path = await asyncio.to_thread(folder.change, opened, draft, picture)
            else:
                path, _ = await asyncio.to_thread(folder.put_whole, draft, picture, None, draft.id)
            return _saved(request, opened, path, f"?{request.rel_url.raw_query_string}".rstrip("?"))
    except UserError as error:
        where = error.key if isinstance(error, Unfit) else "version" if isinstance(error, ChangedOnDisk) else ""
        form.errors[where] = str(error)
    if "picture" in form.files:
        form.errors.setdefault("picture", "Choose the picture again: a browser does not keep it.")
    return _editor(request, folder, opened, before, form)


async def _draft(opened: Opened | None, before: Persona | None, form: Typed) -> Persona | None:
    draft = await asyncio.to_thread(persona_form.read, Persona, before, form)
    if not (draft and opened and before):
        return draft
    # After a new name, `{{char}}` must not go on giving a card's nickname.
    card = {key: value for key, value in draft.card.items() if key != "nickname" or draft.name == before.name}
    return draft.model_copy(update={"id": draft.id or opened.path.stem.lower(), "card": card})


def _saved(request: web.Request, opened: Opened | None, path: Path, rest: str) -> web.Response:
    folder_of(request)  # this process takes it up at once, and others within a moment
    where = "" if opened and opened.path == path else f" as {path}"
    return redirect(request, _address(path) + rest, f"Saved{where}. It applies from the next message.")


def _address(path: Path) -> str:
    return f"/personas/{quote(path.name, safe='')}"


@routes.get(FILE + "/yaml")
@routes.post(FILE + "/yaml")
async def source(request: web.Request) -> web.Response:
    opened = file_in(request, folder := folder_of(request))
    if request.method != "POST":
        form = Typed({"version": opened.version})
        with suppress(NotText):
            form.values["text"] = decode_text(opened.data)
        with form.checking("text"):
            await asyncio.to_thread(lambda: opened.persona)
        return render(request, "personas/source.html", folder=folder, opened=opened, form=form)
    form = await Typed.read(request)
    with form.checking("version"):
        _require_version(opened, form)
    text = well_formed(form["text"]).replace("\n", "\r\n" if b"\r\n" in opened.data else "\n").encode()
    with form.checking("text"):
        _require_allowed(await asyncio.to_thread(parse_persona, text, opened.path.name), folder.files[opened.path])
        if not form.errors:
            return _saved(request, opened, await asyncio.to_thread(folder.put_text, opened, text), "/yaml")
    status = 409 if "version" in form.errors else 422
    return render(request, "personas/source.html", status=status, folder=folder, opened=opened, form=form)


@routes.post("/personas/new/try")
@routes.post(FILE + "/try")
async def try_out(request: web.Request) -> web.Response:
    """The talk so far comes with the request and goes back with the answer, so only the browser's tab holds it."""
    services, (_, opened, before), form = services_of(request), await _opened(request), await Typed.read(request)
    if not (draft := await _draft(opened, before, form)):
        name, reason = next(iter(form.errors.items()))
        raise UserError(f"{persona_form.place_of(name)}: {reason}" if name else reason)
    draft = draft.model_copy(update={"id": draft.id or "draft"})
    try:
        talk = [] if form["try_again"] else TALK.validate_json(form["try_talk"] or "[]")
    except ValidationError:
        raise UserError("This try-out cannot go on. Start it again.") from None
    you = (await services.redis.hget(NAMES, OPERATOR) or b"User").decode()
    if form["try_again"]:
        talk = tryout.greeting(services, draft, you)
    elif words := form["try_words"].strip():
        talk.append(Line(True, words))
        talk.append(await tryout.answer(services, draft, you, talk))
    kept = TALK.dump_json(talk).decode()
    return render(request, "personas/tried.html", name=draft.name, talk=talk, kept=kept)
