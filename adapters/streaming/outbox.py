"""The part of an outbox that is the same on every platform."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from greenroom.adapters.streaming.failures import RateLimited, Refused, Unreachable, retry_until_answered
from greenroom.adapters.streaming.layout import Capacity, Part, refused_by
from greenroom.adapters.streaming.pace import Pace, overloaded
from greenroom.adapters.streaming.post import PlatformCalls, StreamedPost
from greenroom.adapters.streaming.rich import Rich
from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, Journal, Notice, Speaker, Undeliverable
from greenroom.bot.base.pool import Pool

TYPING_DELAY = 1.0


class StreamingOutbox(PlatformCalls):
    typing_lasts: float  # seconds

    def __init__(
        self, capacity: Capacity, pace: Pace, draft_pace: Pace | None = None, pool: Pool | None = None
    ) -> None:
        super().__init__(capacity, pace, draft_pace, pool)
        self._posts: list[StreamedPost] = []
        self._typing: asyncio.Task[None] | None = None

    @abstractmethod
    async def show_typing(self) -> None: ...

    def post(self, journal: Journal, speaker: Speaker | None = None) -> StreamedPost:
        self._posts.append(post := StreamedPost(self, journal, speaker, on_shown=self._stop_typing))
        return post

    def typing(self) -> None:
        self._typing = self._typing or asyncio.create_task(self._keep_typing())

    def _stop_typing(self) -> None:
        if self._typing:
            self._typing.cancel()
            self._typing = None

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        part = Part(Rich(), speaker, file=File("voice.ogg", ogg), seconds=max(seconds, 1))
        post = self.post(Unrecorded(), speaker)
        try:
            return await post.deliver([[part], [replace(part, plain=True)]])
        except Undeliverable:
            # If the whole chat is closed, this raises the same again.
            why = post.missing_right or refused_by(self.capacity)
            await self.post(Unrecorded()).finish("", Notice(tr("I could not send a voice message: {why}.", why=why)))
            return []

    async def delete(self, ids: Sequence[str]) -> None:
        with suppress(Undeliverable):
            for id in ids:
                await retry_until_answered(partial(self.remove, id))

    async def close(self) -> None:
        self._stop_typing()
        while self._posts:
            await self._posts.pop().stop_previews()

    async def _keep_typing(self) -> None:
        await asyncio.sleep(TYPING_DELAY)
        with suppress(Refused, Undeliverable):
            while True:
                if not (self.pace.wait(first=False) or await overloaded()):
                    with suppress(RateLimited, Unreachable):
                        await self.show_typing()
                await asyncio.sleep(self.typing_lasts)
