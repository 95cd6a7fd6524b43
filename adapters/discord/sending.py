"""Sending one message to Discord: through a webhook, as the bot, or with an interaction's token."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import blake2s

from discord.utils import time_snowflake

from greenroom.adapters.discord import markup
from greenroom.adapters.discord.channels import Channel
from greenroom.adapters.discord.components import button_rows
from greenroom.adapters.discord.interactions import EPHEMERAL
from greenroom.adapters.discord.permissions import granted, needed_to_write
from greenroom.adapters.discord.rest import MISSING_PERMISSIONS, NO_REPLY_WITHOUT_HISTORY, Closed, Json, Rejected
from greenroom.adapters.discord.session import Session
from greenroom.adapters.discord.tokens import Token
from greenroom.adapters.streaming.layout import Capacity, Part
from greenroom.adapters.streaming.rich import Rich, join, units
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Message, Undeliverable
from greenroom.bot.base.text import shorten

TEXT_LIMIT, MOST_ROWS = 2000, 5
CLOCK_ERROR = timedelta(minutes=1)
SUPPRESS_EMBEDS = 4  # for an embed, Discord would fetch whatever address a model wrote
NO_PINGS: Json = {"parse": [], "replied_user": False}

Way = Callable[[Part, bool], Awaitable[str | None]]


def _content(part: Part, labelled: bool = True) -> str:
    return markup.render(part.labelled if labelled else part.body)


CAPACITY = Capacity("Discord", TEXT_LIMIT, TEXT_LIMIT, 5 * MOST_ROWS, 10 << 20, size=lambda part: units(_content(part)))


class Sender:
    def __init__(self, session: Session, message: Message, channel: Channel, token: Token) -> None:
        self._session, self._message, self._channel, self._token = session, message, channel, token
        self._route, self._call = message.route, session.rest.call
        self._echo_due = token.slash and bool(channel.guild) and not token.private
        self._question = self._route.get("message", "") if message.kind == "say" and channel.guild else ""
        awaited = message.kind == "cue" and "notify" in message.fields and not message.author.anonymous
        self._pinged = message.author.id.partition(":")[2] if awaited and channel.guild else ""
        self._nonce = ""
        self._sending = asyncio.Lock()  # or a status line and an answer could both fill the "thinking" message

    async def send(self, part: Part, preview: bool) -> str:
        async with self._sending:
            if part.speaker and part.speaker.asked and self._echo_due:
                await self._echo(preview)
            return await self._send_any_way(part, preview)

    def intent(self, part: Part) -> str:
        self._nonce = self._nonce or secrets.token_hex(8)
        floor = time_snowflake(datetime.now(UTC) - CLOCK_ERROR)
        after = max(floor, self._session.last_posted.get(self._channel.id, 0), int(self._route.get("message", 0)))
        return " ".join([str(after), *(_digest(self._text(part, label), bool(part.file)) for label in (True, False))])

    async def find(self, intent: str) -> str | None:
        after, *digests = intent.split()
        # The "thinking" message is older than the intent, and if it is ephemeral no history has it.
        original = await self._token.original() if self._token.slash else None
        path = f"channels/{self._channel.id}/messages"
        history = await self._session.get(path, after=after, limit="100")
        for found in filter(None, [original, *sorted(history or [], key=lambda found: int(found["id"]))]):
            if self._session.ours(found) and _digest(found["content"], bool(found["attachments"])) in digests:
                self._token.thinking = False if found is original else self._token.thinking
                self._nonce = ""
                return str(found["id"])
        return None

    async def body(self, part: Part, labelled: bool = True) -> Json:
        rows = await button_rows(self._session.redis, part.buttons, part.controls)
        # Discord reads the mentions afresh at each edit.
        allowed = NO_PINGS | {"users": [self._pinged]} if self._pinged else NO_PINGS
        return {"content": self._text(part, labelled), "components": rows[:MOST_ROWS], "allowed_mentions": allowed}

    def _text(self, part: Part, labelled: bool) -> str:
        """With a mention of the one person who asked to be called, where there is room for it."""
        content = _content(part, labelled)
        called = f"{content}\n<@{self._pinged}>"
        return called if self._pinged and content and units(called) <= TEXT_LIMIT else content

    def _ways(self, part: Part) -> list[Way]:
        """A token can answer even in a channel where the bot may not write.

        A persona speaks to the whole chat, even if it was asked in private. Its words fill the "thinking" message only
        where nobody else reads, since that message shows the command's arguments to whoever points at it.
        """
        if not part.speaker and self._token.private:
            return [self._fill_thinking, self._follow_up, self._as_dm]
        if part.speaker and (self._channel.guild or self._token.private):
            return [self._as_persona, self._as_bot, self._fill_thinking, self._follow_up]
        return [self._fill_thinking, self._as_bot, self._follow_up]

    async def _send_any_way(self, part: Part, preview: bool) -> str:
        reason = "no way to the chat is open"
        for way in self._ways(part):
            try:
                if id := await way(part, preview):
                    self._session.last_posted[self._channel.id], self._nonce = int(id), ""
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
        if not await self._token.is_thinking():
            return None
        path, body = self._token.original_path, await self.body(part) | {"flags": SUPPRESS_EMBEDS}
        sent = await self._call("PATCH", path, body, file=part.file, preview=preview)
        self._token.thinking = False
        return self._session.remember(sent, self._token.path)

    async def _follow_up(self, part: Part, preview: bool) -> str | None:
        if not await self._token.works():
            return None
        body = await self.body(part) | {"flags": SUPPRESS_EMBEDS | (EPHEMERAL if self._token.private else 0)}
        return self._session.remember(
            await self._call("POST", self._token.path, body, file=part.file, preview=preview), self._token.path
        )

    async def _as_persona(self, part: Part, preview: bool) -> str | None:
        if not (part.speaker and self._channel.guild) or part.plain:
            return None
        # Discord does not hold a webhook to the bot's permissions, so the bot does.
        await self._session.gateway.available_guild(self._channel.guild)
        if needed_to_write(self._channel.known, bool(self._channel.thread)) or (
            part.file and not granted(self._channel.known).attach_files
        ):
            return None
        for _ in range(2):
            if not (hook := await self._channel.webhook()):
                break
            async with hook.lock:
                try:
                    if not (identity := await self._session.webhooks.identity_fields(hook, part.speaker)):
                        break
                    body = await self.body(part, labelled=False) | identity
                    query, body["flags"] = self._channel.thread | {"wait": "true"}, SUPPRESS_EMBEDS
                    sent = await self._call("POST", hook.path, body, query=query, file=part.file, preview=preview)
                    return self._session.remember(sent, hook.path, self._channel.thread, body["username"])
                except Closed:
                    self._session.webhooks.forget(self._channel.home)  # someone deleted it
        return None

    async def _as_bot(self, part: Part, preview: bool, channel: str = "") -> str:
        """A reference needs Read Message History, and a file Attach Files. The text can go without either."""
        path = f"channels/{channel or self._channel.id}"
        # With a nonce, Discord drops a second copy of a send that is tried again.
        nonce = _digest(self._nonce + _content(part), bool(part.file))
        body = await self.body(part) | {"flags": SUPPRESS_EMBEDS, "nonce": nonce, "enforce_nonce": True}
        if self._question and not part.plain and granted(self._channel.known).read_message_history:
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
        return self._session.remember(sent, path)

    async def _as_dm(self, part: Part, preview: bool) -> str:
        """Where an ephemeral answer goes when its token has expired."""
        direct = await self._call("POST", "users/@me/channels", {"recipient_id": self._route["user"]})
        return await self._as_bot(part, preview, direct["id"])


def _without_file(part: Part, name: str) -> Part:
    reason = Rich(tr("I could not send {name}: I lack the Attach Files permission here.", name=name))
    return replace(part, body=join("\n", [part.body, reason]) if part.body else reason, file=None, seconds=0)


def _digest(content: str, with_file: bool) -> str:
    return blake2s(f"{content.strip()}{with_file}".encode(), digest_size=10).hexdigest()
