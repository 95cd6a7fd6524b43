"""Handing the core what happened in a channel, whether the gateway told of it or the history did."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import discord

from greenroom.adapters.discord.incoming import MessageReader, chat_and_route
from greenroom.adapters.discord.marks import Marks
from greenroom.adapters.discord.permissions import needed_to_write
from greenroom.adapters.discord.proxies import Proxies
from greenroom.adapters.discord.references import References
from greenroom.adapters.discord.rest import SDK_FAILURES
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Message, Person
from greenroom.bot.store import retry_redis

NOBODY = Person("discord:0", "", anonymous=True)  # Discord does not say who deleted something


class Receiver:
    def __init__(self, client: discord.Client, core: Core, proxies: Proxies) -> None:
        self._client, self._core, self._proxies = client, core, proxies
        self.reader, self.marks = MessageReader(client), Marks(core.services.redis)
        self.references = References(client, self.reader)

    async def said(self, seen: discord.Message) -> None:
        if self.reader.ours(seen) and not seen.flags.ephemeral:
            await self.marks.watch(seen)
        elif self.reader.from_person_or_proxy(seen):
            channel = await self._full_channel(seen.channel)
            if needed_to_write(channel):
                await self.marks.pass_over(seen)  # or it would be answered once the bot may write again
                return
            message = await self.references.complete(self.reader.message(seen, channel), channel, seen)
            await asyncio.gather(self._hand_over(seen, message), retry_redis(partial(self.marks.watch, seen)))

    async def edited(self, seen: discord.Message) -> None:
        if self.reader.from_person_or_proxy(seen):
            await self._hand_over(seen, self.reader.message(seen, await self._full_channel(seen.channel), "edit"))
            await self.marks.watch(seen)

    async def deleted(self, guild: int | None, channel: int, ids: Sequence[int]) -> None:
        chat, route = await self._place(guild, channel)
        for id in map(str, ids):
            if not self._proxies.stands(id):
                await self._core.receive(Message(id, chat, NOBODY, kind="delete", route=route))
        await self.marks.unwatch(channel, ids)

    async def chat_deleted(self, guild: int, channel: int) -> None:
        chat, route = await self._place(guild, channel)
        await self._core.receive(Message(str(channel), chat, NOBODY, kind="delete_chat", route=route))
        await self.marks.drop(channel)

    async def _hand_over(self, seen: discord.Message, message: Message) -> None:
        if not seen.webhook_id:
            if message.kind == "say" and not message.chat.private:
                self._proxies.note(message)
            await self._core.receive(message)
        elif await retry_redis(partial(self._core.takes_proxies, message.chat)):
            for heard in await self._proxies.attribute(seen, message):
                await self._core.receive(heard)

    async def _full_channel(self, channel: Any) -> Any:
        """A thread that has just come out of the archive may not be in the cache."""
        if isinstance(channel, discord.PartialMessageable) and channel.guild_id:
            with suppress(*SDK_FAILURES):
                return self._client.get_channel(channel.id) or await self._client.fetch_channel(channel.id)
        return channel

    async def _place(self, guild: int | None, channel: int) -> tuple[Chat, dict[str, str]]:
        """A deletion does not say whose DM it is in, nor which channel an archived thread belongs to."""
        chat, route = chat_and_route(self._client.get_channel(channel) or discord.Object(channel), guild, 0)
        return await self._core.services.chats.find(chat.id) or chat, route
