"""Choosing who speaks, and with which instructions."""

import re
from dataclasses import replace

from greenroom.bot.base.messages import Button, Form, FormField, Notice, UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.personas.names import named
from greenroom.bot.personas.roster import choose, find
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Ask, Request, Result, command, reads_when_bare
from greenroom.bot.reply.respond import greet

MOST_INSTRUCTIONS = 16_000
MOST_PRESETS = 25
MOST_BUTTONS = 24
FORM_CHARACTERS = 4000
PRESET_ACTION = re.compile(r"(save|use|delete)(?:\s+([\w-]{1,40}))?", re.I)


async def persona_names(request: Request) -> list[str]:
    return [persona.name for persona in request.roster]


@command("Personas", lane=reads_when_bare, example="Juniper", suggest=persona_names)
async def persona(request: Request, name: str = "") -> Result:
    """List the personas, or switch to one.

    In a group, the current persona answers @mentions; the others answer to their names.
    """
    if not name:
        lines = [
            f"{'▸' if one.id == request.persona.id else '•'} {one.name}"
            + (f": {shorten(one.description, 100)}" if one.description else "")
            for one in request.roster
        ]
        buttons = [Button(shorten(one.name, 40), f"/persona {one.id}") for one in request.roster[:MOST_BUTTONS]]
        return Notice("\n".join([*lines, "", "Switch with /persona and a name."]), buttons=buttons)
    await request.require_moderator("switch the persona")
    chosen = choose(name, request.roster)
    if not request.chat.private and chosen not in request.cast:
        raise UserError(f"{chosen.name} is not in this chat's cast. Add them with /cast add {chosen.name}.")
    request.effects.change(persona=chosen.id)
    if not request.chat.private:
        return Notice(f"{chosen.name} now answers here when nobody else is named.")
    request.intent = replace(request.intent, persona=chosen, cast=[chosen])
    notice = Notice(f"You are now talking to {chosen.name}. Each persona keeps its own memories.")
    if await request.services.transcript.latest(request.audience, request.state.conversation, 1):
        return notice
    await greet(request, chosen, notice)
    return None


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


@command("Personas", example="Sum up our plan in three lines.", prefix=True)
async def system(request: Request, text: str) -> Ask:
    """Give an instruction for one reply, made at once. It is not kept."""
    await request.require_moderator("give a system instruction")
    return Ask("", instruction=text)


@command("Personas", lane=reads_when_bare, example="Juniper, Corvane", suggest=persona_names)
async def cast(request: Request, names: str = "") -> Notice:
    """Show or set the personas present in a group.

    One that is absent neither hears nor later recalls what is said. Also `/cast add NAME`, `/cast remove NAME` and
    `/cast all`.
    """
    if request.chat.private:
        return Notice(
            f"In a private chat only the current persona, {request.persona.name}, is present. "
            "Open a message with another's name to bring them in for that message."
        )
    if names:
        await request.require_moderator("change the cast")
        everyone = fold(names) in ("all", "everyone", "reset")
        chosen = request.roster if everyone else _new_cast(request, names)
        request.effects.change(cast=None if everyone else [one.id for one in chosen], cast_since=request.message.at)
    else:
        chosen = list(request.cast)
    absent = [one.name for one in request.roster if one not in chosen]
    away = f" Absent, and hearing nothing: {listed(absent)}." if absent else ""
    return Notice(f"Present: {listed([one.name for one in chosen]) or 'nobody'}.{away}")


def _new_cast(request: Request, names: str) -> list[Persona]:
    action = re.match(r"(add\s|\+|remove\s|-)?\s*", names, re.I)
    assert action
    given = _each_named(names[action.end() :], request.roster)
    match (action[1] or "").strip().lower():
        case "add" | "+":
            given = [one for one in request.roster if one in request.cast or one in given]
        case "remove" | "-":
            given = [one for one in request.cast if one not in given]
    if not given:
        raise UserError("A cast needs at least one persona.")
    return given


def _each_named(names: str, roster: list[Persona]) -> list[Persona]:
    """Every name must be known: a misspelt one would leave someone in the room, or out of it."""
    found: list[Persona] = []
    for part in filter(None, map(str.strip, re.split(r"[,;、，]|\s(?:and|&)\s", names))):
        words = part.split()
        while words:
            size = next((n for n in range(len(words), 0, -1) if find(" ".join(words[:n]), roster)), 1)
            found += named(" ".join(words[:size]), roster)[:1] or [choose(" ".join(words[:size]), roster)]
            words = words[size:]
    return list({one.id: one for one in found}.values())
