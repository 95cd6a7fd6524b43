"""Reminders as personal data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from time import time

from greenroom.bot.base.language import countable, tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.reminders import record
from greenroom.bot.features.reminders.phrases import split
from greenroom.bot.features.reminders.record import CHATS_WITH, LONGEST_TEXT, REMINDERS, Reminder
from greenroom.bot.features.reminders.timing import read
from greenroom.bot.features.reminders.waking import look_again
from greenroom.bot.memory.erase import LAZY_SCRUB, scrub_disk
from greenroom.bot.memory.words import mentions
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted
from greenroom.bot.store import Store, Transaction, atomically


class Reminders(PersonalData[Reminder]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Reminder]]:
        return [
            Found(
                one,
                countable("{count} reminder", "{count} reminders"),
                tr("Reminder: {text}", text=one.text),
                one.origin.at,
            )
            for one in await _set_by(services.redis, wanted.accounts)
            if not wanted.words or (wanted.admits(one.turn) and mentions(one.text, wanted.words))
        ]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Reminder]) -> None:
        for reminder in items:
            record.remove(tx, reminder)

    async def follow(self, request: Request, text: str) -> None:
        """Apart from the request's own transaction, since the scheduler may be moving the same reminder on."""
        chat = request.chat.id

        async def change(redis: Store, tx: Transaction) -> None:
            for old in await record.in_chat(redis, chat):
                if old.origin.id != request.message.id or (new := _changed(request, old, text)) == old:
                    continue
                if new:
                    record.store(tx, new)
                    look_again(tx, chat)
                else:
                    record.remove(tx, old)
                scrub_disk(tx, LAZY_SCRUB)

        await atomically(request.services.redis, [REMINDERS(chat)], change)

    async def knows(self, services: Services, account: str) -> bool:
        return bool(await _set_by(services.redis, [account]))


async def _set_by(redis: Store, accounts: Sequence[str]) -> list[Reminder]:
    chats = await redis.sunion([CHATS_WITH(account) for account in accounts])
    return [
        one for chat in chats for one in await record.in_chat(redis, chat.decode()) if one.origin.author.id in accounts
    ]


def _changed(request: Request, old: Reminder, text: str) -> Reminder | None:
    """An edit never cancels a reminder, but words that it took back do not stay in one."""
    if request.message.kind == "delete":
        return None
    if not text:
        return old if request.message.attachments else None  # a voice note never had any
    if request.intent.command and request.intent.command.name == "remind":
        with suppress(UserError):
            when, words = split(text)
            if when != old.when and old.timing.due:
                old = replace(old, when=when, timing=read(when, time(), request.setup.zone))
            return replace(old, text=words[:LONGEST_TEXT] or old.text)
    return old if mentions(text, old.text) else replace(old, text=shorten(text, LONGEST_TEXT))
