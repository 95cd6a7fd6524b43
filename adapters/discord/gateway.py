"""What the gateway reports, handed to the core in each chat's own order."""

import asyncio
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Literal

import discord
from cachetools import LRUCache

from greenroom.adapters.discord.backfill import MissedMessages
from greenroom.adapters.discord.incoming import SPOKEN, MessageReader, chat_and_route, guild_of
from greenroom.adapters.discord.proxies import Proxies
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Message, Person
from greenroom.bot.store import retry_redis

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
NOBODY = Person("discord:0", "", anonymous=True)  # Discord does not say who deleted a message
CATCH_UP_QUEUES = 8
CATCH_UP_PAUSE = 0.4  # with that many queues, under half of the bot's fifty calls a second


class Gateway(discord.AutoShardedClient):
    def __init__(
        self, core: Core, tasks: TaskQueues, proxies: Proxies, shard_count: int, shard_ids: list[int] | None
    ) -> None:
        # Voice channels are not used, so their missing libraries are no news.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        options: dict[str, Any] = {"shard_count": shard_count, "shard_ids": shard_ids, "max_messages": None}
        super().__init__(intents=INTENTS, chunk_guilds_at_startup=False, **options)
        self._core, self._tasks, self._proxies, self._shard_count = core, tasks, proxies, shard_count
        self.removed: LRUCache[str, bool] = LRUCache(2000)  # by the bot itself, which is no news to the core
        self._missed: dict[int, asyncio.Task[MissedMessages]] = {}

    @cached_property
    def reader(self) -> MessageReader:
        assert self.user and self.application_id  # known once logged in
        return MessageReader(self.user.id, self.application_id)

    def shard_of(self, guild: int | None) -> int:
        return (guild >> 22) % self._shard_count if guild else 0

    def shard_of_chat(self, chat: Chat) -> int:
        return self.shard_of(None if chat.private else int(chat.space.partition(":")[2]))

    async def available_guild(self, id: int) -> discord.Guild | None:
        """After a restart, a stored message can be handled before the gateway has told of its server."""
        if not (guild := self.get_guild(id)) or guild.unavailable:
            with suppress(TimeoutError):
                await self.wait_for("guild_available", check=lambda found: found.id == id, timeout=15)
        return self.get_guild(id)

    async def on_shard_connect(self, shard: int) -> None:
        # Whatever arrives from now on waits for this, or it would move a chat's last id past what was missed.
        self._missed[shard] = listing = asyncio.create_task(self._list_missed(shard))
        self._catch_up_slowly([self.get_partial_messageable(id) for id in (await listing).direct])

    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self.missed(guild.id)

    async def on_message(self, seen: discord.Message) -> None:
        if self._worth_reading(seen):
            self._tasks.add(seen.channel.id, partial(self._live, seen, "say"))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        # An update also comes when a link's preview is ready, and then the message was never edited.
        if event.message.edited_at and self._worth_reading(event.message):
            self._tasks.add(event.channel_id, partial(self._live, event.message, "edit"))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, sorted(event.message_ids))

    async def missed(self, guild_id: int | None) -> MissedMessages:
        missed = await asyncio.shield(self._missed[self.shard_of(guild_id)])
        if guild := self.get_guild(guild_id or 0):
            self._catch_up_slowly(missed.channels_behind(guild))
        return missed

    async def _list_missed(self, shard: int) -> MissedMessages:
        known = await retry_redis(partial(self._core.known_chats, "discord"))
        return MissedMessages([(chat, last) for chat, last in known if self.shard_of_chat(chat) == shard])

    def _catch_up_slowly(self, channels: list[Any]) -> None:
        async def visit(channel: Any) -> None:
            await self._tasks.add(channel.id, partial(self._catch_up, channel))
            await asyncio.sleep(CATCH_UP_PAUSE)

        for channel in channels:
            self._tasks.add(("sweep", hash(str(channel.id)) % CATCH_UP_QUEUES), partial(visit, channel))

    async def _catch_up(self, channel: Any) -> None:
        async for seen in (await self.missed(guild_of(channel))).messages(channel):
            if self._worth_reading(seen):
                await self._deliver(seen, "say")

    def _worth_reading(self, seen: discord.Message) -> bool:
        from_person_or_proxy = seen.webhook_id or not (seen.author.bot or seen.author.system)
        return bool(seen.type in SPOKEN and from_person_or_proxy and not self.reader.ours(seen))

    async def _live(self, seen: discord.Message, kind: Literal["say", "edit"]) -> None:
        await self._catch_up(seen.channel)
        await self._deliver(seen, kind)

    async def _deliver(self, seen: discord.Message, kind: Literal["say", "edit"]) -> None:
        message = self.reader.message(seen, await self._full_channel(seen.channel), kind)
        if not (message.text or message.attachments or message.mentioned):
            return
        if not seen.webhook_id:
            if kind == "say" and not message.chat.private:
                self._proxies.note(message)
            await self._core.receive(message)
        elif await retry_redis(partial(self._core.takes_proxies, message.chat)):
            for heard in await self._proxies.attribute(seen, message):
                await self._core.receive(heard)

    async def _full_channel(self, channel: Any) -> Any:
        """A thread that has just come out of the archive may not be in the cache."""
        if isinstance(channel, discord.PartialMessageable) and channel.guild_id:
            with suppress(discord.HTTPException, OSError):
                return self.get_channel(channel.id) or await self.fetch_channel(channel.id)
        return channel

    def _deleted(self, guild_id: int | None, channel_id: int, ids: list[int]) -> None:
        if by_others := [str(id) for id in ids if not self.removed.pop(str(id), False)]:
            self._tasks.add(channel_id, partial(self._report_deleted, guild_id, channel_id, by_others))

    async def _report_deleted(self, guild_id: int | None, channel_id: int, ids: list[str]) -> None:
        # The event does not say whose DM it is.
        channel = self.get_channel(channel_id) if guild_id else await self.fetch_channel(channel_id)
        person = channel.recipients[0].id if isinstance(channel, discord.DMChannel) else 0
        chat, route = chat_and_route(channel or discord.Object(channel_id), guild_id, person)
        for id in ids:
            if not self._proxies.stands(id):
                await self._core.receive(Message(id, chat, NOBODY, kind="delete", route=route))
