"""An interaction's token, and the "thinking" message that a slash command leaves."""

from contextlib import suppress
from functools import partial
from time import time
from typing import Any

from discord.utils import snowflake_time

from greenroom.adapters.discord.session import Session
from greenroom.adapters.streaming.failures import Refused, retry_until_answered
from greenroom.bot.base.messages import Message

TOKEN_SECONDS = 14.5 * 60
LOADING = 128


class Token:
    """For a message that is no interaction, it never works."""

    def __init__(self, session: Session, message: Message) -> None:
        self._session, self._message = session, message
        asked, route = message.kind == "say", message.route
        self.private = "private" in route  # what is sent with it, only the asker sees
        # Only the interaction itself is answered in public with its token; a cue comes when that is used up.
        token = route.get("token") if asked or self.private else None
        self.path = f"webhooks/{session.application}/{token}" if token else ""
        self.slash = asked and "question" in route
        self.thinking: bool | None = None if self.slash else False  # None until it is known

    @property
    def original_path(self) -> str:
        return f"{self.path}/messages/@original"

    async def works(self) -> bool:
        if not self.path:
            return False
        await self._session.interactions.acknowledged(interaction := self._message.route["interaction"])
        return age(interaction) < TOKEN_SECONDS

    async def original(self) -> Any:
        return await self._session.get(self.original_path) if await self.works() else None

    async def is_thinking(self) -> bool:
        if self.thinking is False or not await self.works():
            return False
        if self.thinking is None:
            known = self._session.interactions.thinking
            waits = known.get(self._message.id)
            if waits is None:  # acknowledged before a restart
                waits = bool((original := await self.original()) and original["flags"] & LOADING)
            self.thinking, known[self._message.id] = waits, False
        return self.thinking

    async def stop_thinking(self) -> None:
        with suppress(Refused):
            if await retry_until_answered(self.is_thinking):
                self.thinking = False
                await retry_until_answered(partial(self._session.rest.call, "DELETE", self.original_path))


def age(id: str) -> float:
    return time() - snowflake_time(int(id)).timestamp()
