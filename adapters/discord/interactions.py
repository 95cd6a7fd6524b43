"""Slash commands, buttons, modals and autocomplete. Each must be acknowledged within three seconds."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import discord
from cachetools import LRUCache
from discord import InteractionType
from redis.exceptions import RedisError

from greenroom.adapters.buttons import EXPIRED, unpack_command
from greenroom.adapters.discord import components, incoming
from greenroom.adapters.discord.rest import Json
from greenroom.adapters.streaming.failures import Refused, Unreachable, persist
from greenroom.bot.base.messages import Message
from greenroom.bot.reply.feature import all_commands

if TYPE_CHECKING:
    from greenroom.adapters.discord.adapter import DiscordAdapter

T = TypeVar("T")

MESSAGE, THINKING, NOTHING_YET, CHOICES, MODAL = 4, 5, 6, 8, 9
EPHEMERAL = 64
PATIENCE = 1.8  # seconds that the store may take, which leaves the rest of the three for the network

log = logging.getLogger(__name__)


class Interactions:
    def __init__(self, adapter: DiscordAdapter) -> None:
        self._adapter, self._core = adapter, adapter.core
        self._unacknowledged: dict[str, asyncio.Event] = {}
        # Whether each one's "thinking" message still waits for an outbox to take charge of it.
        self.thinking: LRUCache[str, bool] = LRUCache(5000)

    async def acknowledged(self, id: str) -> None:
        """The core may have an answer first, and the token is no use until then."""
        if pending := self._unacknowledged.get(id):
            await pending.wait()

    async def handle(self, interaction: discord.Interaction) -> None:
        deadline = asyncio.get_running_loop().time() + PATIENCE
        message = await self._read(interaction)
        if not message.text:
            await self._respond(interaction, MESSAGE, {"content": EXPIRED, "flags": EPHEMERAL})
        elif interaction.type == InteractionType.autocomplete:
            found = await _by(deadline, self._core.suggest(message)) or []
            choices = [{"name": choice, "value": choice} for choice in found if 0 < len(choice) <= 100]
            await self._respond(interaction, CHOICES, {"choices": choices[:25]})
        elif interaction.type != InteractionType.modal_submit and (modal := await _by(deadline, self._modal(message))):
            await self._respond(interaction, MODAL, modal)
        else:
            await self._accept(interaction, message, deadline)

    async def _accept(self, interaction: discord.Interaction, message: Message, deadline: float) -> None:
        async def store() -> None:
            await self._adapter.gateway.missed(interaction.guild_id)
            await self._core.receive(message)

        done = self._unacknowledged[message.id] = asyncio.Event()
        try:
            # If the store is away, the token is kept alive while the message waits for it.
            await _by(deadline, asyncio.shield(self._adapter.intake.add((message.id, "store"), store)))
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
            await persist(lambda: self._adapter.rest.call("POST", path, body if data else {"type": kind}), tries=2)
        except (Refused, Unreachable) as error:
            log.warning("A Discord interaction could not be acknowledged: %s", error)
            return False
        return True

    async def _read(self, interaction: discord.Interaction) -> Message:
        data: Any = interaction.data
        chat, route = incoming.place(interaction.channel, interaction.guild_id, interaction.user.id)
        message = Message(str(interaction.id), chat, incoming.person(interaction.user), mentioned=True)
        if "custom_id" in data:
            text = await unpack_command(self._core.services.redis, data["custom_id"])
            message = replace(message, text=text, fields=dict(components.answers(data.get("components", []))))
        else:
            message = self._slash(message, data, interaction.guild)
        route |= {"user": str(interaction.user.id), "interaction": message.id, "token": interaction.token}
        command = all_commands().get(message.text.partition(" ")[0].removeprefix("/"))
        if (command and command.private) or (interaction.message and interaction.message.flags.ephemeral):
            route["private"] = "yes"
        if interaction.type != InteractionType.component:
            route["question"] = "yes"  # so it gets a "thinking" message, which the answer must fill or remove
        return replace(message, route=route)

    def _slash(self, message: Message, data: Json, guild: discord.Guild | None) -> Message:
        options = data.get("options") or []
        typed = " ".join(str(option["value"]) for option in options if option["type"] == components.STRING_OPTION)
        argument, _ = self._adapter.reader.words(typed, guild)
        files = data.get("resolved", {}).get("attachments", {}).values()
        text = f"/{data['name']} {argument}".strip()
        return replace(message, text=text, attachments=tuple(map(incoming.attachment, files)))


async def _by(deadline: float, work: Awaitable[T]) -> T | None:
    try:
        async with asyncio.timeout_at(deadline):
            return await work
    except (TimeoutError, RedisError):
        return None
