"""Letting a message into its inbox, or turning a stranger away without keeping their words."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from greenroom.bot.app.muting import works_despite_mute
from greenroom.bot.app.queues import Queues
from greenroom.bot.app.waiting import is_only_speech
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Chat, Message, Notice, Platform, Quoted, Undeliverable
from greenroom.bot.base.text import hiding, well_formed
from greenroom.bot.chats.moderation import SpaceRules
from greenroom.bot.chats.state import KNOWN
from greenroom.bot.memory.turns import Audience
from greenroom.bot.personas.names import named
from greenroom.bot.reply import Services, all_personal_data
from greenroom.bot.reply.asides import parts_in_character
from greenroom.bot.reply.reading import lane_of, slash_command
from greenroom.bot.store import retry_redis

log = logging.getLogger(__name__)

Body = TypeVar("Body", Message, Quoted)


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
        allowed, rules = await self._judge(message)
        return allowed and not rules.bars(message.author.id, message.roles)

    async def settled(self) -> None:
        await asyncio.gather(*self._refusals)

    async def close(self) -> None:
        for task in self._refusals:
            task.cancel()
        await asyncio.gather(*self._refusals, return_exceptions=True)

    async def _judge(self, message: Message) -> tuple[bool, SpaceRules]:
        """Whether the operator lets the author in, and the space's own rules."""
        chat, access = message.chat, self._services.access
        space = await self._services.chats.first_id(chat.space)
        moderated = "" if chat.private else space
        standing, rules = await access.standing_and_rules(message.author.id, {chat.space, space}, moderated)
        return standing != "stranger", rules

    async def _admit(self, message: Message) -> None:
        services = self._services
        chat = await services.chats.settled(message.chat)
        if not (admitted := await self._admitted(message, chat)):
            await self._refuse(message)
            return
        message = self._cleaned(replace(admitted, chat=chat))
        if queue := await services.inbox.append(message, lane_of(message)):
            self._queues.wake(queue)
        else:
            log.debug("A message in %s was seen before", chat.id)

    async def _admitted(self, message: Message, chat: Chat) -> Message | None:
        """As much of the message as may come in. Taking words back is open to everyone."""
        if message.kind == "delete_chat":  # even of a chat that is not known, since its threads may be
            return message
        if message.kind != "delete":
            allowed, rules = await self._judge(message)
            if allowed and message.kind == "say":
                return _wordless(message) if _is_barred(message, rules) else message
            if allowed and not await self._is_barred_edit(message, chat, rules):
                return message
            if await self._open_to_strangers(message):
                return message
        if message.kind not in ("edit", "delete") or not await self._services.redis.hexists(KNOWN, chat.id):
            return None
        if message.kind == "edit" and await self._takes_nothing_back(message, chat):
            return None
        kept = tuple(attachment for attachment in message.attachments if attachment.kind != "audio")
        return Message(message.id, chat, message.author, "", message.kind, attachments=kept, route=message.route)

    async def _is_barred_edit(self, edit: Message, chat: Chat, rules: SpaceRules) -> bool:
        """A proxy's edit may not say whose it is, but the turn that it changes does."""
        if edit.author.anonymous and rules.muted:
            turn = await self._services.transcript.shown_by(Audience(frozenset([chat.id])), chat.id, edit.id)
            if turn and turn.author in rules.muted:
                return True
        return bool(rules.bars(edit.author.id, edit.roles))

    async def _takes_nothing_back(self, edit: Message, chat: Chat) -> bool:
        """Platforms also report an edit when a message is pinned, or its link gets a preview."""
        turn = await self._services.transcript.shown_by(Audience(frozenset([chat.id])), chat.id, edit.id)
        return bool(turn and (turn.text in self._clean(edit.text) or is_only_speech(edit)))

    def _cleaned(self, message: Message) -> Message:
        return replace(
            self._cleaned_body(message),
            reply_to=self._cleaned_quote(message.reply_to),
            opening=self._cleaned_quote(message.opening),
            mentions=tuple((self._clean(shown), id) for shown, id in message.mentions),
            fields={name: self._clean(value) for name, value in message.fields.items()},
        )

    def _cleaned_quote(self, quoted: Quoted | None) -> Quoted | None:
        return quoted and replace(self._cleaned_body(quoted), selection=self._clean(quoted.selection))

    def _cleaned_body(self, body: Body) -> Body:
        """Also stamps what came with it, so that it can be told apart once messages are joined."""
        clean = self._clean
        told = parts_in_character(body.text, body.parts)
        parts = (replace(p, text=clean(p.text), origin=clean(p.origin), message=body.id) for p in told)
        files = (replace(a, name=clean(a.name), origin=clean(a.origin), message=body.id) for a in body.attachments)
        author = replace(body.author, name=clean(body.author.name))
        return replace(body, author=author, text=clean(body.text), parts=tuple(parts), attachments=tuple(files))

    def _clean(self, text: str) -> str:
        return well_formed(hiding(self._secrets, text))

    async def _open_to_strangers(self, message: Message) -> bool:
        """Claiming a bot that has no admin, and erasing what one said before being denied."""
        command, _ = slash_command(message)
        if not command or message.kind != "say" or not message.chat.private:
            return False
        if command.name == "claim":
            return await self._services.access.claim_code() is not None
        if command.name not in ("forget", "confirm") or message.attachments:
            return False
        return any([await data.knows(self._services, message.author.id) for data in all_personal_data()])

    async def _refuse(self, message: Message) -> None:
        chat, platform = message.chat, self._queues.platforms.get(message.chat.platform)
        if not platform or message.kind != "say":
            return
        aimed = chat.private or message.mentioned or (message.reply_to and message.reply_to.ours)
        if not (aimed or slash_command(message)[0] or named(message.text, self._services.personas.all())):
            return
        text = ""
        if await self._services.access.first_refusal(chat.space):
            text = tr(
                "Sorry, this bot is private. An admin can let you in with /allow {person}"
                if chat.private
                else "Sorry, this bot is private. An admin can let you in with /allow {person}, or everyone here with "
                "/allow {space}",
                person=message.author.id,
                space=chat.space,
            )
        task = asyncio.create_task(_tell(platform, message, text))
        self._refusals.add(task)
        task.add_done_callback(self._refusals.discard)


def _is_barred(message: Message, rules: SpaceRules) -> bool:
    return bool(rules.bars(message.author.id, message.roles)) and not works_despite_mute(message)


def _wordless(message: Message) -> Message:
    """It still goes through the inbox, so that no catching up after a restart brings it back once the mute is over."""
    return Message(message.id, message.chat, message.author, at=message.at, roles=message.roles, route=message.route)


async def _tell(platform: Platform, message: Message, text: str) -> None:
    out = platform.outbox(message)
    with suppress(Undeliverable):
        if text:
            await out.post(Unrecorded()).finish("", Notice(text))
    await out.close()
