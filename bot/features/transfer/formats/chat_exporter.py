"""DiscordChatExporter's JSON: one channel a file."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from greenroom.bot.base.language import translatable
from greenroom.bot.base.messages import Chat, Part
from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, seconds

# Types that the exporter has no name for are written as numbers: 20 and 23 are a bot's answers to commands.
SPOKEN = {"Default", "Reply", "0", "19", "20", "23", "ChatInputCommand", "ContextMenuCommand"}


class Named(Shape):
    id: str = ""
    name: str = ""


class Author(Named):
    nickname: str = ""
    bot: bool = Field(False, alias="isBot")


class Embed(Shape):
    description: str = ""


class Body(Shape):
    content: str = ""
    embeds: list[Embed] = Field(default_factory=list)

    @property
    def text(self) -> str:
        return self.content.strip() or "\n\n".join(embed.description for embed in self.embeds).strip()


class Reference(Shape):
    message: str = Field("", alias="messageId")


class Message(Body):
    author: Author
    timestamp: datetime
    id: str = ""
    type: str = "Default"
    reference: Reference = Reference()
    forwarded: Body = Field(Body(), alias="forwardedMessage")


class Channel(Named):
    type: str = ""


class Export(Shape):
    guild: Named = Named()
    channel: Channel
    messages: Many[Message]


def read(document: dict[str, Any], zone: ZoneInfo) -> Archive:
    export = Export.model_validate(document)
    archive = Archive("DiscordChatExporter")
    lines, seen = [], set()
    for message in export.messages:
        text, parts = _said(message)
        if message.type not in SPOKEN:
            archive.skipped[NOT_SPEECH] += 1
        elif not text and not parts:
            archive.skipped[NO_TEXT] += 1
        elif message.id and (message.id, text) in seen:
            archive.skipped[translatable("{messages:,} repeated")] += 1
        else:
            seen.add((message.id, text))
            at = seconds(message.timestamp, zone)
            lines.append(Line(_sender(message.author), text, at, message.id, message.reference.message, parts=parts))
    lines.sort(key=lambda line: line.at)  # the exporter can write newest first
    origin = digest("discord", export.channel.id or export.channel.name)
    archive.threads.append(Thread(origin, export.channel.name, lines, chat=_server_channel(export)))
    return archive


def _said(message: Message) -> tuple[str, tuple[Part, ...]]:
    """A bot speaks through its embeds. A person's are previews of links."""
    own = message.text if message.author.bot else message.content.strip()
    previews = [] if message.author.bot else [embed.description.strip() for embed in message.embeds]
    parts = [Part("forward", message.forwarded.text), *(Part("preview", text) for text in previews)]
    return own, tuple(part for part in parts if part.text)


def _server_channel(export: Export) -> Chat | None:
    if not export.channel.type.startswith("Guild"):
        return None
    return Chat(f"discord:{export.channel.id}", f"discord:{export.guild.id}", private=False)


def _sender(author: Author) -> Sender:
    name = author.nickname or author.name or "Deleted User"
    if author.bot:  # all of a webhook's characters share its id
        return Sender(f"{author.id}/{author.name}", name, bot=True)
    return Sender(author.id or name, name, f"discord:{author.id}" if author.id.isdecimal() else "")
