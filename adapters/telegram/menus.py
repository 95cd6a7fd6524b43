"""The command menus, by who opens one and by the language of their app."""

import asyncio
import logging
from collections.abc import Iterator
from functools import partial
from hashlib import blake2s

import orjson
from telegram import Bot, BotCommandScope, BotCommandScopeChat

from greenroom.adapters.streaming.failures import Refused, retry_until_answered
from greenroom.adapters.telegram.api import translated
from greenroom.bot.base.language import ENGLISH, languages, speaking, tr
from greenroom.bot.base.messages import Undeliverable
from greenroom.bot.base.text import shorten
from greenroom.bot.chats.access import ADMINS
from greenroom.bot.reply import Services, menu
from greenroom.bot.reply.commands import Menu
from greenroom.bot.store import Key, retry_redis

# A digest of each menu that Telegram has, so that a start sends only those that changed.
PUBLISHED = Key("telegram:menus:{bot}")

log = logging.getLogger(__name__)

Entries = list[tuple[str, str]]


async def publish(bot: Bot, number: int, services: Services) -> None:
    redis, record = services.redis, PUBLISHED(number)
    load = redis.pipeline(transaction=False)
    known, claimed = await retry_redis(lambda: load.hgetall(record).smembers(ADMINS).execute())
    accounts = {*services.settings.admins, *(account.decode() for account in claimed)}
    admins = [
        chat
        for platform, _, chat in (one.partition(":") for one in accounts)
        if platform == "telegram" and chat.isdecimal()
    ]
    wanted = await asyncio.to_thread(lambda: dict(_menus(sorted(admins))))
    for name in [*wanted, *{name.decode() for name in known} - wanted.keys()]:
        digest = blake2s(orjson.dumps(wanted.get(name))).digest()
        if known.get(name.encode()) == digest:
            continue
        try:
            await retry_until_answered(partial(_send, bot, name, wanted.get(name)))
        except (Refused, Undeliverable) as error:  # as for an admin who has not written to the bot yet
            log.debug("Telegram did not take a command menu: %s", error)
            continue
        await retry_redis(
            partial(redis.hset, record, name, digest) if name in wanted else partial(redis.hdel, record, name)
        )


def _menus(admins: list[str]) -> Iterator[tuple[str, Entries]]:
    """Each is named `SCOPE LANGUAGE`, where a scope is one of Telegram's, or an admin's private chat."""
    scopes: dict[str, tuple[str, tuple[Menu, ...]]] = {
        "default": ("groups", ("members",)),
        "all_chat_administrators": ("groups", ("members", "moderators")),
        "all_private_chats": ("private", ("members", "moderators")),
    }
    for admin in admins:
        scopes[admin] = ("private", ("members", "moderators", "admins"))
    for language in languages():
        if "_" in language:
            continue  # Telegram's menus know no regions
        for scope, (place, menus) in scopes.items():
            offered = [one for whose in menus for one in menu() if one.menu == whose and one.only_in in (None, place)]
            with speaking(language):
                entries = [(one.name, shorten(tr(one.summary).replace("`", ""), 256)) for one in offered]
            yield f"{scope} {'' if language == ENGLISH else language}", entries


async def _send(bot: Bot, name: str, entries: Entries | None) -> None:
    scope, _, language = name.partition(" ")
    where = BotCommandScopeChat(int(scope)) if scope.isdecimal() else BotCommandScope(scope)
    if entries is None:
        await translated(bot.delete_my_commands(where, language or None))
    else:
        await translated(bot.set_my_commands(entries, where, language or None))
