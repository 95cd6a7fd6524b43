"""Keeping under a wiki's limit on requests."""

import asyncio
from collections import deque
from math import ceil
from time import monotonic

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import UserError

# Wikimedia's limits for one client, in requests a minute.
ANONYMOUS, WITH_CONTACT = 10, 200
WINDOW = 61  # a second more, since a request is counted when it arrives
LONGEST_WAIT = 10


class Limited(UserError):
    """No request may be made for now."""


class Pace:
    """One for all questions. Unless `known_limit`, the wiki is taken to have none until it answers 429."""

    def __init__(self, anonymous: bool, known_limit: bool) -> None:
        self._anonymous, self._paced = anonymous, known_limit
        self._sent: deque[float] = deque(maxlen=ANONYMOUS if anonymous else WITH_CONTACT)
        self._quiet_until = 0.0

    async def turn(self) -> None:
        """Wait until a request may go, or raise Limited if that would take long."""
        give_up = monotonic() + LONGEST_WAIT
        while (free := self._free_at()) > monotonic():
            if free > give_up:
                raise self.refusal()
            await asyncio.sleep(free - monotonic())
        self._sent.append(monotonic())

    def hold(self, seconds: float) -> None:
        self._paced, self._quiet_until = True, max(self._quiet_until, monotonic() + seconds)

    def refusal(self) -> Limited:
        wait = max(1, ceil(self._free_at() - monotonic()))
        hint = " " + tr("It allows more once the operator sets GREENROOM_CONTACT.") if self._anonymous else ""
        return Limited(
            tr_count(
                "Wikipedia is limiting my requests. Try again in {count} second.",
                "Wikipedia is limiting my requests. Try again in {count} seconds.",
                wait,
            )
            + hint
        )

    def _free_at(self) -> float:
        full = self._paced and len(self._sent) == self._sent.maxlen
        return max(self._quiet_until, self._sent[0] + WINDOW if full else 0)
