"""What happened while no gateway session was open. A new session replays none of it."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

import discord

from greenroom.adapters.discord.marks import STRETCH_DAYS, days_ago, version
from greenroom.adapters.discord.permissions import granted
from greenroom.adapters.discord.receiving import Receiver
from greenroom.adapters.discord.rest import SDK_FAILURES, UNKNOWN_CHANNEL, UNKNOWN_MESSAGE, may_pass
from greenroom.adapters.discord.restored import Restored
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.base.messages import Chat
from greenroom.bot.chats.inbox import SEEN
from greenroom.bot.store import DAY, retry_redis

OLDEST_DAYS = 3
OVERLAP = 60_000 << 22  # a minute, in ids: chats are stored side by side, so a crash can lose one before the latest
MOST_COMPARED = 2000  # with other bots' messages, which lie among those of the stretch
# Channels with news have queues of their own, so that they wait for no quiet one.
QUEUES = {"news": 6, "quiet": 3}
PAUSE = 0.4  # with that many queues, about half of the bot's fifty calls a second
FIRST_WAITS = (0.5, 1, 2)  # seconds between the tries that new messages wait for, to keep their order
LATER_WAIT = 3

log = logging.getLogger(__name__)


@dataclass
class Backlog:
    guild: int | None
    after: int  # the last message that was read
    failures: int = 0


class CatchUp:
    """The channels of one shard that its session has yet to catch up on."""

    def __init__(
        self, client: discord.Client, receiver: Receiver, restored: Restored, tasks: TaskQueues, shard: int
    ) -> None:
        self._client, self._receiver, self._restored, self._tasks = client, receiver, restored, tasks
        self._marks, self._shard = receiver.marks, shard
        self._backlogs: dict[int, Backlog] = {}
        self._surveys: dict[int, asyncio.Task[None]] = {}
        self._known: dict[int | None, dict[int, int]] = {}  # by server, then by channel: the last message received
        self._ended = False

    async def begin(self, known: list[tuple[Chat, str]]) -> None:
        self._unread, self._passed = await self._marks.read()
        for chat, last in known:
            if last.isdecimal():
                guild = None if chat.private else int(chat.space.partition(":")[2])
                self._known.setdefault(guild, {})[int(chat.id.partition(":")[2])] = int(last)
        # A channel that the bot has never heard from starts at the latest message received anywhere. That mark is held
        # under the shard's number, which is no channel's id, until each server has been surveyed.
        latest = max((last for chats in self._known.values() for last in chats.values()), default=0)
        self._floor = self._unread.get(self._shard, latest and latest - OVERLAP)
        await self._marks.hold({self._shard: self._floor} if self._floor else {})
        direct = {id: self._mark(id, last) for id, last in self._known.get(None, {}).items()}
        await self._add(None, direct, "news")

    def end(self) -> None:
        """Another session has begun, and takes over from the marks."""
        self._ended = True

    async def survey(self, guild: discord.Guild) -> None:
        """Find the server's channels that are behind. Once this returns, new messages cannot hide missed ones."""
        if not guild.unavailable:
            if guild.id not in self._surveys:
                self._surveys[guild.id] = self._tasks.add(("survey", guild.id), partial(self._survey, guild))
            await asyncio.shield(self._surveys[guild.id])

    async def all_announced(self, guilds: list[discord.Guild]) -> None:
        """Discord has told of every server that the bot is in. The others were deleted, or have removed it."""
        for guild in guilds:
            await self.survey(guild)
        for gone in self._known.keys() - {None, *(guild.id for guild in guilds)}:
            self.check(gone, list(self._known[gone]))
        if not (self._ended or any(guild.unavailable for guild in guilds)):
            await self._marks.release(self._shard)

    def check(self, guild: int | None, channels: list[int]) -> None:
        """Ask whether these channels, which the gateway no longer tells of, still exist."""
        for id in channels:
            self._backlogs.setdefault(id, Backlog(guild, days_ago(0)))
            self._visit_in_turn(id, "quiet")

    async def before_news(self, id: int) -> None:
        """Call this in the channel's queue. If the history stays out of reach, the channel's news goes first."""
        if (backlog := self._backlogs.get(id)) and not backlog.failures:
            for wait in (0, *FIRST_WAITS):
                await asyncio.sleep(wait)
                if await self._try(id):
                    return
            log.warning("The history of Discord channel %s cannot be read. Greenroom keeps trying.", id)
            self._try_later(id)

    def _mark(self, id: int, last: int) -> int:
        return self._unread.get(id) or max(last, self._passed.get(id, 0))

    async def _survey(self, guild: discord.Guild) -> None:
        known = self._known.get(guild.id, {})
        joined = discord.utils.time_snowflake(guild.me.joined_at) if guild.me and guild.me.joined_at else 0
        channels: list[Any] = [*guild.text_channels, *guild.voice_channels, *guild.stage_channels, *guild.threads]
        marks = {id: max(self._mark(id, last), joined) for id, last in known.items()}
        news = {}
        for channel in channels if self._floor else ():
            after = marks.get(channel.id) or max(self._mark(channel.id, self._floor), joined)
            if (channel.last_message_id or 0) > after:
                news[channel.id] = after
        # The rest may have had edits and deletions. Those that are not listed were archived or deleted.
        recent = days_ago(STRETCH_DAYS)
        quiet = {
            id: after
            for id, after in marks.items()
            if after > recent or id in self._unread or not guild.get_channel_or_thread(id)
        }
        await self._add(guild.id, news, "news")
        await self._add(guild.id, {id: after for id, after in quiet.items() if id not in news}, "quiet")

    async def _add(self, guild: int | None, marks: dict[int, int], queues: str) -> None:
        await self._marks.hold(marks)
        for id in sorted(marks, key=marks.__getitem__, reverse=True):
            self._backlogs[id] = Backlog(guild, marks[id])
            self._visit_in_turn(id, queues)

    def _visit_in_turn(self, id: int, queues: str) -> None:
        async def visit() -> None:
            if (backlog := self._backlogs.get(id)) and not self._ended:
                await self._tasks.add(id, partial(self._try_again if backlog.failures else self.before_news, id))
                await asyncio.sleep(PAUSE)

        self._tasks.add((queues, hash(str(id)) % QUEUES[queues]), visit)

    def _try_later(self, id: int) -> None:
        async def wait() -> None:
            await asyncio.sleep(LATER_WAIT)
            self._visit_in_turn(id, "news")

        self._tasks.add(("later", id), wait)

    async def _try_again(self, id: int) -> None:
        if not await self._try(id):
            self._try_later(id)

    async def _try(self, id: int) -> bool:
        """Return whether that settles the channel."""
        if self._ended or not (backlog := self._backlogs.get(id)):
            return True
        try:
            await retry_redis(partial(self._read, id, backlog))
        except SDK_FAILURES as error:
            if may_pass(error):
                backlog.failures += 1
                return False
            # A channel that is only hidden from the bot gives 403.
            if backlog.guild and isinstance(error, discord.NotFound) and error.code == UNKNOWN_CHANNEL:
                await self._receiver.chat_deleted(backlog.guild, id)
        if not self._ended:
            await self._marks.release(id)
        del self._backlogs[id]
        return True

    async def _read(self, id: int, backlog: Backlog) -> None:
        channel: Any = self._client.get_partial_messageable(id)
        if backlog.guild:
            channel = self._client.get_channel(id) or await self._client.fetch_channel(id)
        if not granted(channel).read_message_history:
            return
        await self._compare(channel, backlog.guild)
        after = max(backlog.after, days_ago(OLDEST_DAYS))
        if backlog.guild and (getattr(channel, "last_message_id", None) or 0) <= after:
            return
        answered = await self._restored.answered(channel, after)
        # Newer messages may have gone first. The core knows one for a repeat only for a time.
        forgotten = days_ago(SEEN.seconds / DAY - 0.1)
        received = {one for one in await self._marks.watched(id) if one < forgotten}
        async for seen in channel.history(after=discord.Object(after), limit=None, oldest_first=True):
            if seen.id not in answered and seen.id not in received:
                await self._receiver.said(seen)
            backlog.after = seen.id

    async def _compare(self, channel: Any, guild: int | None) -> None:
        """Follow the edits and deletions among the channel's latest messages."""
        if not (unmatched := await self._marks.watched(channel.id)):
            return
        first, last, count = min(unmatched), max(unmatched), 0
        async for seen in channel.history(before=discord.Object(last + 1), limit=MOST_COMPARED):
            count += 1
            if seen.id in unmatched and version(seen) > unmatched.pop(seen.id):
                await self._receiver.edited(seen)
            if seen.id <= first:
                break
        reached = seen.id if count == MOST_COMPARED else 0
        missing = sorted(id for id in unmatched if id > reached)
        # To a bot that may not read it, a history is empty and no error.
        if missing and (count or await _is_deleted(channel, missing[0])):
            await self._receiver.deleted(guild, channel.id, missing)


async def _is_deleted(channel: Any, id: int) -> bool:
    try:
        await channel.fetch_message(id)
    except discord.NotFound as error:
        return error.code == UNKNOWN_MESSAGE
    return False
