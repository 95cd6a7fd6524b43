"""One message on its way to an answer: what a command is given to work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Chat, Message, Person, UserError
from greenroom.bot.chats.moderation import SpaceRules
from greenroom.bot.chats.state import ChatState
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.models.helper import Helper
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Intent
from greenroom.bot.reply.effects import Effects
from greenroom.bot.reply.screen import Screen
from greenroom.bot.reply.services import Services
from greenroom.bot.reply.setup import ChatSetup
from greenroom.bot.reply.stopping import Stopper
from greenroom.bot.store import Transaction


@dataclass
class Request:
    services: Services
    message: Message
    intent: Intent
    setup: ChatSetup
    screen: Screen
    effects: Effects
    stopper: Stopper
    roster: list[Persona]  # every persona of this space
    reach: Audience  # what the chat may see, before a persona's witness narrows it
    admin: bool
    running: Mapping[str, "Request"]  # by chat: what /stop would end
    overheard: Sequence[Turn]  # the group's buffer; these have no ids yet
    rules: SpaceRules = field(default_factory=SpaceRules)
    began: int = 0  # by Redis's clock, before its first read: what is erased later may be in what it has read
    earlier: list[tuple[Message, Intent]] = field(default_factory=list)  # piled up, and answered with this one
    pictures: tuple[str, ...] = ()
    glimpsed: Sequence[str] = ()  # the pictures of a message that it points to, which are shown and not stored
    heard: bool = False  # the words were spoken
    confirmed: bool = False
    repeating: Sequence[Turn] = ()  # /retry: the stored question that is answered again, and others' replies so far
    replacing: Sequence[Turn] = ()  # and the replies that are to have a new take
    before: int = 0  # and the turn from which the conversation is out of view
    in_view: Sequence[Turn] = ()  # for a tool: the turns in the prompt
    found: Sequence[str] = ()  # and the addresses of the sources so far
    # By signature, for all who answer: the results of the calls that had effects; the calls that wait for Confirm.
    acted: dict[str, Any] = field(default_factory=dict)
    held: dict[str, tuple[object, str]] = field(default_factory=dict)

    @property
    def state(self) -> ChatState:
        return self.setup.state

    @property
    def tx(self) -> Transaction:
        return self.effects.tx

    @property
    def chat(self) -> Chat:
        return self.message.chat

    @property
    def author(self) -> Person:
        return self.message.author

    @property
    def persona(self) -> Persona:
        return self.intent.persona

    @property
    def cast(self) -> Sequence[Persona]:
        return self.intent.cast

    @property
    def witnesses(self) -> tuple[str, ...]:
        return tuple(persona.id for persona in self.cast)

    @property
    def audience(self) -> Audience:
        """What the addressed persona may be shown."""
        return replace(self.reach, persona=self.persona.id)

    @property
    def payer(self) -> Payer:
        return Payer(self.author.id, self.chat.space, self.persona.id)

    def helper(self, model: str = "") -> Helper:
        return self.services.helper(self.payer, model)

    async def is_manager(self) -> bool:
        """Whether the author runs this space, and does not only hold a role that moderates it."""
        return self.admin or self.chat.private or await self.screen.out.from_moderator()

    async def is_moderator(self) -> bool:
        by_role = self.rules.moderators and not set(await self._roles()).isdisjoint(self.rules.moderators)
        return bool(by_role) or await self.is_manager()

    async def require_moderator(self, what: str) -> None:
        if not await self.is_moderator():
            raise UserError(tr(f"Only a moderator can {what} here."))  # the catalogues hold each whole sentence

    async def is_shut_out(self) -> bool:
        """Whether the author is muted here, or lacks a role that may talk."""
        barred = not self.admin and self.rules.bars(self.author.id, self.message.roles)
        return bool(self.rules.bars(self.author.id, await self._roles()) if barred is None else barred)

    async def _roles(self) -> Sequence[str]:
        return await self.screen.out.author_roles() if self.message.roles is None else self.message.roles

    def is_own(self, account: str) -> bool:
        return account == self.author.id and not self.author.anonymous
