"""Where answers to the browser go: onto the board, from whichever process answers."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from secrets import token_hex
from time import time
from typing import Self

from redis.exceptions import RedisError

from greenroom.adapters.web import uploads
from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.messages import Attachment, File, Journal, Message, Notice, Speaker
from greenroom.bot.features.console import board
from greenroom.bot.features.console.board import Posted
from greenroom.bot.reply import Services
from greenroom.bot.store import Key, Store, pack

# A channel, so that previews never reach the disk. Each message is a draft; one with no words ends it.
NEWS = Key("console:news:{database}")
MISSED = Key("console:missed", seconds=board.WEEK)  # the ids of posts that were meant for a terminal
MOST_MISSED = 50
PREVIEW_SECONDS = 0.08
# The routes of what was typed in the browser, and of what was pressed there.
TYPED, PRESSED = {"console": "typed"}, {"console": "pressed"}


def news_channel(redis: Store) -> str:
    return NEWS(redis.connection_pool.connection_kwargs.get("db") or 0)  # a server's databases share their channels


def is_from_browser(message: Message) -> bool:
    return "console" in message.route


def echo(message: Message) -> Posted | None:
    """A person's message as the page shows it until it is a turn, and if it never is."""
    if message.kind != "say" or (message.route == PRESSED and not message.fields):
        return None
    words = "\n".join(filter(None, [message.text, *message.fields.values()]))
    return Posted(message.id, message.id, message.at, words=words, files=tuple(f.name for f in message.attachments))


@dataclass
class WebOutbox:
    services: Services
    message: Message
    _posts: list["WebPost"] = field(default_factory=list)

    def post(self, journal: Journal, speaker: Speaker | None = None) -> "WebPost":
        blank = Posted(journal.ids[0] if journal.ids else token_hex(8), self.message.id, 0)
        if speaker:
            blank = replace(blank, name=speaker.name, picture=speaker.picture)
        self._posts.append(post := WebPost(self, journal, blank))
        return post

    def typing(self) -> None:
        """The page shows that for as long as a message is in the inbox."""

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        post = self.post(Unrecorded(), speaker)
        return await post.finish("", Notice(files=[File(f"{speaker.name}.ogg", ogg)]))

    async def react(self, emoji: str) -> bool:
        if self.message.route == PRESSED:  # the page shows no message for it to be on
            return False
        await self.post(Unrecorded()).finish("", Notice(emoji))
        return True

    async def delete(self, ids: Sequence[str]) -> None:
        board.remove(tx := self.services.redis.pipeline(), ids)
        await tx.execute()

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await uploads.read(self.services, attachment, limit)

    async def from_moderator(self) -> bool:
        return True

    async def for_author_alone(self) -> Self:
        return self

    async def roles(self) -> dict[str, str]:
        return {}

    async def author_roles(self) -> list[str]:
        return []

    async def close(self) -> None:
        redis = self.services.redis
        with suppress(RedisError):  # the next message settles what this one leaves
            for post in self._posts:
                await post.end_draft()
            # A dialog's words stay on the page in case they were refused. A persona's post shows that they were not.
            taken = self.message.fields and any(post.blank.name for post in self._posts)
            if not taken and (said := echo(self.message)):
                board.put(tx := redis.pipeline(), said)
                await tx.execute()
            await board.settle(redis)
            await redis.publish(news_channel(redis), "")
            await uploads.sweep(self.services, self.message.attachments)


@dataclass
class WebPost:
    outbox: WebOutbox
    journal: Journal
    blank: Posted
    _words: str = ""
    _previewing: asyncio.Task[None] | None = None
    _ended: asyncio.Event = field(default_factory=asyncio.Event)

    def preview(self, text: str) -> None:
        self._words = text
        self._previewing = self._previewing or asyncio.create_task(self._keep_previewing())

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        if not (words or notice):
            await self.discard()
            return []
        redis, notice = self.outbox.services.redis, notice or Notice()
        post = replace(
            self.blank, at=time(), words=words, text=notice.text, block=notice.block, buttons=tuple(notice.buttons)
        )
        board.remove(tx := redis.pipeline(), self.journal.ids[1:])
        await self.journal.record([post.id])
        board.put(tx, post, notice.files)
        if not is_from_browser(self.outbox.message):
            tx.lrem(MISSED, 0, post.id).rpush(MISSED, post.id)
            tx.ltrim(MISSED, -MOST_MISSED, -1).expire(MISSED, MISSED.seconds)
        await tx.publish(news_channel(redis), "").execute()
        await self.end_draft()
        return [post.id]

    async def discard(self) -> None:
        await self.outbox.delete(self.journal.ids)
        await self.end_draft()

    async def end_draft(self) -> None:
        if previewing := self._previewing:
            self._ended.set()
            await asyncio.wait([previewing])
            self._previewing, self._ended = None, asyncio.Event()

    async def _keep_previewing(self) -> None:
        began, shown = time(), ""
        while not self._ended.is_set():
            if shown != self._words:
                await self._announce(replace(self.blank, at=began, words=(shown := self._words)))
            with suppress(TimeoutError):
                async with asyncio.timeout(PREVIEW_SECONDS):
                    await self._ended.wait()
        await self._announce(self.blank)

    async def _announce(self, draft: Posted) -> None:
        redis = self.outbox.services.redis
        with suppress(RedisError, OSError):  # a preview may be dropped
            await redis.publish(news_channel(redis), pack(draft))
