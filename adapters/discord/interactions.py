"""Slash commands, buttons, modals and autocomplete. Each must be acknowledged within three seconds."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import discord
from cachetools import LRUCache
from discord import InteractionType
from redis.exceptions import RedisError

from greenroom.adapters.buttons import EXPIRED, unpack_command
from greenroom.adapters.discord import components, content, incoming
from greenroom.adapters.discord.gateway import Gateway
from greenroom.adapters.discord.permissions import needed_to_write, roles_of
from greenroom.adapters.discord.rest import Json, Rest
from greenroom.adapters.streaming.failures import Refused, Unreachable, retry_until_answered
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.app.core import Core
from greenroom.bot.base.language import speaking, tr, translatable
from greenroom.bot.base.messages import Message
from greenroom.bot.reply import all_commands
from greenroom.bot.reply.commands import Command

T = TypeVar("T")

MESSAGE, THINKING, NOTHING_YET, CHOICES, MODAL = 4, 5, 6, 8, 9
EPHEMERAL = 64
STORE_SECONDS = 1.8  # this leaves the rest of the three for the network
NOT_HERE = translatable("I work in servers and in my own direct messages, and not in other people's.")
MUTED = translatable(
    "I cannot answer here: I lack the {name} permission. Someone who manages this channel can give it to me."
)

log = logging.getLogger(__name__)


class Interactions:
    def __init__(self, core: Core, rest: Rest, gateway: Gateway, tasks: TaskQueues) -> None:
        self._core, self._rest, self._gateway, self._tasks = core, rest, gateway, tasks
        self._unacknowledged: dict[str, asyncio.Event] = {}
        # Whether each one's "thinking" message still waits for an outbox to take charge of it.
        self.thinking: LRUCache[str, bool] = LRUCache(5000)

    async def acknowledged(self, id: str) -> None:
        """The core may have an answer first, and the token is no use until then."""
        if pending := self._unacknowledged.get(id):
            await pending.wait()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._tasks.add(interaction.id, partial(self._handle, interaction))

    async def _handle(self, interaction: discord.Interaction) -> None:
        deadline = asyncio.get_running_loop().time() + STORE_SECONDS
        message = await self._read(interaction)
        with speaking(message.locale):
            refusal = self._refusal(interaction, message)
        if refusal:
            if interaction.type == InteractionType.autocomplete:
                await self._respond(interaction, CHOICES, {"choices": []})
            else:
                await self._respond(interaction, MESSAGE, {"content": refusal, "flags": EPHEMERAL})
        elif interaction.type == InteractionType.autocomplete:
            found = await _by(deadline, self._core.suggest(message)) or []
            choices = [{"name": choice, "value": choice} for choice in found if 0 < len(choice) <= 100]
            await self._respond(interaction, CHOICES, {"choices": choices[:25]})
        elif interaction.type != InteractionType.modal_submit and (modal := await _by(deadline, self._modal(message))):
            await self._respond(interaction, MODAL, modal)
        else:
            await self._accept(interaction, message, deadline)

    def _refusal(self, interaction: discord.Interaction, message: Message) -> str:
        if interaction.context.private_channel or isinstance(interaction.channel, discord.GroupChannel):
            return tr(NOT_HERE)
        if not message.text:
            return tr(EXPIRED)
        # What only the asker sees is not speaking in the channel, and /forget must work everywhere.
        public = "private" not in message.route or ((command := _command(message)) and command.speaks)
        lacking = public and needed_to_write(self._channel(interaction))
        return tr(MUTED, name=lacking) if lacking else ""

    def _channel(self, interaction: discord.Interaction) -> Any:
        return self._gateway.get_channel(interaction.channel_id or 0) or interaction.channel

    async def _accept(self, interaction: discord.Interaction, message: Message, deadline: float) -> None:
        async def store() -> None:
            await self._gateway.catch_up(interaction.guild_id)
            await self._core.receive(
                await self._gateway.receiver.references.complete(message, self._channel(interaction))
            )

        done = self._unacknowledged[message.id] = asyncio.Event()
        try:
            # If the store is away, the token is kept alive while the message waits for it.
            await _by(deadline, asyncio.shield(self._tasks.add((message.id, "store"), store)))
            if "question" in message.route:
                flags = EPHEMERAL if "private" in message.route else 0
                if await self._respond(interaction, THINKING, {"flags": flags}):
                    self.thinking[message.id] = True
            else:
                await self._respond(interaction, NOTHING_YET, None)
        finally:
            done.set()
            del self._unacknowledged[message.id]

    async def _modal(self, message: Message) -> Json | None:
        form = await self._core.form(message)
        return await components.modal(self._core.services.redis, form) if form else None

    async def _respond(self, interaction: discord.Interaction, kind: int, data: Json | None) -> bool:
        path, body = f"interactions/{interaction.id}/{interaction.token}/callback", {"type": kind, "data": data}
        try:
            await retry_until_answered(lambda: self._rest.call("POST", path, body if data else {"type": kind}), tries=2)
        except (Refused, Unreachable) as error:
            log.warning("A Discord interaction could not be acknowledged: %s", error)
            return False
        return True

    async def _read(self, interaction: discord.Interaction) -> Message:
        data: Any = interaction.data
        chat, route = incoming.chat_and_route(interaction.channel, interaction.guild_id, interaction.user.id)
        message = Message(str(interaction.id), chat, incoming.person(interaction.user), mentioned=True)
        message = replace(message, roles=roles_of(interaction.user))
        if "custom_id" in data:
            text = await unpack_command(self._core.services.redis, data["custom_id"])
            message = replace(message, text=text, fields=dict(components.answers(data.get("components", []))))
        else:
            message = self._slash(message, data, interaction.guild)
        route |= {"user": str(interaction.user.id), "interaction": message.id, "token": interaction.token}
        command = _command(message)
        if (command and command.private) or (interaction.message and interaction.message.flags.ephemeral):
            route["private"] = "yes"
        if interaction.type != InteractionType.component:
            route["question"] = "yes"  # so it gets a "thinking" message, which the answer must fill or remove
        return replace(message, locale=interaction.locale.value, route=route)

    def _slash(self, message: Message, data: Json, guild: discord.Guild | None) -> Message:
        options = data.get("options") or []
        typed = " ".join(str(option["value"]) for option in options if option["type"] == components.STRING_OPTION)
        argument, _ = self._gateway.reader.words(typed, guild)
        files = data.get("resolved", {}).get("attachments", {}).values()
        text = f"/{data['name']} {argument}".strip()
        mentions = incoming.mentions_in(f"/{typed}", guild)
        return replace(message, text=text, mentions=mentions, attachments=tuple(map(content.attachment, files)))


def _command(message: Message) -> Command | None:
    return all_commands().get(message.text.partition(" ")[0].removeprefix("/"))


async def _by(deadline: float, work: Awaitable[T]) -> T | None:
    try:
        async with asyncio.timeout_at(deadline):
            return await work
    except (TimeoutError, RedisError):
        return None
