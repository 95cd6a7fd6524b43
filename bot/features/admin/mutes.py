"""Shutting a person out of one server or group."""

import re
from datetime import datetime
from math import inf
from time import time

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import listed
from greenroom.bot.chats import moderation
from greenroom.bot.features.admin.naming import ids_in, labels, replied_to, with_ids
from greenroom.bot.reply import Request, command
from greenroom.bot.store import DAY, HOUR

MOST_MUTED = 1000  # the list is read with every message
UNITS = {
    "s|secs?|seconds?|segundos?|sekunden?|сек(?:унд[уы]?)?|초|秒": 1,
    "m|mins?|minut(?:e[sn]?|os?)|мин(?:ут[уы]?)?|분|分钟": 60,
    "h|hrs?|hours?|horas?|std|stunden?|ч(?:ас(?:а|ов)?)?|시간|小时": HOUR,
    "d|days?|d[ií]as?|tage?|день|дн(?:я|ей)|일|天": DAY,
    "w|wks?|weeks?|semanas?|wochen?|недел[юиь]|주|周": 7 * DAY,
    "mo|months?|mes(?:es)?|monate?|месяц(?:а|ев)?|개월|个月": 30 * DAY,
    "y|years?|años?|jahre?|года?|лет|년|年": 365 * DAY,
}
_AMOUNT = rf"(\d{{1,5}}(?:\.\d+)? ?|an? )({'|'.join(UNITS)})(?![a-zа-я])"
SPAN = re.compile(rf"(?:^| )(?:(?:for|por|durante|für|на) )?((?:{_AMOUNT}(?:,? and |,? )?){{1,4}})\.?$", re.I)
# What follows a person, and is no further person: a bare 10 would be taken for an id, and the mute would never end.
NO_TIME = re.compile(r"(^|\d>? |^@\w+ )for\b|^@\w+ \d{1,3}\b|(:-?\d+|\d>) (?!and\b|[,@<]|[a-z]+:-?\d|\d{4})", re.I)
LONGEST = 10 * 365 * DAY


@command("Running it", lane="quick", menu="moderators", only_in="groups", example="@Troll for 2h", private=True)
async def mute(request: Request, who: str = "") -> Notice:
    """Shut a person out of this server or group: personas neither answer nor hear them.

    Mention them, give their name or id, or send it as a reply. It lasts until `/unmute`, or add a time such as
    `for 2h`. Alone, it lists who is muted.
    """
    await _require_a_space(request)
    await request.require_moderator("mute people")
    who, seconds = _split_span(with_ids(request, who), bool(request.message.reply_to))
    if not (accounts := await _meant(request, who)):
        if seconds:
            raise UserError(tr("Say whom, as in /mute @Troll for 2h, or send it as a reply to them."))
        return await _listing(request)
    await _check_may_be_muted(request, accounts)
    until = time() + seconds if seconds else inf
    # Not with the request's effects, which commit after the notice: it must hold by the time that it is announced.
    tx = request.services.redis.pipeline()
    for account in accounts:
        moderation.mute(tx, request.chat.space, account, until)
    await tx.execute()
    said = [
        _until(request, listed(await labels(request, accounts)), until),
        tr("Personas will neither answer nor hear them anywhere in this server or group."),
    ]
    if not who and (person := await replied_to(request)) and person.anonymous:
        said.append(tr("That sender is anonymous, so this covers everyone who posts in the same way."))
    return Notice(" ".join(said))


@command(
    "Running it", lane="quick", menu="moderators", only_in="groups", example="@Troll", private=True, despite_mute=True
)
async def unmute(request: Request, who: str = "") -> Notice | None:
    """End a person's mute in this server or group."""
    await _require_a_space(request)
    # Those who run the space cannot be locked out by another moderator.
    if await request.is_shut_out() and not await request.is_manager():
        return None
    await request.require_moderator("unmute people")
    if not (accounts := await _meant(request, with_ids(request, who))):
        return await _listing(request)
    if not (muted := [account for account in accounts if account in request.rules.muted]):
        names = listed(await labels(request, accounts))
        raise UserError(tr("Not muted here: {names}. /mute lists who is.", names=names))
    tx = request.services.redis.pipeline()
    for account in muted:
        moderation.unmute(tx, request.chat.space, account)
    await tx.execute()
    return Notice(tr("No longer muted: {names}.", names=listed(await labels(request, muted))))


async def _require_a_space(request: Request) -> None:
    if request.chat.private:
        raise UserError(tr("A mute holds in one server or group, so send this there."))


def _split_span(text: str, replying: bool) -> tuple[str, float]:
    """What comes before a closing span of time, and its seconds, or 0 if there is none."""
    text = " ".join(text.split())
    if not (span := SPAN.search(text)):
        if NO_TIME.search(text) or (replying and re.fullmatch(r"\d{1,3}", text)):
            raise UserError(tr("I cannot read that time. Write it as in /mute @Troll for 10m, with m, h, d or w."))
        return text, 0
    seconds = sum(
        (1 if amount[0].isalpha() else float(amount)) * size
        for amount, unit in re.findall(_AMOUNT, span[1], re.I)
        for spellings, size in UNITS.items()
        if re.fullmatch(spellings, unit, re.I)
    )
    if not 0 < seconds <= LONGEST:
        raise UserError(tr("A mute can last from a second to ten years. With no time, it lasts until /unmute."))
    return text[: span.start()], seconds


async def _meant(request: Request, who: str) -> list[str]:
    if who:
        return await ids_in(request, who)
    return [person.id] if (person := await replied_to(request)) else []


async def _check_may_be_muted(request: Request, accounts: list[str]) -> None:
    chat = request.chat
    for account, name in zip(accounts, await labels(request, accounts), strict=True):
        if await request.services.access.is_admin(account):
            raise UserError(tr("{name} is an admin of this bot, and cannot be muted.", name=name))
        if account == request.author.id:
            raise UserError(tr("You cannot mute yourself."))
        if account in (chat.space, chat.id) or not account.startswith(f"{chat.platform}:"):
            raise UserError(tr("{name} is not a person here. /cast none silences a whole chat.", name=name))
    if len({*request.rules.muted, *accounts}) > MOST_MUTED:
        raise UserError(tr("At most {most:,} people can be muted here. /unmute someone first.", most=MOST_MUTED))


def _until(request: Request, names: str, until: float) -> str:
    if until == inf:
        return tr("Muted until /unmute: {names}.", names=names)
    end = f"{datetime.fromtimestamp(until, request.setup.zone):%Y-%m-%d %H:%M %Z}"
    return tr("Muted until {time}: {names}.", time=end, names=names)


async def _listing(request: Request) -> Notice:
    muted = request.rules.muted
    lines = [
        _until(request, account if name == account else f"{name} ({account})", muted[account])
        for account, name in zip(muted, await labels(request, list(muted)), strict=True)
    ]
    how = tr("Send /mute or /unmute with a mention, a name or an id, or as a reply to the person.")
    return Notice("\n".join([*(lines or [tr("Nobody is muted here.")]), how]))
