"""Answers on their way to a Discord chat: through a webhook, as the bot, or with an interaction's token."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import blake2s
from time import time
from typing import Any
from urllib.parse import quote

import discord
from cachetools import LRUCache
from discord.utils import time_snowflake

from greenroom.adapters.discord import markup
from greenroom.adapters.discord.components import button_rows
from greenroom.adapters.discord.gateway import Gateway
from greenroom.adapters.discord.interactions import EPHEMERAL, Interactions
from greenroom.adapters.discord.permissions import granted, needed_to_write
from greenroom.adapters.discord.rest import (
    MISSING_PERMISSIONS,
    NO_REPLY_WITHOUT_HISTORY,
    UNKNOWN_MESSAGE,
    Closed,
    Json,
    Rejected,
    Rest,
)
from greenroom.adapters.discord.webhooks import Webhook, Webhooks, username
from greenroom.adapters.files import check_size, fetch, no_longer_there
from greenroom.adapters.streaming.failures import Gone, Refused, retry_briefly, retry_until_answered
from greenroom.adapters.streaming.layout import Capacity, Part
from greenroom.adapters.streaming.outbox import StreamingOutbox
from greenroom.adapters.streaming.pace import Pace
from greenroom.adapters.streaming.rich import Rich, join, units
from greenroom.bot.base.messages import Attachment, Chat, Message, Undeliverable, UserError
from greenroom.bot.base.pool import Pool
from greenroom.bot.base.text import shorten
from greenroom.bot.store import Store

TEXT_LIMIT = 2000
PREVIEW_GAP = 1.1
TOKEN_SECONDS = 14.5 * 60
CLOCK_ERROR = timedelta(minutes=1)
# For an embed, Discord would fetch whatever address a model wrote.
SUPPRESS_EMBEDS, LOADING = 4, 128
NO_PINGS: Json = {"parse": [], "replied_user": False}


def _content(part: Part, labelled: bool = True) -> str:
    return markup.render(part.labelled if labelled else part.body)


CAPACITY = Capacity("Discord", TEXT_LIMIT, TEXT_LIMIT, 25, 10 << 20, size=lambda part: units(_content(part)))


@dataclass(frozen=True)
class Posted:
    """How one of our messages can be changed."""

    path: str
    query: dict[str, str] | None = None
    name: str = ""  # a webhook's post keeps the name that it was sent under


@dataclass
class Session:
    """What the outboxes of one logged-in bot share."""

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


class DiscordOutbox(StreamingOutbox):
    typing_lasts = 9

    def __init__(self, session: Session, message: Message) -> None:
        self._session, self._message, self._route, self._call = session, message, message.route, session.rest.call
        self._channel, self._guild = self._route["channel"], int(self._route.get("guild", 0))
        self._private = "private" in self._route
        self._home = self._route.get("parent", self._channel)  # a thread uses its parent's webhook
        self._thread = {"thread_id": self._channel} if "parent" in self._route else {}
        asked = message.kind == "say"
        # Only the interaction itself is answered in public with its token; a cue comes when that is used up.
        token = self._route.get("token") if asked or self._private else None
        self._token = f"webhooks/{session.application}/{token}" if token else ""
        self._slash = asked and "question" in self._route
        self._thinking: bool | None = None if self._slash else False  # None until it is known
        self._echo_due = self._slash and bool(self._guild) and not self._private
        self._question = self._route.get("message", "") if asked and self._guild else ""
        awaited = message.kind == "cue" and "notify" in message.fields and self._guild and not message.author.anonymous
        self._pinged = message.author.id.partition(":")[2] if awaited else ""
        self._nonce = ""
        self._sending = asyncio.Lock()  # or a status line and an answer could both fill the "thinking" message
        super().__init__(CAPACITY, session.pace(self._channel), pool=session.pool)

    async def send(self, part: Part, preview: bool) -> str:
        async with self._sending:
            if part.speaker and self._echo_due:
                await self._echo(preview)
            return await self._send_any_way(part, preview)

    async def edit(self, id: str, part: Part, preview: bool) -> None:
        posted = await self._locate(id)
        if not posted or (posted.name and posted.name != (part.speaker and username(part.speaker.name))):
            raise Gone
        body: Json = await self._body(part, labelled=not posted.name) | {"attachments": []}
        try:
            await self._call("PATCH", posted.path, body, query=posted.query, preview=preview)
        except Closed as error:
            if posted.name and error.code != UNKNOWN_MESSAGE:
                self._session.webhooks.forget(self._home)
            raise Gone from None

    async def remove(self, id: str) -> None:
        if posted := await self._locate(id):
            self._session.gateway.removed[id] = True
            with suppress(Rejected):
                await self._call("DELETE", posted.path, query=posted.query)

    async def react(self, emoji: str) -> bool:
        if not (message := self._route.get("message")):  # a slash command leaves none
            return False
        path = f"channels/{self._channel}/messages/{message}/reactions/{quote(emoji, safe='')}/@me"
        try:
            await retry_briefly(partial(self._call, "PUT", path))
        except Rejected:
            return False
        return True

    async def show_typing(self) -> None:
        if not (self._private or (self._slash and self._thinking is not False)):
            await self._call("POST", f"channels/{self._channel}/typing")

    def intent(self, part: Part) -> str:
        self._nonce = self._nonce or secrets.token_hex(8)
        floor = time_snowflake(datetime.now(UTC) - CLOCK_ERROR)
        after = max(floor, self._session.last_posted.get(self._channel, 0), int(self._route.get("message", 0)))
        return " ".join([str(after), *(_digest(self._text(part, label), bool(part.file)) for label in (True, False))])

    async def find(self, intent: str) -> str | None:
        after, *digests = intent.split()
        # The "thinking" message is older than the intent, and if it is ephemeral no history has it.
        original = await self._original() if self._slash else None
        path = f"channels/{self._channel}/messages"
        history = [] if self._private else await self._get(path, after=after, limit="100")
        for found in filter(None, [original, *sorted(history or [], key=lambda found: int(found["id"]))]):
            if self._ours(found) and _digest(found["content"], bool(found["attachments"])) in digests:
                self._thinking = False if found is original else self._thinking
                self._nonce = ""
                return str(found["id"])
        return None

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment, attachment.size, limit)
        get = partial(fetch, self._session.rest.session, attachment=attachment, limit=limit)
        with suppress(Gone):
            return await retry_briefly(partial(get, attachment.ref))
        # An address expires after about a day, and fetching its message gives a new one.
        if source := attachment.message or self._route.get("message"):
            for channel in dict.fromkeys([self._channel, self._home]):  # a thread's opening is in its parent
                message = await retry_briefly(partial(self._get, f"channels/{channel}/messages/{source}"))
                for url in _addresses(message):
                    if url.partition("?")[0] == attachment.ref.partition("?")[0]:
                        with suppress(Gone):
                            return await retry_briefly(partial(get, url))
        raise no_longer_there(attachment)

    async def from_moderator(self) -> bool:
        if not self._guild:
            return True
        user = int(self._route.get("user") or 0)
        try:
            guild = await self._session.gateway.available_guild(self._guild)
            return bool(user and guild and (await guild.fetch_member(user)).guild_permissions.manage_guild)
        except discord.NotFound:
            return False
        except (discord.HTTPException, OSError):
            raise UserError("Discord did not say whether you manage this server. Try again in a moment.") from None

    async def for_author_alone(self) -> "DiscordOutbox | None":
        if not self._guild or (self._private and await self._token_works()):
            return self
        if (author := self._message.author).anonymous:
            return None
        recipient = {"recipient_id": author.id.partition(":")[2]}
        try:
            direct = await retry_briefly(partial(self._call, "POST", "users/@me/channels", recipient))
        except Rejected:
            return None
        chat = Chat(f"discord:{direct['id']}", author.id, private=True)
        return DiscordOutbox(self._session, Message("", chat, author, route={"channel": direct["id"]}))

    async def roles(self) -> dict[str, str]:
        guild = await self._session.gateway.available_guild(self._guild) if self._guild else None
        return {str(role.id): role.name for role in guild.roles} if guild else {}

    async def close(self) -> None:
        await super().close()
        with suppress(Refused):
            if await retry_until_answered(self._is_thinking):
                self._thinking = False
                await retry_until_answered(partial(self._call, "DELETE", f"{self._token}/messages/@original"))

    async def _send_any_way(self, part: Part, preview: bool) -> str:
        # A token can answer even in a channel where the bot may not write.
        ways = (self._follow_up, self._as_dm) if self._private else (self._as_persona, self._as_bot, self._follow_up)
        reason = "no way to the chat is open"
        for way in (self._fill_thinking, *ways):
            try:
                if id := await way(part, preview):
                    self._session.last_posted[self._channel], self._nonce = int(id), ""
                    return id
            except Closed as error:
                reason = str(error)
        raise Undeliverable(reason)

    async def _echo(self, preview: bool) -> None:
        """A slash command leaves nothing in the channel, and a persona's answer cannot point to it."""
        question = Part(Rich(shorten(f"{self._message.author.name}: {self._message.text}", 900)))
        nonce, self._nonce = self._nonce, self._message.id
        try:
            await self._send_any_way(question, preview)
            self._echo_due = False
        finally:
            self._nonce = nonce

    async def _fill_thinking(self, part: Part, preview: bool) -> str | None:
        if not await self._is_thinking():
            return None
        path, body = f"{self._token}/messages/@original", await self._body(part) | {"flags": SUPPRESS_EMBEDS}
        sent = await self._call("PATCH", path, body, file=part.file, preview=preview)
        self._thinking = False
        return self._remember(sent, self._token)

    async def _follow_up(self, part: Part, preview: bool) -> str | None:
        if not await self._token_works():
            return None
        body = await self._body(part) | {"flags": SUPPRESS_EMBEDS | (EPHEMERAL if self._private else 0)}
        return self._remember(await self._call("POST", self._token, body, file=part.file, preview=preview), self._token)

    async def _as_persona(self, part: Part, preview: bool) -> str | None:
        if not (part.speaker and self._guild) or part.plain:
            return None
        # Discord does not hold a webhook to the bot's permissions, so the bot does.
        await self._session.gateway.available_guild(self._guild)
        if needed_to_write(self._place, bool(self._thread)) or (part.file and not granted(self._place).attach_files):
            return None
        for _ in range(2):
            if not (hook := await self._webhook()):
                break
            async with hook.lock:
                try:
                    if not (identity := await self._session.webhooks.identity_fields(hook, part.speaker)):
                        break
                    body = await self._body(part, labelled=False) | identity
                    query, body["flags"] = self._thread | {"wait": "true"}, SUPPRESS_EMBEDS
                    sent = await self._call("POST", hook.path, body, query=query, file=part.file, preview=preview)
                    return self._remember(sent, hook.path, self._thread, body["username"])
                except Closed:
                    self._session.webhooks.forget(self._home)  # someone deleted it
        return None

    async def _as_bot(self, part: Part, preview: bool, channel: str = "") -> str:
        """A reference needs Read Message History, and a file Attach Files. The text can go without either."""
        path = f"channels/{channel or self._channel}"
        # With a nonce, Discord drops a second copy of a send that is tried again.
        nonce = _digest(self._nonce + _content(part), bool(part.file))
        body = await self._body(part) | {"flags": SUPPRESS_EMBEDS, "nonce": nonce, "enforce_nonce": True}
        if self._question and not part.plain and granted(self._place).read_message_history:
            body["message_reference"] = {"message_id": self._question, "fail_if_not_exists": False}
        try:
            sent = await self._call("POST", f"{path}/messages", body, file=part.file, preview=preview)
        except Rejected as error:
            if error.code == NO_REPLY_WITHOUT_HISTORY and "message_reference" in body:
                self._question = ""
                return await self._as_bot(part, preview, channel)
            if error.code == MISSING_PERMISSIONS and part.file:
                # A slash command's token may send files where the bot may not.
                with suppress(Closed):
                    if id := await self._follow_up(part, preview):
                        return id
                return await self._as_bot(_without_file(part, part.file.name), preview, channel)
            raise
        if part.speaker or not preview:
            self._question = ""
        return self._remember(sent, path)

    async def _as_dm(self, part: Part, preview: bool) -> str:
        """Where an ephemeral answer goes when its token has expired."""
        direct = await self._call("POST", "users/@me/channels", {"recipient_id": self._route["user"]})
        return await self._as_bot(part, preview, direct["id"])

    def _remember(self, sent: Json, base: str, query: dict[str, str] | None = None, name: str = "") -> str:
        self._session.posted[sent["id"]] = Posted(f"{base}/messages/{sent['id']}", query, name)
        return str(sent["id"])

    async def _locate(self, id: str) -> Posted | None:
        """After a restart, the message itself tells how it was sent."""
        if not id.isdecimal():
            return None
        in_channel = Posted(f"channels/{self._channel}/messages/{id}")
        by_token = f"webhooks/{self._session.application}/"
        posted = self._session.posted.get(id)
        if posted and (not posted.path.startswith(by_token) or _age(id) < TOKEN_SECONDS / 2):
            return posted
        if self._private and await self._token_works() and await self._get(f"{self._token}/messages/{id}"):
            return Posted(f"{self._token}/messages/{id}")
        if not (found := await self._get(in_channel.path)) and not await self._reads_history():
            # A webhook may still read its own posts, and the bot change its own unseen.
            hook = await self._webhook()
            if not (found := hook and await self._get(f"{hook.path}/messages/{id}", **self._thread)):
                return in_channel
        if not found or not self._ours(found):
            return None
        if found.get("webhook_id") in (None, self._session.application):
            return in_channel
        hook = await self._webhook()
        if hook and hook.id == found["webhook_id"]:
            self._remember(found, hook.path, self._thread, found["author"]["username"])
            return self._session.posted[id]
        return None

    @property
    def _place(self) -> Any:
        """The channel as the gateway knows it. An archived thread is not among those, and has its parent's rules."""
        gateway = self._session.gateway
        return gateway.get_channel(int(self._channel)) or gateway.get_channel(int(self._home))

    async def _reads_history(self) -> bool:
        if self._guild:
            await self._session.gateway.available_guild(self._guild)
        return granted(self._place).read_message_history

    async def _webhook(self) -> Webhook | None:
        if not (self._guild and granted(self._session.gateway.get_channel(int(self._home))).manage_webhooks):
            return None
        return await self._session.webhooks.of(self._home)

    async def _token_works(self) -> bool:
        if self._token:
            await self._session.interactions.acknowledged(self._route["interaction"])
        return bool(self._token) and _age(self._route["interaction"]) < TOKEN_SECONDS

    async def _original(self) -> Any:
        return await self._get(f"{self._token}/messages/@original") if await self._token_works() else None

    async def _is_thinking(self) -> bool:
        if self._thinking is False or not await self._token_works():
            return False
        if self._thinking is None:
            known = self._session.interactions.thinking
            waits = known.get(self._message.id)
            if waits is None:  # acknowledged before a restart
                waits = bool((original := await self._original()) and original["flags"] & LOADING)
            self._thinking, known[self._message.id] = waits, False
        return self._thinking

    async def _get(self, path: str, **query: str) -> Any:
        """None if it is not there, or not for the bot to see."""
        with suppress(Rejected):
            return await self._call("GET", path, query=query)

    def _ours(self, message: Json) -> bool:
        by_bot = int(message["author"]["id"]) == self._session.gateway.reader.bot
        return by_bot or message.get("application_id") == self._session.application

    async def _body(self, part: Part, labelled: bool = True) -> Json:
        rows = await button_rows(self._session.redis, part.buttons)
        # Discord reads the mentions afresh at each edit.
        allowed = NO_PINGS | {"users": [self._pinged]} if self._pinged else NO_PINGS
        return {"content": self._text(part, labelled), "components": rows, "allowed_mentions": allowed}

    def _text(self, part: Part, labelled: bool) -> str:
        """With a mention of the one person who asked to be called, where there is room for it."""
        content = _content(part, labelled)
        called = f"{content}\n<@{self._pinged}>"
        return called if self._pinged and content and units(called) <= TEXT_LIMIT else content


def _without_file(part: Part, name: str) -> Part:
    reason = Rich(f"I could not send {name}: I lack the Attach Files permission here.")
    return replace(part, body=join("\n", [part.body, reason]) if part.body else reason, file=None, seconds=0)


def _addresses(found: Any) -> Iterator[str]:
    """Those of a message's files, also in what it forwards and embeds."""
    if isinstance(found, dict):
        yield from (found[key] for key in ("url", "proxy_url") if found.get(key))
    for inner in found.values() if isinstance(found, dict) else found if isinstance(found, list) else ():
        yield from _addresses(inner)


def _digest(content: str, with_file: bool) -> str:
    return blake2s(f"{content.strip()}{with_file}".encode(), digest_size=10).hexdigest()


def _age(id: str) -> float:
    return time() - discord.utils.snowflake_time(int(id)).timestamp()
