"""Messages that were sent while no gateway session was open. A new session replays none of them."""

import logging
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Any

import discord

from greenroom.bot.base.messages import Chat

OLDEST = timedelta(days=3)
OVERLAP = 60_000 << 22  # a minute, in ids: chats are stored side by side, so a crash can lose one before the latest

log = logging.getLogger(__name__)


class MissedMessages:
    """The channels of one shard that have yet to be caught up on, each with the last message received there."""

    def __init__(self, known: list[tuple[Chat, str]]) -> None:
        known = [(chat, last) for chat, last in known if last.isdecimal()]
        self._after = {int(chat.id.partition(":")[2]): int(last) for chat, last in known}
        self.direct = [int(chat.id.partition(":")[2]) for chat, _ in known if chat.private]
        # A channel that the bot has never heard from starts at the latest message received anywhere.
        self._latest = max(self._after.values(), default=0)
        self._surveyed: set[int] = set()

    def channels_behind(self, guild: discord.Guild) -> list[Any]:
        """The server's channels that have news, the first time that it is asked. The others then cost no call."""
        if guild.id in self._surveyed or guild.unavailable or not self._latest:
            return []
        self._surveyed.add(guild.id)
        joined = discord.utils.time_snowflake(guild.me.joined_at) if guild.me and guild.me.joined_at else 0
        channels: list[Any] = [*guild.text_channels, *guild.voice_channels, *guild.threads]
        behind = []
        for channel in channels:
            after = max(self._after.pop(channel.id, self._latest - OVERLAP), joined)
            if (channel.last_message_id or 0) > after and _readable(channel):
                self._after[channel.id] = after
                behind.append(channel)
        return behind

    async def messages(self, channel: Any) -> AsyncIterator[discord.Message]:
        """Oldest first, and only once."""
        if not (last := self._after.pop(channel.id, 0)):
            return
        after = discord.Object(max(last, discord.utils.time_snowflake(datetime.now(UTC) - OLDEST)))
        try:
            async for message in channel.history(after=after, limit=None, oldest_first=True):
                yield message
        except (discord.HTTPException, OSError, TimeoutError) as error:
            log.warning("Missed messages in Discord channel %s cannot be read (%s).", channel.id, type(error).__name__)


def _readable(channel: Any) -> bool:
    try:
        return bool(channel.permissions_for(channel.guild.me).read_message_history)
    except discord.ClientException:  # a thread whose parent is out of sight
        return False
