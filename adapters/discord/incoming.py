"""Discord's messages as the core's."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import discord

from greenroom.adapters.discord.webhooks import HAIR_SPACE
from greenroom.adapters.files import kind_of
from greenroom.bot.base.messages import Attachment, Chat, Message, Person, Quoted

SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
_MENTION = re.compile(r"<(?P<kind>@[!&]?|#)(?P<id>\d+)>|<a?(?P<emoji>:\w+:)\d+>")
_LABEL = re.compile(r"\*\*(?P<name>[^\n]+)\*\*(?:\n|$)")


def chat_and_route(channel: Any, guild: int | None, person: int) -> tuple[Chat, dict[str, str]]:
    """The chat of a channel of any type, and the route to it. `person` is who is there, if it is a DM."""
    id, route = f"discord:{channel.id}", {"channel": str(channel.id)}
    if not guild:
        return Chat(id, f"discord:{person}", private=True), route
    route["guild"], parent = str(guild), ""
    if isinstance(channel, discord.Thread):
        route["parent"] = str(channel.parent_id)
        parent = "" if channel.is_private() else f"discord:{channel.parent_id}"
    return Chat(id, f"discord:{guild}", private=False, parent=parent), route


def guild_of(channel: Any) -> int | None:
    """A channel of a server that is not in the cache has only its id, and must not pass for a DM."""
    guild: int | None = getattr(channel, "guild_id", None) or (channel.guild and channel.guild.id)
    return guild


def person(user: discord.User | discord.Member) -> Person:
    return Person(f"discord:{user.id}", user.display_name)


def attachment(file: Mapping[str, Any]) -> Attachment:
    name, seconds = file["filename"], file.get("duration_secs") or 0
    return Attachment(name, kind_of(name, file.get("content_type")), file["url"], file["size"], seconds)


class MessageReader:
    """Reads messages as one bot."""

    def __init__(self, bot: int, application: int) -> None:
        self.bot, self._application = bot, application

    def ours(self, seen: discord.Message) -> bool:
        return seen.author.id == self.bot or bool(seen.webhook_id and seen.application_id == self._application)

    def message(self, seen: discord.Message, channel: Any, kind: Literal["say", "edit"] = "say") -> Message:
        guild = seen.guild or getattr(channel, "guild", None)
        chat, route = chat_and_route(channel, guild_of(channel), seen.author.id)
        text, mentioned = self.words(seen.content, guild, seen.mentions)
        forwarded = [snapshot.content for snapshot in seen.message_snapshots if snapshot.content]
        stickers = [f"[a sticker: {sticker.name}]" for sticker in seen.stickers]
        poll = [f"[a poll: {seen.poll.question}]"] if seen.poll else []
        files = [*seen.attachments, *(file for snapshot in seen.message_snapshots for file in snapshot.attachments)]
        return Message(
            id=str(seen.id),
            chat=chat,
            author=person(seen.author),
            text="\n".join(filter(None, [text, *(f"[forwarded] {words}" for words in forwarded), *stickers, *poll])),
            kind=kind,
            at=(seen.edited_at if kind == "edit" and seen.edited_at else seen.created_at).timestamp(),
            mentioned=mentioned,
            reply_to=self._quoted(seen, guild),
            attachments=tuple(attachment({**file.to_dict(), "duration_secs": file.duration}) for file in files),
            route=route | {"message": str(seen.id), "user": str(seen.author.id)},
        )

    def words(self, content: str, guild: discord.Guild | None, users: Any = ()) -> tuple[str, bool]:
        """The text with mentions as names and without the bot's own, and whether that was there."""
        if "<" not in content:
            return content.strip(), False
        # Typing the bot's name offers its role as well, and people pick either.
        role = guild and guild.self_role
        text, mentions = re.subn(rf"<@(?:!?{self.bot}|&{role.id if role else self.bot})>[,:]?[ \t]*", "", content)
        names = {user.id: user.display_name for user in users}

        def name(found: re.Match[str]) -> str:
            if found["emoji"]:
                return found["emoji"]
            id = int(found["id"])
            named = guild and (guild.get_role(id) or guild.get_channel_or_thread(id))
            known = names.get(id) or (named and named.name)
            return found["kind"][0] + known if known else found[0]

        return _MENTION.sub(name, text).strip(), bool(mentions)

    def _quoted(self, seen: discord.Message, guild: discord.Guild | None) -> Quoted | None:
        earlier = seen.reference and seen.reference.resolved
        if seen.type != discord.MessageType.reply or not isinstance(earlier, discord.Message):
            return None
        author, ours = person(earlier.author), self.ours(earlier)
        text, _ = self.words(earlier.content, guild, earlier.mentions)
        if ours and earlier.author.id != self.bot:
            author = Person(f"discord:{self.bot}", earlier.author.name.replace(HAIR_SPACE, ""))
        elif ours and (label := _LABEL.match(text)):
            author, text = Person(author.id, label["name"].replace("\\", "")), text[label.end() :]
        return Quoted(str(earlier.id), author, text, ours)
