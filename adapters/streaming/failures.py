"""The ways in which a call to a platform fails, and waiting out those that pass."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from tenacity import wait_exponential

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.retries import outcome, with_retries

T = TypeVar("T")

BACKOFF = wait_exponential(0.25, max=30)

log = logging.getLogger(__name__)


class RateLimited(Exception):
    """The platform wants a pause, and did not act on the call."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"flood control for {seconds:.1f} s")
        self.seconds = seconds


class RouteLimited(RateLimited):
    """The call was not made, because its own limit is known to be used up. The chat's other calls may go on."""


class Unreachable(Exception):
    """A network or server error. The call may or may not have taken effect."""


class Refused(Exception):
    """The platform will not take this content, but might take something plainer."""


class NotAllowed(Refused):
    """The bot lacks a right in this chat. The text says which, as a clause that people are shown."""


class Gone(Exception):
    """The message cannot be changed, so a new one must take its place."""


async def retry_until_answered(call: Callable[[], Awaitable[T]], tries: int = 0) -> T:
    """Call until the platform gives a real answer or, if `tries` is given, has been unreachable that often."""
    within_limits = partial(with_retries, call, RateLimited, wait=lambda state: outcome(state).seconds)
    warn = partial(log.warning, "%s. Greenroom keeps trying.")
    return await with_retries(within_limits, Unreachable, BACKOFF, tries, report=warn, report_at=3)


async def retry_briefly(call: Callable[[], Awaitable[T]]) -> T:
    """Call a few times, for someone who would sooner hear of a failure than wait."""
    try:
        return await retry_until_answered(call, tries=4)
    except Unreachable as error:
        raise UserError(tr("{error}. Try again in a moment.", error=error)) from None
