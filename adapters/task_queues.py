"""Work that an adapter does beside receiving: in order within a chat, side by side across chats."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable

from greenroom.bot.store import retry_redis

log = logging.getLogger(__name__)


class TaskQueues:
    def __init__(self) -> None:
        self._last: dict[Hashable, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def add(self, queue: Hashable, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work` after all that was added to the same queue."""
        task = self._last[queue] = asyncio.create_task(self._run(self._last.get(queue), work))
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._forget(queue, task))
        return task

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        self.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, earlier: asyncio.Task[None] | None, work: Callable[[], Awaitable[object]]) -> None:
        if earlier:
            await asyncio.wait([earlier])
        try:
            await retry_redis(work)
        except Exception:
            log.exception("An event from the platform could not be handled")

    def _forget(self, queue: Hashable, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if self._last.get(queue) is task:
            del self._last[queue]
