"""Work that an adapter does beside receiving: in order within a chat, side by side across chats."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable

from greenroom.bot.store.connection import patiently

log = logging.getLogger(__name__)


class Intake:
    def __init__(self) -> None:
        self._last: dict[Hashable, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def add(self, line: Hashable, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work` after all that was added to the same line."""
        task = self._last[line] = asyncio.create_task(self._run(self._last.get(line), work))
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._forget(line, task))
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, earlier: asyncio.Task[None] | None, work: Callable[[], Awaitable[object]]) -> None:
        if earlier:
            await asyncio.wait([earlier])
        try:
            await patiently(work)
        except Exception:
            log.exception("An event from the platform could not be handled")

    def _forget(self, line: Hashable, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if self._last.get(line) is task:
            del self._last[line]
