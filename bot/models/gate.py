"""A cap on model calls at once, with a bounded queue that takes turns among spaces."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from greenroom.bot.base.language import tr
from greenroom.bot.models.quirks import Outage

BACKGROUND = ""  # the queue for work that nobody waits for
NOTICE_AFTER = 5.0


class Gate:
    def __init__(self, size: int, limit: int) -> None:
        self._free, self._limit = size, limit
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}
        self.waiting = 0
        self.wanted = asyncio.Event()  # set while a person waits, so that background work can give way

    @asynccontextmanager
    async def turn(self, space: str, on_wait: Callable[[], None] | None = None) -> AsyncIterator[None]:
        if self._free:
            self._free -= 1
        else:
            await self._wait(space, on_wait)
        try:
            yield
        finally:
            self._pass_on()

    async def _wait(self, space: str, on_wait: Callable[[], None] | None) -> None:
        if self.waiting >= self._limit:
            raise Outage(tr("I have too many messages waiting just now."))
        loop = asyncio.get_running_loop()
        place = loop.create_future()
        self._queues.setdefault(space, deque()).append(place)
        self.waiting += 1
        if space != BACKGROUND:
            self.wanted.set()
        timer = loop.call_later(NOTICE_AFTER, on_wait) if on_wait else None
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self._pass_on()
            raise
        finally:
            self.waiting -= 1
            if timer:
                timer.cancel()

    def _pass_on(self) -> None:
        while self._queues:
            space = next((name for name in self._queues if name != BACKGROUND), BACKGROUND)
            queue = self._queues.pop(space)
            place = queue.popleft()
            if queue:
                self._queues[space] = queue  # to the back of the round
            if not self._queues.keys() - {BACKGROUND}:
                self.wanted.clear()
            if not place.cancelled():
                place.set_result(None)
                return
        self._free += 1
