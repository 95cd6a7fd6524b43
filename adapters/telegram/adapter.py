"""Telegram as a platform of the core."""

import logging
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Self

import telegram

from greenroom.adapters.buttons import EXPIRED, unpack_command
from greenroom.adapters.streaming.failures import Refused, retry_briefly, retry_until_answered
from greenroom.adapters.task_queues import TaskQueues
from greenroom.adapters.telegram import incoming, receivers
from greenroom.adapters.telegram.api import connect, translated
from greenroom.adapters.telegram.outbox import TelegramOutbox
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Message, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import shorten
from greenroom.bot.reply import menu

PRIVACY_MODE = (
    "Telegram's privacy mode hides group messages that name a persona: make the bot a group administrator, "
    "or send /setprivacy to @BotFather, choose Disable and add the bot to its groups again."
)

log = logging.getLogger(__name__)


class TelegramAdapter:
    name = "telegram"

    def __init__(self, core: Core) -> None:
        self._core, self._settings = core, core.services.settings
        # The token begins with the bot's public id.
        number = self._settings.telegram_token.get_secret_value().partition(":")[0]
        self.lease = f"telegram:{number if number.isdecimal() else ''}"
        self._tasks = TaskQueues()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._api = await self._stack.enter_async_context(connect(self._settings))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._tasks.close()
        await self._stack.aclose()

    async def run(self) -> None:
        log.info("Telegram: talk to the bot at %s", self._api.me.link)
        if not self._api.me.can_read_all_group_messages:
            log.warning(PRIVACY_MODE)
        self._core.attach(self)
        self._tasks.add("menu", partial(retry_until_answered, self._publish_menu))
        if self._settings.telegram_webhook_url:
            await receivers.listen(self._api.bot, self._store, self._settings)
        else:
            await receivers.poll(self._api.bot, self._store)

    def serves(self, chat: Chat) -> bool:
        return chat.platform == self.name

    def outbox(self, message: Message) -> TelegramOutbox:
        return TelegramOutbox(self._api, self._core, message)

    async def _store(self, raw: dict[str, Any]) -> None:
        try:
            update = telegram.Update.de_json(raw, self._api.bot)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            log.error("An update from Telegram cannot be read (%s), and is skipped.", type(error).__name__)
            return
        await self._tasks.add(update.effective_chat and update.effective_chat.id, partial(self._handle, update))

    async def _handle(self, update: telegram.Update) -> None:
        if press := update.callback_query:
            await self._pressed(press)
        elif change := update.my_chat_member:
            if change.new_chat_member.status in (telegram.ChatMember.BANNED, telegram.ChatMember.LEFT):
                await self._core.blocked(incoming.chat_of(change.chat))
        elif seen := update.message or update.edited_message:
            old, new = seen.migrate_from_chat_id or seen.chat_id, seen.migrate_to_chat_id or seen.chat_id
            if old != new:
                await self._core.moved(f"telegram:{old}", f"telegram:{new}")
            elif message := incoming.from_message(seen, self._api.me, "say" if update.message else "edit"):
                await self._core.receive(message)

    async def _pressed(self, press: telegram.CallbackQuery) -> None:
        command = await unpack_command(self._core.services.redis, press.data or "")
        toast: str | None = EXPIRED
        if command and isinstance(press.message, telegram.Message):
            await self._core.receive(incoming.from_press(press, press.message, command))
            toast = None
        self._tasks.add(press.id, partial(self._acknowledge, press.id, toast))

    async def _acknowledge(self, press: str, toast: str | None) -> None:
        with suppress(Refused, UserError):  # it only stops the button's spinner
            await retry_briefly(lambda: translated(self._api.bot.answer_callback_query(press, toast)))

    async def _publish_menu(self) -> None:
        await translated(self._api.bot.set_my_commands([(entry.name, shorten(entry.summary, 256)) for entry in menu()]))


async def check(settings: Settings) -> list[tuple[bool, str]]:
    """Findings for `greenroom doctor`: whether each is well, and a sentence. Nothing is changed or polled."""
    try:
        receivers.webhook_secret(settings)
        async with connect(settings) as api:
            info = await retry_briefly(lambda: translated(api.bot.get_webhook_info()))
    except UserError as error:
        return [(False, str(error))]
    findings = [(True, f"Telegram accepts the token of {api.me.name}.")]
    hears = bool(api.me.can_read_all_group_messages)
    findings.append((hears, "Telegram's privacy mode is off." if hears else PRIVACY_MODE))
    if settings.telegram_webhook_url and info.pending_update_count and info.last_error_message:
        findings.append(
            (False, f"Telegram cannot deliver to the webhook ({info.last_error_message}): check your proxy.")
        )
    return findings
