"""Letting a message into its inbox, or turning a stranger away without keeping their words."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

from greenroom.bot.app.queues import Queues
from greenroom.bot.base.messages import Message, Notice, Platform, Undeliverable
from greenroom.bot.base.text import well_formed
from greenroom.bot.chats.state import KNOWN
from greenroom.bot.memory.transcript import TURNS_OF
from greenroom.bot.personas.names import named
from greenroom.bot.reply import Services
from greenroom.bot.reply.reading import lane_of, slash_command
from greenroom.bot.store import retry_redis

log = logging.getLogger(__name__)


@dataclass
class Unrecorded:
    """The journal of a post that is not worth replacing after a crash."""

    ids: list[str] = field(default_factory=list)
    intent: str = ""

    async def intend(self, note: str) -> None:
        self.intent = note

    async def record(self, ids: object) -> None:
        self.intent = ""


class Admission:
    def __init__(self, services: Services, queues: Queues) -> None:
        self._services, self._queues = services, queues
        self._secrets = services.settings.secrets
        self._refusals: set[asyncio.Task[None]] = set()

    async def receive(self, message: Message) -> None:
        """Waits for as long as Redis is away."""
        await retry_redis(lambda: self._admit(message))

    async def may_speak(self, message: Message) -> bool:
        space = message.chat.space
        spaces = {space, await self._services.chats.first_id(space)}
        return await self._services.access.standing(message.author.id, *spaces) != "stranger"

    async def settled(self) -> None:
        await asyncio.gather(*self._refusals)

    async def close(self) -> None:
        for task in self._refusals:
            task.cancel()
        await asyncio.gather(*self._refusals, return_exceptions=True)

    async def _admit(self, message: Message) -> None:
        services = self._services
        chat = await services.chats.settled(message.chat)
        if message.kind == "delete":  # it has no author to judge
            welcome = await services.redis.hexists(KNOWN, chat.id)
        else:
            welcome = await self.may_speak(message) or await self._open_to_strangers(message)
        if not welcome:
            await self._refuse(message)
            return
        quoted = message.reply_to and replace(message.reply_to, text=self._clean(message.reply_to.text))
        message = replace(message, chat=chat, text=self._clean(message.text), reply_to=quoted)
        if queue := await services.inbox.append(message, lane_of(message)):
            self._queues.wake(queue)
        else:
            log.debug("A message in %s was seen before", chat.id)

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return well_formed(text)

    async def _open_to_strangers(self, message: Message) -> bool:
        """Claiming a bot that has no admin, and erasing what one said before being denied."""
        command, argument = slash_command(message)
        if not command or message.kind != "say" or not message.chat.private:
            return False
        if command.name == "claim":
            return await self._services.access.claim_code() is not None
        erasing = (command.name, argument.lower()) == ("forget", "me") or command.name == "confirm"
        return erasing and bool(await self._services.redis.exists(TURNS_OF(message.author.id)))

    async def _refuse(self, message: Message) -> None:
        chat, platform = message.chat, self._queues.platforms.get(message.chat.platform)
        if not platform or message.kind != "say":
            return
        aimed = chat.private or message.mentioned or (message.reply_to and message.reply_to.ours)
        if not (aimed or slash_command(message)[0] or named(message.text, self._services.personas.all())):
            return
        text = ""
        if await self._services.access.first_refusal(chat.space):
            text = f"Sorry, this bot is private. An admin can let you in with /allow {message.author.id}"
            text += "" if chat.private else f", or everyone here with /allow {chat.space}"
        task = asyncio.create_task(_tell(platform, message, text))
        self._refusals.add(task)
        task.add_done_callback(self._refusals.discard)


async def _tell(platform: Platform, message: Message, text: str) -> None:
    out = platform.outbox(message)
    with suppress(Undeliverable):
        if text:
            await out.post(Unrecorded()).finish("", Notice(text))
    await out.close()
