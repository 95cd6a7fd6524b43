"""One webhook for each channel, through which every persona posts under its own name and avatar."""

import asyncio
import logging
import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from weakref import WeakValueDictionary

from cachetools import LRUCache

from greenroom.adapters.discord.rest import Closed, Json, Rejected, Rest
from greenroom.adapters.streaming.failures import RateLimited, Unreachable
from greenroom.bot.base.messages import Speaker
from greenroom.bot.base.text import mime_type, shorten

NAME = "Greenroom"
HAIR_SPACE = "\u200a"
ASK_AGAIN_AFTER = 300  # seconds after a channel refused to give a webhook
WAIT_FOR_AVATAR = 2  # seconds at most; after that the bot posts under the name in bold
UNKNOWN = "unknown"  # an avatar that may be anyone's

log = logging.getLogger(__name__)


def username(name: str) -> str:
    """Discord bans a few words from a webhook's name. A hair space inside them is hard to see."""
    banned = r"c(?=lyde)|d(?=iscord)|`(?=``)|^e(?=veryone$)|^h(?=ere$)"
    safe = re.sub(banned, lambda found: found[0] + HAIR_SPACE, shorten(name, 80), flags=re.I)
    return safe if len(safe) <= 80 else safe[:79] + "…"


@dataclass
class Webhook:
    id: str
    token: str = field(repr=False)
    picture: str  # the stored picture that is its own avatar now
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def path(self) -> str:
        return f"webhooks/{self.id}/{self.token}"


class Webhooks:
    def __init__(self, rest: Rest, application: str, picture: Callable[[str], Awaitable[bytes | None]]) -> None:
        self._rest, self._application, self._picture = rest, application, picture
        self._known: LRUCache[str, Webhook | float] = LRUCache(20_000)  # or when to ask again
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def of(self, channel: str) -> Webhook | None:
        """None where the bot may not have one."""
        async with self._asking.setdefault(channel, asyncio.Lock()):
            known = self._known.get(channel, 0.0)
            if not isinstance(known, Webhook) and known <= monotonic():
                known = self._known[channel] = await self._obtain(channel) or monotonic() + ASK_AGAIN_AFTER
        return known if isinstance(known, Webhook) else None

    def forget(self, channel: str) -> None:
        self._known.pop(channel, None)

    async def identity_fields(self, hook: Webhook, speaker: Speaker) -> Json | None:
        """The fields that make a post the speaker's, or None if it would show another's face.

        Hold the webhook's lock until the post is sent.
        """
        if speaker.avatar:
            return {"username": username(speaker.name), "avatar_url": speaker.avatar}
        # A post can name an avatar only by address. A picture becomes the webhook's own, which posts then keep.
        if hook.picture != speaker.picture:
            try:
                await self._set_avatar(hook, speaker.picture)
            except Closed:
                raise
            except (Rejected, RateLimited) as error:
                log.info("A persona's avatar was not set: %s", error)
                if hook.picture:
                    return None
        return {"username": username(speaker.name)}

    async def _set_avatar(self, hook: Webhook, picture_id: str) -> None:
        picture = await self._picture(picture_id) if picture_id else None
        change = partial(self._rest.call, "PATCH", hook.path, {"avatar": picture and _data_url(picture)})
        try:
            try:
                await change()
            except RateLimited as limit:
                if limit.seconds > WAIT_FOR_AVATAR:
                    raise
                await asyncio.sleep(limit.seconds)
                await change()
        except (Unreachable, asyncio.CancelledError):
            hook.picture = UNKNOWN
            raise
        hook.picture = picture_id

    async def _obtain(self, channel: str) -> Webhook | None:
        path = f"channels/{channel}/webhooks"
        try:
            hooks = await self._rest.call("GET", path)
            ours = [hook for hook in hooks if hook.get("application_id") == self._application and hook.get("token")]
            hook = ours[0] if ours else await self._rest.call("POST", path, {"name": NAME})
        except Rejected as error:
            log.info("Personas post as the bot in Discord channel %s, which gives no webhook: %s", channel, error)
            return None
        return Webhook(hook["id"], hook["token"], picture=UNKNOWN if hook.get("avatar") else "")


def _data_url(picture: bytes) -> str:
    return f"data:{mime_type(picture)};base64,{b64encode(picture).decode()}"
