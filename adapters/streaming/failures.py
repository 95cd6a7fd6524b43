"""The ways in which a call to a platform fails, and waiting out those that pass."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from greenroom.bot.base.messages import UserError

T = TypeVar("T")

LONGEST_PAUSE = 30

log = logging.getLogger(__name__)


class Flooded(Exception):
    """The platform wants a pause, and did not act on the call."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"flood control for {seconds:.1f} s")
        self.seconds = seconds


class Spared(Flooded):
    """The call was not made, because its own limit is known to be used up. The chat's other calls may go on."""


class Unreachable(Exception):
    """A network or server error. The call may or may not have taken effect."""


class Refused(Exception):
    """The platform will not take this content, but might take something plainer."""


class Gone(Exception):
    """The message cannot be changed, so a new one must take its place."""


async def persist(call: Callable[[], Awaitable[T]], tries: int = 0) -> T:
    """Call until the platform gives a real answer or, if `tries` is given, has been unreachable that often."""
    failures = 0
    while True:
        try:
            return await call()
        except Flooded as flood:
            await asyncio.sleep(flood.seconds)
        except Unreachable as error:
            failures += 1
            if failures == tries:
                raise
            if failures == 3:
                log.warning("%s. Greenroom keeps trying.", error)
            await asyncio.sleep(min(0.25 * 2 ** min(failures - 1, 10), LONGEST_PAUSE))


async def insist(call: Callable[[], Awaitable[T]]) -> T:
    """Call a few times, for someone who would sooner hear of a failure than wait."""
    try:
        return await persist(call, tries=4)
    except Unreachable as error:
        raise UserError(f"{error}. Try again in a moment.") from None
