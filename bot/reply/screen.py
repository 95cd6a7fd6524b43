"""What one request shows in its chat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Attachment, Journal, Notice, Outbox, Post, Speaker, Undeliverable
from greenroom.bot.chats.inbox import QueueFront
from greenroom.bot.reply.stopping import Stopper

CONFIDED, OVER = "confided ", "over "
NO_PRIVATE_WAY = translatable(
    "I cannot write to you in private: open a private chat with me, or allow my direct messages, and ask again under "
    "your own name. On Discord, the slash command answers you alone."
)


class Screen:
    """Posts are journalled by their order, so that a replay after a crash replaces them."""

    def __init__(self, out: Outbox, front: QueueFront, stopper: Stopper) -> None:
        self.out, self.front, self._stopper = out, front, stopper
        self.used = False  # something may have been shown
        self._posts = 0
        self._status: Post | None = None
        self._over: dict[str, Journal] = {}
        self._downloads: dict[str, bytes] = {}

    def post(self, speaker: Speaker | None = None) -> Post:
        self._posts += 1
        return _Watched(self, self.out.post(self.front.journal(str(self._posts)), speaker))

    def post_over(self, name: str, messages: Sequence[str], speaker: Speaker) -> Post:
        """In place of an earlier post's messages. They are never cleared as leftovers, nor made into a notice."""
        journal = self._over.setdefault(name, self.front.journal(OVER + name))
        if not (journal.ids or journal.intent or OVER + name in self.front.posts):
            journal.ids = list(messages)
        return _Watched(self, self.out.post(journal, speaker))

    async def finish(self, post: Post, words: str = "", notice: Notice | None = None) -> list[str]:
        """Complete a post. /stop does not break into this, since it would leave half an answer."""
        self.used = True
        with self._stopper.put_off():
            await self.end_progress()
            return await post.finish(words, notice)

    async def notify(self, notice: Notice) -> None:
        await self.finish(self.post(), "", notice)

    async def confide(self, secret: Notice, openly: str = "") -> None:
        """Show a notice to the asker alone. If that takes their private chat, this one is only told so.

        That comes after `openly`, which is the part of the notice that anyone may read.
        """
        alone = await self.out.for_author_alone()
        if alone is self.out:
            await self.notify(secret)
            return
        if not (alone and await self._send_elsewhere(alone, secret)):
            said = tr("The rest is not for everyone here." if openly else "That is not for everyone here.")
            said += " " + tr(NO_PRIVATE_WAY)
        elif openly:
            said = tr("The rest is not for everyone here, so I sent it to you in private.")
        else:
            said = tr("That is not for everyone here, so I sent it to you in private.")
        await self.notify(Notice(f"{openly}\n\n{said}".lstrip()))

    async def receipt_for_secret(self, text: str) -> str:
        """The answer to a command that holds a secret, with a warning if the whole chat has seen it typed."""
        if (alone := await self.out.for_author_alone()) is self.out:
            return text
        if alone:
            await alone.close()
        return text + " " + tr("Everyone here can read your message, so delete it if it is a secret.")

    async def _send_elsewhere(self, out: Outbox, secret: Notice) -> bool:
        # Its journal is apart from the public posts', so that no replay can edit one of those into a secret.
        post = out.post(self.front.journal(f"{CONFIDED}{self._posts}"))
        try:
            await self.finish(post, "", replace(secret, buttons=()))  # pressed there, they would act on that chat
        except Undeliverable:
            return False
        finally:
            await out.close()
        return True

    def progress(self, text: str) -> None:
        """Show a status line, which goes away when the answer comes."""
        self._status = self._status or self.out.post(self.front.journal("status"))
        self._status.preview(text)
        self.used = True

    async def end_progress(self) -> None:
        status, self._status = self._status, None
        if status:
            await status.discard()

    async def clear_leftovers(self) -> None:
        """Remove the status line, and what an attempt before a crash posted that this one did not replace."""
        await self.end_progress()
        for name in self.front.posts:
            if name == "status" or (name.isdecimal() and int(name) > self._posts):
                await self.out.post(self.front.journal(name)).discard()

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        known = self._downloads.get(attachment.ref)
        if known is None or len(known) > limit:
            known = self._downloads[attachment.ref] = await self.out.download(attachment, limit)
        return known


@dataclass
class _Watched:
    screen: Screen
    post: Post

    def preview(self, text: str) -> None:
        self.screen.used = True
        self.post.preview(text)

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        return await self.post.finish(words, notice)

    async def discard(self) -> None:
        await self.post.discard()
