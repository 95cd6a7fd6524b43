"""The channel that an answer goes to: its webhook, and how our messages in it can be reached."""

from collections.abc import Mapping
from typing import Any

from greenroom.adapters.discord.permissions import granted
from greenroom.adapters.discord.session import Posted, Session
from greenroom.adapters.discord.tokens import TOKEN_SECONDS, Token, age
from greenroom.adapters.discord.webhooks import Webhook


class Channel:
    def __init__(self, session: Session, route: Mapping[str, str]) -> None:
        self._session = session
        self.id, self.guild = route["channel"], int(route.get("guild", 0))
        self.home = route.get("parent", self.id)  # a thread uses its parent's webhook
        self.thread = {"thread_id": self.id} if "parent" in route else {}

    @property
    def known(self) -> Any:
        """As the gateway knows it. An archived thread is not among those, and has its parent's rules."""
        gateway = self._session.gateway
        return gateway.get_channel(int(self.id)) or gateway.get_channel(int(self.home))

    async def webhook(self) -> Webhook | None:
        if not (self.guild and granted(self._session.gateway.get_channel(int(self.home))).manage_webhooks):
            return None
        return await self._session.webhooks.of(self.home)

    async def locate(self, id: str, token: Token) -> Posted | None:
        """After a restart, the message itself tells how it was sent."""
        if not id.isdecimal():
            return None
        session, in_channel = self._session, Posted(f"channels/{self.id}/messages/{id}")
        posted, by_token = session.posted.get(id), f"webhooks/{session.application}/"
        if posted and (not posted.path.startswith(by_token) or age(id) < TOKEN_SECONDS / 2):
            return posted
        if not (found := await session.get(in_channel.path)):
            if token.private and await token.works() and await session.get(f"{token.path}/messages/{id}"):
                return Posted(f"{token.path}/messages/{id}")
            if not await self._reads_history():
                # A webhook may still read its own posts, and the bot change its own unseen.
                hook = await self.webhook()
                if not (found := hook and await session.get(f"{hook.path}/messages/{id}", **self.thread)):
                    return in_channel
        if not found or not session.ours(found):
            return None
        if found.get("webhook_id") in (None, session.application):
            return in_channel
        if self.guild:
            await session.gateway.available_guild(self.guild)
        hook = await self.webhook()
        if hook and hook.id == found["webhook_id"]:
            session.remember(found, hook.path, self.thread, found["author"]["username"])
            return session.posted[id]
        return None

    async def _reads_history(self) -> bool:
        if self.guild:
            await self._session.gateway.available_guild(self.guild)
        return granted(self.known).read_message_history
