"""Where answers go in the terminal."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from secrets import token_hex

from greenroom.adapters.terminal import files
from greenroom.adapters.terminal.screen import PlainScreen
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, File, Journal, Notice, Speaker


@dataclass
class TerminalOutbox:
    screen: PlainScreen
    folder: Path  # for files and spoken replies
    player: files.Player | None

    def post(self, journal: Journal, speaker: Speaker | None = None) -> "TerminalPost":
        # No journal is kept: what a crashed chat printed cannot be taken back.
        return TerminalPost(self, speaker)

    def typing(self) -> None:
        """The screen has its spinner already."""

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        file = File(f"{speaker.name}-{datetime.now():%Y%m%d-%H%M%S}.ogg", ogg)
        saved = await self.show(None, "", Notice(files=[file]))
        if saved and self.player:
            self.player.play(saved[0])
        return []

    async def react(self, emoji: str) -> bool:
        await self.show(None, "", Notice(emoji))
        return True

    async def delete(self, ids: Sequence[str]) -> None:
        """What was printed stays."""

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await asyncio.to_thread(files.read, attachment, limit)

    async def from_moderator(self) -> bool:
        return True

    async def for_author_alone(self) -> "TerminalOutbox":
        return self

    async def roles(self) -> dict[str, str]:
        return {}

    async def author_roles(self) -> list[str]:
        return []

    async def close(self) -> None:
        """Nothing is left to tidy."""

    async def show(self, speaker: Speaker | None, words: str, notice: Notice | None) -> list[Path]:
        """Print a message, and return where its files were saved."""
        notice, saved = notice or Notice(), []
        for file in notice.files:
            try:
                saved.append(await asyncio.to_thread(files.save, self.folder, file))
            except OSError as error:
                problem = tr(
                    "{name} could not be saved in {folder}: {cause}.",
                    name=file.name,
                    folder=self.folder,
                    cause=error.strerror,
                )
                notice = replace(notice, text=f"{notice.text}\n{problem}".strip())
        self.screen.show(speaker, words, notice, saved)
        return saved


@dataclass(eq=False)
class TerminalPost:
    outbox: TerminalOutbox
    speaker: Speaker | None

    def preview(self, text: str) -> None:
        self.outbox.screen.preview(self, self.speaker, text)

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        await self.discard()
        if not (words or notice):
            return []
        await self.outbox.show(self.speaker, words, notice)
        return [token_hex(8)]

    async def discard(self) -> None:
        self.outbox.screen.withdraw(self)
