"""Posts through PluralKit and Tupperbox, which repeat a person's message under a character's name and delete it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import time

import aiohttp
import discord
from cachetools import TTLCache

from greenroom.bot.app.intake import PROXY_SECONDS
from greenroom.bot.base.messages import Message, Person

PLURALKIT_API = "https://api.pluralkit.me/v2"
PLURALKIT, TUPPERBOX = 466378653216014359, 431544605209788416  # their application ids
TIMEOUT = aiohttp.ClientTimeout(total=1)


@dataclass
class Original:
    """A person's recent message, which a proxy may yet repeat."""

    message: Message
    repeated: bool = False
    stands: bool = False  # the core stopped waiting for the proxy, so this counts in place of its post


class Proxies:
    def __init__(self, session: aiohttp.ClientSession, pluralkit_url: str) -> None:
        self._session, self._url = session, pluralkit_url or PLURALKIT_API
        self._recent: TTLCache[str, Original] = TTLCache(2000, ttl=30)

    def note(self, message: Message) -> None:
        self._recent[message.id] = Original(message)

    def stands(self, id: str) -> bool:
        """Whether the message's deletion was only a proxy's tidying up."""
        return bool((original := self._recent.get(id)) and original.stands)

    async def attribute(self, post: discord.Message, message: Message) -> Sequence[Message]:
        """What the core should hear of a webhook's post: that the original is gone, and what the character said."""
        original = self._repeated_by(message) if message.kind == "say" else None
        player = original.message.route["user"] if original else ""
        if post.application_id != TUPPERBOX and (found := await self._ask_pluralkit(post, may_wait=not original)):
            player, original = found[0], self._recent.get(found[1], original) if message.kind == "say" else None
        if not (player or post.application_id in (PLURALKIT, TUPPERBOX)):
            return []  # a feed, or a bridge
        author = Person(f"discord:{player or post.webhook_id}", post.author.name, anonymous=not player)
        spoken = replace(message, author=author, proxied=True, route=message.route | {"user": player})
        if not original:
            return [spoken]
        original.repeated, original.stands = True, time() - original.message.at > PROXY_SECONDS - 0.2
        gone = replace(original.message, kind="delete", text="", parts=(), attachments=(), reply_to=None, opening=None)
        return [] if original.stands else [gone, replace(spoken, roles=original.message.roles)]

    def _repeated_by(self, post: Message) -> Original | None:
        """The message that holds the post's words, with only proxy tags to spare. Tupperbox has no API to ask."""
        # Tupperbox writes a reply as a quotation above the text.
        words = "\n".join(line for line in post.text.split("\n") if not line.startswith("> ")).strip()

        def holds(earlier: Message) -> bool:
            if not post.text:
                return [file.name for file in earlier.attachments] == [file.name for file in post.attachments] != []
            return post.text in earlier.text or bool(words and words in earlier.text)

        candidates = [
            original
            for original in self._recent.values()
            if original.message.chat == post.chat and not original.repeated and holds(original.message)
        ]
        return max(candidates, key=lambda original: original.message.at, default=None)

    async def _ask_pluralkit(self, post: discord.Message, may_wait: bool) -> tuple[str, str] | None:
        """The ids of the player and of their original message, if PluralKit made the post."""
        # It records a post only after it has made it.
        for pause in (0, 0.3, 0.7) if may_wait and post.application_id == PLURALKIT else (0,):
            await asyncio.sleep(pause)
            with suppress(aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError):
                async with self._session.get(f"{self._url}/messages/{post.id}", timeout=TIMEOUT) as response:
                    if response.status == 200:
                        found = await response.json()
                        return str(int(found["sender"])), str(found.get("original"))
        return None
