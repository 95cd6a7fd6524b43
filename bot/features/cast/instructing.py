"""The instructions that a moderator gives a persona in one chat."""

import re

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Form, FormField, Notice, UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.reply import Ask, Request, command, reads_when_bare

MOST_INSTRUCTIONS = 16_000
MOST_PRESETS = 25
MOST_BUTTONS = 24
FORM_CHARACTERS = 4000
PRESET_ACTION = re.compile(r"(save|use|delete)(?:\s+([\w-]{1,40}))?", re.I)


def _presets(request: Request) -> dict[str, str]:
    return request.persona.presets | request.state.presets.get(request.persona.id, {})


async def _ci_choices(request: Request) -> list[str]:
    return ["reset", *(f"use {name}" for name in _presets(request))] if await request.is_moderator() else []


async def _ci_form(request: Request, text: str) -> Form | None:
    instructions = request.setup.instructions(request.persona)
    if text or len(instructions) > FORM_CHARACTERS or not await request.is_moderator():
        return None
    field = FormField("instructions", tr("Instructions in this chat"), instructions, long=True)
    return Form(shorten(tr("Instructions for {name}", name=request.persona.name), 45), "/ci", [field])


@command(
    "Personas",
    menu="moderators",
    lane=reads_when_bare,
    example="Answer in rhyme.",
    prefix=True,
    private=True,
    suggest=_ci_choices,
    form=_ci_form,
)
async def ci(request: Request, text: str = "") -> Notice | None:
    """Show or replace the current persona's instructions in this chat.

    `/ci reset` brings back its own. `/ci save NAME`, `/ci use NAME` and `/ci delete NAME` manage presets.
    Only moderators see them, and in private.
    """
    who = request.persona
    typed_in_form = request.message.fields.get("instructions", "").strip()
    if not (text or typed_in_form):
        await request.require_moderator("see the instructions")
        await request.screen.confide(_shown(request))
        return None
    await request.require_moderator("change the instructions")
    if text.lower() == "reset":
        _instruct(request, "")
        if who.id in request.state.instructions:
            return Notice(tr("{name} is back to the channel's instructions.", name=who.name))
        return Notice(tr("{name} is back to its own instructions.", name=who.name))
    if action := PRESET_ACTION.fullmatch(text):
        return _manage_preset(request, action[1].lower(), action[2])
    if text.lower().startswith("use ") and fold(text[4:].strip()) in map(fold, _presets(request)):
        return _manage_preset(request, "use", text[4:].strip())
    if len(instructions := typed_in_form or text) > MOST_INSTRUCTIONS:
        raise UserError(tr("Instructions can be up to {most:,} characters long.", most=MOST_INSTRUCTIONS))
    _instruct(request, instructions)
    said = tr("{name} has new instructions in this chat, until /ci reset.", name=who.name)
    return Notice(await request.screen.receipt_for_secret(said))


def _shown(request: Request) -> Notice:
    who, presets = request.persona, list(_presets(request))
    if who.id in request.state.instructions:
        heading = tr("{name}'s instructions (set in this chat; /ci reset undoes that):", name=who.name)
    else:
        heading = tr("{name}'s instructions (its own):", name=who.name)
    parts = [
        heading,
        request.setup.instructions(who),
        *[tr("Presets: {names}.", names=listed(presets))] * bool(presets),
    ]
    buttons = [Button(tr("Use {name}", name=name), f"/ci use {name}") for name in presets[:MOST_BUTTONS]]
    return Notice("\n\n".join(parts), buttons=buttons)


def _instruct(request: Request, text: str) -> None:
    changed = request.state.instructions | {request.persona.id: text}
    request.effects.change(instructions={persona: words for persona, words in changed.items() if words})


def _manage_preset(request: Request, action: str, name: str | None) -> Notice:
    who, presets = request.persona, _presets(request)
    if not name:
        raise UserError(tr("Give the preset a one-word name, as in /ci {action} formal.", action=action))
    name = next((known for known in presets if fold(known) == fold(name)), name)
    own = dict(request.state.presets.get(who.id, {}))
    if action == "save":
        if len(own) >= MOST_PRESETS and name not in own:
            raise UserError(
                tr("A persona can have {most} presets in a chat. Remove one with /ci delete NAME.", most=MOST_PRESETS)
            )
        request.effects.change(presets=request.state.presets | {who.id: own | {name: request.setup.instructions(who)}})
        return Notice(
            tr(
                "Saved {name}'s instructions as {preset}. Bring them back with /ci use {preset}.",
                name=who.name,
                preset=name,
            )
        )
    if name not in presets:
        missing = tr("{name} has no preset called {preset}.", name=who.name, preset=name)
        raise UserError(missing + _preset_hint(request, name))
    if action == "use":
        _instruct(request, presets[name])
        return Notice(tr("{name} now follows the preset {preset}, until /ci reset.", name=who.name, preset=name))
    if not own.pop(name, None):
        raise UserError(
            tr("The preset {preset} is in {name}'s own file, which a chat cannot change.", name=who.name, preset=name)
        )
    request.effects.change(presets=request.state.presets | {who.id: own})
    return Notice(tr("Deleted the preset {preset}.", preset=name))


def _preset_hint(request: Request, name: str) -> str:
    if not (presets := list(_presets(request))):
        return ""
    if not request.chat.private:  # even a preset's name may give a secret away
        return " " + tr("/ci lists them.")
    return did_you_mean(name, presets) or " " + tr("There are {names}.", names=listed(presets))


@command(
    "Personas", menu="moderators", example="Sum up our plan in three lines.", prefix=True, private=True, speaks=True
)
async def system(request: Request, text: str) -> Ask:
    """Give an instruction for one reply, made at once. It holds for every take of that reply."""
    await request.require_moderator("give a system instruction")
    return Ask("", instruction=text)
