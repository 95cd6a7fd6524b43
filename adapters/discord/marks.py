"""How far each Discord channel has been read, kept for the next gateway session. These are ids, never words."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

import discord

from greenroom.bot.store import DAY, Key, Store

STRETCH_MESSAGES, STRETCH_DAYS = 200, 14
# Channel -> the id after which messages may be unread. It outranks the last message received, which later ones move.
UNREAD = Key("discord:unread")
PASSED = Key("discord:passed")  # channel -> the last message that was read and kept from the core
# `id:version` of a channel's latest messages. The transcript cannot stand in for it: the ids of slash commands, of
# ephemeral answers and of a proxy's originals are in no history, and would pass for deleted.
WATCHED = Key("discord:watched:{channel}", seconds=STRETCH_DAYS * DAY)


def days_ago(days: float) -> int:
    """The id of a message of that age."""
    return discord.utils.time_snowflake(datetime.now(UTC) - timedelta(days=days))


def version(seen: discord.Message) -> int:
    return int(seen.edited_at.timestamp() * 1e6) if seen.edited_at else 0


class Marks:
    def __init__(self, redis: Store) -> None:
        self._redis = redis

    async def read(self) -> tuple[dict[int, int], dict[int, int]]:
        """What is held as unread, and what was passed over."""
        found = await self._redis.pipeline(transaction=False).hgetall(UNREAD).hgetall(PASSED).execute()
        unread, passed = ({int(channel): int(id) for channel, id in marks.items()} for marks in found)
        return unread, passed

    async def hold(self, unread: Mapping[int, int]) -> None:
        if unread:
            await self._redis.hset(UNREAD, mapping=dict(unread))

    async def release(self, channel: int) -> None:
        await self._redis.hdel(UNREAD, channel)

    async def pass_over(self, seen: discord.Message) -> None:
        await self._redis.hset(PASSED, seen.channel.id, seen.id)

    async def watch(self, seen: discord.Message) -> None:
        key, tx = WATCHED(seen.channel.id), self._redis.pipeline()
        tx.zremrangebylex(key, *_versions_of(seen.id)).zadd(key, {f"{seen.id:020}:{version(seen)}": 0})
        await tx.zremrangebyrank(key, 0, -STRETCH_MESSAGES - 1).expire(key, WATCHED.seconds).execute()

    async def unwatch(self, channel: int, ids: Iterable[int]) -> None:
        tx = self._redis.pipeline()
        for id in ids:
            tx.zremrangebylex(WATCHED(channel), *_versions_of(id))
        await tx.execute()

    async def watched(self, channel: int) -> dict[int, int]:
        """The version last seen of each message in the stretch."""
        entries = await self._redis.zrangebylex(WATCHED(channel), f"[{days_ago(STRETCH_DAYS):020}", "+")
        return {int(id): int(edited) for id, edited in (entry.split(b":") for entry in entries)}

    async def drop(self, channel: int) -> None:
        await self._redis.pipeline().hdel(UNREAD, channel).hdel(PASSED, channel).delete(WATCHED(channel)).execute()


def _versions_of(id: int) -> tuple[str, str]:
    return f"[{id:020}:", f"({id:020};"
