"""The part of an outbox that is the same on every platform."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from greenroom.adapters.streaming.failures import Flooded, Refused, Unreachable, persist
from greenroom.adapters.streaming.layout import Capacity, Part
from greenroom.adapters.streaming.pace import Pace, overloaded
from greenroom.adapters.streaming.post import StreamedPost
from greenroom.adapters.streaming.rich import Rich
from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.messages import File, Journal, Speaker, Undeliverable

TYPING_DELAY = 1.0


class StreamingOutbox(ABC):
    """A platform supplies single calls, which raise the exceptions of `failures` or Undeliverable and never retry."""

    typing_lasts: float  # seconds

    def __init__(self, capacity: Capacity, pace: Pace, draft_pace: Pace | None = None) -> None:
        self.capacity, self.pace = capacity, pace
        self.draft_pace = draft_pace  # set where previews can be drafts, which vanish by themselves
        self._posts: list[StreamedPost] = []
        self._typing: asyncio.Task[None] | None = None

    @abstractmethod
    async def send(self, part: Part, preview: bool) -> str:
        """Return the new message's id."""

    @abstractmethod
    async def edit(self, id: str, part: Part, preview: bool) -> None: ...

    @abstractmethod
    async def remove(self, id: str) -> None:
        """Delete a message. One that is gone, or too old to delete, is no error."""

    @abstractmethod
    async def show_typing(self) -> None: ...

    async def draft(self, number: int, part: Part) -> None:
        raise Refused("there are no drafts here")

    def intent(self, part: Part) -> str:
        """A note by which `find` would know the part if it were sent now."""
        return "send"

    async def find(self, intent: str) -> str | None:
        """The id of the message that a send in doubt left, where the platform has a history to look in."""
        return None

    def post(self, journal: Journal, speaker: Speaker | None = None) -> StreamedPost:
        self._posts.append(post := StreamedPost(self, journal, speaker))
        return post

    def typing(self) -> None:
        self._typing = self._typing or asyncio.create_task(self._keep_typing())

    def posted(self) -> None:
        if self._typing:
            self._typing.cancel()
            self._typing = None

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        part = Part(Rich(), speaker, file=File("voice.ogg", ogg), seconds=max(seconds, 1))
        return await self.post(Unrecorded(), speaker).deliver([[part], [replace(part, plain=True)]])

    async def delete(self, ids: Sequence[str]) -> None:
        with suppress(Undeliverable):
            for id in ids:
                await persist(partial(self.remove, id))

    async def close(self) -> None:
        self.posted()
        while self._posts:
            await self._posts.pop().stop_previews()

    async def _keep_typing(self) -> None:
        await asyncio.sleep(TYPING_DELAY)
        with suppress(Refused, Undeliverable):
            while True:
                if not (self.pace.wait(first=False) or await overloaded()):
                    with suppress(Flooded, Unreachable):
                        await self.show_typing()
                await asyncio.sleep(self.typing_lasts)
