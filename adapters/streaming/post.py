"""One post on its way to the screen: previews that may be dropped, then final text that never is."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import randrange
from typing import TypeVar, get_args

from greenroom.adapters.streaming import failures
from greenroom.adapters.streaming.failures import Gone, NotAllowed, RateLimited, Refused, RouteLimited, Unreachable
from greenroom.adapters.streaming.formulas import without_half_formula
from greenroom.adapters.streaming.layout import Capacity, Fallback, Part, lay_out
from greenroom.adapters.streaming.pace import Pace, overloaded
from greenroom.adapters.streaming.rich import Rich
from greenroom.adapters.streaming.typesetting import picture_for
from greenroom.bot.base.messages import Journal, Notice, Speaker, Undeliverable
from greenroom.bot.base.pool import Pool

T = TypeVar("T")

# A status line that is over sooner than this is never shown.
STATUS_DELAY = 0.7
PAUSE_AFTER_ERROR = 2
PAUSE_WHEN_OVERLOADED = 1

log = logging.getLogger(__name__)


@dataclass(eq=False)
class PlatformCalls(ABC):
    """Single calls to one chat, which raise the exceptions of `failures` or Undeliverable and never retry."""

    capacity: Capacity
    pace: Pace
    draft_pace: Pace | None  # set where previews can be drafts, which vanish by themselves
    pool: Pool | None = None  # where formulas are typeset

    @abstractmethod
    async def send(self, part: Part, preview: bool) -> str:
        """Return the new message's id."""

    @abstractmethod
    async def edit(self, id: str, part: Part, preview: bool) -> None: ...

    @abstractmethod
    async def remove(self, id: str) -> None:
        """Delete a message. One that is gone, or too old to delete, is no error."""

    async def draft(self, number: int, part: Part) -> None:
        raise Refused("there are no drafts here")

    @abstractmethod
    def intent(self, part: Part) -> str:
        """A note by which `find` would know the part if it were sent now."""

    @abstractmethod
    async def find(self, intent: str) -> str | None:
        """The id of the message that a send in doubt left."""


