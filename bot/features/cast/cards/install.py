"""Putting a persona or its lore into a space, on behalf of a request."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, File, Notice, UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.base.text import fold, listed
from greenroom.bot.features.cast.cards import editing
from greenroom.bot.features.cast.cards.reading import MAX_FILE, Found, read_file
from greenroom.bot.features.cast.cards.receipt import lore_entries
from greenroom.bot.features.cast.cards.writing import Shape, write_file
from greenroom.bot.personas import made
from greenroom.bot.personas.names import short_name
from greenroom.bot.personas.safety import safety_rules
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request
from greenroom.bot.reply.reading import present
from greenroom.bot.reply.respond import greet

T = TypeVar("T")
READ_SECONDS = 30
ENTRIES_FOR_POOL = 50  # writing fewer is quicker than starting a process


async def in_pool(request: Request, function: Callable[..., T], *arguments: Any) -> T:
    return await apart(request.services.pool, function, *arguments)


async def apart(pool: Pool, function: Callable[..., T], *arguments: Any) -> T:
    try:
        return await pool.run(function, *arguments, timeout=READ_SECONDS)
    except (TimeoutError, Crashed, MemoryError):
        raise UserError(tr("That file is too large or too tangled to handle, so nothing was changed.")) from None


async def read_upload(request: Request, attachment: Attachment) -> Found:
    return await in_pool(request, read_file, await request.screen.download(attachment, MAX_FILE), attachment.name)


async def exported(request: Request, persona: Persona, shapes: list[Shape]) -> list[File]:
    picture = (
        await request.services.personas.picture(request.services.redis, persona.picture) if persona.picture else None
    )
    if len(persona.lore.entries) > ENTRIES_FOR_POOL:
        return [await in_pool(request, write_file, persona, picture, shape) for shape in shapes]
    return [await asyncio.to_thread(write_file, persona, picture, shape) for shape in shapes]


def namesake(request: Request, name: str) -> Persona | None:
    return next((persona for persona in request.roster if fold(persona.name) == fold(name)), None)


async def save(request: Request, persona: Persona, picture: bytes | None = None) -> Persona:
    """Store a new persona, or a new version of the one with its id. Raises UserError if the space cannot take it."""
    services, space = request.services, request.chat.space
    before = next((one for one in request.roster if one.id == persona.id), None)
    others = [one for one in request.roster if one is not before]
    for name, reason in editing.forbidden(persona, before, services.models.choices).items():
        raise UserError(tr("That will not do for {name}: {reason}.", name=name, reason=reason))
    if before and not persona.safety:
        persona = persona.model_copy(update={"safety": safety_rules(before, persona.instructions)})
    sizes = services.redis.pipeline(transaction=False)
    for other in others:
        sizes.hstrlen(made.MADE(space), other.id)
    editing.check_fits(persona, others, sum(await sizes.execute()))
    if picture:
        picture_id = await made.keep_picture(services.redis, request.tx, picture)
        persona = persona.model_copy(update={"picture": picture_id})
    if before and before.picture != persona.picture:
        made.forget_picture(request.tx, before.picture)
    made.save(request.tx, space, persona)
    request.roster = [persona if one is before else one for one in request.roster] + [persona] * (not before)
    return persona


async def install(request: Request, found: Found, name: str = "") -> None:
    """Add the file's persona, under `name` if given. One of the same name is updated, and keeps its memories."""
    assert found.persona
    persona = editing.edited(found.persona, {"name": name}) if name else found.persona
    before = namesake(request, persona.name)
    others = [one for one in request.roster if one is not before]
    persona = editing.made_safe(persona, before, others, request.services.models.choices, found.receipt)
    picture = before.picture if before and not persona.avatar else ""
    previous = await exported(request, before, ["yaml"]) if before else []
    identity = {"id": before.id if before else made.new_id(), "picture": picture}
    persona = await save(request, persona.model_copy(update=identity), found.picture)
    if found.kind == "persona file":
        news = tr(
            "Updated {name} from a persona file." if before else "Installed {name} from a persona file.",
            name=persona.name,
        )
    else:
        news = tr(
            "Updated {name} from a {format} card." if before else "Installed {name} from a {format} card.",
            name=persona.name,
            format=found.format,
        )
    lines = [news, *found.receipt.lines()]
    if before:
        await request.screen.notify(Notice("\n".join([*lines, *cautions(request, persona)])))
        kept = tr(
            "{name} keeps its memories, and the earlier version is attached. "
            "To have both, send one of them with /card and another name.",
            name=persona.name,
        )
        await request.screen.confide(Notice(kept, files=previous))
    else:
        await introduce(request, persona, lines)


async def attach_lore(request: Request, found: Found, persona: Persona) -> Notice:
    entries = (await save(request, editing.with_lore(persona, found.lore))).lore.entries
    total = lore_entries(len(entries))
    replaced = len(persona.lore.entries) + len(found.lore.entries) - len(entries)
    if replaced:
        total = tr("{entries} ({replaced} replaced by the file's versions)", entries=total, replaced=replaced)
    news = tr("{name} now has {entries}. /why shows which of them fire.", name=persona.name, entries=total)
    return Notice("\n".join([news, *found.receipt.lines()]))


async def introduce(request: Request, persona: Persona, lines: list[str]) -> None:
    """Say how to reach a new persona, and let it greet if it is present."""
    cast = [persona] if request.chat.private else present(request.message, request.roster, request.state)[1]
    if request.chat.private:
        request.effects.change(persona=persona.id)
        how = tr("You are now talking to {name}. /persona switches back.", name=persona.name)
    elif persona in cast:
        how = tr("Say “{name}” in a message to talk to them.", name=short_name(persona, cast))
        if left := listed([one.name for one in request.cast if one not in cast]):
            how += " " + tr("The bundled personas step back: {names}. /cast add brings one in again.", names=left)
    else:
        how = tr("They are not in this chat's cast yet: /cast add {name} brings them in.", name=persona.name)
    await request.screen.notify(Notice("\n".join([*lines, how, *cautions(request, persona)])))
    if persona in cast:
        request.intent = replace(request.intent, persona=persona, cast=cast)
        await greet(request, persona)


def cautions(request: Request, persona: Persona) -> list[str]:
    """Why the persona might not behave as its text says."""
    models, lines = request.services.models, []
    if persona.id in request.state.instructions:
        lines.append(tr("In this chat, /ci still replaces its instructions; /ci reset ends that."))
    elif models.count(persona.instructions) > models.budget(request.setup.model(persona)) * 0.55:
        lines.append(tr("Its instructions are long for this model's window, so their end may be cut."))
    return lines
