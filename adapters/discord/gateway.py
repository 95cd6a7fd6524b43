"""What the gateway reports, handed to the core in each chat's own order."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import Any

import aiohttp
import discord
from cachetools import LRUCache
from discord.http import HTTPClient, Route

from greenroom.adapters.discord.backfill import CatchUp
from greenroom.adapters.discord.incoming import MessageReader, guild_of
from greenroom.adapters.discord.proxies import Proxies
from greenroom.adapters.discord.receiving import Receiver
from greenroom.adapters.discord.restored import Restored
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Platform
from greenroom.bot.base.web_proxy import proxy_for
from greenroom.bot.store import retry_redis

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)


class Gateway(discord.AutoShardedClient):
    def __init__(
        self,
        core: Core,
        platform: Platform,
        tasks: TaskQueues,
        proxies: Proxies,
        shard_count: int,
        shard_ids: list[int] | None,
    ) -> None:
        # Voice channels are not used, so their missing libraries are no news.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        options: dict[str, Any] = {"shard_count": shard_count, "shard_ids": shard_ids, "max_messages": None}
        super().__init__(intents=INTENTS, chunk_guilds_at_startup=False, **options)
        self.http.proxy = proxy_for(Route.BASE)
        self.http.ws_connect = self._open_socket  # type: ignore[method-assign]
        self._core, self._platform, self._tasks, self._proxies = core, platform, tasks, proxies
        self._shard_count = shard_count
        self.removed: LRUCache[str, bool] = LRUCache(2000)  # by the bot itself, which is no news to the core
        self._catch_ups: dict[int, tuple[CatchUp, asyncio.Task[None]]] = {}

    @cached_property
    def receiver(self) -> Receiver:
        return Receiver(self, self._core, self._proxies)

    @cached_property
    def restored(self) -> Restored:
        return Restored(self, self.reader, self._core, self._platform)

    @property
    def reader(self) -> MessageReader:
        return self.receiver.reader

    def shard_of(self, guild: int | None) -> int:
        return (guild >> 22) % self._shard_count if guild else 0

    def shard_of_chat(self, chat: Chat) -> int:
        return self.shard_of(None if chat.private else int(chat.space.partition(":")[2]))

    async def available_guild(self, id: int) -> discord.Guild | None:
        """After a restart, a stored message can be handled before the gateway has told of its server."""
        guild = self.get_guild(id)
        if guild.unavailable if guild else not self.is_ready():
            with suppress(TimeoutError):
                await self.wait_for("guild_available", check=lambda found: found.id == id, timeout=15)
        return self.get_guild(id)

    async def catch_up(self, guild_id: int | None) -> CatchUp:
        """Whatever arrives waits for this, or it would move a chat's last id past what was missed."""
        catch_up, begun = self._catch_ups[self.shard_of(guild_id)]
        await asyncio.shield(begun)
        if guild := self.get_guild(guild_id or 0):
            await catch_up.survey(guild)
        return catch_up

    async def on_shard_connect(self, shard: int) -> None:
        async def begin() -> None:
            known = await self._core.known_chats("discord")
            await catch_up.begin([(chat, last) for chat, last in known if self.shard_of_chat(chat) == shard])

        if shard in self._catch_ups:
            self._catch_ups[shard][0].end()
        self.receiver.references.forget_all()
        catch_up = CatchUp(self, self.receiver, self.restored, self._tasks, shard)
        self._catch_ups[shard] = catch_up, self._tasks.add(("shard", shard), begin)

    async def on_shard_ready(self, shard: int) -> None:
        if self.is_closed():  # this comes two seconds after the last server, even if the bot has stopped since
            return
        guilds = [guild for guild in self.guilds if self.shard_of(guild.id) == shard]
        self._tasks.add(("shard", shard), partial(self._catch_ups[shard][0].all_announced, guilds))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self.catch_up(guild.id)

    async def on_message(self, seen: discord.Message) -> None:
        if self.reader.ours(seen) or self.reader.from_person_or_proxy(seen):
            self._in_order(guild_of(seen.channel), seen.channel.id, partial(self.receiver.said, seen))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self.receiver.references.changed(event.message_id)
        seen = event.message
        # A pin and a poll's end are updates too, and change nothing that was said.
        changed = seen.edited_at or seen.embeds or seen.flags.suppress_embeds
        if changed and self.reader.from_person_or_proxy(seen):
            self._in_order(event.guild_id, event.channel_id, partial(self.receiver.edited, seen))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, sorted(event.message_ids))

    async def on_raw_thread_update(self, event: discord.RawThreadUpdateEvent) -> None:
        self.receiver.references.changed(event.thread_id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self._tasks.add(event.thread_id, partial(self.receiver.chat_deleted, event.guild_id, event.thread_id))

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._tasks.add(channel.id, partial(self.receiver.chat_deleted, channel.guild.id, channel.id))
        # Its archived threads go with it, and no event tells of them.
        self._tasks.add(("unlisted", channel.guild.id), partial(self._check_unlisted, channel.guild.id, channel.id))

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._tasks.add(("unlisted", guild.id), partial(self._check_unlisted, guild.id))

    async def _check_unlisted(self, guild: int, deleted: int = 0) -> None:
        known = await retry_redis(partial(self._core.known_chats, "discord"))
        parents = ("", f"discord:{deleted}")  # a private thread has no `parent`
        chats = [
            chat for chat, _ in known if chat.space == f"discord:{guild}" and (not deleted or chat.parent in parents)
        ]
        ids = [int(chat.id.partition(":")[2]) for chat in chats]
        (await self.catch_up(guild)).check(guild, [id for id in ids if id != deleted and not self.get_channel(id)])

    def _in_order(self, guild: int | None, channel: int, work: Callable[[], Awaitable[None]]) -> None:
        async def after_what_was_missed() -> None:
            await (await self.catch_up(guild)).before_news(channel)
            await work()

        self._tasks.add(channel, after_what_was_missed)

    def _deleted(self, guild: int | None, channel: int, ids: list[int]) -> None:
        for id in ids:
            self.receiver.references.changed(id)
        if by_others := [id for id in ids if not self.removed.pop(str(id), False)]:
            self._tasks.add(channel, partial(self.receiver.deleted, guild, channel, by_others))
        else:
            self._tasks.add(channel, partial(self.receiver.marks.unwatch, channel, ids))

    async def _open_socket(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        """discord.py has one proxy for REST and the gateway, and NO_PROXY may name only one of their hosts."""
        http = copy(self.http)
        http.proxy = proxy_for(url)
        return await HTTPClient.ws_connect(http, url, compress=compress)
