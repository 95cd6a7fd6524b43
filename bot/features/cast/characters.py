"""Making, importing, editing, exporting and deleting a space's own personas."""

import re
from collections.abc import Iterator, Mapping

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Attachment, Form, FormField, Notice, UserError
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.features.cast.cards import containers, editing, install
from greenroom.bot.features.cast.cards.reading import MAX_FILE
from greenroom.bot.features.cast.cards.receipt import lore_entries
from greenroom.bot.features.cast.cards.writing import Shape
from greenroom.bot.features.cast.offers import OFFER
from greenroom.bot.personas import made
from greenroom.bot.personas.roster import choose, find
from greenroom.bot.personas.safety import safety_rules
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request, ask_first, command
from greenroom.bot.store import unpack

FORM_CHARACTERS = 4000
FORM_LABELS = {
    "name": translatable("Name"),
    "instructions": translatable("Instructions: who they are, how they talk"),
    "greeting": translatable("Greeting"),
    "avatar": translatable("Avatar: a picture's https address"),
    "voice": translatable("Voice"),
}
SHAPES: dict[str, Shape] = {"yaml": "yaml", "yml": "yaml", "json": "json", "v2": "json", "card": "json", "png": "png"}
ACTION = re.compile(r"(?:(edit|delete|remove|install|import|lore|export)(?:\s+|$))?(.*)", re.I | re.S)
COLON = re.compile("[:：]")


def _form(title: str, submits: str, values: Mapping[str, str]) -> Form:
    """A text that is too long for a dialog is left out of it, and so stays as it is."""
    fields = [
        FormField(
            name, tr(label), value, long=name in ("instructions", "greeting"), required=name in ("name", "instructions")
        )
        for name, label in FORM_LABELS.items()
        if len(value := values.get(name, "")) <= FORM_CHARACTERS
    ]
    return Form(shorten(title, 45), submits, fields)


async def _create_form(request: Request, text: str) -> Form | None:
    name, instructions = [*COLON.split(text, 1), ""][:2]
    if instructions.strip() or not await request.is_moderator():
        return None
    return _form(tr("A new persona"), "/create", {"name": name.strip()})


@command(
    "Personas",
    menu="moderators",
    example="Mirelle: You keep a lighthouse, and trust nobody.",
    private=True,
    takes_file=True,
    form=_create_form,
)
async def create(request: Request, description: str = "") -> None:
    """Make a persona for this server or chat alone, as name: instructions.

    A picture sent with it becomes the avatar. `/card` edits, exports and deletes it.
    """
    await request.require_moderator("make a persona")
    given = _form_answers(request) or dict(zip(("name", "instructions"), COLON.split(description, 1), strict=False))
    if not (given.get("name", "").strip() and given.get("instructions", "").strip()):
        raise UserError(
            tr(
                "Write it as /create name: instructions, such as /create Mirelle: You keep a lighthouse. To "
                "import a character card, send it with /card."
            )
        )
    persona = editing.edited(Persona(id=made.new_id(), name="?", instructions="?"), given)
    persona = await install.save(request, persona, await _uploaded_avatar(request))
    said = tr("Made {name}. /card edit {name} changes them.", name=persona.name)
    await install.introduce(request, persona, [await request.screen.receipt_for_secret(said)])


def _form_answers(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.message.fields.items() if name in FORM_LABELS}


async def _uploaded_avatar(request: Request) -> bytes | None:
    if not request.message.attachments:
        return None
    return await install.in_pool(
        request, containers.avatar, await request.screen.download(request.message.attachments[0], MAX_FILE)
    )


def _action(text: str) -> tuple[str, str]:
    parts = ACTION.fullmatch(text)
    assert parts
    return (parts[1] or "").lower(), parts[2].strip()


def _lane(text: str) -> Lane:
    return "quick" if _action(text)[0] in ("", "export") else "main"


async def _card_choices(request: Request) -> list[str]:
    return [f"{action} {persona.name}" for action in ("export", "edit", "delete") for persona in request.roster]


async def _edit_form(request: Request, text: str) -> Form | None:
    action, name = _action(text)
    if action != "edit" or COLON.search(name) or not await request.is_moderator():
        return None
    persona = _named(request, name)
    return _form(
        tr("Edit {name}", name=persona.name),
        f"/card edit {persona.id}",
        {key: getattr(persona, key) for key in FORM_LABELS},
    )


@command(
    "Personas",
    menu="moderators",
    lane=_lane,
    example="Juniper yaml",
    private=True,
    takes_file=True,
    suggest=_card_choices,
    form=_edit_form,
)
async def card(request: Request, what: str = "") -> Notice | None:
    """Import, export, edit or delete a persona.

    Send it with a character card (PNG, JSON or CHARX) or a persona's YAML to install that, or as `/card NAME` with a
    world file to add lore. `/card NAME` alone exports; add `yaml`, `json` or `png` for one format.
    `/card edit NAME field: text` changes a field, and `/card edit NAME` with a picture sets the avatar.
    `/card delete NAME` deletes.
    """
    await request.require_moderator("add, edit or export personas")
    action, rest = _action(what)
    if action == "edit":
        return await _edit(request, rest)
    if action in ("delete", "remove"):
        return await _delete(request, rest)
    if request.message.attachments:
        await _import_uploads(request, rest)
    elif action in ("install", "import", "lore"):
        await _accept_offer(request, rest)
    else:
        await request.screen.confide(await _export(request, rest))
    return None


def _named(request: Request, name: str) -> Persona:
    return choose(name, request.roster) if name else request.persona


