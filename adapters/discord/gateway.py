"""What the gateway reports, handed to the core in each chat's own order."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import discord

from greenroom.adapters.discord.backfill import Missed
from greenroom.adapters.discord.incoming import SPOKEN, guild_of, place
from greenroom.bot.base.messages import Message, Person
from greenroom.bot.store.connection import patiently

if TYPE_CHECKING:
    from greenroom.adapters.discord.adapter import DiscordAdapter

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
NOBODY = Person("discord:0", "", anonymous=True)  # Discord does not say who deleted a message
CATCH_UP_LINES = 8
CATCH_UP_PAUSE = 0.4  # with that many lines, under half of the bot's fifty calls a second


class Gateway(discord.AutoShardedClient):
    def __init__(self, adapter: DiscordAdapter, shard_count: int, shard_ids: list[int] | None) -> None:
        # Voice channels are not used, so their missing libraries are no news.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        options: dict[str, Any] = {"shard_count": shard_count, "shard_ids": shard_ids, "max_messages": None}
        super().__init__(intents=INTENTS, chunk_guilds_at_startup=False, **options)
        self._adapter, self._core, self._intake = adapter, adapter.core, adapter.intake
        self._missed: dict[int, asyncio.Task[Missed]] = {}

    async def on_shard_connect(self, shard: int) -> None:
        # Whatever arrives from now on waits for this, or it would move a chat's last id past what was missed.
        self._missed[shard] = listing = asyncio.create_task(self._list_missed(shard))
        self._sweep([self.get_partial_messageable(id) for id in (await listing).direct])

    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self.missed(guild.id)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._intake.add(interaction.id, partial(self._adapter.interactions.handle, interaction))

    async def on_message(self, seen: discord.Message) -> None:
        if self._worth_reading(seen):
            self._intake.add(seen.channel.id, partial(self._live, seen, "say"))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        # An update also comes when a link's preview is ready, and then the message was never edited.
        if event.message.edited_at and self._worth_reading(event.message):
            self._intake.add(event.channel_id, partial(self._live, event.message, "edit"))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._deleted(event.guild_id, event.channel_id, sorted(event.message_ids))

    async def missed(self, guild_id: int | None) -> Missed:
        missed = await asyncio.shield(self._missed[self._adapter.shard_of(guild_id)])
        if guild := self.get_guild(guild_id or 0):
            self._sweep(missed.survey(guild))
        return missed

    async def _list_missed(self, shard: int) -> Missed:
        known = await patiently(partial(self._core.known_chats, self._adapter.name))
        return Missed([(chat, last) for chat, last in known if self._adapter.shard_of_chat(chat) == shard])

    def _sweep(self, channels: list[Any]) -> None:
        async def visit(channel: Any) -> None:
            await self._intake.add(channel.id, partial(self._catch_up, channel))
            await asyncio.sleep(CATCH_UP_PAUSE)

        for channel in channels:
            self._intake.add(("sweep", hash(str(channel.id)) % CATCH_UP_LINES), partial(visit, channel))

    async def _catch_up(self, channel: Any) -> None:
        async for seen in (await self.missed(guild_of(channel))).messages(channel):
            if self._worth_reading(seen):
                await self._deliver(seen, "say")

    def _worth_reading(self, seen: discord.Message) -> bool:
        from_person_or_proxy = seen.webhook_id or not (seen.author.bot or seen.author.system)
        return bool(seen.type in SPOKEN and from_person_or_proxy and not self._adapter.reader.ours(seen))

    async def _live(self, seen: discord.Message, kind: Literal["say", "edit"]) -> None:
        await self._catch_up(seen.channel)
        await self._deliver(seen, kind)

    async def _deliver(self, seen: discord.Message, kind: Literal["say", "edit"]) -> None:
        message = self._adapter.reader.message(seen, await self._whole(seen.channel), kind)
        if not (message.text or message.attachments or message.mentioned):
            return
        if not seen.webhook_id:
            if kind == "say" and not message.chat.private:
                self._adapter.proxies.note(message)
            await self._core.receive(message)
        elif await patiently(partial(self._core.takes_proxies, message.chat)):
            for heard in await self._adapter.proxies.attribute(seen, message):
                await self._core.receive(heard)

    async def _whole(self, channel: Any) -> Any:
        """A thread that has just come out of the archive may not be in the cache."""
        if isinstance(channel, discord.PartialMessageable) and channel.guild_id:
            with suppress(discord.HTTPException, OSError):
                return self.get_channel(channel.id) or await self.fetch_channel(channel.id)
        return channel

    def _deleted(self, guild_id: int | None, channel_id: int, ids: list[int]) -> None:
        if by_others := [str(id) for id in ids if not self._adapter.removed.pop(str(id), False)]:
            self._intake.add(channel_id, partial(self._report_deleted, guild_id, channel_id, by_others))

    async def _report_deleted(self, guild_id: int | None, channel_id: int, ids: list[str]) -> None:
        # The event does not say whose DM it is.
        channel = self.get_channel(channel_id) if guild_id else await self.fetch_channel(channel_id)
        person = channel.recipients[0].id if isinstance(channel, discord.DMChannel) else 0
        chat, route = place(channel or discord.Object(channel_id), guild_id, person)
        for id in ids:
            if not self._adapter.proxies.stands(id):
                await self._core.receive(Message(id, chat, NOBODY, kind="delete", route=route))
