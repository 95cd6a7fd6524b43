"""One task for each inbox that holds something. Chats run side by side, and each in order."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from redis.exceptions import RedisError
from tenacity import wait_fixed, wait_incrementing

from greenroom.bot.base.messages import Platform
from greenroom.bot.base.retries import with_retries
from greenroom.bot.base.tasks import stop
from greenroom.bot.chats.inbox import WAKE, Inbox, QueueFront
from greenroom.bot.store import Store, describe_failure

log = logging.getLogger(__name__)

SWEEP_SECONDS = 4.0
RETRY_SECONDS = 0.5


class Queues:
    def __init__(self, redis: Store, inbox: Inbox, handle: Callable[[Platform, QueueFront], Awaitable[None]]) -> None:
        self.platforms: dict[str, Platform] = {}
        self._redis, self._inbox, self._handle = redis, inbox, handle
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._watcher: asyncio.Task[None] | None = None

    def attach(self, platform: Platform) -> None:
        """Start answering on a platform, beginning with what waited."""
        self.platforms[platform.name] = platform
        if self._watcher:
            self._watcher.cancel()  # a new one begins with a sweep
        self._watcher = asyncio.create_task(with_retries(self._watch, (RedisError, OSError), wait_fixed(RETRY_SECONDS)))

    async def detach(self, platform: Platform) -> None:
        """Stop answering there at once. What was begun is replayed by whoever serves it next."""
        self.platforms.pop(platform.name, None)
        queues = [queue for queue in self._tasks if _platform_of(queue) == platform.name]
        await _cancel([self._tasks.pop(queue) for queue in queues])

    def wake(self, queue: str) -> None:
        platform = self.platforms.get(_platform_of(queue))
        if not platform:
            return
        self._woken.add(queue)
        if queue not in self._tasks:
            self._tasks[queue] = asyncio.create_task(self._drain(queue, platform))

    async def settled(self, chat: str | None = None) -> None:
        """Wait until nothing is left that this process would answer, in one chat or in all."""

        def busy() -> list[asyncio.Task[None]]:
            return [task for queue, task in self._tasks.items() if chat in (None, queue.partition(" ")[2])]

        await self._sweep()
        while tasks := busy():
            await asyncio.wait(tasks)

    async def close(self, grace: float = 0) -> None:
        """Answer what waits for up to `grace` seconds. The rest stays in Redis for the next start."""
        with suppress(TimeoutError, RedisError, OSError):
            async with asyncio.timeout(grace):
                await self.settled()
        self.platforms.clear()
        await _cancel([*self._tasks.values(), *filter(None, [self._watcher])])

    async def _sweep(self) -> None:
        for queue in await self._inbox.waiting():
            if queue not in self._tasks:
                self.wake(queue)

    async def _watch(self) -> None:
        """Hear of what other processes queue. The sweep finds what was announced while nobody listened."""
        loop = asyncio.get_running_loop()
        async with self._redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(WAKE)
            while True:
                await self._sweep()
                until = loop.time() + SWEEP_SECONDS
                while (left := until - loop.time()) > 0:
                    if heard := await channel.get_message(timeout=left):
                        self.wake(heard["data"].decode())

    async def _drain(self, queue: str, platform: Platform) -> None:
        async def handle_all() -> None:
            self._woken.discard(queue)
            while (front := await self._inbox.peek(queue)) and platform.serves(front.messages[0].chat):
                await self._handle(platform, front)

        backoff = wait_incrementing(RETRY_SECONDS, RETRY_SECONDS, max=5)
        try:
            while queue in self._woken:
                # After a failure the entry is still there, or was committed: looking again settles which.
                await with_retries(handle_all, Exception, backoff, report=_log_held_up)
        finally:
            self._woken.discard(queue)
            self._tasks.pop(queue, None)


def _log_held_up(error: Exception) -> None:
    log.error("A chat is held up. %s", describe_failure(error), exc_info=not isinstance(error, RedisError) and error)


def _platform_of(queue: str) -> str:
    return queue.partition(" ")[2].partition(":")[0]


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    await asyncio.gather(*map(stop, tasks))
