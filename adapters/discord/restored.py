"""After a restore, the record has forgotten answers that the chat still shows. Its history tells which."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import discord

from greenroom.adapters.discord.incoming import MessageReader
from greenroom.adapters.discord.rest import until_discord_answers
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Message, Platform
from greenroom.bot.chats.inbox import ENTRIES, WORK
from greenroom.bot.chats.state import RESTORED_AT
from greenroom.bot.reply.reading import lane_of
from greenroom.bot.store import unpack

LOOK_BACK = 100  # messages
TOGETHER = timedelta(seconds=2)  # a comment and the forward that follows it within this are one question


@dataclass
class Answered:
    """A chat is answered in order, except for quick commands and slash commands."""

    until: int = 0
    besides: set[int] = field(default_factory=set)

    def __contains__(self, id: int) -> bool:
        return id <= self.until or id in self.besides


class Restored:
    def __init__(self, client: discord.Client, reader: MessageReader, core: Core, platform: Platform) -> None:
        self._client, self._reader, self._core, self._platform = client, reader, core, platform
        self._moment = 0  # of the latest restore, as an id

    async def begin(self) -> None:
        """Take out of the inbox what was answered after the backup. Call this before the core starts on it."""
        services = self._core.services
        if not (at := await services.redis.get(RESTORED_AT)):
            return
        self._moment = discord.utils.time_snowflake(datetime.fromtimestamp(float(at), UTC))
        queued = [entry for queue in await services.inbox.waiting() for entry in await self._waiting_in(queue)]
        parked = await services.inbox.unpark(services.redis.pipeline(), self._predates)  # only to list them
        settled = await self._with_answers([*(message for *_, message in queued), *parked])
        tx = services.redis.pipeline()
        for queue, place, entry, message in queued:
            if message.id in settled:
                tx.lrem(ENTRIES(queue), 1, entry)
                if not place:
                    tx.delete(WORK(queue))
        await services.inbox.unpark(tx, lambda message: self._predates(message) and message.id in settled)
        await tx.execute()

    async def answered(self, channel: Any, after: int) -> Answered:
        """Which of the channel's messages after that one had been dealt with by the time of the restore."""
        found, last, asked, earlier = Answered(), None, list[discord.Message](), 0
        if after >= self._moment:
            return found
        async for seen in channel.history(before=discord.Object(self._moment), limit=None):
            if self._reader.ours(seen) and not seen.flags.loading:
                question = seen.reference and seen.reference.resolved
                if seen.interaction_metadata:
                    found.besides.add(seen.interaction_metadata.id)
                elif isinstance(question, discord.Message) and not self._in_order(question):
                    found.besides.add(question.id)
                elif last:
                    found.until = _last_answered(seen, asked, last)
                    return found
                elif seen.reference and seen.reference.message_id:
                    found.until = seen.reference.message_id
                    return found
                else:
                    last = seen
            elif last and seen.id not in found.besides and await self._asks(seen):
                asked.insert(0, seen)
            # The last post may answer a question from before `after`.
            earlier += seen.id <= after
            if earlier > (LOOK_BACK if last else 0):
                break
        found.until = _last_answered(None, asked, last) if last else 0
        return found

    def _predates(self, message: Message) -> bool:
        ours = message.kind == "say" and self._platform.serves(message.chat) and message.id.isdecimal()
        return ours and int(message.id) < self._moment

    async def _waiting_in(self, queue: str) -> list[tuple[str, int, bytes, Message]]:
        """Without those whose reply had begun: a replay writes over that post, and finishes it if need be."""
        services = self._core.services
        if not (front := await services.inbox.peek(queue)):
            return []
        begun = any(front.journal(name).ids for name in front.posts if name != "status")
        entries = await services.redis.lrange(ENTRIES(queue), 0, -1)
        waiting = [(queue, place, entry, unpack(Message, entry)) for place, entry in enumerate(entries)]
        return [one for one in waiting[front.taken if begun else 0 :] if self._predates(one[-1])]

    async def _with_answers(self, messages: list[Message]) -> set[str]:
        chats: dict[Chat, list[int]] = {}
        for message in messages:
            chats.setdefault(message.chat, []).append(int(message.id))
        settled: set[str] = set()
        for chat, ids in chats.items():
            answered = await until_discord_answers(self._reading(chat, min(ids))) or Answered()
            settled |= {str(id) for id in ids if id in answered}
        return settled

    def _reading(self, chat: Chat, after: int) -> Callable[[], Awaitable[Answered]]:
        guild = None if chat.private else int(chat.space.partition(":")[2])
        channel = self._client.get_partial_messageable(int(chat.id.partition(":")[2]), guild_id=guild)
        return lambda: self.answered(channel, after)

    def _in_order(self, seen: discord.Message) -> bool:
        return lane_of(self._reader.message(seen, seen.channel)) == "main"

    async def _asks(self, seen: discord.Message) -> bool:
        if not self._reader.from_person_or_proxy(seen):
            return False
        return await self._core.addressed(self._platform, self._reader.message(seen, seen.channel))


def _last_answered(before: discord.Message | None, asked: list[discord.Message], post: discord.Message) -> int:
    """The id up to which the bot's last post answers what was `asked` since the one `before`.

    A persona's post points to no question. It was begun on the first of them or, if the post before was still being
    written, on all that had piled up by the end of that.
    """
    if not asked:
        return post.id
    began = max(asked[0].created_at, (before and before.edited_at) or asked[0].created_at)
    covered = asked[0]
    for seen in asked[1:]:
        joined = seen.message_snapshots and seen.author == covered.author
        if seen.created_at > (covered.created_at + TOGETHER if joined else began):
            break
        covered = seen
    return covered.id
