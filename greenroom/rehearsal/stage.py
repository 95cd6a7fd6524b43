"""The real core over a throw-away store, with one private chat."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Attachment, Chat, Journal, Message, Notice, Person, Speaker, UserError
from greenroom.bot.base.settings import UNSET, Settings
from greenroom.bot.chats.usage import price
from greenroom.bot.models.client import Models
from greenroom.bot.models.helper import Completion
from greenroom.bot.personas import made
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.services import Services
from greenroom.rehearsal.results import Shown
from greenroom.wiring import open_services
from greenroom.workers.runner import finish_jobs, running_jobs

ACCOUNT = "rehearsal:1"
CHAT = Chat(ACCOUNT, ACCOUNT, private=True)
APART = {
    **dict.fromkeys(("redis_url", "qdrant_api_key"), UNSET),
    **dict.fromkeys(("qdrant_url", "person_budget", "space_budget"), ""),
    **dict.fromkeys(("messages_per_minute", "retention_days"), 0),
    "allow": [ACCOUNT],
    "speaking": "off",
    "run_jobs": True,
}


@dataclass
class _Post:
    screen: list[Shown]
    speaker: Speaker | None

    def preview(self, text: str) -> None:
        pass

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        if words and self.speaker:
            self.screen.append(Shown(self.speaker.name, words))
        if notice:
            parts = [notice.text, notice.block, *(f"[{file.name}]" for file in notice.files)]
            self.screen.append(Shown("", "\n".join(filter(None, parts))))
        return [f"post:{len(self.screen)}"]

    async def discard(self) -> None:
        pass


@dataclass
class KeptScreen:
    """A platform and its only outbox. It keeps what was finished, even if it is later taken back."""

    name: str = CHAT.platform
    shown: list[Shown] = field(default_factory=list)

    def serves(self, chat: Chat) -> bool:
        return True

    def outbox(self, message: Message) -> "KeptScreen":
        return self

    def post(self, journal: Journal, speaker: Speaker | None = None) -> _Post:
        return _Post(self.shown, speaker)

    def typing(self) -> None:
        pass

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        return []

    async def react(self, emoji: str) -> bool:
        return False  # a report compares words

    async def delete(self, ids: Sequence[str]) -> None:
        pass

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        raise UserError("A rehearsal has no files.")

    async def from_moderator(self) -> bool:
        return True

    async def for_author_alone(self) -> "KeptScreen":
        return self

    async def roles(self) -> dict[str, str]:
        return {}

    async def author_roles(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass


class Stage:
    def __init__(self, services: Services, name: str) -> None:
        self.services = services
        self.core = Core(services)
        self._person, self._screen, self._ids = Person(ACCOUNT, name), KeptScreen(), count(1)
        self.core.attach(self._screen)

    async def say(self, text: str) -> tuple[list[Shown], float]:
        """What came back, and how many seconds it took. Memory has caught up when this returns."""
        seen, began = len(self._screen.shown), monotonic()
        await self.core.receive(Message(f"line:{next(self._ids)}", CHAT, self._person, text))
        await self.core.settled()
        seconds = monotonic() - began
        await finish_jobs(self.services)
        await self.core.settled()
        return self._screen.shown[seen:], seconds


@asynccontextmanager
async def open_stage(settings: Settings, models: Models, persona: Persona, user_name: str) -> AsyncIterator[Stage]:
    """`persona` is the current one, and takes the place of an operator's persona with its id."""
    with TemporaryDirectory(prefix="greenroom-rehearsal-") as folder:
        apart = settings.model_copy(update=APART | {"data_dir": Path(folder)})
        async with open_services(apart, model=False) as services:
            services.models = models  # one local model serves every version
            made.save(tx := services.redis.pipeline(), CHAT.space, persona)
            services.chats.change(tx, CHAT.id, persona=persona.id)
            await tx.execute()
            async with running_jobs(services):
                # What loads on first use would count against whichever version goes first.
                await services.index.embed(["warm"])
                price(Completion("", "stop", models.default, 0, 0), models.base_url)
                stage = Stage(services, user_name)
                try:
                    yield stage
                finally:
                    await stage.core.close()
