"""The messages that another one points to and does not carry: a thread's opening, and what a notice stands for."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

import discord
from cachetools import LRUCache

from greenroom.adapters.discord.incoming import MessageReader, guild_of
from greenroom.adapters.discord.permissions import granted
from greenroom.adapters.discord.rest import SDK_FAILURES
from greenroom.bot.base.messages import Message, Quoted

POINTERS = (discord.MessageType.pins_add, discord.MessageType.thread_starter_message)
PATIENCE = 3  # seconds; after that the message is answered without what it points to


class References:
    def __init__(self, client: discord.Client, reader: MessageReader) -> None:
        self._client, self._reader = client, reader
        # By the id that a thread shares with its opening. A list is empty until Discord has answered.
        self._openings: LRUCache[int, list[Quoted | None]] = LRUCache(5000)

    def changed(self, id: int) -> None:
        """That message or thread was edited or deleted."""
        self._openings.pop(id, None)

    def forget_all(self) -> None:
        self._openings.clear()

    async def complete(self, message: Message, channel: Any, seen: discord.Message | None = None) -> Message:
        with suppress(*SDK_FAILURES):
            if seen and seen.type == discord.MessageType.reply:
                message = replace(message, reply_to=await self._replied_to(seen, channel) or message.reply_to)
        with suppress(*SDK_FAILURES):
            if isinstance(channel, discord.Thread) and not channel.is_private() and message.id != str(channel.id):
                message = replace(message, opening=await self._opening(channel))
        return message

    async def _replied_to(self, seen: discord.Message, channel: Any) -> Quoted | None:
        earlier = await self._target(seen, channel)
        if earlier and earlier.type in POINTERS:
            earlier = await self._target(earlier, channel)
        return self._reader.quoted(earlier, channel) if earlier else None

    async def _target(self, seen: discord.Message, channel: Any) -> discord.Message | None:
        if not (pointer := seen.reference) or not pointer.message_id:
            return None
        if pointer.resolved:
            return pointer.resolved if isinstance(pointer.resolved, discord.Message) else None
        return await self._fetch(pointer.channel_id, pointer.message_id, channel)

    async def _opening(self, thread: discord.Thread) -> Quoted | None:
        # A change during the fetch drops the list, so that what was fetched before it is not kept.
        if not (known := self._openings.setdefault(thread.id, [])):
            home = thread.id if isinstance(thread.parent, discord.ForumChannel) else thread.parent_id
            found = await self._fetch(home, thread.id, thread)
            known.append(self._reader.quoted(found, thread) if found and not found.is_system() else None)
        return known[0]

    async def _fetch(self, home: int, id: int, channel: Any) -> discord.Message | None:
        if granted(channel).read_message_history:
            source = self._client.get_partial_messageable(home, guild_id=guild_of(channel))
            with suppress(discord.NotFound, discord.Forbidden):
                async with asyncio.timeout(PATIENCE):
                    # Many threads have no opening. Asked for in this way, that is no error.
                    page = [found async for found in source.history(after=discord.Object(id - 1), limit=1)]
                return next((found for found in page if found.id == id), None)
        return None