def _name_and_shape(request: Request, text: str) -> tuple[str, Shape | None]:
    """`NAME`, `NAME [as] FORMAT` or `FORMAT NAME`."""
    if not find(text, request.roster):
        if (last := re.fullmatch(r"(.*?)\s*(?:\bas )?\b(\w+)", text[:200])) and last[2].lower() in SHAPES:
            return last[1], SHAPES[last[2].lower()]
        first, _, rest = text.partition(" ")
        if first.lower() in SHAPES:
            return rest.strip(), SHAPES[first.lower()]
    return text, None


async def _export(request: Request, text: str) -> Notice:
    name, shape = _name_and_shape(request, text)
    persona = _named(request, name)
    shapes: list[Shape] = [shape] if shape else ["yaml", "png" if persona.picture else "json"]
    presets = persona.presets | request.state.presets.get(persona.id, {})
    instructions = request.setup.instructions(persona)
    changed = {"instructions": instructions, "presets": presets, "safety": safety_rules(persona, instructions)}
    here = persona.model_copy(update=changed)
    kinds = listed(
        ["YAML" if shape == "yaml" else tr("a V2 card ({format})", format=shape.upper()) for shape in shapes]
    )
    about = tr(
        "{name}, as {formats}. Send a file back with /card to install it, here or elsewhere.",
        name=persona.name,
        formats=kinds,
    )
    return Notice(about, files=await install.exported(request, here, shapes))


async def _import_uploads(request: Request, name: str) -> None:
    uploads = request.message.attachments
    for upload in uploads:
        try:
            await _import(request, upload, name, rename=len(uploads) == 1)
            request.effects.keep()
        except UserError as error:
            if len(uploads) == 1:
                raise
            await request.screen.notify(Notice(f"{shorten(upload.name, 60)}: {error}"))


async def _import(request: Request, upload: Attachment, name: str, rename: bool = True) -> None:
    found = await install.read_upload(request, upload)
    if found.persona:
        await install.install(request, found, name if rename else "")
    else:
        persona = _named(request, name or request.persona.id)
        await request.screen.notify(await install.attach_lore(request, found, persona))


async def _edit(request: Request, text: str) -> Notice:
    persona, changes = _requested_edit(request, text)
    changes = {name: typed for name, typed in changes.items() if typed != getattr(persona, name, None)}
    picture = await _uploaded_avatar(request)
    if picture:
        changes["avatar"] = ""
    if not changes and request.message.fields:
        return Notice(tr("{name} is unchanged.", name=persona.name))
    if not changes:
        return Notice(
            tr(
                "Write /card edit {name} field: text, or “field: none” to clear one. The fields are {fields}. For"
                " an avatar, send /card edit {name} with a picture.",
                name=persona.name,
                fields=listed(editing.EDITABLE),
            )
        )
    changed = editing.edited(persona, changes)
    changed = changed.model_copy(update={"picture": ""} if "avatar" in changes else {})
    changed = await install.save(request, changed, picture)
    lines = [
        tr("Changed {name}'s {fields}.", name=changed.name, fields=listed(list(changes))),
        *install.cautions(request, changed),
    ]
    if not made.is_made(persona):
        lines.append(
            tr("The operator's version stays as it is, and /card delete {name} brings it back here.", name=changed.name)
        )
    return Notice("\n".join(lines))


def _requested_edit(request: Request, text: str) -> tuple[Persona, dict[str, str]]:
    """`NAME field: text`, `field: text` for the current persona, or `NAME: instructions`."""
    if find(text, request.roster) or not COLON.search(text):
        return _named(request, text), _form_answers(request)
    head, value = (part.strip() for part in COLON.split(text, 1))
    if persona := find(head, request.roster):
        return persona, {"instructions": value}
    *name, field = head.split() or [""]
    return _named(request, " ".join(name)), {field.lower(): value}


async def _delete(request: Request, name: str) -> Notice:
    if not name:
        raise UserError(tr("Say which one: /card delete NAME."))
    if request.confirmed and not find(name, request.roster):
        return Notice(tr("That persona is gone already."))
    persona, space = choose(name, request.roster), request.chat.space
    if not await request.services.redis.hexists(made.MADE(space), persona.id):
        raise UserError(
            tr(
                "{name} is the operator's, and cannot be deleted. /cast keeps a persona out of a group.",
                name=persona.name,
            )
        )
    own = made.is_made(persona)
    if request.confirmed:
        made.remove(request.tx, space, persona)
        return Notice(tr("Deleted {name}." if own else "{name} is back to the operator's version.", name=persona.name))
    return ask_first(request, " ".join(_what_deleting_does(persona)), f"delete {persona.id}")


def _what_deleting_does(persona: Persona) -> Iterator[str]:
    name, entries = persona.name, lore_entries(len(persona.lore.entries))
    if made.is_made(persona):
        if persona.lore:
            yield tr("This deletes {name}, with {entries}, in every chat here.", name=name, entries=entries)
        else:
            yield tr("This deletes {name}, in every chat here.", name=name)
        yield tr("What was said stays in the history, but a new persona of that name will remember none of it.")
    else:
        yield tr("This drops the changes made here to {name}, and brings back the operator's version.", name=name)
    yield tr("/card {name} saves a copy first.", name=name)


async def _accept_offer(request: Request, code: str) -> None:
    offer = await request.services.redis.hgetall(OFFER(request.chat.id, code or "last"))
    if not offer:
        raise UserError(tr("No card is waiting here. Send the file with /card as its caption."))
    await _import(request, unpack(Attachment, offer[b"file"]), offer[b"for"].decode())
    request.tx.delete(OFFER(request.chat.id, code or "last"))
