"""What the outboxes of one logged-in bot share."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from greenroom.adapters.discord.gateway import Gateway
from greenroom.adapters.discord.interactions import Interactions
from greenroom.adapters.discord.rest import Json, Rejected, Rest
from greenroom.adapters.discord.webhooks import Webhooks
from greenroom.adapters.streaming.pace import Pace
from greenroom.bot.base.pool import Pool
from greenroom.bot.store import Store

PREVIEW_GAP = 1.1


@dataclass(frozen=True)
class Posted:
    """How one of our messages can be changed."""

    path: str
    query: dict[str, str] | None = None
    name: str = ""  # a webhook's post keeps the name that it was sent under


@dataclass
class Session:
    application: str
    rest: Rest
    gateway: Gateway
    interactions: Interactions
    webhooks: Webhooks
    redis: Store
    pool: Pool
    posted: LRUCache[str, Posted] = field(default_factory=lambda: LRUCache(2000))
    last_posted: LRUCache[str, int] = field(default_factory=lambda: LRUCache(5000))  # by channel
    _paces: LRUCache[str, Pace] = field(default_factory=lambda: LRUCache(5000))

    def pace(self, channel: str) -> Pace:
        """A channel's own limits come with each of Discord's answers."""
        if not (pace := self._paces.get(channel)):
            pace = self._paces[channel] = Pace(PREVIEW_GAP, self.rest.overall)
        return pace

    def remember(self, sent: Json, base: str, query: dict[str, str] | None = None, name: str = "") -> str:
        self.posted[sent["id"]] = Posted(f"{base}/messages/{sent['id']}", query, name)
        return str(sent["id"])

    async def get(self, path: str, **query: str) -> Any:
        """None if it is not there, or not for the bot to see."""
        with suppress(Rejected):
            return await self.rest.call("GET", path, query=query)

    def ours(self, message: Json) -> bool:
        by_bot = int(message["author"]["id"]) == self.gateway.reader.bot
        return by_bot or message.get("application_id") == self.application
