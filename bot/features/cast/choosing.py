"""Choosing who speaks."""

import re
from dataclasses import replace

from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import fold, listed, shorten
from greenroom.bot.personas.names import named
from greenroom.bot.personas.roster import choose, find
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request, Result, command, reads_when_bare
from greenroom.bot.reply.respond import greet

MOST_BUTTONS = 24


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
