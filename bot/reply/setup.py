"""How one chat is set up: its own choices, over the persona's and the operator's."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import time_zone
from greenroom.bot.chats.state import ChatState
from greenroom.bot.personas.schema import Persona, Strategy
from greenroom.bot.reply.services import Services


@dataclass
class ChatSetup:
    services: Services
    chat: str
    state: ChatState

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
