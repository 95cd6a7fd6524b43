"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from greenroom.bot.base import messages
from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, seconds

GROUP_PREFIXES = {"private_group": "-", "private_supergroup": "-100", "public_supergroup": "-100"}


class Span(Shape):
    text: str = ""
    href: str = ""


class Poll(Shape):
    question: str = ""
    answers: list[Span] = Field(default_factory=list)


class Message(Shape):
    id: str = ""
    type: str = "message"
    name: str = Field("", alias="from")
    from_id: str = ""
    date: datetime | None = None
    date_unixtime: float = 0
    text: str | list[str | Span] = ""
    text_entities: list[Span] = Field(default_factory=list)
    reply_to_message_id: str = ""
    forwarded_from: str | None = None
    poll: Poll | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _hidden_origin(cls, given: Any, handler: Callable[[Any], Self]) -> Self:
        """A forward from a deleted account has null for its origin."""
        hidden = isinstance(given, dict) and given.get("forwarded_from", "") is None
        return handler(given | {"forwarded_from": ""} if hidden else given)


class Chat(Shape):
    messages: Many[Message] = Field(default_factory=list)
    id: str = ""
    name: str = ""
    type: str = ""


class Chats(Shape):
    items: Many[Chat] = Field([], alias="list")


class Account(Shape):
    chats: Chats = Chats()
    left_chats: Chats = Chats()


def read(document: dict[str, Any], zone: ZoneInfo) -> Archive:
    if "messages" in document:
        chats = [Chat.model_validate(document)]
    else:
        account = Account.model_validate(document)
        chats = account.chats.items + account.left_chats.items
    archive = Archive("Telegram Desktop")
    for chat in chats:
        lines = []
        for message in chat.messages:
            if message.type == "service":
                archive.skipped[NOT_SPEECH] += 1
            elif text := _text(message):
                at = message.date_unixtime or seconds(message.date, zone)
                line = Line(_sender(message, chat), text, at, message.id, message.reply_to_message_id)
                if message.forwarded_from is not None:
                    line = line._replace(text="", parts=(messages.Part("forward", text, message.forwarded_from),))
                lines.append(line)
            else:
                archive.skipped[NO_TEXT] += 1
        title = chat.name or ("Saved Messages" if chat.type == "saved_messages" else "")
        origin, whole = digest("telegram", chat.id or chat.name), "messages" not in document
        archive.threads.append(Thread(origin, title, lines, chat=_group(chat), of_account=whole))
    return archive


def _group(chat: Chat) -> messages.Chat | None:
    """The group, under the id that bots know it by."""
    if chat.type not in GROUP_PREFIXES:
        return None
    name = f"telegram:{GROUP_PREFIXES[chat.type]}{chat.id}"
    return messages.Chat(name, name, private=False)


def _sender(message: Message, chat: Chat) -> Sender:
    number = message.from_id.removeprefix("user")
    account = f"telegram:{number}" if number.isdecimal() else ""  # a channel that posts is nobody's account
    # A chat with a bot has the bot's id and name.
    is_other_side = number == chat.id if number and chat.id else message.name == chat.name
    bot = chat.type == "bot_chat" and is_other_side
    return Sender(number or message.name, message.name or "Deleted Account", account, bot)


def _text(message: Message) -> str:
    spans = message.text or message.text_entities
    text = spans if isinstance(spans, str) else "".join(map(_span, spans))
    if message.poll and not text:
        text = f"[poll] {message.poll.question} ({' / '.join(answer.text for answer in message.poll.answers)})"
    return text.strip()


def _span(span: str | Span) -> str:
    if isinstance(span, str):
        return span
    return f"{span.text} ({span.href})" if span.href and span.href != span.text else span.text
