"""What one request will commit, together with the removal of its inbox entry. An error drops it."""

from collections.abc import Sequence
from time import time
from typing import Any

from greenroom.bot.base.messages import Message
from greenroom.bot.chats.inbox import Lane, cue_from
from greenroom.bot.memory.turns import Conversation, Turn
from greenroom.bot.reply.setup import ChatSetup


class Effects:
    def __init__(self, setup: ChatSetup) -> None:
        self._setup, self._services = setup, setup.services
        self.tx = setup.services.redis.pipeline()
        self.turns: list[Turn] = []  # stored by this request, and so not yet in the transcript
        self.parked = False
        self._kept = 0

    def keep(self) -> None:
        """Let the effects so far stand, whatever fails later."""
        self._kept = len(self.tx.command_stack)

    def roll_back(self) -> None:
        del self.tx.command_stack[self._kept :]

    async def reserve(self, count: int) -> range:
        """Ids for the next turns of the current conversation."""
        transcript = self._services.transcript
        if not self._setup.state.conversation:
            self.change(conversation=await transcript.begin(self.tx, Conversation(0, self._setup.chat, time())))
        return await transcript.reserve(self._setup.state.conversation, count)

    def store(self, turns: Sequence[Turn]) -> None:
        """Store turns, whatever fails later."""
        self._services.transcript.put(self.tx, turns)
        self.turns += turns
        self.keep()

    def change(self, **fields: Any) -> None:
        """Change the chat's settings."""
        self._setup.change(self.tx, fields)

    def cue(self, after: Message, text: str, fields: dict[str, str] | None = None, lane: Lane = "main") -> None:
        """Queue a hidden command, such as `/name argument`, on behalf of a message's author."""
        self._services.inbox.put(self.tx, cue_from(after, text, fields), lane)

    def park(self, message: Message, waiting_for: str) -> None:
        """Have the message handled anew after `inbox.release(tx, waiting_for)`."""
        self._services.inbox.park(self.tx, message, waiting_for)
        self.parked = True
