"""Discord's messages as the core's."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

import discord

from greenroom.adapters.discord import content
from greenroom.adapters.discord.permissions import roles_of
from greenroom.adapters.discord.webhooks import HAIR_SPACE
from greenroom.bot.base.messages import Attachment, Chat, Message, Part, Person, Quoted

ELSEWHERE = "another chat"
SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
_MENTION = re.compile(r"<(?P<kind>@[!&]?|#)(?P<id>\d+)>|<a?(?P<emoji>:\w+:)\d+>|<t:(?P<time>\d{1,10})(?::\w)?>")
_LABEL = re.compile(r"\*\*(?P<name>[^\n]+)\*\*(?:\n|$)")


def chat_and_route(channel: Any, guild: int | None, person: int) -> tuple[Chat, dict[str, str]]:
    """The chat of a channel of any type, and the route to it. `person` is who is there, if it is a DM."""
    id, route = f"discord:{channel.id}", {"channel": str(channel.id)}
    if not guild:
        return Chat(id, f"discord:{person}", private=True), route
    route["guild"], chat = str(guild), Chat(id, f"discord:{guild}", private=False)
    if isinstance(channel, discord.Thread):
        route["parent"], above = str(channel.parent_id), f"discord:{channel.parent_id}"
        chat = replace(chat, within=above) if channel.is_private() else replace(chat, parent=above)
    name, server = (getattr(place, "name", None) or "" for place in (channel, getattr(channel, "guild", None)))
    return replace(chat, name=name, space_name=server), route


def guild_of(channel: Any) -> int | None:
    """A channel of a server that is not in the cache has only its id, and must not pass for a DM."""
    guild: int | None = getattr(channel, "guild_id", None) or (channel.guild and channel.guild.id)
    return guild


def person(user: discord.User | discord.Member) -> Person:
    return Person(f"discord:{user.id}", user.display_name, handle=user.name)


def mentions_in(typed: str, guild: discord.Guild | None, users: Any = ()) -> tuple[tuple[str, str], ...]:
    """As `Message.mentions`."""
    found = [one for one in _MENTION.finditer(typed) if (one["kind"] or "").startswith("@")] if "/" in typed else []
    return tuple(
        (_with_names(one[0], guild, users), f"{'role' if one['kind'] == '@&' else 'discord'}:{one['id']}")
        for one in found
    )


class MessageReader:
    """Reads messages as one bot."""

    def __init__(self, client: discord.Client) -> None:
        assert client.user and client.application_id  # known once logged in
        self._client, self.bot, self._application = client, client.user.id, client.application_id

    def ours(self, seen: discord.Message) -> bool:
        return seen.author.id == self.bot or bool(seen.webhook_id and seen.application_id == self._application)

    def from_person_or_proxy(self, seen: discord.Message) -> bool:
        """Service notices and other bots' messages are neither."""
        possible = seen.webhook_id or not (seen.author.bot or seen.author.system)
        return bool(seen.type in SPOKEN and possible and not self.ours(seen))

    def message(self, seen: discord.Message, channel: Any, kind: Literal["say", "edit"] = "say") -> Message:
        guild = seen.guild or getattr(channel, "guild", None)
        chat, route = chat_and_route(channel, guild_of(channel), seen.author.id)
        words, mentioned = self.words(content.quote_by_line(seen.content), guild, seen.mentions)
        text = "\n".join(filter(None, [words, *content.extras(seen)]))
        parts, files = self._outside(seen, channel, guild)
        if kind == "say" and not (text or parts or files or mentioned):
            parts = (Part("unseen", "an invitation to an activity" if seen.activity else "a special kind of message"),)
        earlier = seen.reference.resolved if seen.reference and seen.type == discord.MessageType.reply else None
        return Message(
            id=str(seen.id),
            chat=chat,
            author=person(seen.author),
            text=text,
            kind=kind,
            at=(seen.edited_at if kind == "edit" and seen.edited_at else seen.created_at).timestamp(),
            mentioned=mentioned,
            reply_to=self.quoted(earlier, channel) if isinstance(earlier, discord.Message) else None,
            parts=parts,
            attachments=files,
            mentions=mentions_in(self._without_own(seen.content, guild)[0], guild, seen.mentions),
            roles=roles_of(seen.author),
            route=route | {"message": str(seen.id), "user": str(seen.author.id)},
        )

    def quoted(self, earlier: discord.Message, channel: Any) -> Quoted:
        """Anyone's message, as it is shown to those who point to it from the channel."""
        guild = getattr(channel, "guild", None)
        author, ours = person(earlier.author), self.ours(earlier)
        written = earlier.system_content if earlier.is_system() else earlier.content
        text = _with_names(content.quote_by_line(written or ""), guild, earlier.mentions)
        if earlier.webhook_id and not ours:
            author = replace(author, anonymous=True)
        elif ours and earlier.author.id != self.bot:
            author = Person(f"discord:{self.bot}", earlier.author.name.replace(HAIR_SPACE, ""))
        elif ours and (label := _LABEL.match(text)):
            author, text = Person(author.id, label["name"].replace("\\", "")), text[label.end() :]
        parts, files = self._outside(earlier, channel, guild)
        return Quoted(
            str(earlier.id),
            author,
            "\n".join(filter(None, [text, *content.extras(earlier)])),
            ours,
            at=earlier.created_at.timestamp(),
            parts=() if ours else parts,  # the bot's own buttons are no news to it
            attachments=tuple(replace(f, message=str(earlier.id), origin=f.origin or author.name) for f in files),
        )

    def words(self, typed: str, guild: discord.Guild | None, users: Any = ()) -> tuple[str, bool]:
        """The text with mentions as names and without the bot's own, and whether that was there."""
        text, mentioned = self._without_own(typed, guild)
        return _with_names(text, guild, users), mentioned

    def _without_own(self, typed: str, guild: discord.Guild | None) -> tuple[str, bool]:
        if "<" not in typed:
            return typed, False
        # Typing the bot's name offers its role as well, and people pick either.
        role = guild and guild.self_role
        text, mentions = re.subn(rf"<@(?:!?{self.bot}|&{role.id if role else self.bot})>[,:]?[ \t]*", "", typed)
        return text, bool(mentions)

    def _outside(
        self, seen: discord.Message, channel: Any, guild: discord.Guild | None
    ) -> tuple[tuple[Part, ...], tuple[Attachment, ...]]:
        """All that the message shows and its author did not type."""
        # A forum post's first message has the post's own id.
        parts = [Part("preview", f"Title: {channel.name}")] if _opens(seen, channel) else []
        parts += [Part("preview", _with_names(text, guild), site) for text, site in content.previews(seen)]
        files, uploads = content.files(seen), list(seen.attachments)
        for forward in seen.message_snapshots:
            origin = self._origin(seen, guild)
            lines = [forward.content, *content.extras(forward), *(text for text, _ in content.previews(forward))]
            text = _with_names("\n".join(filter(None, lines)), guild, map(self._client.get_user, forward.raw_mentions))
            parts.append(Part("forward", text, origin))
            files += [replace(file, origin=origin) for file in content.files(forward)]
            uploads += forward.attachments
        if videos := sum(map(content.is_video, uploads)):
            parts.append(Part("unseen", "a video" if videos == 1 else f"{videos} videos"))
        return tuple(parts), tuple(files)

    def _origin(self, seen: discord.Message, here: discord.Guild | None) -> str:
        """Discord names no author for a forward. Its channel is named if that is no secret to anyone in this chat."""
        source = seen.reference and self._client.get_channel(seen.reference.channel_id)
        if isinstance(source, discord.Thread) and not source.is_private():
            source = source.parent
        if not isinstance(source, discord.abc.GuildChannel):
            return ELSEWHERE
        if not here:
            return f"#{source.name} in {source.guild.name}"
        public = source.guild == here and source.permissions_for(here.default_role).view_channel
        return f"#{source.name}" if public else ELSEWHERE


def _opens(seen: discord.Message, channel: Any) -> bool:
    return isinstance(channel, discord.Thread) and seen.id == channel.id == seen.channel.id


def _with_names(text: str, guild: discord.Guild | None, users: Any = ()) -> str:
    """Mentions, emoji and times as the client shows them."""
    names = {user.id: user.display_name for user in users if user}

    def name(found: re.Match[str]) -> str:
        if found["emoji"]:
            return found["emoji"]
        if found["time"]:
            return f"{datetime.fromtimestamp(int(found['time']), UTC):%Y-%m-%d %H:%M} UTC"
        id = int(found["id"])
        named = guild and (guild.get_role(id) or guild.get_channel_or_thread(id))
        known = names.get(id) or (named and named.name)
        return found["kind"][0] + known if known else found[0]

    return _MENTION.sub(name, text).strip()