class StreamedPost:
    def __init__(
        self, out: PlatformCalls, journal: Journal, speaker: Speaker | None, on_shown: Callable[[], None]
    ) -> None:
        self._out, self._journal, self._speaker, self._on_shown = out, journal, speaker, on_shown
        self._ids = list(journal.ids)
        self._recorded = list(journal.ids)
        self._unconfirmed = journal.intent  # about a send that may have happened
        self._shown: dict[str, Part] = {}
        self._draft = randrange(1, 2**31) if speaker and out.draft_pace else 0
        self._offered = self._previewed = ""
        self._first = True
        self._previews: asyncio.Task[None] | None = None
        self._calling = self._stopped = False
        self._parts: list[Part] = []  # the final ones
        self.missing_right = ""  # why a file was refused, if that is known

    def preview(self, text: str) -> None:
        self._offered = text
        if not (self._previews or self._stopped):
            self._previews = asyncio.create_task(self._stream())

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        capacity, notice = self._out.capacity, notice or Notice()
        ways = get_args(Fallback)
        await self.deliver(lay_out(capacity, self._speaker, words, notice, way, self.missing_right) for way in ways)
        await self._add_typeset_formulas(words)
        return list(self._ids)

    async def _add_typeset_formulas(self, words: str) -> None:
        """After the text, which does not wait for it. It is in the journal like the rest, so a replay replaces it."""
        if self._out.pool and (picture := await picture_for(words, self._out.pool)):
            with suppress(Undeliverable):
                await self.deliver([[*self._parts, Part(Rich(), self._speaker, file=picture)], self._parts])

    async def discard(self) -> None:
        with suppress(Undeliverable):
            await self.deliver([[]])

    async def deliver(self, layouts: Iterable[list[Part]]) -> list[str]:
        """Leave on screen the first of these layouts that the platform takes."""
        await self.stop_previews()
        refusal = ""
        for parts in layouts:
            try:
                await failures.retry_until_answered(partial(self._show_final, parts))
            except Refused as error:
                refusal = str(error)
                if isinstance(error, NotAllowed):
                    self.missing_right = self.missing_right or refusal
                log.warning("%s refused a message: %s", self._out.capacity.platform, refusal)
            else:
                self._parts = parts
                return list(self._ids)
        raise Undeliverable(refusal)

    async def stop_previews(self) -> None:
        self._stopped = True
        if previews := self._previews:
            if self._calling:
                await asyncio.wait([previews])  # or it could land on top of the final text
            else:
                previews.cancel()
            self._previews = None

    async def _stream(self) -> None:
        if self._first and not self._speaker:
            await asyncio.sleep(STATUS_DELAY)
        while self._offered is not self._previewed and not self._stopped:
            if await overloaded():
                await asyncio.sleep(PAUSE_WHEN_OVERLOADED)
            elif wait := self._preview_pace.wait(self._first):
                await asyncio.sleep(wait)
            elif (pause := await self._try_preview()) and not self._stopped:
                await asyncio.sleep(pause)
        self._previews = None

    @property
    def _preview_pace(self) -> Pace:
        return (self._draft and not self._ids and self._out.draft_pace) or self._out.pace

    async def _try_preview(self) -> float:
        """Return the seconds to wait before trying again."""
        self._calling = True
        try:
            with self._out.pace.previewing():
                await self._show_preview(self._offered)
        except RateLimited as limit:
            return limit.seconds
        except Unreachable:
            return PAUSE_AFTER_ERROR
        except Exception as error:
            # The final text meets the same problem, and deals with it.
            log.debug("Previews stopped after %s", type(error).__name__)
            self._stopped = True
        finally:
            self._calling = False
        return 0

    async def _show_preview(self, text: str) -> None:
        words, notice = (without_half_formula(text), Notice()) if self._speaker else ("", Notice(text))
        if parts := lay_out(self._out.capacity, self._speaker, words, notice):
            drafting = self._draft and len(self._ids) < len(parts)
            await self._show(parts[:-1] if drafting else parts, preview=True)
            if drafting and not await self._show_draft(parts[-1]):
                return
            self._first = False
        self._previewed = text

    async def _show_draft(self, part: Part) -> bool:
        assert self._out.draft_pace
        try:
            await self._call(self._out.draft_pace, partial(self._out.draft, self._draft, part))
        except Refused:
            self._draft = 0
            return False
        self._on_shown()
        return True

    async def _show_final(self, parts: list[Part]) -> None:
        await self._show(parts, preview=False)
        await self._remove_after(len(parts))

    async def _show(self, parts: list[Part], preview: bool) -> None:
        """Make the first messages match `parts`. What already matches costs nothing, so this can be repeated."""
        await self._confirm_last_send()
        for index, part in enumerate(parts):
            if preview and self._stopped:
                return
            if index >= len(self._ids) or not await self._edit(self._ids[index], part, preview):
                await self._remove_after(index)  # a new message lands at the bottom, so those after it must follow
                await self._send(part, preview)
            self._on_shown()

    async def _confirm_last_send(self) -> None:
        if self._unconfirmed:
            if (found := await self._out.find(self._unconfirmed)) and found not in self._ids:
                self._ids.append(found)
            self._unconfirmed = ""
            await self._record(settles_doubt=True)  # or each replay would search again, and fall further behind
        await self._record()

    async def _record(self, settles_doubt: bool = False) -> None:
        if settles_doubt or self._ids != self._recorded:
            await self._journal.record(list(self._ids))
            self._recorded = list(self._ids)

    async def _edit(self, id: str, part: Part, preview: bool) -> bool:
        if self._shown.get(id) != part:
            if part.file:
                return False
            self._shown.pop(id, None)
            try:
                await self._call(self._out.pace, partial(self._out.edit, id, part, preview))
            except Gone:
                return False
            self._shown[id] = part
        return True

    async def _send(self, part: Part, preview: bool) -> None:
        async def send() -> str:
            await self._journal.intend(intent := self._out.intent(part))
            try:
                return await self._out.send(part, preview)
            except Unreachable:
                self._unconfirmed = intent
                raise

        self._ids.append(id := await self._call(self._out.pace, send))
        self._shown[id] = part
        await self._record()

    async def _remove_after(self, count: int) -> None:
        """Take all but the first `count` messages off the screen."""
        while len(self._ids) > count:
            await self._out.remove(self._ids[-1])
            self._ids.pop()
            await self._record()

    async def _call(self, pace: Pace, call: Callable[[], Awaitable[T]]) -> T:
        if pace.held:
            raise RateLimited(pace.held)
        pace.count()
        try:
            return await call()
        except RateLimited as limit:
            if not isinstance(limit, RouteLimited):
                pace.hold(limit.seconds)
            raise
