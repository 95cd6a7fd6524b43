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
    return ["reset", *(f"use {name}" for name in _presets(request))]


async def _ci_form(request: Request, text: str) -> Form | None:
    instructions = request.setup.instructions(request.persona)
    if text or len(instructions) > FORM_CHARACTERS or not await request.is_moderator():
        return None
    field = FormField("instructions", "Instructions in this chat", instructions, long=True)
    return Form(shorten(f"Instructions for {request.persona.name}", 45), "/ci", [field])


@command("Personas", lane=reads_when_bare, example="Answer in rhyme.", prefix=True, suggest=_ci_choices, form=_ci_form)
async def ci(request: Request, text: str = "") -> Notice:
    """Show or replace the current persona's instructions in this chat.

    `/ci reset` brings back its own. `/ci save NAME`, `/ci use NAME` and `/ci delete NAME` manage presets.
    """
    who = request.persona
    typed_in_form = request.message.fields.get("instructions", "").strip()
    if not (text or typed_in_form):
        presets = list(_presets(request))
        whose = "set in this chat; /ci reset undoes that" if who.id in request.state.instructions else "its own"
        about = f"{who.name}'s instructions ({whose}):\n\n{request.setup.instructions(who)}"
        buttons = [Button(f"Use {name}", f"/ci use {name}") for name in presets[:MOST_BUTTONS]]
        return Notice(about + (f"\n\nPresets: {listed(presets)}." if presets else ""), buttons=buttons)
    await request.require_moderator("change the instructions")
    if text.lower() == "reset":
        _instruct(request, "")
        if who.id in request.state.instructions:
            return Notice(tr("{name} is back to the channel's instructions.", name=who.name))
        return Notice(f"{who.name} is back to its own instructions.")
    if action := PRESET_ACTION.fullmatch(text):
        return _manage_preset(request, action[1].lower(), action[2])
    if text.lower().startswith("use ") and fold(text[4:].strip()) in map(fold, _presets(request)):
        return _manage_preset(request, "use", text[4:].strip())
    if len(instructions := typed_in_form or text) > MOST_INSTRUCTIONS:
        raise UserError(f"Instructions can be up to {MOST_INSTRUCTIONS:,} characters long.")
    _instruct(request, instructions)
    return Notice(f"{who.name} has new instructions in this chat, until /ci reset.")


def _instruct(request: Request, text: str) -> None:
    changed = request.state.instructions | {request.persona.id: text}
    request.effects.change(instructions={persona: words for persona, words in changed.items() if words})


def _manage_preset(request: Request, action: str, name: str | None) -> Notice:
    who, presets = request.persona, _presets(request)
    if not name:
        raise UserError(f"Give the preset a one-word name, as in /ci {action} formal.")
    name = next((known for known in presets if fold(known) == fold(name)), name)
    own = dict(request.state.presets.get(who.id, {}))
    if action == "save":
        if len(own) >= MOST_PRESETS and name not in own:
            raise UserError(f"A persona can have {MOST_PRESETS} presets in a chat. Remove one with /ci delete NAME.")
        request.effects.change(presets=request.state.presets | {who.id: own | {name: request.setup.instructions(who)}})
        return Notice(f"Saved {who.name}'s instructions as {name}. Bring them back with /ci use {name}.")
    if name not in presets:
        hint = did_you_mean(name, presets) or (f" There are {listed(list(presets))}." if presets else "")
        raise UserError(f"{who.name} has no preset called {name}.{hint}")
    if action == "use":
        _instruct(request, presets[name])
        return Notice(f"{who.name} now follows the preset {name}, until /ci reset.")
    if not own.pop(name, None):
        raise UserError(f"The preset {name} is in {who.name}'s own file, which a chat cannot change.")
    request.effects.change(presets=request.state.presets | {who.id: own})
    return Notice(f"Deleted the preset {name}.")


@command("Personas", example="Sum up our plan in three lines.", prefix=True, private=True, speaks=True)
async def system(request: Request, text: str) -> Ask:
    """Give an instruction for one reply, made at once. It is not kept."""
    await request.require_moderator("give a system instruction")
    return Ask("", instruction=text)
