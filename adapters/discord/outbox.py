"""Answers on their way to a Discord chat."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

import discord

from greenroom.adapters.discord.channels import Channel
from greenroom.adapters.discord.downloads import download
from greenroom.adapters.discord.permissions import roles_of
from greenroom.adapters.discord.rest import UNKNOWN_MESSAGE, Closed, Json, Rejected
from greenroom.adapters.discord.sending import CAPACITY, Sender
from greenroom.adapters.discord.session import Session
from greenroom.adapters.discord.tokens import Token
from greenroom.adapters.discord.webhooks import username
from greenroom.adapters.streaming.failures import Gone, retry_briefly
from greenroom.adapters.streaming.layout import Part
from greenroom.adapters.streaming.outbox import StreamingOutbox
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import MANAGER, Attachment, Chat, Message, UserError


class DiscordOutbox(StreamingOutbox):
    typing_lasts = 9

    def __init__(self, session: Session, message: Message) -> None:
        self._session, self._message, self._route, self._call = session, message, message.route, session.rest.call
        self._channel, self._token = Channel(session, message.route), Token(session, message)
        self._sender = Sender(session, message, self._channel, self._token)
        super().__init__(CAPACITY, session.pace(self._channel.id), pool=session.pool)

    async def send(self, part: Part, preview: bool) -> str:
        return await self._sender.send(part, preview)

    def intent(self, part: Part) -> str:
        return self._sender.intent(part)

    async def find(self, intent: str) -> str | None:
        return await self._sender.find(intent)

    async def edit(self, id: str, part: Part, preview: bool) -> None:
        posted = await self._channel.locate(id, self._token)
        if not posted or (posted.name and posted.name != (part.speaker and username(part.speaker.name))):
            raise Gone
        body: Json = await self._sender.body(part, labelled=not posted.name) | {"attachments": []}
        try:
            await self._call("PATCH", posted.path, body, query=posted.query, preview=preview)
        except Closed as error:
            if posted.name and error.code != UNKNOWN_MESSAGE:
                self._session.webhooks.forget(self._channel.home)
            raise Gone from None

    async def remove(self, id: str) -> None:
        if posted := await self._channel.locate(id, self._token):
            self._session.gateway.removed[id] = True
            with suppress(Rejected):
                await self._call("DELETE", posted.path, query=posted.query)

    async def react(self, emoji: str) -> bool:
        if not (message := self._route.get("message")):  # a slash command leaves none
            return False
        path = f"channels/{self._channel.id}/messages/{message}/reactions/{quote(emoji, safe='')}/@me"
        try:
            await retry_briefly(partial(self._call, "PUT", path))
        except Rejected:
            return False
        return True

    async def show_typing(self) -> None:
        if not (self._token.slash and (self._token.private or self._token.thinking is not False)):
            await self._call("POST", f"channels/{self._channel.id}/typing")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        source = attachment.message or self._route.get("message", "")
        return await download(self._session, self._channel, source, attachment, limit)

    async def from_moderator(self) -> bool:
        return not self._channel.guild or MANAGER in await self.author_roles()

    async def author_roles(self) -> tuple[str, ...]:
        user = int(self._route.get("user") or 0)
        try:
            guild = await self._session.gateway.available_guild(self._channel.guild) if user else None
            return (guild and roles_of(await guild.fetch_member(user))) or ()
        except discord.NotFound:
            return ()
        except (discord.HTTPException, OSError):
            raise UserError(tr("Discord did not say whether you manage this server. Try again in a moment.")) from None

    async def for_author_alone(self) -> "DiscordOutbox | None":
        if not self._channel.guild or (self._token.private and await self._token.works()):
            return self
        if (author := self._message.author).anonymous:
            return None
        recipient = {"recipient_id": author.id.partition(":")[2]}
        try:
            direct = await retry_briefly(partial(self._call, "POST", "users/@me/channels", recipient))
        except Rejected:
            return None
        chat = Chat(f"discord:{direct['id']}", author.id, private=True)
        return DiscordOutbox(self._session, Message("", chat, author, route={"channel": direct["id"]}))

    async def roles(self) -> dict[str, str]:
        guild = await self._session.gateway.available_guild(self._channel.guild) if self._channel.guild else None
        return {str(role.id): role.name for role in guild.roles} if guild else {}

    async def close(self) -> None:
        await super().close()
        await self._token.stop_thinking()
