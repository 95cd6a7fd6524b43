"""The browser as a platform of the core."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from secrets import token_hex
from typing import Self

from redis.exceptions import RedisError
from tenacity import wait_fixed

from greenroom.adapters.web import uploads
from greenroom.adapters.web.outbox import PRESSED, WebOutbox, news_channel
from greenroom.adapters.web.sharing import ANSWERING_LEASE, HERE, TERMINAL_LEASE, own_name
from greenroom.bot.app.core import Core
from greenroom.bot.app.intake import open_request
from greenroom.bot.base.messages import Chat, Message, Person, Quoted
from greenroom.bot.base.retries import with_retries
from greenroom.bot.base.tasks import stop
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.inbox import WAKE, QueueFront, queue_name
from greenroom.bot.features.console import board
from greenroom.bot.features.console.board import CHAT, Posted
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Request, Services
from greenroom.bot.reply.reading import lane_of
from greenroom.bot.store import unpack
from greenroom.bot.store.lease import Lease, is_held

POLL_SECONDS = 0.5


class WebAdapter:
    name = CHAT.platform

    def __init__(self, services: Services) -> None:
        self.services, self.core = services, Core(services)
        self.drafts: dict[str, Posted] = {}  # the posts being written, by id
        self.version = 0  # rises with all news but a draft's next words
        self.written_to = asyncio.Event()
        self._person = Person(OPERATOR, own_name())
        self._answering = False
        self._watchers: set[asyncio.Event] = set()
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        self.core.attach(self)
        for work in (self._hear_news, *[self._take_turns] * self.services.models.ready):
            self._tasks.append(asyncio.create_task(with_retries(work, (RedisError, OSError), wait_fixed(POLL_SECONDS))))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._answering = False
        await self.core.close()
        await asyncio.gather(*map(stop, self._tasks))
        self._tell_watchers()

    def serves(self, chat: Chat) -> bool:
        return self._answering and chat.platform == self.name

    def outbox(self, message: Message) -> WebOutbox:
        return WebOutbox(self.services, message)

    def message(
        self,
        text: str,
        locale: str = "",
        route: Mapping[str, str] = PRESSED,
        fields: Mapping[str, str] | None = None,
    ) -> Message:
        message = Message(token_hex(8), CHAT, self._person, text, locale=locale)
        return replace(message, fields=dict(fields or {}), route=dict(route))

    async def turn(self, turn_id: int) -> Turn | None:
        return next(iter(await self.services.transcript.get(HERE, [turn_id])), None)

    async def quoted(self, turn_id: int) -> Quoted | None:
        if not (turn := await self.turn(turn_id)):
            return None
        shown_by = turn.messages[0] if turn.messages else ""
        return Quoted(shown_by, Person(turn.author, turn.name), turn.text, turn.role == "persona", turn.at)

    async def send(self, message: Message) -> None:
        await self.core.receive(message)
        tell = self.services.redis.pipeline(transaction=False).publish(news_channel(self.services.redis), "")
        await tell.publish(WAKE, queue_name(CHAT.id, lane_of(message))).execute()  # another process may be answering
        self.written_to.set()

    async def look(self, text: str = "") -> Request:
        """The chat as a command would find it. The request is in no queue, and its effects are never committed."""
        front = QueueFront(self.services.redis, "", [], [self.message(text)], {})
        return await open_request(self.services, self, front, {})

    @contextmanager
    def watching(self) -> Iterator[asyncio.Event]:
        """An event that is set whenever there is something new to show."""
        self._watchers.add(changed := asyncio.Event())
        try:
            yield changed
        finally:
            self._watchers.remove(changed)

    def _tell_watchers(self) -> None:
        for changed in self._watchers:
            changed.set()

    async def _hear_news(self) -> None:
        self.drafts.clear()  # their ends may have gone unheard
        async with self.services.redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(news_channel(self.services.redis))
            async for news in channel.listen():
                if draft := news["data"] and unpack(Posted, news["data"]):
                    self.drafts[draft.id] = draft
                if not (draft and draft.words):
                    self.drafts = {id: other for id, other in self.drafts.items() if other.words}
                    self.version += 1
                self._tell_watchers()

    async def _take_turns(self) -> None:
        """Answer whenever neither a terminal nor another console does."""
        redis = self.services.redis
        while True:
            while await is_held(redis, TERMINAL_LEASE):
                await asyncio.sleep(POLL_SECONDS)
            async with Lease(redis, ANSWERING_LEASE) as lease:
                if not await lease.take():
                    await lease.wait()
                await lease.during(self._answer_until_a_terminal_opens())

    async def _answer_until_a_terminal_opens(self) -> None:
        await board.settle(self.services.redis)
        await uploads.sweep(self.services)
        try:
            while not await self._terminal_is_open():
                if not self._answering:
                    self._answering = True
                    self.core.attach(self)  # which looks for what waited
                await asyncio.sleep(POLL_SECONDS)
            self._answering = False
            await self.core.settled(CHAT)  # only the replies under way, since it now serves no others
        finally:
            self._answering = False
            await self.core.detach(self)
            self.core.queues.platforms[self.name] = self  # forms and completions need it, whoever answers

    async def _terminal_is_open(self) -> bool:
        with suppress(RedisError, OSError):
            return await is_held(self.services.redis, TERMINAL_LEASE)
        return False
