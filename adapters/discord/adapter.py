"""Discord as a platform of the core."""

import asyncio
import logging
from contextlib import AsyncExitStack
from functools import partial
from hashlib import blake2s
from typing import Any, Self

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from greenroom.adapters.discord.gateway import Gateway
from greenroom.adapters.discord.interactions import Interactions
from greenroom.adapters.discord.outbox import DiscordOutbox
from greenroom.adapters.discord.proxies import Proxies
from greenroom.adapters.discord.rest import WRONG_TOKEN, Json, Rejected, Rest, WrongToken, bot_token, connect
from greenroom.adapters.discord.session import Session
from greenroom.adapters.discord.slash import outline, slash_command
from greenroom.adapters.discord.webhooks import Webhooks
from greenroom.adapters.streaming.failures import retry_briefly, retry_until_answered
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import Chat, Message, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.reply import menu
from greenroom.bot.store import retry_redis

MISSING_INTENT = "Discord withholds message text: turn on Message Content Intent on the developer portal's Bot page."
PERMISSIONS = discord.Permissions(
    add_reactions=True,
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
    manage_webhooks=True,
)
# Discord resets the token of a bot that uses up its thousand logins a day, as a crash loop would.
SPARE_LOGINS = 20

log = logging.getLogger(__name__)


class DiscordAdapter:
    name = "discord"

    def __init__(self, core: Core) -> None:
        self._core, self._settings = core, core.services.settings
        self._shards = self._settings.discord_shard_ids
        # The token's first part is the bot's id, which stays the same when the token is reset.
        bot = blake2s(bot_token(self._settings).partition(".")[0].encode(), digest_size=8).hexdigest()
        some = self._shards and set(self._shards) != set(range(self._settings.discord_shard_count))
        self.lease = f"discord:{bot}:{','.join(map(str, sorted(set(self._shards)))) if some else 'all'}"
        self._tasks = TaskQueues()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        _check_shards(self._settings)
        async with AsyncExitStack() as stack:
            self._rest = rest = await stack.enter_async_context(connect(self._settings))
            entrance = await _get_at_startup(rest, "gateway/bot")
            self._logins: Json = entrance["session_start_limit"]
            # discord.py has no option for either address.
            Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = rest.url, yarl.URL(entrance["url"])
            shard_count = self._settings.discord_shard_count or entrance["shards"]
            proxies = Proxies(rest.session, self._settings.pluralkit_api_url)
            gateway = Gateway(self._core, self, self._tasks, proxies, shard_count, self._shards or None)
            self._gateway = await stack.enter_async_context(gateway)
            await self._log_in()
            interactions = Interactions(self._core, rest, gateway, self._tasks)
            gateway.event(interactions.on_interaction)
            webhooks = Webhooks(rest, self._application, self._core.picture)
            redis, pool = self._core.services.redis, self._core.services.pool
            self._session = Session(self._application, rest, gateway, interactions, webhooks, redis, pool)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._tasks.close()
        await self._stack.aclose()
        await self._tasks.close()  # what the gateway reported while it closed

    async def run(self) -> None:
        log.info("Discord: add the bot to a server at %s", invite_link(self._application))
        await retry_redis(self._gateway.restored.begin)
        self._core.attach(self)
        if not self._shards or 0 in self._shards:
            self._tasks.add("commands", partial(retry_until_answered, self._publish_commands))
        if self._logins["remaining"] < SPARE_LOGINS:
            seconds = self._logins["reset_after"] / 1000
            log.warning("The bot has nearly used up today's Discord logins, and waits %.0f minutes.", seconds / 60)
            await asyncio.sleep(seconds)
        try:
            await self._gateway.connect()
        except discord.PrivilegedIntentsRequired:
            raise UserError(MISSING_INTENT) from None
        except discord.ConnectionClosed as error:
            bad_shards = "Discord refuses these shards: mend GREENROOM_DISCORD_SHARD_COUNT, or unset it."
            reasons: dict[Any, str] = {4004: WRONG_TOKEN, 4010: bad_shards, 4011: bad_shards}
            raise UserError(reasons.get(error.code, f"Discord closed the connection with code {error.code}.")) from None
        finally:
            # Whatever is sent from now on is left for the next session to catch up on.
            shards = self._gateway.shards.values()
            await asyncio.gather(*(shard.disconnect() for shard in shards), return_exceptions=True)

    def serves(self, chat: Chat) -> bool:
        return chat.platform == self.name and (not self._shards or self._gateway.shard_of_chat(chat) in self._shards)

    def outbox(self, message: Message) -> DiscordOutbox:
        return DiscordOutbox(self._session, message)

    async def _log_in(self) -> None:
        try:
            await self._gateway.login(bot_token(self._settings))
        except discord.LoginFailure:
            raise UserError(WRONG_TOKEN) from None
        except (discord.HTTPException, OSError) as error:
            raise UserError(f"Discord cannot be reached ({type(error).__name__}). Try again in a moment.") from None
        self._application = str(self._gateway.application_id)

    async def _publish_commands(self) -> None:
        path = f"applications/{self._application}/commands"
        wanted = await asyncio.to_thread(lambda: [*map(slash_command, menu())])  # it reads every catalogue
        try:
            if outline(await self._rest.call("GET", f"{path}?with_localizations=true")) != outline(wanted):
                await self._rest.call("PUT", path, wanted)
        except Rejected as error:
            log.warning("Discord refused the slash commands, so only typed ones work: %s", error)


def invite_link(application: str) -> str:
    return discord.utils.oauth_url(application, permissions=PERMISSIONS, scopes=("bot", "applications.commands"))


def _check_shards(settings: Settings) -> None:
    if not all(0 <= shard < settings.discord_shard_count for shard in settings.discord_shard_ids):
        raise UserError("Mend GREENROOM_DISCORD_SHARD_IDS: each must be from 0 to below GREENROOM_DISCORD_SHARD_COUNT.")


async def _get_at_startup(rest: Rest, path: str) -> Any:
    async def call() -> Any:
        try:
            return await rest.call("GET", path)
        except (WrongToken, ValueError):  # the latter for a token that cannot be written in a header
            raise UserError(WRONG_TOKEN) from None
        except Rejected as error:
            raise UserError(f"Discord refused to start a session: {error}.") from None

    return await retry_briefly(call)


async def check(settings: Settings) -> list[tuple[bool, str]]:
    """Findings for `greenroom doctor`: whether each is well, and a sentence. No gateway session is opened."""
    try:
        _check_shards(settings)
        async with connect(settings) as rest:
            application = await _get_at_startup(rest, "oauth2/applications/@me")
    except UserError as error:
        return [(False, str(error))]
    flags = discord.ApplicationFlags._from_value(application.get("flags", 0))
    reads = flags.gateway_message_content or flags.gateway_message_content_limited
    findings = [
        (True, f"Discord accepts the token of {application['name']}. Invite it at {invite_link(application['id'])}"),
        (reads, "Discord's Message Content Intent is on." if reads else MISSING_INTENT),
    ]
    if application.get("interactions_endpoint_url"):
        findings.append(
            (False, "Slash commands go elsewhere: clear Interactions Endpoint URL in the developer portal.")
        )
    return findings
