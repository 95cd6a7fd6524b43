"""Telegram as a platform of the core."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Self

from greenroom.adapters.buttons import EXPIRED, unpack_command
from greenroom.adapters.streaming.failures import Refused, retry_briefly
from greenroom.adapters.task_queues import TaskQueues
from greenroom.adapters.telegram import incoming, menus, receivers
from greenroom.adapters.telegram.api import connect, translated
from greenroom.adapters.telegram.outbox import TelegramOutbox
from greenroom.adapters.telegram.words import Json
from greenroom.bot.app.core import Core
from greenroom.bot.base.language import speaking, tr
from greenroom.bot.base.messages import Chat, Message, UserError
from greenroom.bot.base.settings import Settings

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
        self._me = self._api.me.to_dict()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._tasks.close()
        await self._stack.aclose()

    async def run(self) -> None:
        log.info("Telegram: talk to the bot at %s", self._api.me.link)
        if not self._api.me.can_read_all_group_messages:
            log.warning(PRIVACY_MODE)
        self._core.attach(self)
        self._tasks.add("menu", self._publish_menus)
        if self._settings.telegram_webhook_url:
            await receivers.listen(self._api.bot, self._store, self._settings)
        else:
            await receivers.poll(self._api.bot, self._store)

    def serves(self, chat: Chat) -> bool:
        return chat.platform == self.name

    def outbox(self, message: Message) -> TelegramOutbox:
        return TelegramOutbox(self._api, self._core, message)

    async def _store(self, update: Json) -> None:
        try:
            work = self._read(update)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            log.error("An update from Telegram cannot be read (%s), and is skipped.", type(error).__name__)
            return
        if work:
            await self._tasks.add(*work)

    def _read(self, update: Json) -> tuple[str, Callable[[], Awaitable[object]]] | None:
        """What the update calls for, and the chat in whose order that is done."""
        if press := update.get("callback_query"):
            # A message that is too old to be sent along has the date 0.
            pressed = incoming.from_press(press) if press.get("message", {}).get("date") else None
            return pressed.chat.space if pressed else "", partial(self._pressed, press, pressed)
        if change := update.get("my_chat_member"):
            chat, out = incoming.chat_of(change["chat"]), change["new_chat_member"]["status"] in ("kicked", "left")
            return (chat.space, partial(self._core.blocked, chat)) if out else None
        if not (seen := update.get("message") or update.get("edited_message")):
            return None
        here = seen["chat"]["id"]
        self._api.numbering.seen(here, seen["message_id"])
        old, new = seen.get("migrate_from_chat_id", here), seen.get("migrate_to_chat_id", here)
        if old != new:
            return f"telegram:{here}", partial(self._core.moved, f"telegram:{old}", f"telegram:{new}")
        message = incoming.from_message(seen, self._me, "say" if "message" in update else "edit")
        return (message.chat.space, partial(self._receive, message)) if message else None

    async def _pressed(self, press: Json, message: Message | None) -> None:
        with speaking(press.get("from", {}).get("language_code", "")):
            toast: str | None = tr(EXPIRED)
        if message and (command := await unpack_command(self._core.services.redis, press.get("data") or "")):
            await self._core.receive(replace(message, text=command))
            toast = None
        self._tasks.add(press["id"], partial(self._acknowledge, press["id"], toast))

    async def _acknowledge(self, press: str, toast: str | None) -> None:
        with suppress(Refused, UserError):  # it only stops the button's spinner
            await retry_briefly(lambda: translated(self._api.bot.answer_callback_query(press, toast)))

    async def _receive(self, message: Message) -> None:
        await self._core.receive(message)
        # An admin's own menu needs them to be one, and to have opened the chat.
        if message.chat.private and message.text.lower().startswith(("/claim", "/start")):
            self._tasks.add("menu", partial(self._publish_menus, message.chat))

    async def _publish_menus(self, after: Chat | None = None) -> None:
        if after:
            await self._core.settled(after)
        await menus.publish(self._api.bot, self._api.me.id, self._core.services)


async def check(settings: Settings) -> list[tuple[bool, str]]:
    """Findings for `greenroom doctor`: whether each is well, and a sentence. Nothing is changed or polled."""
    try:
        receivers.webhook_secret(settings)
        async with connect(settings) as api:
            info = await retry_briefly(lambda: translated(api.bot.get_webhook_info()))
    except UserError as error:
        return [(False, str(error))]
    findings = [(True, f"Telegram accepts the token of {api.me.name}. Talk to it at {api.me.link}")]
    hears = bool(api.me.can_read_all_group_messages)
    findings.append((hears, "Telegram's privacy mode is off." if hears else PRIVACY_MODE))
    if settings.telegram_webhook_url and info.pending_update_count and info.last_error_message:
        findings.append(
            (False, f"Telegram cannot deliver to the webhook ({info.last_error_message}): check your proxy.")
        )
    return findings
