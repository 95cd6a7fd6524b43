"""Answers on their way to a Telegram chat."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from telegram import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    MessageEntity,
    ReactionTypeEmoji,
    ReplyParameters,
)
from telegram.error import ChatMigrated, InvalidToken

from greenroom.adapters.buttons import pack_command
from greenroom.adapters.files import check_size, extension, fetch, no_longer_there
from greenroom.adapters.streaming.failures import Gone, Refused, Unreachable, retry_briefly
from greenroom.adapters.streaming.layout import Capacity, Part
from greenroom.adapters.streaming.outbox import StreamingOutbox
from greenroom.adapters.telegram import entities
from greenroom.adapters.telegram.api import WRONG_TOKEN, Api, translated
from greenroom.adapters.telegram.incoming import message_id
from greenroom.bot.app.core import Core
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, Button, Chat, File, Message, Undeliverable, UserError
from greenroom.bot.base.text import shorten

T = TypeVar("T")

TEXT_LIMIT = 4096
DOWNLOAD_LIMIT = 20 << 20
PHOTO_LIMIT = 10 << 20
CANNOT_EDIT = ("not found", "can't be edited", "no text in the message", "message_id_invalid")
# For a preview, Telegram would fetch whatever address a model wrote.
NO_LINK_PREVIEW = LinkPreviewOptions(is_disabled=True)


@cache
def capacity(group: bool) -> Capacity:
    def size(part: Part) -> int:
        return entities.size(part.labelled if group else part.body, part.plain, group, TEXT_LIMIT)

    return Capacity("Telegram", TEXT_LIMIT, caption=1024, buttons=60, file_bytes=50 << 20, size=size)


class TelegramOutbox(StreamingOutbox):
    typing_lasts = 4.5

    def __init__(self, api: Api, core: Core, message: Message) -> None:
        self._api, self._core, self._bot, self._route = api, core, api.bot, message.route
        self._chat, self._group = int(message.route["chat"]), not message.chat.private
        self._author = message.author
        self._topic = int(message.route.get("topic", 0)) or None
        # In a group the first answer quotes its question. A cue does so only to notify its author.
        quotes = message.kind == "say" or (message.kind == "cue" and "notify" in message.fields)
        self._question = int(message.route.get("message", 0)) if self._group and quotes else 0
        super().__init__(capacity(self._group), *api.paces(self._chat), pool=core.services.pool)

    async def send(self, part: Part, preview: bool) -> str:
        text, formatting = self._render(part)
        keyboard = await self._keyboard(part)

        async def call() -> int:
            quoting = ReplyParameters(self._question, allow_sending_without_reply=True) if self._question else None
            options: dict[str, Any] = {"chat_id": self._chat, "message_thread_id": self._topic}
            options |= {"reply_parameters": quoting, "reply_markup": keyboard}
            if part.file:
                return await self._send_file(part, options | {"caption": text or None, "caption_entities": formatting})
            options |= {"link_preview_options": NO_LINK_PREVIEW, "disable_notification": preview and not part.speaker}
            return (await self._bot.send_message(text=text, entities=formatting, **options)).id

        number = await self._call(call)
        self._api.numbering.sent(self._chat, number, text)
        if part.speaker or not preview:
            self._question = 0
        return message_id(self._chat, number)

    def intent(self, part: Part) -> str:
        return self._api.numbering.intent(self._chat, int(self._route.get("message", 0)), self._render(part)[0])

    async def find(self, intent: str) -> str | None:
        def set_buttons(number: int, keyboard: InlineKeyboardMarkup | None) -> Awaitable[Any]:
            return self._call(lambda: self._bot.edit_message_reply_markup(self._chat, number, reply_markup=keyboard))

        number = await self._api.numbering.find(self._chat, intent, set_buttons)
        return message_id(self._chat, number) if number else None

    async def edit(self, id: str, part: Part, preview: bool) -> None:
        text, formatting = self._render(part)
        edit = partial(self._bot.edit_message_text, text, entities=formatting, reply_markup=await self._keyboard(part))
        try:
            await self._call(lambda: edit(self._chat, self._number(id), link_preview_options=NO_LINK_PREVIEW))
        except Refused as error:
            if any(reason in str(error).lower() for reason in CANNOT_EDIT):
                raise Gone from None
            if "not modified" not in str(error):
                raise

    async def remove(self, id: str) -> None:
        with suppress(Refused, Gone):
            try:
                await self._call(lambda: self._bot.delete_message(self._chat, self._number(id)))
            except Refused as error:
                # After two days a bot can no longer delete its message, but it can still empty it.
                if "can't be deleted" in str(error):
                    await self._call(lambda: self._bot.edit_message_text("…", self._chat, self._number(id)))

    async def draft(self, number: int, part: Part) -> None:
        text, formatting = self._render(part)
        try:
            await translated(self._bot.send_message_draft(self._chat, number, text, self._topic, entities=formatting))
        except InvalidToken:  # how the SDK reads the 404 of a server that is older than drafts
            self._api.has_drafts = False
            raise Refused("this server has no drafts") from None

    async def react(self, emoji: str) -> bool:
        if not (number := int(self._route.get("message", 0))):
            return False
        # Telegram takes a fixed set, spelt with no variation selector or skin tone.
        reaction = ReactionTypeEmoji(re.sub("[\ufe0f\U0001f3fb-\U0001f3ff]", "", emoji))
        try:
            await retry_briefly(
                lambda: self._call(lambda: self._bot.set_message_reaction(self._chat, number, reaction))
            )
        except (Refused, Gone, Undeliverable):
            return False
        return True

    async def show_typing(self) -> None:
        await self._call(lambda: self._bot.send_chat_action(self._chat, "typing", self._topic))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        too_large = UserError(
            tr("{name} is too large: Telegram lets bots fetch files of up to 20 MB.", name=attachment.name)
        )
        own_server = bool(self._core.services.settings.telegram_api_url)  # which may have no such limit
        if attachment.size > DOWNLOAD_LIMIT and limit >= DOWNLOAD_LIMIT and not own_server:
            raise too_large
        check_size(attachment, attachment.size, limit)

        async def call() -> bytes:
            file = await self._call(lambda: self._bot.get_file(attachment.ref))
            # The SDK makes an address of any path that it does not find on this disk.
            path = (file.file_path or "").removeprefix(f"{self._bot.base_file_url}/")
            if own_server and Path(path).is_absolute():
                return await asyncio.to_thread(_read_from_disk, Path(path), attachment, limit)
            return await fetch(self._api.session, f"{self._bot.base_file_url}/{path}", attachment, limit)

        try:
            return await retry_briefly(call)
        except (Refused, Gone) as error:
            raise too_large if "too big" in str(error) else no_longer_there(attachment) from None

    async def from_moderator(self) -> bool:
        if not self._group or "anonymous_admin" in self._route:
            return True
        user = int(self._route["user"])
        try:
            member = await retry_briefly(lambda: self._call(lambda: self._bot.get_chat_member(self._chat, user)))
        except (Refused, Undeliverable):
            return False
        return member.status in (member.OWNER, member.ADMINISTRATOR)

    async def for_author_alone(self) -> "TelegramOutbox | None":
        if not self._group:
            return self
        if (author := self._author).anonymous:
            return None
        chat, route = Chat(author.id, author.id, private=True), {"chat": self._route["user"]}
        return TelegramOutbox(self._api, self._core, Message("", chat, author, route=route))

    async def roles(self) -> dict[str, str]:
        return {}

    async def author_roles(self) -> list[str]:
        return []

    async def _call(self, call: Callable[[], Awaitable[T]]) -> T:
        try:
            return await translated(call())
        except InvalidToken:
            # Not Undeliverable: the message stays in the inbox until there is a token that works.
            raise Unreachable(WRONG_TOKEN.rstrip(".")) from None
        except ChatMigrated as moved:
            if moved.new_chat_id == self._chat:
                raise Undeliverable(moved.message) from None
            await self._core.moved(f"telegram:{self._chat}", f"telegram:{moved.new_chat_id}")
            self._chat, self._question = moved.new_chat_id, 0
        return await self._call(call)

    async def _send_file(self, part: Part, options: dict[str, Any]) -> int:
        assert part.file
        name, data = part.file.name, part.file.data
        if part.seconds and not part.plain:
            sent = await self._bot.send_voice(voice=data, filename=name, duration=round(part.seconds), **options)
        elif _is_photo(part.file) and not part.plain:
            sent = await self._bot.send_photo(photo=data, filename=name, **options)
        else:
            sent = await self._bot.send_document(document=data, filename=name, **options)
        return sent.id

    def _number(self, id: str) -> int:
        chat, _, number = id.partition(":")
        if chat != str(self._chat):
            raise Gone  # left behind when the group became a supergroup, where the number means another message
        return int(number)

    def _render(self, part: Part) -> tuple[str, list[MessageEntity]]:
        return entities.render(part.labelled if self._group else part.body, part.plain, self._group)

    async def _keyboard(self, part: Part) -> InlineKeyboardMarkup | None:
        keys = [await self._key(button) for button in part.buttons]
        longest = max((len(key.text) for key in keys), default=1)
        across = max(1, min(3, 32 // longest))  # a phone cuts long labels in a full row
        rows = [keys[start : start + across] for start in range(0, len(keys), across)]
        if part.controls:
            rows.append([await self._key(button) for button in part.controls])
        return InlineKeyboardMarkup(rows) if rows else None

    async def _key(self, button: Button) -> InlineKeyboardButton:
        data = await pack_command(self._core.services.redis, button.command, 64)
        return InlineKeyboardButton(shorten(button.label, 60) or "…", callback_data=data)


def _read_from_disk(path: Path, attachment: Attachment, limit: int) -> bytes:
    """A file that a Bot API server run with `--local` has saved. Its path holds the token, and is never shown."""
    try:
        check_size(attachment, path.stat().st_size, limit)
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise UserError(
            tr(
                "I cannot open {name} ({cause}). The Bot API server's folder must be shared with "
                "Greenroom, readable and at the same path.",
                name=attachment.name,
                cause=error.strerror,
            )
        ) from None


def _is_photo(file: File) -> bool:
    # Telegram re-encodes a photo, which would strip the character card out of a PNG.
    card = file.name.endswith(".card.png")
    return extension(file.name) in ("png", "jpg", "jpeg") and len(file.data) <= PHOTO_LIMIT and not card
