"""A chat's own settings."""

import re

from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import did_you_mean, listed, shorten, time_zone
from greenroom.bot.memory.audiences import SHARED
from greenroom.bot.reply import Request, command, features, reads_when_bare

SWITCHES = {
    "streaming": "show replies as they are written",
    "recall": "recall from long-term memory",
    "tools": "let personas use tools when they are asked in plain words",
}
GROUP_SWITCHES = {
    "record": "remember every message, not only those around a reply",
    "share": "let the whole server recall this chat",
    "proxies": "count posts through proxy bots as their players' characters",
    "listen": "transcribe every voice note, to hear whether it names a persona",
}
ON_OFF = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


def _switches(request: Request) -> dict[str, str]:
    return SWITCHES if request.chat.private else SWITCHES | GROUP_SWITCHES


async def _setting_choices(request: Request) -> list[str]:
    return ["timezone", *(f"{name} {value}" for name in _switches(request) for value in ("on", "off"))]


@command("Running it", lane=reads_when_bare, example="timezone Asia/Seoul", suggest=_setting_choices)
async def settings(request: Request, change: str = "") -> Notice:
    """Show or change this chat's settings.

    `timezone` takes a zone or a city. `streaming`, `recall` and `tools`, and in groups `record`, `share`, `proxies`
    and `listen`, take `on` or `off`.
    """
    switches = _switches(request)
    if not change:
        values = await _values(request)
        lines = [f"{name} {'on' if values[name] else 'off'} – {about}" for name, about in switches.items()]
        flips = {name: "off" if values[name] else "on" for name in switches}
        buttons = [Button(f"Turn {name} {flip}", f"/settings {name} {flip}") for name, flip in flips.items()]
        how = "Change one as in /settings timezone Asia/Seoul."
        return Notice("\n".join([f"timezone {request.setup.zone.key}", *lines, "", how]), buttons=buttons)
    await request.require_moderator("change the settings")
    change = re.sub(r"(?i)^(time[ _-]zone|tz)\b", "timezone", change)
    name, value = [*re.split(r"\s*[=:]\s*|\s+", change, maxsplit=1), ""][:2]
    name = name.lower()
    if name == "timezone":
        return set_zone(request, value)
    if name not in switches:
        known = ["timezone", *switches]
        hint = did_you_mean(name, known) or f" There are {listed(known)}."
        raise UserError(f"There is no setting called {shorten(name, 40)} here.{hint}")
    if value.lower() not in ON_OFF:
        raise UserError(f"Write /settings {name} on, or /settings {name} off.")
    on = ON_OFF[value.lower()]
    if name == "share":
        (request.tx.sadd if on else request.tx.srem)(SHARED(request.chat.space), request.chat.id)
    else:
        request.effects.change(**{name: on})
    return Notice(f"{name} is now {'on' if on else 'off'}: I will {'' if on else 'not '}{switches[name]}.")


async def _values(request: Request) -> dict[str, bool]:
    services, state = request.services, request.state
    shared = await services.redis.sismember(SHARED(request.chat.space), request.chat.id)
    return state.model_dump() | {"share": bool(shared), "streaming": request.setup.streaming}


def set_zone(request: Request, name: str) -> Notice:
    if not name:
        raise UserError("Name a zone, as in /settings timezone Asia/Seoul.")
    try:
        request.effects.change(timezone="" if name.lower() == "reset" else time_zone(name).key)
    except ValueError as error:
        raise UserError(str(error)) from None
    for feature in features():
        if feature.zone_changed:
            feature.zone_changed(request.tx, request.chat.id)
    return Notice(f"This chat's time zone is now {request.setup.zone.key}.")


async def _model_choices(request: Request) -> list[str]:
    return request.services.models.choices


@command("Running it", lane=reads_when_bare, suggest=_model_choices)
async def model(request: Request, name: str = "") -> Notice:
    """Show the chat's model, or switch to another that the operator offers."""
    choices = request.services.models.choices
    if not name:
        using = f"{request.persona.name} answers here with {request.setup.model(request.persona)}."
        if len(choices) == 1:
            return Notice(f"{using} The operator can offer more in GREENROOM_MODELS.")
        buttons = [Button(shorten(choice, 40), f"/model {choice}") for choice in choices[:24]]
        return Notice(f"{using} The choices are {listed(choices)}.", buttons=buttons)
    await request.require_moderator("switch the model")
    chosen = next((choice for choice in choices if choice.lower() == name.lower()), "")
    if not chosen and name.lower() != "reset":
        raise UserError(f"{shorten(name, 60)} is not on offer. Choose from {listed(choices, 'or')}.")
    request.effects.change(model=chosen)
    return Notice(f"This chat now uses {request.setup.model(request.persona)}.")
