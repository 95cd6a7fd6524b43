"""How one chat is set up: its own choices, over its channel's, the persona's and the operator's."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import time_zone
from greenroom.bot.chats.inheriting import Layers
from greenroom.bot.chats.state import CHAT_STATE, ChatState
from greenroom.bot.personas.schema import Persona, Strategy
from greenroom.bot.reply.services import Services
from greenroom.bot.store import Transaction


@dataclass
class ChatSetup:
    services: Services
    chat: str
    state: ChatState
    layers: Layers = field(default_factory=Layers)

    def change(self, tx: Transaction, fields: dict[str, Any]) -> None:
        stored = self.layers.to_store(fields)
        self.services.chats.change(tx, self.chat, **stored)
        self.layers = replace(self.layers, own={**self.layers.own, **stored})
        now = ChatState.of(self.layers)
        self.state = self.state.model_copy(update={name: getattr(now, name) for name in fields})

    def follow_channel(self, tx: Transaction, names: Collection[str]) -> None:
        """Drop the chat's own values of these fields."""
        if names:
            tx.hdel(CHAT_STATE(self.chat), *names)
        self.layers = replace(self.layers, own={name: v for name, v in self.layers.own.items() if name not in names})
        self.state = ChatState.of(self.layers)

    @property
    def zone(self) -> ZoneInfo:
        return time_zone(self.state.timezone or self.services.settings.timezone)

    @property
    def streaming(self) -> bool:
        return self.services.settings.streaming if self.state.streaming is None else self.state.streaming

    def instructions(self, persona: Persona) -> str:
        return self.state.instructions.get(persona.id) or persona.instructions

    def strategy(self, persona: Persona) -> Strategy:
        return self.state.memory or persona.memory or "summary-buffer"

    def model(self, persona: Persona) -> str:
        models = self.services.models
        return models.resolve(self.state.model if self.state.model in models.choices else persona.model)
