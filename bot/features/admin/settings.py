"""A chat's own settings: /settings, with its table, and /model."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from greenroom.bot.base.cities import zone_of
from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Button, Chat, Notice, UserError
from greenroom.bot.base.text import did_you_mean, listed, shorten
from greenroom.bot.features.admin import languages, roles
from greenroom.bot.memory.audiences import SHARED
from greenroom.bot.reply import Request, Services, command, features, reads_when_bare
from greenroom.bot.store import Transaction, defer, job

ON_OFF = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
ANSWERING = {
    "named": translatable("Personas now answer here only when they are named, replied to or @mentioned."),
    "always": translatable("{name} now answers every message here that names nobody else. /persona chooses another."),
    "sometimes": translatable("Personas now answer when they are named, and join in unasked now and then."),
}
COMMAND_OF = {"instructions": "ci"}


def in_groups(chat: Chat) -> bool:
    return not chat.private


@dataclass(frozen=True)
class Setting:
    """One row of /settings."""

    name: str
    about: str  # translatable
    value: Callable[[Request], Awaitable[str]]
    # Given what was typed after the name, which may be nothing. Only a moderator gets this far.
    change: Callable[[Request, str], Awaitable[Notice]]
    choices: Sequence[str] = ()  # offered as completions
    where: Callable[[Chat], bool] = lambda _: True


def _switch(name: str, about: str, where: Callable[[Chat], bool] = lambda _: True) -> Setting:
    async def value(request: Request) -> str:
        if name == "share":
            on = await request.services.redis.sismember(SHARED(request.chat.space), request.chat.id)
        else:
            on = getattr(request.setup if name == "streaming" else request.state, name)
        return "on" if on else "off"

    async def change(request: Request, typed: str) -> Notice:
        if (on := ON_OFF.get(typed.lower())) is None:
            raise UserError(tr("Write /settings {name} on, or /settings {name} off.", name=name))
        if name == "share":
            (request.tx.sadd if on else request.tx.srem)(SHARED(request.chat.space), request.chat.id)
        else:
            request.effects.change(**{name: on})
        if on:
            return Notice(tr("{name} is now on ({about}).", name=name, about=tr(about)))
        return Notice(tr("{name} is now off ({about}).", name=name, about=tr(about)))

    return Setting(name, about, value, change, ("on", "off"), where)


async def _zone(request: Request) -> str:
    return str(request.setup.zone)


async def set_zone(request: Request, name: str) -> Notice:
    if not name:
        raise UserError(tr("Name a zone, as in /settings timezone Asia/Seoul."))
    zone = "" if name.lower() == "reset" else (await zone_of(name, "/settings timezone")).key
    request.effects.change(timezone=zone)
    _tell_of_zone(request.tx, request.chat)
    return Notice(tr("This chat's time zone is now {zone}.", zone=request.setup.zone))


def _tell_of_zone(tx: Transaction, chat: Chat) -> None:
    for feature in features():
        if feature.zone_changed:
            feature.zone_changed(tx, chat.id)
    if not (chat.channel or chat.private):
        defer(tx, tell_threads_of_zone.name, chat.id)


@job("threads_zone")
async def tell_threads_of_zone(services: Services, channel: str) -> None:
    tx = services.redis.pipeline()
    for thread in await services.chats.threads(channel):
        _tell_of_zone(tx, thread)
    await tx.execute()


async def _answering(request: Request) -> str:
    return request.state.answer


async def _change_answering(request: Request, typed: str) -> Notice:
    if (mode := typed.lower()) not in ANSWERING:
        raise UserError(tr("Write /settings answer named, /settings answer always or /settings answer sometimes."))
    request.effects.change(answer=mode)
    if not request.cast:
        return Notice(tr("That will hold once this chat has a cast. Nobody is present now: /cast brings them in."))
    return Notice(tr(ANSWERING[mode], name=request.persona.name))


async def _own_choices(request: Request) -> str:
    chosen = request.setup.layers.chosen
    own = [COMMAND_OF.get(name, name) for name in chosen if name not in ("invited", "cast_since")]
    return tr("all but {settings}", settings=listed(sorted(own))) if own else "all"


async def _follow_channel(request: Request, typed: str) -> Notice:
    if typed.lower() != "all":
        raise UserError(tr("Write /settings follow all, to drop what this thread has set itself but its presets."))
    request.setup.follow_channel(request.tx, request.setup.layers.chosen.keys() - {"presets"})
    _tell_of_zone(request.tx, request.chat)
    return Notice(tr("This thread follows its channel again."))


SETTINGS = [
    Setting("timezone", translatable("the zone of reminders and of the time that personas see"), _zone, set_zone),
    Setting(
        "language", translatable("the language of my notices"), languages.value, languages.change, languages.CHOICES
    ),
    _switch("streaming", translatable("show replies as they are written")),
    _switch("recall", translatable("recall from long-term memory")),
    _switch("tools", translatable("let personas use tools when they are asked in plain words")),
    Setting(
        "answer",
        translatable("when personas speak: named, always or sometimes"),
        _answering,
        _change_answering,
        tuple(ANSWERING),
        in_groups,
    ),
    _switch("record", translatable("remember every message, not only those around a reply"), in_groups),
    _switch("share", translatable("let the whole server recall this chat"), in_groups),
    _switch("proxies", translatable("count posts through proxy bots as their players' characters"), in_groups),
    _switch("listen", translatable("transcribe every voice note, to hear whether it names a persona"), in_groups),
    Setting(
        "follow",
        translatable("what this thread takes from its channel"),
        _own_choices,
        _follow_channel,
        ("all",),
        lambda chat: bool(chat.channel),
    ),
    Setting(
        "roles",
        translatable("the roles that may talk, in the whole server"),
        roles.talkers,
        roles.change_talkers,
        ("everyone",),
        roles.in_servers,
    ),
    Setting(
        "moderators",
        translatable("the roles that moderate, besides Manage Server"),
        roles.moderators,
        roles.change_moderators,
        ("none",),
        roles.in_servers,
    ),
]


def _offered(request: Request) -> dict[str, Setting]:
    return {setting.name: setting for setting in SETTINGS if setting.where(request.chat)}


async def _setting_choices(request: Request) -> list[str]:
    return [f"{name} {choice}".strip() for name, one in _offered(request).items() for choice in one.choices or [""]]


@command("Running it", menu="moderators", lane=reads_when_bare, example="timezone Asia/Seoul", suggest=_setting_choices)
async def settings(request: Request, change: str = "") -> Notice:
    """Show or change this chat's settings.

    `timezone` takes a city, a zone or an offset, and `language` a code such as `es`, or `auto`.
    `streaming`, `recall` and `tools`, and in groups `record`, `share`, `proxies`
    and `listen`, take `on` or `off`. `answer` takes `named`, `always` or `sometimes`.
    In a thread, `follow all` drops what it has set itself.
    In a Discord server, `roles` and `moderators` take the roles that may talk, and those that moderate.
    """
    if not change:
        return await _show(request)
    await request.require_moderator("change the settings")
    change = re.sub(r"(?i)^(time[ _-]zone|tz)\b", "timezone", change)
    name, value = [*re.split(r"\s*[=:]\s*|\s+", change, maxsplit=1), ""][:2]
    offered = _offered(request)
    if not (setting := offered.get(name.lower())):
        hint = did_you_mean(name, offered) or " " + tr("There are {names}.", names=listed(list(offered)))
        raise UserError(tr("There is no setting called {name} here.", name=shorten(name.lower(), 40)) + hint)
    return await setting.change(request, value)


async def _show(request: Request) -> Notice:
    lines, buttons = [], []
    for name, setting in _offered(request).items():
        value = await setting.value(request)
        lines.append(f"{name} {value} – {tr(setting.about)}")
        if setting.choices == ("on", "off"):
            label = tr("Turn {name} off", name=name) if value == "on" else tr("Turn {name} on", name=name)
            buttons.append(Button(label, f"/settings {name} {'off' if value == 'on' else 'on'}"))
    return Notice("\n".join([*lines, "", tr("Change one as in /settings timezone Asia/Seoul.")]), buttons=buttons)


def _model(request: Request) -> str:
    return request.setup.model(request.persona)


async def _model_choices(request: Request) -> list[str]:
    return request.services.models.choices


@command("Running it", menu="moderators", lane=reads_when_bare, suggest=_model_choices)
async def model(request: Request, name: str = "") -> Notice:
    """Show the chat's model, or switch to another that the operator offers."""
    choices = request.services.models.choices
    if not name:
        using = tr("{name} answers here with {model}.", name=request.persona.name, model=_model(request))
        if len(choices) == 1:
            return Notice(using + " " + tr("The operator can offer more in GREENROOM_MODELS."))
        buttons = [Button(shorten(choice, 40), f"/model {choice}") for choice in choices[:24]]
        return Notice(using + " " + tr("The choices are {choices}.", choices=listed(choices)), buttons=buttons)
    await request.require_moderator("switch the model")
    chosen = next((choice for choice in choices if choice.lower() == name.lower()), "")
    if not chosen and name.lower() != "reset":
        raise UserError(
            tr("{name} is not on offer. Choose from {choices}.", name=shorten(name, 60), choices=listed(choices, "or"))
        )
    request.effects.change(model=chosen)
    return Notice(tr("This chat now uses {model}.", model=_model(request)))
