"""Choosing who speaks."""

import re
from dataclasses import replace
from functools import partial

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import fold, listed, shorten
from greenroom.bot.personas.names import named
from greenroom.bot.personas.roster import choose, find
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request, Result, command, reads_when_bare
from greenroom.bot.reply.reading import present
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
        lines = [_list_line(request, one) for one in request.roster]
        buttons = [Button(shorten(one.name, 40), f"/persona {one.id}") for one in request.roster[:MOST_BUTTONS]]
        return Notice("\n".join([*lines, "", tr("Switch with /persona and a name.")]), buttons=buttons)
    await request.require_moderator("switch the persona")
    chosen = choose(name, request.roster)
    if not request.chat.private and chosen not in request.cast:
        raise UserError(tr("{name} is not in this chat's cast. Add them with /cast add {name}.", name=chosen.name))
    request.effects.change(persona=chosen.id)
    if not request.chat.private and request.state.answer == "always":
        return Notice(tr("{name} now answers here when nobody else is named.", name=chosen.name))
    if not request.chat.private:
        said = tr("{name} now answers @mentions here, and the others answer to their names.", name=chosen.name)
        return Notice(said + " " + tr("To have every message answered, send /settings answer always."))
    request.intent = replace(request.intent, persona=chosen, cast=[chosen])
    notice = Notice(tr("You are now talking to {name}. Each persona keeps its own memories.", name=chosen.name))
    if await request.services.transcript.latest(request.audience, request.state.conversation, 1):
        return notice
    await greet(request, chosen, notice)
    return None


def _list_line(request: Request, one: Persona) -> str:
    here = request.chat.private or one in request.cast
    name = one.name if here else tr("{name} (absent)", name=one.name)
    mark = "▸" if here and one.id == request.persona.id else "•"
    return f"{mark} {name}" + (f": {shorten(one.description, 100)}" if one.description else "")


@command(
    "Personas",
    menu="moderators",
    only_in="groups",
    lane=reads_when_bare,
    example="Juniper, Corvane",
    suggest=persona_names,
)
async def cast(request: Request, names: str = "") -> Notice:
    """Show or set the personas present in a group.

    One that is absent neither hears nor later recalls what is said. Also `/cast add NAME`, `/cast remove NAME`,
    `/cast all`, `/cast none` and `/cast reset`.
    """
    if request.chat.private:
        return Notice(
            tr("In a private chat only the current persona, {name}, is present.", name=request.persona.name)
            + " "
            + tr("Open a message with another's name to bring them in for that message.")
        )
    if names:
        await request.require_moderator("change the cast")
        _change_cast(request, names)
    chosen = present(request.message, request.roster, request.state)[1]
    lines = [tr("Present: {names}.", names=listed([one.name for one in chosen])) if chosen else tr("Present: nobody.")]
    if absent := [one.name for one in request.roster if one not in chosen]:
        lines.append(tr("Absent, and hearing nothing: {names}.", names=listed(absent)))
    return Notice(" ".join(lines))


def _change_cast(request: Request, names: str) -> None:
    word, change = fold(names).rstrip(".!"), partial(request.effects.change, cast_since=request.message.at)
    if word == "reset" and request.chat.channel:
        request.setup.follow_channel(request.tx, ("cast", "invited", "cast_since"))
    elif word in ("all", "everyone", "reset"):
        change(cast=None, invited=[] if word == "reset" else "all")
    elif word in ("none", "nobody", "off") and not find(word, request.roster):
        change(cast=[])
    else:
        change(**_new_cast(request, names))


def _new_cast(request: Request, names: str) -> dict[str, object]:
    action = re.match(r"(add\s|\+|remove\s|-)?\s*", names, re.I)
    assert action
    given, state = _each_named(names[action.end() :], request.roster), request.state
    match (action[1] or "").strip().lower():
        case "add" | "+" if state.cast is None:  # it stays open to personas that are made later
            invited = "all" if state.invited == "all" else sorted({*state.invited, *(one.id for one in given)})
            return {"cast": None, "invited": invited}
        case "add" | "+":
            given = [one for one in request.roster if one in request.cast or one in given]
        case "remove" | "-":
            given = [one for one in request.cast if one not in given]
    if not given:
        raise UserError(tr("A cast needs at least one persona. To have nobody here, send /cast none."))
    return {"cast": [one.id for one in given]}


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
