"""When a preview may be shown. Final text waits only for a pause that the platform itself asked for."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

SLOW_LOOP = 0.05  # seconds for one round of the event loop
PAUSE_WHEN_CROWDED = 0.5  # or every waiting preview would wake for each place that comes free


async def overloaded() -> bool:
    """Whether the process has more to do than it can, so that a preview would delay someone's final text."""
    began = monotonic()
    await asyncio.sleep(0)
    return monotonic() - began > SLOW_LOOP


@dataclass(frozen=True)
class Limit:
    """So many calls in so many seconds, of which previews leave some unused."""

    calls: int
    seconds: float
    left_by_first: int = 0  # by a reply's first preview, which matters more than the later ones
    left_by_later: int = 0


class Window:
    """The recent calls under one limit."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._times: deque[float] = deque(maxlen=limit.calls)
        self.promised = 0  # to previews on their way: all that wait would otherwise take the same free place

    def count(self) -> None:
        self._times.append(monotonic())

    def wait(self, first: bool = False) -> float:
        """Seconds until there is room for a call that could be done without."""
        allowed = self._limit.calls - (self._limit.left_by_first if first else self._limit.left_by_later)
        if (allowed := allowed - self.promised) <= 0:
            return self._limit.seconds
        if len(self._times) < allowed:
            return 0
        return max(0, self._times[-allowed] + self._limit.seconds - monotonic())


class Pace:
    """One chat's calls, within those of the whole bot."""

    def __init__(self, gap: float, overall: Window, limit: Limit | None = None) -> None:
        self._gap, self._overall = gap, overall
        self._window = Window(limit) if limit else None
        self._last = self._held_until = 0.0

    def count(self) -> None:
        self._last = monotonic()
        if self._window:
            self._window.count()

    @contextmanager
    def previewing(self) -> Iterator[None]:
        self._overall.promised += 1
        try:
            yield
        finally:
            self._overall.promised -= 1

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, monotonic() + seconds)

    @property
    def held(self) -> float:
        """Seconds left of the pause that the platform asked for."""
        return max(0, self._held_until - monotonic())

    def wait(self, first: bool) -> float:
        """Seconds until the next preview."""
        gap = 0 if first else self._last + self._gap - monotonic()
        crowded = (wait := self._overall.wait(first)) and max(wait, PAUSE_WHEN_CROWDED)
        return max(gap, self.held, crowded, self._window.wait(first) if self._window else 0)
