"""Ending work on /stop."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Stopped(Exception):
    """Someone said /stop."""


class Overtaken(Exception):
    """More of the message has arrived, so it is to be begun again."""


class Stopper:
    stopped = False
    overtaken = False
    _deadline: asyncio.Timeout | None = None

    @asynccontextmanager
    async def stoppable(self) -> AsyncIterator[None]:
        """`stop` or `overtake` cancels what runs inside, and this then raises Stopped or Overtaken."""
        try:
            async with asyncio.timeout(None) as self._deadline:
                yield
        except TimeoutError:
            if self.stopped:
                raise Stopped from None
            if self.overtaken:
                raise Overtaken from None
            raise
        finally:
            self._deadline = None

    def stop(self) -> None:
        self.stopped = True
        self._cancel()

    def overtake(self) -> None:
        self.overtaken = True
        self._cancel()

    def _cancel(self) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    @contextmanager
    def put_off(self) -> Iterator[None]:
        """A stop that comes inside takes effect after it."""
        deadline, self._deadline = self._deadline, None
        try:
            yield
        finally:
            self._deadline = deadline
            if self.stopped or self.overtaken:
                self._cancel()
